/** The fitted model: its coefficients as a picture, its tables, and what was checked. */
import { box, caption, panel } from "../controls.js";
import { format } from "../dom.js";

/** @param {any} run */
export function model({ effects, tables, closing }) {
  if (!tables.length) return null;
  const [coefficients, ...scores] = tables.map(grid);
  return box(
    "ledger halves",
    box("", coefficients, ...scores),
    box(
      "",
      effects && intervals(effects),
      closing && ["p", { "data-readout": "closing" }, closing],
    ),
  );
}

/** @param {string[][]} rows The first is the heading. */
function grid([heading, ...rows]) {
  const head = heading.map((title) => [title ? "th" : "td", {}, title]);
  const body = rows.map((row) => ["tr", {}, ...row.map((cell) => ["td", {}, cell])]);
  const table = ["table", {}, ["thead", {}, ["tr", {}, ...head]], ["tbody", {}, ...body]];
  return ["div", { class: "scroller", tabindex: 0 }, table];
}

/** A dot for each value, on the line of its interval. One that may be zero is hollow.
 * @param {{title: string, unit: string, isRelative: boolean, rows: [string, number, number?, number?][]}} effects */
function intervals({ title, unit, isRelative, rows }) {
  const values = rows.flatMap(([, ...numbers]) => numbers.map(Number));
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const share = (/** @type {number} */ value) => (100 * (value - least)) / (most - least || 1);
  const lines = rows.flatMap(([name, value, low = value, high = value]) => {
    const label = [value, low, high].map((each) => format(each, 3));
    const track = {
      class: `range ${low < high && low <= 0 && high >= 0 ? "unsure" : ""}`,
      role: "img",
      "aria-label": `${name}: ${label[0]}${low < high ? ` (${label[1]} … ${label[2]})` : ""}`,
      "data-effect": name,
      style: Object.entries({ zero: 0, value, low, high })
        .map(([id, at]) => `--${id}: ${share(at)}%`)
        .join("; "),
    };
    return [
      ["span", { title: name }, name],
      ["div", track, ["i", {}], ["b", {}]],
      ["span", {}, isRelative ? `±${format(50 * (high - low), 2)}%` : label[0]],
    ];
  });
  return panel(title, box("effects", ...lines), caption(unit));
}
