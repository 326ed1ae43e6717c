/** Ten weights on their way to the exact solution, and the loss on seen and on unseen rows. */
import { drawProgress, paired } from "../charts.js";
import {
  box,
  button,
  calculation,
  caption,
  note,
  numberField,
  outcome,
  panel,
  readout,
  resetButton,
  setting,
  tasks,
} from "../controls.js";
import { Playback } from "../playback.js";
import { Plot } from "../plot.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../plot.js").Frame} Frame
 */

const KINDS = { train: "miss", held: "accent" };
/** @type {import("../scales.js").Range} */
const LOSSES = [-6, 50];
const NO_PENALTY = 5e-4; // Where 0 stands on the log axis.

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [coefPlot, curvePlot, sweepPlot] = [new Plot(), new Plot(), new Plot()];
  const playback = new Playback(figure);
  const { words, shows } = figure;

  /** @param {any} scene */
  function weights({ coef, exact, truth, coefCaption }) {
    /** @type {Point[]} */
    const goals = exact.map((/** @type {number} */ value, i = 0) => [i + 1, value]);
    /** @type {Frame} */
    const frame = {
      name: words.coef_plot,
      x: [0.3, goals.length + 0.7],
      y: [-4.2, 4.4],
      xTicks: goals.map(([i]) => [i, String(i)]),
      yTitle: words.weight,
      yTicks: [-3, 0, 3],
    };
    const plot = coefPlot.show(frame, (pen) => {
      goals.forEach(([x], i) => {
        const [left, right] = [x - 0.28, x + 0.28];
        pen.shape(
          [
            [left, 0],
            [left, coef[i]],
            [right, coef[i]],
            [right, 0],
          ],
          "square miss bar",
        );
        if (shows("truth")) pen.segment([x - 0.36, truth[i]], [x + 0.36, truth[i]], "kept2 bold");
      });
      if (shows("exact")) {
        pen.dots(goals, "optimum", 3.5);
        pen.label(goals[0], words.exact, "strong", "right", 24);
      }
      if (shows("truth")) pen.label([2.4, truth[1]], words.truth, "kept2 strong", "right", 5);
    });
    return panel(words.coef, plot, note(figure, coefCaption));
  }

  /** The two losses along some axis.
   * @param {Pen} pen @param {number[]} xs @param {Record<string, number[]>} losses
   * @param {number} at How far along they are drawn in full. */
  function drawLosses(pen, xs, losses, at = xs.length) {
    for (const [id, kind] of Object.entries(KINDS).filter(([id]) => shows(id))) {
      const all = paired(xs, losses[id]);
      const points = shows("future") ? all : all.slice(0, at + 1);
      drawProgress(pen, points, at, kind);
      pen.labelAlong(
        points.slice(Math.min(4, at)),
        words[id],
        `${kind} strong`,
        id === "held" ? "above" : "below",
      );
    }
  }

  /** Steps are counted from 1 along the log axis, so that step 0 has a place. @param {any} scene */
  function curves({ steps, curves, at, curveCaption }) {
    const places = steps.map((/** @type {number} */ step) => step + 1);
    /** @type {Frame} */
    const frame = {
      name: words.curve_plot,
      x: [0.85, 1.2 * places.at(-1)],
      y: LOSSES,
      xLog: true,
      xTicks: [0, 3, 10, 30, 100].map((step) => [step + 1, String(step)]),
      xTitle: words.step_count,
      yTitle: "MSE",
    };
    const plot = curvePlot.show(frame, (pen) => drawLosses(pen, places, curves, at));
    return panel(words.curve, plot, note(figure, curveCaption));
  }

  /** @param {any} scene @param {number} l2 */
  function penalties({ penalties, sweep, exactLosses, sweepCaption }, l2) {
    /** @type {Frame} */
    const frame = {
      name: words.sweep_plot,
      x: [NO_PENALTY / 1.6, 1.4 * penalties.at(-1)],
      xTicks: [
        [NO_PENALTY, "0"],
        [0.01, "0.01"],
        [0.1, "0.1"],
        [1, "1"],
      ],
      y: LOSSES,
      xLog: true,
      xTitle: "ℓ2",
      yTitle: "MSE",
    };
    const plot = sweepPlot.show(frame, (pen) => {
      const x = Math.max(l2, NO_PENALTY);
      if (shows("penalties")) drawLosses(pen, penalties.with(0, NO_PENALTY), sweep);
      else {
        pen.label([x, exactLosses.train], words.train, "miss strong", "aboveRight");
        pen.label([x, exactLosses.held], words.held, "accent strong", "aboveRight", 16);
      }
      pen.dots([[x, exactLosses.train]], "miss now", 5);
      pen.handle({
        id: "l2",
        name: words.l2_handle,
        axes: "x",
        at: [x, exactLosses.held],
        latest: () => [Math.max(figure.state.l2, penalties[1]), 0],
        move: ([to]) => figure.set({ l2: to < penalties[1] ? 0 : Math.min(to, penalties.at(-1)) }),
      });
    });
    return panel(words.sweep, plot, note(figure, sweepCaption));
  }

  return (scene, { step, l2 }) => {
    const finish = () => figure.set({ step: scene.steps.at(-1) });
    return [
      box(
        "toolbar",
        shows("playback") ? playback.buttons() : shows("l2") && resetButton(figure),
        box(
          "readouts",
          shows("step") && readout("step", words.step_count, step),
          shows("train") && readout("train", words.train, scene.losses.train),
          shows("held") && readout("held", words.held, scene.losses.held),
          shows("outcome") && outcome(figure),
        ),
      ),
      box(
        "choices",
        shows("finish") && button(words.finish, finish, { disabled: scene.isLast }),
        shows("rows") && box("named", words.rows, setting(figure, "rows")),
        shows("l2") && numberField(figure, { field: "l2", name: words.l2, value: l2, step: 0.05 }),
      ),
      box(
        "panels",
        shows("weights") && weights(scene),
        shows("curves") && curves(scene),
        shows("sweep") && penalties(scene, l2),
      ),
      figure.stageShows("first") && box("ledger", box("working flowing", ...scene.update.first)),
      shows("algorithm") &&
        box(
          "ledger",
          panel(
            words.algorithm,
            calculation("algorithm", words.calculation, scene.update),
            caption(words.notation),
          ),
        ),
      shows("tasks") && box("ledger", tasks(figure)),
    ];
  };
}
