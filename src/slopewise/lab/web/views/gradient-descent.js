/** A line, its path on the contours and its loss curve, with each update written out. */
import { drawContours, drawOptimum } from "../charts.js";
import {
  box,
  calculation,
  caption,
  fault,
  numberField,
  outcome,
  panel,
  readout,
  resetButton,
  setting,
  symbol,
  tasks,
} from "../controls.js";
import { Plots } from "../descent/plots.js";
import { STAGES } from "../descent/stage-views.js";
import { Playback } from "../playback.js";
import { rateControl } from "../rate.js";
import { around } from "../scales.js";

/** @typedef {import("../pen.js").Pen} Pen @typedef {import("../figure.js").State} State */

/** @type {import("../figure.js").View} */
export default function view(figure) {
  if (figure.shown._scene) return STAGES[figure.shown._scene](figure);
  const plots = new Plots(figure);
  const { words } = figure;
  let hasStepped = false; // At this rate.
  const reset = () => {
    hasStepped = false;
    figure.reset();
  };
  const playback = new Playback(figure, reset, () => {
    hasStepped = true;
  });

  /** When the rate changes, a run that was played stays on the plots to compare with. */
  function keepRun() {
    const { kept_lr, kept_steps, lr, step } = figure.shown;
    if (!hasStepped || !step) return {};
    hasStepped = false;
    /** @type {number[][]} */
    const runs = kept_lr.map((/** @type {number} */ rate, i = 0) => [rate, kept_steps[i]]);
    const last = [...runs.filter(([rate]) => rate !== lr), [lr, step]].slice(
      -figure.scene.mostKept,
    );
    return { kept_lr: last.map(([rate]) => rate), kept_steps: last.map(([, n]) => n) };
  }

  /** @param {Pen} pen @param {State} state */
  function drawPoints(pen, { x, y }) {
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
    }
  }

  /** @param {Pen} pen @param {any} scene @param {State} state */
  function drawPath(pen, scene, { start, step }) {
    const { contours, run, next } = scene;
    drawContours(pen, contours);
    pen.label(start, words.start, "", "below", 14);
    plots.runs(pen, scene, step, (trace) => trace.path);
    if (!figure.shows("all")) return;
    drawOptimum(pen, contours.centre, words.optimum);
    pen.handle({
      id: "start",
      name: words.start_handle,
      axes: "xy",
      at: start,
      latest: () => figure.state.start,
      move: (to) => figure.set({ start: to }),
    });
    if (pen.sees(run.path[step])) pen.arrow(run.path[step], next, "push");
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
    const { run, contours, mirror, predictions } = scene;
    const [w, b] = run.path[step];
    const [ws, bs] = [0, 1].map((i) => around([start[i], contours.centre[i], mirror[i]], 0.22));
    const [left, right] = around(x, 0.3); // With room added for the squares.
    /** @param {import("../dom.js").Node[]} below */
    const map = (...below) =>
      plots.map({ x: ws, y: bs }, (pen) => drawPath(pen, scene, state), ...below);
    const stepCount = readout("step", words.step_count, step);
    const loss = readout("loss", words.loss, scene.loss);
    if (!figure.shows("all")) {
      return [
        box("toolbar", resetButton(figure), box("readouts", stepCount, loss)),
        box("panels descent", map(), plots.curve(scene, step, false)),
      ];
    }
    return [
      box(
        "toolbar",
        playback.buttons(),
        box(
          "readouts",
          stepCount,
          readout("w", symbol("w"), w),
          readout("b", symbol("b"), b),
          loss,
          outcome(figure),
        ),
      ),
      box("pace", rateControl(figure, state.lr, scene.marks, undefined, keepRun), [
        "p",
        { "data-readout": "pace" },
        scene.pace,
      ]),
      box(
        "panels",
        plots.line(
          { x: [left - 0.5, right + 1.8], y: around([...y, 0, ...scene.lineSpan], 0.1) },
          { x, y, predictions },
          (pen) => drawPoints(pen, state),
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
        map(
          box("fields", entry("start", 0, "w", "start_w"), entry("start", 1, "b", "start_b")),
          caption(scene.aimCaption),
        ),
        plots.curve(
          scene,
          step,
          state.axis === "log",
          box("fields", setting(figure, "axis")),
          plots.keptLosses(scene.kept) || caption(scene.lossCaption),
        ),
      ),
      box(
        "ledger",
        panel(
          figure.say("update", { from: step, to: step + 1 }),
          calculation("update", words.calculation, scene.update),
        ),
      ),
      box("ledger", tasks(figure)),
    ];
  };
}
