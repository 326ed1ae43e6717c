/** The marks of a plot, given in the data's own units. `kind` is a list of CSS classes. */
import { boxAround } from "./labels.js";
import { clamp } from "./scales.js";

/**
 * @typedef {import("./labels.js").Point} Point
 * @typedef {import("./scales.js").Scale} Scale
 * @typedef {import("./dom.js").Node} Node
 *
 * @typedef {object} Handle Something to move by mouse, touch or arrow keys.
 * @property {string} id Becomes `data-handle`.
 * @property {string} name For screen readers.
 * @property {Point} at
 * @property {"x" | "y" | "xy"} axes
 * @property {(to: Point) => void} move
 * @property {() => Point} [latest] Where it was last sent, which key presses count from.
 * @property {number} [magnet] A value that it sticks to, on a single axis.
 * @property {() => void} [grab]
 * @property {() => void} [drop]
 * @property {string} [kind]
 */

const FAR = 1e5; // Pixels. Browsers misdraw shapes that reach much further.
const NARROW = 160; // Pixels.

export class Pen {
  /** @type {Node[]} */ marks = [];
  /** @type {import("./labels.js").Label[]} */ labels = [];
  /** @type {import("./labels.js").Box[]} What labels keep clear of. */ taken = [];
  /** @type {Handle[]} */ handles = [];

  /** @param {Scale} x @param {Scale} y */
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }

  /** @param {Point} point @returns {Point} */
  place([x, y]) {
    const [left, top] = [this.x.place(x), this.y.place(y)];
    return [clamp(left, [-FAR, FAR]), clamp(top, [-FAR, FAR])];
  }

  /** Whether there is room for only a few labels, as in half of a phone's width. */
  get isNarrow() {
    return this.x.pixels[1] - this.x.pixels[0] < NARROW;
  }

  /** @param {Point} point */
  sees([x, y]) {
    return clamp(x, this.x.values) === x && clamp(y, this.y.values) === y;
  }

  /** A path as far as the first point that is out of sight. @param {Point[]} points */
  untilExit(points) {
    const exit = points.findIndex((point) => !this.sees(point));
    return exit < 0 ? points : points.slice(0, exit + 1);
  }

  /** @param {Point[]} points @param {string} kind */
  line(points, kind) {
    const pixels = points.map((point) => this.place(point));
    this.marks.push(["polyline", { class: `line ${kind}`, points: spell(pixels) }]);
    let from = pixels[0];
    for (const to of pixels) {
      if (Math.hypot(to[0] - from[0], to[1] - from[1]) < 4) continue; // Short steps count together.
      this.#occupy(from, to);
      from = to;
    }
  }

  /** @param {Point} from @param {Point} to @param {string} kind */
  segment(from, to, kind) {
    this.line([from, to], kind);
  }

  /** The straight line through two points, across the whole plot.
   * @param {Point} a @param {Point} b @param {string} kind */
  through([x0, y0], [x1, y1], kind) {
    const at = (/** @type {number} */ x) => y0 + ((x - x0) * (y1 - y0)) / (x1 - x0);
    const [left, right] = this.x.values;
    this.line(
      Array.from({ length: 9 }, (_, i) => left + ((right - left) * i) / 8).map((x) => [x, at(x)]),
      kind,
    );
  }

  /** A level line across the whole plot, with its name. @param {number} y @param {string} kind */
  level(y, kind, name = "") {
    const [left, right] = this.x.pixels;
    /** @type {Point[]} */
    const points = [0, 0.1, 0.5, 0.85, 1].map((at) => [this.x.read(left + at * (right - left)), y]);
    this.line(points, kind);
    if (name) this.labelAlong(points.slice(1, -1), name, kind, "above", 3);
  }

  /** The whole height of the plot between two x. @param {number} from @param {number} to
   * @param {string} kind */
  band(from, to, kind) {
    const [low, high] = this.y.values;
    this.shape(
      [
        [from, low],
        [from, high],
        [to, high],
        [to, low],
      ],
      `area ${kind}`,
    );
  }

  /** A closed outline, which labels may cross. @param {Point[]} points @param {string} kind */
  shape(points, kind) {
    const pixels = points.map((point) => this.place(point));
    this.marks.push(["polygon", { class: kind, points: spell(pixels) }]);
  }

  /** The area between a curve and zero. @param {Point[]} points @param {string} kind */
  area(points, kind) {
    const pixels = points.map((point) => this.place(point));
    const foot = this.y.place(0);
    pixels.push([pixels[pixels.length - 1][0], foot], [pixels[0][0], foot]);
    this.marks.push(["polygon", { class: `area ${kind}`, points: spell(pixels) }]);
  }

  /** @param {Point[]} points @param {string} kind */
  dots(points, kind, radius = 3) {
    const pixels = points.filter((point) => this.sees(point)).map((point) => this.place(point));
    const arc = `a${radius} ${radius} 0 1 0`;
    const circle = `m${-radius} 0${arc} ${2 * radius} 0${arc} ${-2 * radius} 0`;
    const d = pixels.map((pixel) => `M${spell([pixel])}${circle}`).join("");
    this.marks.push(["path", { class: `dot ${kind}`, d }]);
    this.taken.push(...pixels.map((pixel) => boxAround(pixel, 2 * radius)));
  }

  /** An arrow that would leave the plot ends at its edge.
   * @param {Point} from @param {Point} to @param {string} kind */
  arrow(from, to, kind) {
    const [[x0, y0], [x1, y1]] = [this.place(from), this.place(to)];
    /** @type {(start: number, end: number, scale: Scale) => number} */
    const inSight = (start, end, { pixels }) =>
      start === end ? 1 : (clamp(end, pixels) - start) / (end - start);
    const length =
      Math.hypot(x1 - x0, y1 - y0) * Math.min(inSight(x0, x1, this.x), inSight(y0, y1, this.y));
    const head = Math.min(9, length);
    const d = `M0 0H${length - head}m0 ${-head / 2.4}L${length} 0l${-head} ${head / 2.4}z`;
    const transform = `translate(${x0} ${y0})rotate(${degrees(y1 - y0, x1 - x0)})`;
    this.marks.push(length > 2 && ["path", { class: `arrow ${kind}`, d, transform }]);
    this.#occupy([x0, y0], [x1, y1]);
    this.taken.push(boxAround([x1, y1], 16));
  }

  /** The square on a vertical miss: to its left (-1), centred on it (0) or to its right (1).
   * @param {number} x @param {number} from @param {number} to @param {string} kind
   * @returns {Point} The middle of its right edge. */
  square(x, from, to, kind, side = 1) {
    const [[stem, a], [, b]] = [this.place([x, from]), this.place([x, to])];
    const size = Math.abs(a - b);
    const box = { x: stem + ((side - 1) * size) / 2, y: Math.min(a, b), width: size, height: size };
    this.marks.push(["rect", { class: `square ${kind}`, ...box }]);
    for (const edge of [a, b]) this.#occupy([box.x, edge], [box.x + size, edge]);
    return [this.x.read(box.x + size), (from + to) / 2];
  }

  /** An ellipse on equal axes, with its first radius along `direction`.
   * @param {Point} centre @param {Point} radii @param {Point} direction @param {string} kind */
  ellipse(centre, radii, [dx, dy], kind) {
    const [rx, ry] = radii.map((radius) => Math.min(radius * this.x.unit, FAR));
    const transform = `translate(${this.place(centre)})rotate(${degrees(-dy, dx)})`;
    this.marks.push(["ellipse", { class: kind, rx, ry, transform }]);
  }

  /** Text beside a point: on `side` if that is free.
   * @param {Point} point @param {string} text @param {import("./labels.js").Side} side */
  label(point, text, kind = "", side = "right", gap = 9) {
    this.labelAlong([point], text, kind, side, gap);
  }

  /** Text beside a path, wherever there is most room.
   * @param {Point[]} points @param {string} text @param {import("./labels.js").Side} side
   * @param {number | number[]} gap In a crowd, the label may stand off by a later one of these. */
  labelAlong(points, text, kind = "", side = "right", gap = 7) {
    const seen = points.filter((point) => this.sees(point));
    const few = seen.filter(
      (_, i) => i < 3 || (seen.length - 1 - i) % Math.ceil(seen.length / 4) === 0,
    );
    const spots = few.reverse().map((point) => this.place(point));
    if (spots.length) this.labels.push({ spots, text, kind, side, gaps: [gap].flat() });
  }

  /** @param {Handle} handle */
  handle(handle) {
    this.handles.push(handle);
    this.taken.push(boxAround(this.place(handle.at), 20));
  }

  /** @param {Point} from @param {Point} to */
  #occupy([x0, y0], [x1, y1]) {
    const count = Math.min(60, Math.round(Math.hypot(x1 - x0, y1 - y0) / 6));
    for (let i = 0; i < count; i++) {
      this.taken.push(boxAround([x0 + ((x1 - x0) * i) / count, y0 + ((y1 - y0) * i) / count], 5));
    }
  }
}

/** @param {Point[]} pixels */
function spell(pixels) {
  return pixels.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
}

/** @param {number} dy @param {number} dx */
function degrees(dy, dx) {
  return (Math.atan2(dy, dx) * 180) / Math.PI;
}
