/** A plot: axes around whatever a view draws with a `Pen`, and handles that can be moved. */
import { axes, scalesWithin } from "./axes.js";
import { format, patch } from "./dom.js";
import { placeLabels } from "./labels.js";
import { Pen } from "./pen.js";
import { clamp, snap } from "./scales.js";

/**
 * @typedef {import("./scales.js").Scale} Scale
 * @typedef {import("./labels.js").Point} Point
 * @typedef {import("./pen.js").Handle} Handle
 * @typedef {import("./axes.js").Frame} Frame
 */

const MARGIN = { left: 42, right: 10, top: 22, bottom: 24 };
const LOG_NUDGE = 1.1; // What a key press multiplies by, on a log axis.
/** @type {Record<string, Point>} */
const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

export class Plot {
  element = Object.assign(document.createElement("div"), { className: "plot" });
  #size = { width: 0, height: 0 };
  /** @type {{frame: Frame, paint: (pen: Pen) => void} | null} */
  #picture = null;
  /** @type {{pen: Pen, offset: Point, place: string} | null} The scales hold still during a drag. */
  #drag = null;

  constructor() {
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = contentRect;
      this.#draw();
    }).observe(this.element);
    // A finger on a handle must not scroll the page, and Safari ignores `touch-action` on shapes.
    const holdPage = (/** @type {Event} */ event) => this.#drag && event.preventDefault();
    this.element.addEventListener("touchmove", holdPage, { passive: false });
  }

  /** Draw, now and after each resize. @param {Frame} frame @param {(pen: Pen) => void} paint */
  show(frame, paint) {
    this.#picture = { frame, paint };
    this.#draw();
    return this.element;
  }

  #draw() {
    const { width, height } = this.#size;
    if (!this.#picture || width < 80 || height < 80) return;
    const { frame, paint } = this.#picture;
    const { top } = MARGIN;
    const usual = { ...MARGIN, right: width - MARGIN.right, bottom: height - MARGIN.bottom };
    const { x, y } = this.#drag?.pen ?? scalesWithin(frame, usual);
    const [left] = x.pixels;
    const box = { ...usual, left };
    const pen = new Pen(x, y);
    paint(pen);
    const inner = { x: left, y: top, width: box.right - left, height: box.bottom - top };
    const decor = { "aria-hidden": "true" };
    patch(this.element, [
      [
        "svg",
        { width, height, role: "group", "aria-label": frame.name },
        ["g", decor, ...axes(frame, pen, box)],
        ["svg", { ...decor, ...inner, viewBox: Object.values(inner).join(" ") }, ...pen.marks],
        ["g", decor, ...placeLabels(pen.labels, pen.taken, box)],
        ["g", {}, ...pen.handles.map((handle) => this.#handle(handle, pen))],
      ],
    ]);
  }

  /** @param {Handle} handle @param {Pen} pen */
  #handle(handle, pen) {
    const [x, y] = pen.place(handle.at);
    const onAxes = (/** @type {Point} */ at) => at.filter((_, i) => handle.axes.includes("xy"[i]));
    const values = onAxes(handle.at);
    const [low, high] = (handle.axes === "y" ? pen.y : pen.x).values;
    const follow = (/** @type {PointerEvent} */ event) => {
      if (!this.#drag) return;
      const [dx, dy] = this.#drag.offset;
      const aim = [event.clientX + dx, event.clientY + dy];
      const to = moved(handle, pen, 5, (scale, i) => scale.read(clamp(aim[i], scale.pixels)));
      const place = String(onAxes(to));
      if (place !== this.#drag.place) handle.move(to);
      this.#drag.place = place;
    };
    const attributes = {
      class: `handle ${handle.axes} ${handle.kind ?? ""}`,
      transform: `translate(${clamp(x, pen.x.pixels)} ${clamp(y, pen.y.pixels)})`,
      "data-handle": handle.id,
      tabindex: 0,
      role: "slider",
      "aria-label": handle.name,
      "aria-valuemin": decimal(low),
      "aria-valuemax": decimal(high),
      "aria-valuenow": decimal(values[0]),
      "aria-valuetext": values.map((value) => format(value)).join(", "),
      onkeydown: (/** @type {KeyboardEvent} */ event) => nudge(handle, pen, event),
      onpointerdown: (/** @type {PointerEvent} */ event) => {
        /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
        this.#drag = { pen, offset: [x - event.clientX, y - event.clientY], place: String(values) };
        handle.grab?.();
      },
      onpointermove: follow,
      onpointerrawupdate: follow, // Comes at once, so the scene is computed before the frame is due.
      onlostpointercapture: () => {
        this.#drag = null;
        handle.drop?.();
        this.#draw();
      },
    };
    const circles = Object.entries({ reach: 22, halo: 13, knob: 6.5 });
    return ["g", attributes, ...circles.map(([kind, r]) => ["circle", { class: kind, r }])];
  }
}

/** ARIA takes no exponent. @param {number} value */
function decimal(value) {
  return String(value).includes("e") ? value.toFixed(20) : value;
}

/** @param {Handle} handle @param {Pen} pen @param {KeyboardEvent} event */
function nudge(handle, pen, event) {
  const way = KEYS[event.key];
  if (!way || event.altKey || event.metaKey) return;
  event.preventDefault();
  const from = handle.latest?.() ?? handle.at;
  const size = event.shiftKey ? 10 : 1;
  const signOn = (/** @type {number} */ i) => (handle.axes === "xy" ? way[i] : way[0] + way[1]);
  handle.move(
    moved(handle, pen, 1, (scale, i, step) => {
      const [value, by] = [Number(from[i]), size * signOn(i)];
      return scale.isLog ? clamp(value, scale.values) * LOG_NUDGE ** by : value + by * step;
    }),
  );
}

/** A handle's place, with each free axis set to the round number nearest to `aim`.
 * @param {Handle} handle @param {Pen} pen
 * @param {number} fine How many such numbers lie within one key press.
 * @param {(scale: Scale, axis: number, step: number) => number} aim @returns {Point} */
function moved({ at, axes, magnet }, pen, fine, aim) {
  const [x, y] = [pen.x, pen.y].map((scale, axis) => {
    if (!axes.includes("xy"[axis])) return at[axis];
    const span = scale.values[1] - scale.values[0];
    const step = 10 ** Math.round(Math.log10(span / 50));
    const value = aim(scale, axis, step);
    if (scale.isLog) return Number(clamp(value, scale.values).toPrecision(2));
    const sticks = magnet !== undefined && Math.abs(value - magnet) < 0.6 * step;
    return sticks ? magnet : snap(value, step / fine);
  });
  return [x, y];
}
