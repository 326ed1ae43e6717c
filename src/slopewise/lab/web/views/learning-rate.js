/** One run seen four ways, and what each of its steps does along the two axes of the bowl. */
import { byStep, drawContours, drawOptimum, drawRun } from "../charts.js";
import {
  box,
  caption,
  outcome,
  panel,
  readout,
  resetButton,
  setting,
  symbol,
  tasks,
} from "../controls.js";
import { Plot } from "../plot.js";
import { rateControl } from "../rate.js";
import { around, clamp } from "../scales.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../plot.js").Frame} Frame
 * @typedef {import("../figure.js").State} State
 */

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [linePlot, bowlPlot, curvePlot, sweepPlot] = [0, 1, 2, 3].map(() => new Plot());
  const errorPlots = [new Plot(), new Plot()];
  const { words } = figure;
  const reset = resetButton(figure);

  /** @param {any} scene @param {State} state */
  function line({ x, y, predictions, bestPredictions, lineCaption }, { unit }) {
    /** @type {(values: number[]) => Point[]} */
    const over = (values) => values.map((value, i) => [x[i], value]);
    const [ours, best] = [over(predictions), over(bestPredictions)];
    /** @type {Frame} */
    const frame = {
      name: words.line_plot,
      x: [0, 1.25 * x.at(-1)],
      y: [0, 10],
      xTitle: figure.say("length", { unit: words.unit_options[unit] }),
      yTitle: words.price,
    };
    const plot = linePlot.show(frame, (pen) => {
      pen.through(best[0], best[4], "tangent best");
      pen.through(ours[0], ours[4], "accent bold");
      pen.dots(over(y), "", 4);
    });
    return panel(words.line, plot, caption(lineCaption));
  }

  /** @param {any} scene @param {State} state */
  function bowl({ contours, path, mirror, bowlCaption }, { scale }) {
    const [x, y] = [0, 1].map((axis) => around([0, contours.centre[axis], mirror[axis]], 0.17));
    const [xTitle, yTitle] = scale === "none" ? ["w", "b"] : [words.scaled_w, words.scaled_b];
    const frame = { name: words.bowl_plot, x, y, equal: true, xTitle, yTitle };
    const plot = bowlPlot.show(frame, (pen) => {
      drawContours(pen, contours);
      drawRun(pen, path, "accent", 2);
      drawOptimum(pen, contours.centre, words.optimum);
      pen.dots(path.slice(-1), "accent now", 4);
      pen.label(path[0], words.start, "", "below");
    });
    return panel(words.bowl, plot, caption(bowlCaption));
  }

  /** The vertical axis that the curve and the sweep share.
   * @param {any} scene @param {State} state @returns {Pick<Frame, "y" | "yLog" | "yTitle">} */
  function heightAxis({ heights }, { axis }) {
    if (axis === "log") return { y: [1e-12, 1e4], yLog: true, yTitle: words.excess };
    return { y: [-0.16 * heights[0], 1.25 * heights[0]], yTitle: words.loss };
  }

  /** @param {any} scene @param {State} state */
  function curve(scene, state) {
    /** @type {Frame} */
    const frame = {
      name: words.curve_plot,
      x: [-3, 1.05 * scene.horizon],
      xTitle: words.step_count,
      ...heightAxis(scene, state),
    };
    const plot = curvePlot.show(frame, (pen) => {
      const points = byStep(scene.heights);
      if (!frame.yLog) pen.level(scene.least, "tangent best", words.minimum);
      pen.line(points, "accent bold");
      pen.dots(points.slice(-1), "accent now", 4);
    });
    const axis = box("fields", setting(figure, "axis"));
    return panel(words.curve, plot, axis, caption(scene.curveCaption));
  }

  /** @param {any} scene @param {State} state */
  function sweep(scene, state) {
    const { rates, marks, firstSweep } = scene;
    const frame = { name: words.sweep_plot, x: rates, xLog: true, xTitle: "η" };
    const plot = sweepPlot.show({ ...frame, ...heightAxis(scene, state) }, (pen) => {
      pen.band(marks.limit, rates[1], "warning");
      if (firstSweep) pen.line(firstSweep, "guide");
      pen.line(scene.sweep, "miss bold");
      pen.handle({
        id: "rate",
        name: words.rate_handle,
        axes: "x",
        kind: "chosen",
        at: [state.lr, clamp(scene.heights.at(-1), pen.y.values)],
        latest: () => [figure.state.lr, 0],
        move: ([lr]) => figure.set({ lr }),
      });
      if (firstSweep) pen.labelAlong(firstSweep.slice(18, 26), words.in_metres, "guide");
    });
    return panel(words.sweep, plot, caption(scene.sweepCaption));
  }

  /** @param {[string, any]} entry @param {number} i */
  function direction([id, { errors, factor, formula, caption: story }], i) {
    const name = words.directions[id];
    /** @type {Frame} */
    const frame = { name, x: [-0.5, errors.length + 2], y: [-1.3, 1.3], xTitle: words.step_count };
    const plot = errorPlots[i].show(
      { ...frame, yTitle: words.error_left, yTicks: [-1, 0, 1] },
      (pen) => {
        const points = byStep(errors);
        for (const point of points) pen.line([[point[0], 0], point], "accent");
        pen.dots(points, "accent", 2.5);
      },
    );
    const working = { class: "working flowing", "data-readout": id, "data-value": factor };
    return box("direction", panel(name, ["div", working, ...formula], caption(story)), plot);
  }

  return (scene, state) => [
    box(
      "toolbar",
      box("named", words.unit, setting(figure, "unit")),
      setting(figure, "scale"),
      reset,
      box(
        "readouts",
        readout("w", symbol("w"), scene.params[0]),
        readout("b", symbol("b"), scene.params[1]),
        readout("loss", words.loss, scene.loss),
        outcome(figure),
      ),
    ),
    box("pace", rateControl(figure, state.lr, scene.marks), ["p", {}, scene.pace]),
    box("panels four", ...[line, bowl, curve, sweep].map((draw) => draw(scene, state))),
    box("ledger directions", ...Object.entries(scene.directions).map(direction)),
    box("ledger", tasks(figure)),
  ];
}
