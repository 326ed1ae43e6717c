/** Three links of a chain. What rises in one plot is what runs in the next, in the same colour. */
import { midway } from "../charts.js";
import {
  box,
  calculation,
  note,
  numberField,
  panel,
  readout,
  resetButton,
  symbol,
  tasks,
} from "../controls.js";
import { format } from "../dom.js";
import { Plot } from "../plot.js";
import { around, clamp, snap } from "../scales.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../labels.js").Point} Point
 * @typedef {{from: Point, to: Point, tangent: Point, slope: number}} Link
 */

const NAMES = ["w", "p", "e", "L"];
const COLOURS = ["accent", "kept0", "kept2", "kept1"];
const CLEAR = 46; // Pixels between the two handles.
const FIELDS = ["w", "nudge", "x", "b", "y"];

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const plots = [new Plot(), new Plot(), new Plot()];
  const { words, shows } = figure;

  /** @param {Pen} pen @param {any} scene @param {number} i */
  function drawLink(pen, { links, changes, parabola }, i) {
    const { from, to, tangent, slope } = /** @type {Link} */ (links[i]);
    const isCurved = i === links.length - 1;
    if (isCurved) pen.line(parabola, "ink");
    const hasSlope = shows(`slope-${NAMES[i + 1]}`);
    if (!isCurved || hasSlope) pen.through(from, tangent, isCurved ? "guide dashed" : "ink");
    pen.dots([from], "ink", 3.5);
    if (shows("arrows")) drawChanges(pen, links[i], changes, i);
    const side = slope < 0 ? "belowLeft" : "aboveLeft";
    if (hasSlope) pen.label(from, `${words.slope} ${format(slope, 3)}`, "", side, 18);
    if (i === 0 && shows("handles")) drawHandles(pen, from, to);
  }

  /** What goes into a link, and what comes out.
   * @param {Pen} pen @param {Link} link @param {number[]} changes @param {number} i */
  function drawChanges(pen, { from, to }, changes, i) {
    /** @type {Point} */
    const corner = [to[0], from[1]];
    pen.arrow(from, corner, COLOURS[i]);
    pen.arrow(corner, to, COLOURS[i + 1]);
    pen.dots([to], "ink", 3.5);
    /** @type {(n: number, a: Point, b: Point, side: import("../labels.js").Side) => void} */
    const name = (n, a, b, side) => {
      const text = `Δ${NAMES[n]} = ${format(changes[n], 3)}`;
      pen.labelAlong([b, midway(a, b)], text, `${COLOURS[n]} strong`, side, [14, 30]);
    };
    name(i + 1, corner, to, to[0] < from[0] ? "left" : "right");
    name(i, from, corner, to[1] < from[1] ? "above" : "below");
  }

  /** The nudge's handle stands clear of w's, so that either can be taken however small the nudge.
   * @param {Pen} pen @param {Point} from @param {Point} to */
  function drawHandles(pen, from, to) {
    const height = pen.y.read(pen.y.place(from[1]) + (to[1] < from[1] ? -CLEAR : CLEAR));
    pen.segment([to[0], from[1]], [to[0], height], "guide");
    pen.handle({
      id: "nudge",
      name: words.nudge_handle,
      axes: "x",
      at: [to[0], height],
      latest: () => [from[0] + Number(figure.state.nudge), from[1]],
      move: ([tip]) =>
        figure.set({ nudge: clamp(snap(tip - from[0], 0.001), figure.scene.nudges) }),
    });
    pen.handle({
      id: "w",
      name: words.w_handle,
      kind: "data",
      axes: "x",
      at: from,
      latest: () => [figure.state.w, from[1]],
      move: ([w]) => figure.set({ w }),
    });
  }

  /** @param {Link[]} links @param {number} i @returns {import("../plot.js").Frame} */
  function frame(links, i) {
    const [{ from: start }, { from, to }] = links;
    const [w, p, e] = [start[0], [from[0], to[0]], [from[1], to[1]]];
    const top = Math.max(links[2].from[1], links[2].to[1], 1);
    /** @type {[number, number][]} */
    const spans = [
      around([w, w + Math.max(figure.shown.nudge, 0.5)], 1.1),
      around(p, 0.9),
      around(e, 0.9),
      [-0.12 * top, 1.25 * top],
    ];
    const x = i === 2 ? around([0, ...e], 0.4) : spans[i];
    // On equal axes, an arrow keeps its length from one plot to the next.
    const titles = { xTitle: NAMES[i], yTitle: NAMES[i + 1] };
    return { name: words.plots[i], x, y: spans[i + 1], equal: i < 2, ...titles };
  }

  /** @param {string} field */
  const entry = (field) =>
    shows(field) &&
    numberField(figure, {
      field,
      name: words.fields[field],
      sign: symbol(field === "nudge" ? "Δw" : field),
      value: figure.shown[field],
    });

  /** A quantity, and the slope of the link that leads on from it.
   * @param {Link} link @param {number} i */
  const link = ({ slope }, i) => [
    symbol(NAMES[i]),
    ["span", {}, `${words.slope} ${format(slope, 3)}`],
  ];

  return (scene) => {
    const panels = plots.map(
      (plot, i) =>
        shows(`link-${NAMES[i + 1]}`) &&
        panel(
          words.links[i],
          plot.show(frame(scene.links, i), (pen) => drawLink(pen, scene, i)),
          note(figure, scene.captions[i]),
        ),
    );
    return [
      box(
        "toolbar",
        box("fields", ...FIELDS.map(entry)),
        FIELDS.some(shows) && resetButton(figure),
        box(
          "readouts",
          figure.stageShows("ratio") && readout("ratio", "ΔL/Δe", scene.overSquare),
          shows("dp") && readout("dp", "∂L/∂p", scene.forPrediction),
          shows("dw") && readout("dw", "∂L/∂w", scene.forWeight),
          shows("loss") && readout("loss", words.loss, scene.loss),
        ),
      ),
      box("panels chain", ...panels),
      figure.stageShows("links") && box("links", ...scene.links.flatMap(link), symbol("L")),
      figure.stageShows("rule") && box("ledger", box("working flowing", ...scene.formulas.chain)),
      shows("formulas") &&
        box(
          "ledger",
          panel(words.product, calculation("chain", words.calculation, scene.formulas)),
        ),
      shows("tasks") && box("ledger", tasks(figure)),
    ];
  };
}
