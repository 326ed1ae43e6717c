/** Misses as squares, the bowl of one prediction, and the loss and gradient written out. */
import {
  box,
  button,
  choice,
  note,
  numberField,
  panel,
  readout,
  resetButton,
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
  const playback = new Playback(figure);
  const { words } = figure;
  /** A stage may hold every prediction still but the chosen one. @param {number} i */
  const canMove = (i) =>
    figure.shows("handles") || (figure.stageShows("handle") && i === figure.shown.chosen);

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
  function drawSquares(pen, { predictions, residuals, squares, downhill }, { t, chosen }) {
    const isRoomy = pen.x.unit > 70;
    /** @type {number[]} */ (predictions).forEach((p, i) => {
      const hasSquare = figure.shows("squares");
      /** @type {import("../labels.js").Point} */
      const edge = hasSquare ? pen.square(i, p, t[i], "miss", 0) : [i, (p + t[i]) / 2];
      const hasResidual = !hasSquare && !figure.shows("arrows");
      if (hasResidual) pen.segment([i, p], [i, t[i]], "miss bold");
      const tick = Math.min(24 / pen.x.unit, 0.35);
      pen.segment([i - tick, t[i]], [i + tick, t[i]], "target");
      if (figure.shows("arrows")) pen.arrow([i, p], [i, p + downhill[i]], "push");
      if (canMove(i)) {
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
      } else pen.dots([[i, p]], "accent", 4.5);
      if (!isRoomy && i !== chosen) return;
      const isAbove = p >= t[i];
      const isClose = Math.abs((p - t[i]) * pen.y.unit) < 8;
      const name = figure.stageShows("values") ? format(p) : words.prediction_mark;
      pen.label([i, p], name, "accent", isAbove ? "above" : "below", 14);
      const isCrossed = figure.shows("arrows") && Math.abs(downhill[i]) > Math.abs(p - t[i]);
      if (isCrossed) pen.label([i + tick, t[i]], words.target_mark, "", "right", 4);
      else
        pen.label([i, t[i]], words.target_mark, "", isAbove ? "below" : "above", isClose ? 14 : 5);
      if (isClose || !(hasSquare || hasResidual)) return;
      const e = format(residuals[i]);
      const side = pen.x.unit <= 120 ? "e" : residuals[i] < 0 ? `(${e})` : e;
      const text = hasSquare ? `${side}² = ${format(squares[i])}` : `e = ${e}`;
      pen.label(edge, text, "miss strong", "right", 6);
    });
  }

  /** @param {Pen} pen @param {any} scene @param {State} state */
  function drawBowl(pen, { bowl, downhill }, { chosen }) {
    const { curve, at, bottom, tangent, slope } = bowl;
    pen.area(curve, "miss");
    pen.line(curve, "miss bold");
    if (figure.shows("arrows")) pen.arrow(at, [at[0] + downhill[chosen], at[1]], "push");
    if (canMove(chosen)) {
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
    } else pen.dots([at], "accent now", 6);
    if (figure.shows("tangent")) {
      pen.through(tangent[0], tangent[1], "tangent");
      const side = slope < 0 ? "belowLeft" : "belowRight"; // By the tangent, away from the arrow.
      pen.labelAlong([at], `${words.slope} ${format(slope, 3)}`, "accent", side, [16, 36]);
    }
    if (!figure.shows("bottom")) return;
    if (bottom[1] > 1e-6) pen.level(bottom[1], "guide");
    pen.dots([bottom], "ink", 3.5);
    pen.label(bottom, `${words.bottom} ${format(bottom[1], 3)}`, "", "below", 14);
  }

  /** @param {number} i */
  function predictionField(i) {
    return numberField(figure, {
      field: `p.${i}`,
      name: figure.say("prediction", { i: i + 1 }),
      sign: symbol("p", i + 1),
      value: figure.scene.predictions[i],
      change: (typed) => move(i, typed),
      focus: () => choose(i),
    });
  }

  /** @param {any} scene @param {State} state @param {number} i */
  function row({ gradientFormulas, downhill }, { t, chosen }, i) {
    const n = i + 1;
    const way = Math.abs(downhill[i]) < 1e-12 ? "" : downhill[i] > 0 ? "↑ " : "↓ ";
    return box(
      i === chosen ? "point chosen" : "point",
      predictionField(i),
      numberField(figure, {
        field: `t.${i}`,
        name: figure.say("target", { i: n }),
        sign: symbol("y", n),
        value: t[i],
        change: (typed) => edit({ t: figure.state.t.with(i, typed) }),
      }),
      box("working", gradientFormulas[i]),
      readout(`push${n}`, words.downhill, downhill[i], way ? way + format(downhill[i]) : "0"),
      button(figure.say("remove", { i: n }), () => remove(i), {
        icon: "remove",
        kind: "bare",
        disabled: t.length < 2,
      }),
    );
  }

  /** @param {any} scene @param {State} state @param {number[]} indices */
  function squaresPanel(scene, state, indices) {
    /** @type {import("../plot.js").Frame} */
    const frame = {
      name: words.squares_plot,
      x: [-0.5, indices.length - 0.4],
      y: scene.span,
      yTitle: words.value,
      xTicks: indices.map((i) => [i, figure.say("example", { i: i + 1 })]),
    };
    if (indices.length > 3) frame.xTicks = indices.map((i) => [i, `${i + 1}`]);
    return panel(
      figure.shows("squares") ? words.squares : words.misses,
      squaresPlot.show(frame, (pen) => drawSquares(pen, scene, state)),
      note(figure, scene.stepCaption),
    );
  }

  /** @param {any} scene @param {State} state */
  function bowlPanel(scene, state) {
    const { curve } = scene.bowl;
    const rim = Math.max(curve[0][1], curve.at(-1)[1]);
    /** @type {import("../plot.js").Frame} */
    const frame = {
      name: words.bowl_plot,
      x: scene.span,
      y: [-0.11 * rim, rim],
      xTitle: `p${"₁₂₃₄₅₆"[state.chosen]}`,
      yTitle: words.loss,
    };
    return panel(
      figure.say("bowl", { i: state.chosen + 1 }),
      bowlPlot.show(frame, (pen) => drawBowl(pen, scene, state)),
      note(figure, scene.bowlCaption),
    );
  }

  return (scene, state) => {
    /** @type {number[]} */
    const indices = [...state.t.keys()];
    const hasRows = figure.shows("rows");
    const written = box(`working flowing ${state.reduction}`, ...scene.lossFormulas);
    const reductions = choice(words.reduction, words.reductions, state.reduction, (reduction) =>
      edit({ reduction }),
    );
    return [
      box(
        "toolbar",
        figure.shows("steps") ? playback.buttons() : resetButton(figure),
        figure.shows("reduction") &&
          box("named reduction", ["span", {}, words.reduction], reductions),
        box(
          "readouts",
          figure.stageShows("total") && readout("total", words.total, scene.residualSum),
          figure.stageShows("rmse") && readout("rmse", "RMSE", scene.rmse),
          figure.shows("loss") && readout("loss", words.loss, scene.loss),
        ),
      ),
      box(
        "panels mse",
        figure.shows("points") && squaresPanel(scene, state, indices),
        figure.shows("bowl") && bowlPanel(scene, state),
      ),
      hasRows
        ? box(
            "panels ledger mse",
            panel(
              words.gradients,
              box("points", ...indices.map((i) => row(scene, state, i))),
              button(words.add, add, { icon: "add", kind: "quiet", disabled: !scene.canAdd }),
            ),
            panel(words.loss_written, written, tasks(figure)),
          )
        : box(
            "ledger brief",
            indices.some(canMove) && box("fields", ...indices.filter(canMove).map(predictionField)),
            figure.stageShows("written") && written,
            figure.stageShows("slope") && box("working", scene.gradientFormulas[state.chosen]),
          ),
    ];
  };
}
