/** Misses as squares, the bowl of one prediction, and the loss and gradient written out. */
import {
  box,
  button,
  caption,
  choice,
  numberField,
  panel,
  readout,
  symbol,
  tasks,
} from "../controls.js";
import { format } from "../dom.js";
import { Playback } from "../playback.js";
import { Plot } from "../plot.js";

/** @typedef {import("../pen.js").Pen} Pen @typedef {import("../figure.js").State} State */

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [squaresPlot, bowlPlot] = [new Plot(), new Plot()];
  const first = figure.shown;
  const playback = new Playback(figure, () => figure.set(first));
  const { words } = figure;

  /** Where the predictions are now. @returns {any[]} */
  const current = () => (Number(figure.state.step) ? figure.scene.predictions : figure.state.p);
  /** An edit starts the steps afresh from there. @param {State} changes */
  const edit = (changes) => figure.set({ p: current(), step: 0, moved: "", ...changes });
  /** @param {number} i @param {unknown} to */
  const move = (i, to, moved = "point") => edit({ p: current().with(i, to), chosen: i, moved });
  /** @param {number} i */
  const choose = (i) => i === figure.state.chosen || figure.set({ chosen: i, moved: "" });

  function add() {
    const { t } = figure.state;
    const target = (t.length % 3) + 1;
    edit({ p: [...current(), target + 0.5], t: [...t, target], chosen: t.length });
  }

  /** @param {number} i */
  function remove(i) {
    const { t, chosen } = figure.state;
    const stays = Math.max(0, chosen - Number(i <= chosen));
    edit({ p: current().toSpliced(i, 1), t: t.toSpliced(i, 1), chosen: stays });
  }

  /** @param {Pen} pen @param {any} scene @param {State} state */
  function drawSquares(pen, { predictions, misses, squares, pushes }, { t, chosen }) {
    const isRoomy = pen.x.unit > 70;
    /** @type {number[]} */ (predictions).forEach((p, i) => {
      const [edge, middle] = pen.square(i, p, t[i], "miss", 0);
      const tick = Math.min(24 / pen.x.unit, 0.35);
      pen.segment([i - tick, t[i]], [i + tick, t[i]], "target");
      pen.arrow([i, p], [i, p + pushes[i]], "push");
      pen.handle({
        id: `p${i + 1}`,
        name: figure.say("point_handle", { i: i + 1 }),
        kind: i === chosen ? "chosen" : "",
        axes: "y",
        at: [i, p],
        magnet: t[i],
        latest: () => [i, current()[i]],
        grab: () => choose(i),
        move: ([, to]) => move(i, to),
      });
      if (!isRoomy && i !== chosen) return;
      const isAbove = p >= t[i];
      const isClose = Math.abs((p - t[i]) * pen.y.unit) < 8;
      pen.label([i, p], words.prediction_mark, "accent", isAbove ? "above" : "below", 14);
      pen.label([i, t[i]], words.target_mark, "", isAbove ? "below" : "above", isClose ? 14 : 5);
      const side = pen.x.unit > 120 ? `${format(misses[i], 3)}² = ` : "";
      if (!isClose)
        pen.label([edge, middle], side + format(squares[i], 3), "miss strong", "right", 6);
    });
  }

  /** @param {Pen} pen @param {any} scene @param {State} state */
  function drawBowl(pen, { bowl, pushes }, { chosen }) {
    const { curve, at, bottom, tangent, slope } = bowl;
    pen.area(curve, "miss");
    if (bottom[1] > 1e-6) pen.level(bottom[1], "guide");
    pen.line(curve, "miss bold");
    pen.through(tangent[0], tangent[1], "tangent");
    pen.dots([bottom], "ink", 3.5);
    pen.arrow(at, [at[0] + pushes[chosen], at[1]], "push");
    pen.handle({
      id: "bowl",
      name: words.bowl_handle,
      kind: "chosen",
      axes: "x",
      at,
      magnet: bottom[0],
      latest: () => [current()[chosen], at[1]],
      move: ([to]) => move(chosen, to, "bowl"),
    });
    pen.label(
      at,
      `${words.slope} ${format(slope, 3)}`,
      "accent",
      slope < 0 ? "aboveRight" : "aboveLeft",
      20,
    );
    pen.label(bottom, `${words.bottom} ${format(bottom[1], 3)}`, "", "below", 14);
  }

  /** @param {any} scene @param {State} state @param {number} i */
  function row({ predictions, gradientFormulas, pushes }, { t, chosen }, i) {
    const n = i + 1;
    const way = Math.abs(pushes[i]) < 1e-13 ? "" : pushes[i] > 0 ? "↑ " : "↓ ";
    return box(
      i === chosen ? "point chosen" : "point",
      numberField(figure, {
        field: `p.${i}`,
        name: figure.say("prediction", { i: n }),
        sign: symbol("p", n),
        value: predictions[i],
        change: (typed) => move(i, typed),
        focus: () => choose(i),
      }),
      numberField(figure, {
        field: `t.${i}`,
        name: figure.say("target", { i: n }),
        sign: symbol("t", n),
        value: t[i],
        change: (typed) => edit({ t: figure.state.t.with(i, typed) }),
      }),
      box("working", gradientFormulas[i]),
      readout(`push${n}`, words.push, pushes[i], way ? way + format(pushes[i]) : "0"),
      button(figure.say("remove", { i: n }), () => remove(i), {
        icon: "remove",
        kind: "bare",
        disabled: t.length < 2,
      }),
    );
  }

  return (scene, state) => {
    const { span, bowl } = scene;
    /** @type {number[]} */
    const indices = state.t.map((/** @type {number} */ _, /** @type {number} */ i) => i);
    const named = `p${"₁₂₃₄₅₆"[state.chosen]}`;
    const rim = Math.max(bowl.curve[0][1], bowl.curve.at(-1)[1]);
    return [
      box(
        "toolbar",
        playback.buttons(),
        box(
          "named reduction",
          ["span", {}, words.reduction],
          choice(words.reduction, words.reductions, state.reduction, (reduction) =>
            edit({ reduction }),
          ),
        ),
        box("readouts", readout("loss", words.loss, scene.loss)),
      ),
      box(
        "panels mse",
        panel(
          words.squares,
          squaresPlot.show(
            {
              name: words.squares_plot,
              x: [-0.5, indices.length - 0.4],
              y: span,
              yTitle: words.value,
              xTicks: indices.map((i) => [i, `${i + 1}`]),
            },
            (pen) => drawSquares(pen, scene, state),
          ),
          caption(scene.stepCaption),
        ),
        panel(
          figure.say("bowl", { i: state.chosen + 1 }),
          bowlPlot.show(
            {
              name: words.bowl_plot,
              x: span,
              y: [-0.11 * rim, rim],
              xTitle: named,
              yTitle: words.loss,
            },
            (pen) => drawBowl(pen, scene, state),
          ),
          caption(scene.bowlCaption),
        ),
      ),
      box(
        "panels ledger mse",
        panel(
          words.gradients,
          box("points", ...indices.map((i) => row(scene, state, i))),
          button(words.add, add, { icon: "add", kind: "quiet", disabled: !scene.canAdd }),
        ),
        panel(
          words.loss_written,
          box(`working flowing ${state.reduction}`, ...scene.lossFormulas),
          tasks(figure),
        ),
      ),
    ];
  };
}
