/** The learning rate's controls. */
import { box, numberField } from "./controls.js";
import { format, typeset } from "./dom.js";
import { snap } from "./scales.js";

/**
 * @typedef {import("./figure.js").Figure} Figure
 * @typedef {import("./controls.js").InputEvent} InputEvent
 */

/** A field, and a slider marked where the behaviour of descent changes. Until a stage shows
 * `marks` it is plain, and `top` can set its end so that this does not hint at the limit.
 * @param {Figure} figure @param {number} lr
 * @param {Record<string, number>} marks @param {number} [top]
 * @param {() => object} [also] What else changes with the rate. */
export function rateControl(figure, lr, marks, top, also) {
  const change = (/** @type {unknown} */ to) => figure.set({ lr: to, ...also?.() });
  const reach = top ?? marks.limit * 1.25;
  const power = 10 ** Math.floor(Math.log10(reach));
  const max = power * ([1, 1.5, 2, 3, 5, 7.5].find((n) => n * power >= reach) ?? 10);
  const step = snap(power / 20, power / 100) / (max < 5 * power ? 5 : 1);
  const slider = {
    min: 0,
    max,
    step,
    value: lr,
    oninput: (/** @type {InputEvent} */ { target }) => change(Number(target.value) || step),
  };
  return box(
    "rate",
    numberField(figure, {
      field: "lr",
      name: figure.say("rate"),
      value: lr,
      step: 2 * step,
      change,
    }),
    rateTrack(figure, slider, figure.shows("marks") ? marks : {}, (rate) => rate / max, change),
  );
}

/** A rate's slider, coloured by the marks that are known, each of which can be clicked.
 * @param {Figure} figure @param {object} slider Its attributes. @param {Record<string, number>} marks
 * @param {(rate: number) => number} place From 0 to 1. @param {(rate: number) => void} move */
export function rateTrack({ words }, slider, marks, place, move) {
  const { fastest = 0, limit = 0, overshoot = limit } = marks;
  const share = (/** @type {number} */ rate) => `${rate ? 100 * Math.max(place(rate), 0) : 100}%`;
  const digits = [3, 4, 5, 6, 7].find((n) => fastest.toPrecision(n) !== limit.toPrecision(n)) ?? 3;
  const flags = Object.entries(marks).map(([id, rate]) => [
    "button",
    {
      type: "button",
      class: "mark",
      style: `left: ${share(rate)}`,
      "data-mark": id,
      "data-value": rate,
      onclick: () => move(rate),
    },
    `${words[id]} `,
    [
      "b",
      {},
      id === "overshoot" || digits === 3 ? format(rate, 3) : typeset(precise(rate, digits)),
    ],
  ]);
  const style = `--overshoot: ${share(Math.min(overshoot, limit))}; --limit: ${share(limit)}`;
  const named = { type: "range", "aria-label": words.rate_slider };
  const input = ["input", { ...named, onpointerrawupdate: followAtOnce, ...slider }];
  return ["div", { class: flags.length ? "track" : "track plain", style }, input, ...flags];
}

/** A browser moves a slider only when a frame is due, which is too late to draw the result in it.
 * @param {PointerEvent & InputEvent} event */
function followAtOnce({ target, pointerType, buttons, clientX }) {
  if (pointerType !== "mouse" || buttons !== 1 || !target.matches(":active")) return;
  // The track spans the places that the thumb's centre can reach.
  const { left, width } = /** @type {Element} */ (target.parentElement).getBoundingClientRect();
  const before = target.value;
  target.value = String((Number(target.max) * (clientX - left)) / width);
  if (target.value !== before) target.dispatchEvent(new Event("input", { bubbles: true }));
}

/** With all these digits, which `format` drops from a small number.
 * @param {number} rate @param {number} digits */
function precise(rate, digits) {
  return rate < 1e-4 ? rate.toExponential(digits - 1) : rate.toPrecision(digits);
}
