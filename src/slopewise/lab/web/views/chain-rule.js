/** Three links of a chain. What rises in one plot is what runs in the next, in the same colour. */
import {
  box,
  caption,
  numberField,
  panel,
  readout,
  resetButton,
  stages,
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
const FIELDS = ["w", "nudge", "x", "b", "y"];

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const plots = [new Plot(), new Plot(), new Plot()];
  const { words } = figure;
  const reset = resetButton(figure);

  /** @param {Pen} pen @param {any} scene @param {number} i */
  function drawLink(pen, { links, changes, parabola }, i) {
    const { from, to, tangent, slope } = /** @type {Link} */ (links[i]);
    const isCurved = i === links.length - 1;
    /** @type {Point} */
    const corner = [to[0], from[1]];
    if (isCurved) pen.line(parabola, "ink");
    pen.through(from, tangent, isCurved ? "guide dashed" : "ink");
    pen.arrow(from, corner, COLOURS[i]);
    pen.arrow(corner, to, COLOURS[i + 1]);
    pen.dots([from, to], "ink", 3.5);
    /** @type {(n: number, a: Point, b: Point, side: import("../labels.js").Side) => void} */
    const name = (n, a, b, side) => {
      const text = `Δ${NAMES[n]} = ${format(changes[n], 3)}`;
      pen.label([(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], text, `${COLOURS[n]} strong`, side, 14);
    };
    name(i, from, corner, to[1] < from[1] ? "above" : "below");
    name(i + 1, corner, to, to[0] < from[0] ? "left" : "right");
    pen.label(
      from,
      `${words.slope} ${format(slope, 3)}`,
      "",
      slope < 0 ? "belowLeft" : "aboveLeft",
      18,
    );
    if (i === 0) drawHandles(pen, from, corner);
  }

  /** @param {Pen} pen @param {Point} from @param {Point} corner */
  function drawHandles(pen, from, corner) {
    pen.handle({
      id: "nudge",
      name: words.nudge_handle,
      axes: "x",
      at: corner,
      latest: () => [from[0] + Number(figure.state.nudge), from[1]],
      move: ([to]) => figure.set({ nudge: clamp(snap(to - from[0], 0.001), figure.scene.nudges) }),
    });
    // The two handles meet as the nudge shrinks. Then w gives way, so that the nudge can grow again.
    const isCrowded = (corner[0] - from[0]) * pen.x.unit < 26;
    pen.handle({
      id: "w",
      name: words.w_handle,
      kind: isCrowded ? "data crowded" : "data",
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
    numberField(figure, {
      field,
      name: words.fields[field],
      sign: symbol(field === "nudge" ? "Δw" : field),
      value: figure.shown[field],
    });

  return (scene) => {
    const panels = plots.map((plot, i) =>
      panel(
        words.links[i],
        plot.show(frame(scene.links, i), (pen) => drawLink(pen, scene, i)),
        caption(scene.captions[i]),
      ),
    );
    return [
      box(
        "toolbar chain",
        box("fields", ...FIELDS.map(entry)),
        reset,
        box(
          "readouts",
          readout("dp", "∂L/∂p", scene.forPrediction),
          readout("dw", "∂L/∂w", scene.forWeight),
          readout("loss", words.loss, scene.loss),
        ),
      ),
      box("panels chain", ...panels),
      box("ledger", panel(words.product, stages("chain", words.stages, scene.formulas))),
      box("ledger", tasks(figure)),
    ];
  };
}
