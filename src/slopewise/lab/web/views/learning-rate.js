/** One run seen four ways, and what each of its steps does along the two axes of the bowl. */
import { byStep, drawContours, drawOptimum, drawRun, midway, paired } from "../charts.js";
import {
  box,
  caption,
  note,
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

const LOSSES = [0, 10, 20, 30];

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [linePlot, bowlPlot, curvePlot, sweepPlot] = [0, 1, 2, 3].map(() => new Plot());
  const distancePlots = [new Plot(), new Plot()];
  const [slicePlot, ...unlabelledPlots] = [0, 1, 2, 3, 4].map(() => new Plot());
  const { words, shows } = figure;

  /** @param {any} scene @param {State} state */
  function line({ x, y, predictions, bestPredictions, lineTitle, lineCaption }, { unit }) {
    const [ours, best] = [paired(x, predictions), paired(x, bestPredictions)];
    /** @type {Frame} */
    const frame = {
      name: words.line_plot,
      x: [0, 1.25 * x.at(-1)],
      y: [0, 10],
      xTitle: figure.say("length", { unit: words.unit_options[unit] }),
      yTitle: words.price,
    };
    const plot = linePlot.show(frame, (pen) => {
      pen.through(ours[0], ours[4], "accent bold");
      if (shows("best")) pen.through(best[0], best[4], "tangent best");
      pen.dots(paired(x, y), "", 4);
      if (figure.stageShows("best"))
        pen.label(midway(best[2], best[3]), words.best, "best", "belowRight");
    });
    return panel(lineTitle, plot, note(figure, lineCaption));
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
    return panel(words.bowl, plot, note(figure, bowlCaption));
  }

  /** The vertical axis that the curve and the sweep share.
   * @param {any} scene @param {State} state @returns {Pick<Frame, "y" | "yLog" | "yTitle" | "yTicks">} */
  function heightAxis({ heights }, { axis }) {
    if (axis === "log") return { y: [1e-12, 1e4], yLog: true, yTitle: words.excess };
    return { y: [-0.25 * heights[0], 1.25 * heights[0]], yTicks: LOSSES, yTitle: words.loss };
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
      if (!frame.yLog && shows("best")) {
        pen.level(scene.least, "tangent best");
        pen.label([scene.horizon / 2, scene.least], words.minimum, "best", "below", 1);
      }
      pen.line(points, "accent bold");
      pen.dots(points.slice(-1), "accent now", 4);
    });
    const axis = shows("axis") && box("fields", setting(figure, "axis"));
    return panel(words.curve, plot, axis, note(figure, scene.curveCaption));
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

  /** @param {string} id @param {{factor: number, formula: any[]}} direction */
  function working(id, { factor, formula }) {
    const attributes = { class: "working flowing", "data-readout": id, "data-value": factor };
    return ["div", attributes, ...formula];
  }

  /** The first steps on the parabola across the valley. @param {any} scene */
  function slice({ slice: { curve, hops }, directions: { steep } }) {
    const titles = { name: words.slice, xTitle: "d", yTitle: words.excess };
    const plot = slicePlot.show({ ...titles, x: [-1.6, 1.6], y: [-0.5, 5] }, (pen) => {
      pen.line(curve, "miss bold");
      drawRun(pen, hops, "accent", 4);
      pen.label(hops[0], words.start, "", "belowRight");
    });
    return panel(words.slice, plot, working("steep", steep));
  }

  /** @param {number[]} losses @param {number} i */
  function unlabelled(losses, i) {
    const name = figure.say("run", { n: i + 1 });
    /** @type {Frame} */
    const frame = { name, x: [-1, 1.2 * losses.length], y: [-3, 30], yTicks: LOSSES };
    const titles = { xTitle: words.step_count, yTitle: `${name}: ${words.loss}` };
    return unlabelledPlots[i].show({ ...frame, ...titles }, (pen) => {
      pen.level(figure.scene.least, "tangent best");
      pen.line(byStep(losses), "accent bold");
    });
  }

  /** @param {[string, any]} entry @param {number} i */
  function direction([id, along], i) {
    const { distances, caption: story } = along;
    const name = words.directions[id];
    /** @type {Frame} */
    const frame = { name, x: [-0.5, distances.length + 2], y: [-1.3, 1.3], yTicks: [-1, 0, 1] };
    const plot = distancePlots[i].show(
      { ...frame, xTitle: words.step_count, yTitle: words.distance_left },
      (pen) => {
        const points = byStep(distances);
        for (const point of points) pen.line([[point[0], 0], point], "accent");
        pen.dots(points, "accent", 2.5);
      },
    );
    return box("direction", panel(name, working(id, along), caption(story)), plot);
  }

  return (scene, state) => {
    const panels = Object.entries({ line, bowl, curve, sweep }).map(
      ([part, draw]) => shows(part) && draw(scene, state),
    );
    const rate = shows("rate") && rateControl(figure, state.lr, scene.marks);
    return [
      box(
        "toolbar",
        shows("unit") && box("named", words.unit, setting(figure, "unit")),
        shows("scale") && setting(figure, "scale"),
        shows("rate") && resetButton(figure),
        box(
          "readouts",
          figure.stageShows("lr") && readout("lr", symbol("η"), state.lr),
          shows("params") && readout("w", symbol("w"), scene.params[0]),
          shows("params") && readout("b", symbol("b"), scene.params[1]),
          shows("loss") && readout("loss", words.loss, scene.loss),
          shows("outcome") && outcome(figure),
        ),
      ),
      rate && box("pace", rate, shows("pace") && ["p", {}, scene.pace]),
      box(
        shows("sweep") ? "panels four" : "panels",
        ...panels,
        figure.stageShows("slice") && slice(scene),
      ),
      figure.stageShows("unlabelled") && box("unlabelled", ...scene.unlabelled.map(unlabelled)),
      shows("directions") &&
        box("ledger directions", ...Object.entries(scene.directions).map(direction)),
      shows("tasks") && box("ledger", tasks(figure)),
    ];
  };
}
