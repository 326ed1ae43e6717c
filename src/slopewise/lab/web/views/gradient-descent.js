/** A line, its path on the contours and its loss curve, with each update written out. */
import { byStep, drawContours, drawMisses, drawOptimum, drawRun } from "../charts.js";
import {
  box,
  caption,
  fault,
  numberField,
  outcome,
  panel,
  readout,
  setting,
  stages,
  symbol,
  tasks,
} from "../controls.js";
import { format } from "../dom.js";
import { Playback } from "../playback.js";
import { Plot } from "../plot.js";
import { rateControl } from "../rate.js";
import { around } from "../scales.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../figure.js").State} State
 * @typedef {{lr: number, path: Point[], heights: number[]}} Trace
 */

const LOWEST = 1e-12; // The foot of the log axis. Below it there is only rounding.

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [linePlot, contourPlot, lossPlot] = [new Plot(), new Plot(), new Plot()];
  const { words } = figure;
  /** @type {number | null} The rate of the last step taken; the slider may have moved since. */
  let steppedRate = null;
  const playback = new Playback(figure, reset, () => {
    steppedRate = figure.shown.lr;
  });

  function reset() {
    const { kept_lr, kept_steps, lr, step } = figure.shown;
    /** @type {Map<number, number>} */
    const runs = new Map(kept_lr.map((/** @type {number} */ rate, i = 0) => [rate, kept_steps[i]]));
    for (const rate of step ? [steppedRate ?? lr, lr] : []) {
      runs.delete(rate);
      runs.set(rate, step);
    }
    const last = [...runs].slice(-figure.scene.mostKept);
    steppedRate = null;
    figure.set({
      step: 0,
      kept_lr: last.map(([rate]) => rate),
      kept_steps: last.map(([, n]) => n),
    });
  }

  /** @param {Pen} pen @param {any} scene @param {State} state */
  function drawLine(pen, { predictions }, { x, y }) {
    /** @type {Point[]} */
    const guesses = [0, 1].map((i) => [x[i], predictions[i]]);
    drawMisses(pen, x, y, predictions);
    pen.through(guesses[0], guesses[1], "accent bold");
    pen.dots(guesses, "accent", 3.5);
    for (const i of [0, 1]) {
      pen.handle({
        id: `point${i + 1}`,
        name: figure.say("point_handle", { i: i + 1 }),
        kind: "data",
        axes: "xy",
        at: [x[i], y[i]],
        latest: () => [figure.state.x[i], figure.state.y[i]],
        move: (to) =>
          figure.set({ x: figure.state.x.with(i, to[0]), y: figure.state.y.with(i, to[1]) }),
      });
      pen.label([x[i], y[i]], `(${format(x[i])}, ${format(y[i])})`, "", "above", 14);
    }
  }

  /** Earlier runs, then this one: faint where it has yet to go.
   * @param {Pen} pen @param {any} scene @param {number} step @param {(trace: Trace) => Point[]} pointsOf */
  function drawRuns(pen, { run, kept }, step, pointsOf) {
    /** @type {Trace[]} */ (kept).forEach((trace, i) => {
      const points = pen.untilExit(pointsOf(trace));
      drawRun(pen, points, `kept${i}`, 2);
      pen.labelAlong(points.slice(1), `η = ${format(trace.lr, 3)}`, `kept${i} strong`);
    });
    const points = pen.untilExit(pointsOf(run));
    drawRun(pen, points.slice(step), "accent ahead", 2);
    drawRun(pen, points.slice(0, step + 1), "accent bold");
    if (kept.length) pen.labelAlong(points.slice(1), `η = ${format(run.lr, 3)}`, "accent strong");
    pen.dots([pointsOf(run)[step]], "accent now", 5);
  }

  /** @param {Pen} pen @param {any} scene @param {State} state */
  function drawPath(pen, scene, { start, step }) {
    const { contours, run, next } = scene;
    drawContours(pen, contours);
    drawOptimum(pen, contours.centre, words.optimum);
    pen.handle({
      id: "start",
      name: words.start_handle,
      axes: "xy",
      at: start,
      latest: () => figure.state.start,
      move: (to) => figure.set({ start: to }),
    });
    pen.label(start, words.start, "", "below", 14);
    drawRuns(pen, scene, step, (trace) => trace.path);
    if (pen.sees(run.path[step])) pen.arrow(run.path[step], next, "push");
    else
      pen.label(
        [pen.x.values[0], pen.y.values[1]],
        words.left_plot,
        "warning strong",
        "belowRight",
      );
  }

  /** @param {any} scene @param {State} state @returns {import("../plot.js").Frame} */
  function lossFrame({ run, kept, horizon }, { axis, step }) {
    /** @type {number[]} */
    const all = [run, ...kept].flatMap((trace) => trace.heights);
    const start = Math.max(run.heights[0], 1e-3);
    const yLog = axis === "log";
    const highest = Math.min(Math.max(...all), start * (yLog ? 1e4 : 4));
    const top = Math.max(start, highest, run.heights[step]);
    const foot = Math.max(Math.min(...all, start / 10), LOWEST);
    return {
      name: words.loss_plot,
      x: [-0.03 * horizon, 1.16 * horizon],
      y: yLog ? [foot / 3, top * 3] : [-0.04 * top, 1.08 * top],
      yLog,
      xTitle: words.step_count,
      yTitle: yLog ? words.excess : words.loss,
    };
  }

  /** @param {string} field @param {number} i @param {string} sign @param {string} name */
  function entry(field, i, sign, name) {
    return numberField(figure, {
      field: `${field}.${i}`,
      name: figure.say(name, { i: i + 1 }),
      sign: symbol(sign, field === "start" ? 0 : i + 1),
      value: figure.shown[field][i],
    });
  }

  return (scene, state) => {
    const { x, y, start, step } = state;
    const { run, contours, mirror } = scene;
    const [w, b] = run.path[step];
    /** @param {number} axis */
    const paths = (axis) => around([start[axis], contours.centre[axis], mirror[axis]], 0.22);
    const [left, right] = around(x, 0.3); // With room added for the squares.
    return [
      box(
        "toolbar",
        playback.buttons(),
        box(
          "readouts",
          readout("step", words.step_count, step),
          readout("w", symbol("w"), w),
          readout("b", symbol("b"), b),
          readout("loss", words.loss, scene.loss),
          outcome(figure),
        ),
      ),
      box("pace", rateControl(figure, state.lr, scene.marks), [
        "p",
        { "data-readout": "pace" },
        scene.pace,
      ]),
      box(
        "panels",
        panel(
          words.line,
          linePlot.show(
            {
              name: words.line_plot,
              x: [left - 0.5, right + 1.8],
              y: around([...y, 0, ...scene.lineSpan], 0.1),
              xTitle: "x",
              yTitle: "y",
            },
            (pen) => drawLine(pen, scene, state),
          ),
          box(
            "fields",
            ...[0, 1].flatMap((i) => [
              entry("x", i, "x", "point_x"),
              entry("y", i, "y", "point_y"),
            ]),
            fault(figure.faultAt("x")),
          ),
          caption(words.line_caption),
        ),
        panel(
          words.contours,
          contourPlot.show(
            {
              name: words.contour_plot,
              x: paths(0),
              y: paths(1),
              equal: true,
              xTitle: "w",
              yTitle: "b",
            },
            (pen) => drawPath(pen, scene, state),
          ),
          box("fields", entry("start", 0, "w", "start_w"), entry("start", 1, "b", "start_b")),
          caption(scene.aimCaption),
        ),
        panel(
          words.curve,
          lossPlot.show(lossFrame(scene, state), (pen) =>
            drawRuns(pen, scene, step, (trace) => byStep(trace.heights)),
          ),
          box("fields", setting(figure, "axis")),
          caption(scene.lossCaption),
        ),
      ),
      box(
        "ledger",
        panel(
          figure.say("update", { from: step, to: step + 1 }),
          stages("update", words.stages, scene.update),
        ),
      ),
      box("ledger", tasks(figure)),
    ];
  };
}
