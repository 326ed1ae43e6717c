/** The three plots of the lesson on gradient descent: the line, the map of all lines, and the loss. */
import { byStep, drawMisses, drawRun, paired } from "../charts.js";
import { panel } from "../controls.js";
import { format } from "../dom.js";
import { Plot } from "../plot.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../dom.js").Node} Node
 * @typedef {import("../labels.js").Point} Point
 * @typedef {{x: import("../scales.js").Range, y: import("../scales.js").Range}} Ranges
 * @typedef {{lr: number, path: Point[], heights: number[], loss: number}} Trace
 */

const LOWEST = 1e-12; // The foot of the log axis. Below it there is only rounding.

/** A loss for a beginner, who may not have met 8e−7. @param {number} loss */
export function plainly(loss) {
  return loss > 0 && loss < 1e-4 ? "≈ 0" : format(loss);
}

export class Plots {
  #line = new Plot();
  #map = new Plot();
  #curve = new Plot();

  /** @param {import("../figure.js").Figure} figure */
  constructor(figure) {
    this.figure = figure;
  }

  /** The line and its residuals. `paint` adds the points, which may be handles.
   * @param {Ranges} ranges @param {{x: number[], y: number[], predictions: number[]}} data
   * @param {(pen: Pen) => void} paint @param {Node[]} below */
  line(ranges, { x, y, predictions }, paint, ...below) {
    const { words } = this.figure;
    const frame = { name: words.line_plot, ...ranges, xTitle: "x", yTitle: "y" };
    const plot = this.#line.show(frame, (pen) => {
      const guesses = paired(x, predictions);
      drawMisses(pen, x, y, predictions);
      pen.through(guesses[0], guesses[1], "accent bold");
      pen.dots(guesses, "accent", 3.5);
      paint(pen);
      for (const i of [0, 1]) {
        pen.label([x[i], y[i]], `(${format(x[i])}, ${format(y[i])})`, "", "above", 14);
      }
    });
    return panel(words.line, plot, ...below);
  }

  /** @param {Ranges} ranges @param {(pen: Pen) => void} paint @param {Node[]} below */
  map(ranges, paint, ...below) {
    const { words } = this.figure;
    const frame = { name: words.contour_plot, ...ranges, equal: true, xTitle: "w", yTitle: "b" };
    return panel(words.contours, this.#map.show(frame, paint), ...below);
  }

  /** The axis follows a diverging run only if there are no others, which it would flatten.
   * @param {{run: Trace, kept: Trace[], horizon: number}} scene @param {number} step
   * @param {boolean} yLog @param {Node[]} below */
  curve({ run, kept, horizon }, step, yLog, ...below) {
    const { words } = this.figure;
    const seen = this.figure.shows("future") ? run.heights : run.heights.slice(0, step + 1);
    const all = [...seen, ...kept.flatMap((trace) => trace.heights)];
    const start = Math.max(run.heights[0], 1e-3);
    const highest = Math.min(Math.max(...all), start * (yLog ? 1e4 : 2.5));
    const top = Math.max(start, highest, kept.length ? 0 : run.heights[step]);
    const foot = Math.max(Math.min(...all, start / 10), LOWEST);
    /** @type {import("../plot.js").Frame} */
    const frame = {
      name: words.loss_plot,
      x: [-0.03 * horizon, 1.16 * horizon],
      y: yLog ? [foot / 3, top * 3] : [-0.04 * top, 1.08 * top],
      yLog,
      xTitle: words.step_count,
      yTitle: yLog ? words.excess : words.loss,
    };
    const paint = (/** @type {Pen} */ pen) =>
      this.runs(pen, { run, kept }, step, (trace) => byStep(trace.heights));
    return panel(words.curve, this.#curve.show(frame, paint), ...below);
  }

  /** Earlier runs, then this one: faint where it has yet to go, if that is shown.
   * @param {Pen} pen @param {{run: Trace, kept: Trace[]}} scene @param {number} step
   * @param {(trace: Trace) => Point[]} pointsOf */
  runs(pen, { run, kept }, step, pointsOf, areNamed = kept.length > 0) {
    const { figure } = this;
    const all = pointsOf(run);
    const isBelowAxis = pen.y.isLog && all[step][1] < pen.y.values[0];
    if (!pen.sees(all[step]) && !isBelowAxis) {
      const corners = paired(pen.x.values, [pen.y.values[1], pen.y.values[1]]);
      pen.labelAlong(corners, figure.words.left_plot, "warning strong", "belowLeft");
    }
    kept.forEach((trace, i) => {
      const points = pen.untilExit(pointsOf(trace));
      drawRun(pen, points, `kept${i}`, 2);
      if (areNamed) pen.labelAlong(points.slice(1), `η = ${format(trace.lr)}`, `kept${i} strong`);
    });
    const points = pen.untilExit(figure.shows("future") ? all : all.slice(0, step + 1));
    drawRun(pen, points.slice(step), "accent ahead", 2);
    drawRun(pen, points.slice(0, step + 1), "accent bold");
    if (areNamed) pen.labelAlong(points.slice(1), `η = ${format(run.lr)}`, "accent strong");
    pen.dots([all[step]], "accent now", 5);
  }

  /** Where each earlier run ended, in numbers. @param {Trace[]} kept */
  keptLosses(kept) {
    const write = this.figure.shows("all") ? format : plainly;
    const items = kept.map(({ lr, loss, path }, i) => [
      "li",
      { style: `color: var(--kept${i})`, "data-readout": `kept${i}`, "data-value": loss },
      this.figure.say("kept", { lr: format(lr), loss: write(loss), step: path.length - 1 }),
    ]);
    return kept.length > 0 && ["ul", { class: "kept" }, ...items];
  }
}
