/** A plot's frame: its scales, rules, ticks and titles. */
import { format, typeset } from "./dom.js";
import { textWidth } from "./labels.js";
import { around, clamp, Scale } from "./scales.js";

/**
 * @typedef {import("./scales.js").Range} Range
 * @typedef {import("./labels.js").Box} Box
 *
 * @typedef {object} Frame
 * @property {string} name For screen readers.
 * @property {Range} x
 * @property {Range} y
 * @property {string} [xTitle]
 * @property {string} [yTitle]
 * @property {[number, string][]} [xTicks] Named places, instead of numbers.
 * @property {number[]} [yTicks] The values to rule, instead of round ones.
 * @property {boolean} [equal] Widen one range, so that a unit is as long on both axes.
 * @property {boolean} [xLog]
 * @property {boolean} [yLog]
 */

const GAP = { x: 44, y: 34 }; // The fewest pixels between ticks.

/** @param {Frame} frame @param {Box} box */
function scalesFor({ x, y, equal, xLog, yLog }, { left, right, top, bottom }) {
  if (equal) {
    const [wide, high] = [right - left, bottom - top];
    const perPixel = Math.max((x[1] - x[0]) / wide, (y[1] - y[0]) / high);
    [x, y] = [around(x, 0, perPixel * wide), around(y, 0, perPixel * high)];
  }
  return { x: new Scale(x, [left, right], xLog), y: new Scale(y, [bottom, top], yLog) };
}

/** The scales that fill a box, less the room that long ticks need.
 * @param {Frame} frame @param {Box} box */
export function scalesWithin(frame, box) {
  const needed = widest(frame.yTicks ?? scalesFor(frame, box).y.ticks(GAP.y)) + 4;
  return scalesFor(frame, { ...box, left: clamp(needed, [box.left, box.right / 2]) });
}

/** A tick is a round number, and needs every digit to be told from the next. @param {number} value */
function tickText(value) {
  const exact = Number(value.toPrecision(12));
  const usual = format(exact);
  if (Number(usual.replaceAll("−", "-")) === exact) return usual;
  const [plain, powered] = [String(exact), exact.toExponential()].map(typeset);
  return plain.length <= powered.length ? plain : powered;
}

/** @param {number[]} ticks */
function widest(ticks) {
  return Math.max(0, ...ticks.map((value) => textWidth(tickText(value))));
}

/** @param {Frame} frame @param {{x: Scale, y: Scale}} scales @param {Box} box */
export function axes(
  { xTitle = "", yTitle = "", xTicks, yTicks, equal },
  { x, y },
  { left, right, top, bottom },
) {
  const rows = yTicks ?? y.ticks(GAP.y);
  const spaced = x.ticks(Math.max(GAP.x, widest(x.ticks(GAP.x)) + 5));
  const columns = xTicks ?? spaced.map((value) => /** @type {const} */ ([value, tickText(value)]));
  const rules = rows.map((value) => `M${left} ${Math.round(y.place(value)) + 0.5}H${right}`);
  const notches = columns.map(([value]) => `M${x.place(value)} ${bottom}v4`);
  const clearOfTitle = right - (xTitle ? 16 + textWidth(xTitle) : -10);
  /** @type {(kind: string, x: number, y: number, anchor: string, text: string) => any[]} */
  const write = (kind, x, y, anchor, text) => [
    "text",
    { class: kind, x, y, "text-anchor": anchor },
    text,
  ];
  const titleKind = (/** @type {string} */ text) =>
    /^[a-zα-ω][₀-₉]?$/i.test(text) ? "symbol" : "title";
  return [
    [
      "path",
      { class: "grid", d: equal ? `M${left} ${top}H${right}V${bottom}H${left}z` : rules.join("") },
    ],
    ["path", { class: "axis", d: `M${left} ${bottom}H${right}${notches.join("")}` }],
    write(titleKind(xTitle), right, bottom + 18, "end", xTitle),
    write(titleKind(yTitle), left, top - 9, "start", yTitle),
    ...rows.map((value) => write("tick", left - 7, y.place(value) + 4, "end", tickText(value))),
    ...columns
      .filter(
        ([value, text]) => x.place(value) + Math.max(textWidth(text) / 2 - 12, 0) < clearOfTitle,
      )
      .map(([value, text]) => write("tick", x.place(value), bottom + 18, "middle", text)),
  ];
}
