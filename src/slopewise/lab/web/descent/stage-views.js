/** The views of the stages that lead up to the full figure, by the name of their scene. */
import { drawContours, drawOptimum, drawRun, paired } from "../charts.js";
import {
  box,
  button,
  fault,
  numberField,
  panel,
  readout,
  resetButton,
  symbol,
  textInput,
} from "../controls.js";
import { format } from "../dom.js";
import { Playback } from "../playback.js";
import { Plot } from "../plot.js";
import { rateControl } from "../rate.js";
import { around, snap } from "../scales.js";
import { Plots, plainly } from "./plots.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../dom.js").Node} Node
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../figure.js").Figure} Figure
 * @typedef {import("../figure.js").View} View
 * @typedef {import("./plots.js").Ranges} Ranges
 */

/** @type {Ranges} */
const LINE = { x: [-1.1, 4.2], y: [-1.5, 5.5] }; // With room for the first squares.
/** @type {Ranges} */
const MAP = { x: [-0.8, 3.6], y: [-1, 3.4] };
const TYPING = 500; // Milliseconds of quiet before an answer is judged.

/** The line against two points that stay where they are.
 * @param {Plots} plots @param {any} scene @param {(pen: Pen) => void} [paint] */
function linePanel(plots, scene, paint) {
  return plots.line(LINE, scene, (pen) => {
    paint?.(pen);
    pen.dots(paired(scene.x, scene.y), "ink", 5);
  });
}

/** @param {Figure} figure @param {Node} buttons @param {Node[]} readouts Those before the loss. */
function toolbar({ words, scene }, buttons, ...readouts) {
  const loss = readout("loss", words.loss, scene.loss, plainly(scene.loss));
  return box("toolbar", buttons, box("readouts", ...readouts, loss));
}

/** @param {Point} line */
function parameters([w, b]) {
  return [readout("w", symbol("w"), w), readout("b", symbol("b"), b)];
}

/** Makes fields for answers, each of which is sent once the learner pauses or leaves it.
 * @param {Figure} figure */
function answers(figure) {
  let timer = 0;
  /** @param {string} field @param {string} name @param {string} verdict */
  return (field, name, verdict) => {
    const message = figure.faultAt(field);
    const isWrong = message || !["right", "blank"].includes(verdict);
    /** @param {string} typed @param {number} pause */
    const send = (typed, pause) => {
      clearTimeout(timer);
      if (pause) timer = setTimeout(() => figure.setField(field, typed), pause);
      else figure.setField(field, typed);
    };
    const input = textInput(name, isWrong, (typed) => send(typed, TYPING), {
      value: figure.typed.get(field) ?? figure.state[field],
      "data-verdict": verdict,
      onchange: (/** @type {any} */ { target }) => send(target.value, 0),
    });
    return ["span", { class: "field blank" }, input, fault(message)];
  };
}

/** @param {any} scene */
function feedback({ reply, isWrong }) {
  return reply && ["p", { class: isWrong ? "feedback wrong" : "feedback" }, reply];
}

/** @type {View} */
function fitting(figure) {
  const plots = new Plots(figure);
  const { words } = figure;
  const holding = {
    grab: () => figure.set({ _held: "yes" }),
    drop: () => figure.set({ _held: "" }),
  };
  /** The line's heights over the points, which lie at x = 0 and x = 1. */
  const heights = () => {
    const [w, b] = figure.state.line.map(Number);
    return [b, w + b];
  };

  /** @param {Pen} pen @param {any} scene */
  function drawHandles(pen, { x, predictions }) {
    for (const i of [0, 1]) {
      pen.handle({
        id: `p${i + 1}`,
        name: figure.say("line_handle", { i: i + 1 }),
        axes: "y",
        at: [x[i], predictions[i]],
        latest: () => [x[i], heights()[i]],
        move: ([, to]) => {
          const [left, right] = heights().with(i, to);
          figure.set({ line: [snap(right - left, 1e-6), snap(left, 1e-6)] });
        },
        ...holding,
      });
    }
  }

  /** @param {any} scene */
  function mapPanel({ contours, dots, line }) {
    /** @type {Point[]} */
    const places = dots.map((/** @type {any} */ dot) => dot.at);
    const [x, y] = [MAP.x, MAP.y].map((range, i) =>
      around([...range, ...places.map((at) => at[i])], 0.03),
    );
    return plots.map({ x, y }, (pen) => {
      if (figure.shows("contours")) {
        drawContours(pen, contours);
        drawOptimum(pen, contours.centre, words.optimum);
      }
      pen.dots(places, "miss", 4);
      pen.handle({
        id: "line",
        name: words.map_handle,
        kind: "chosen",
        axes: "xy",
        at: line,
        latest: () => figure.state.line,
        move: (to) => figure.set({ line: to }),
        ...holding,
      });
      for (const { at, loss } of dots.slice(pen.isNarrow ? -3 : -8).reverse()) {
        pen.label(at, format(loss, 3), "miss", "right", 7);
      }
    });
  }

  return (scene, { new_dots }) => [
    toolbar(
      figure,
      resetButton(figure),
      figure.shows("map") && readout("tries", words.tries, new_dots),
    ),
    box(
      "panels descent",
      linePanel(plots, scene, (pen) => drawHandles(pen, scene)),
      figure.shows("map") && mapPanel(scene),
    ),
    box(
      "ledger brief",
      box(
        "fields",
        ...["w", "b"].map((name, i) =>
          numberField(figure, {
            field: `line.${i}`,
            name: words.parameters[name],
            sign: symbol(name),
            value: scene.line[i],
          }),
        ),
      ),
    ),
  ];
}

/** @type {View} */
function slicing(figure) {
  const [plots, slicePlot] = [new Plots(figure), new Plot()];
  const { words } = figure;

  /** @param {Pen} pen @param {any} scene */
  function drawSlice(pen, { curve, tangent, slope }) {
    const [at] = tangent;
    pen.area(curve, "miss");
    pen.line(curve, "miss bold");
    pen.through(at, tangent[1], "tangent");
    if (figure.shows("handle")) {
      pen.handle({
        id: "w",
        name: words.slice_handle,
        kind: "chosen",
        axes: "x",
        at,
        latest: () => [figure.state.w, 0],
        move: ([w]) => figure.set({ w }),
      });
    } else pen.dots([at], "accent now", 6);
    pen.label(at, `${words.slope} ${format(slope, 3)}`, "accent", "aboveRight", 16);
  }

  return (scene, { w }) => {
    const [[left, top], [right]] = [scene.curve[0], scene.curve.at(-1)];
    /** @type {import("../plot.js").Frame} */
    const frame = {
      name: words.slice_plot,
      x: [left, right],
      y: [-0.05 * top, top],
      xTitle: "w",
      yTitle: words.loss,
    };
    const field = { field: "w", name: words.parameters.w, sign: symbol("w"), value: w };
    return [
      toolbar(figure, resetButton(figure), ...parameters(scene.line)),
      box(
        "panels descent",
        linePanel(plots, scene),
        panel(
          words.slice,
          slicePlot.show(frame, (pen) => drawSlice(pen, scene)),
        ),
      ),
      box(
        "ledger brief",
        figure.shows("handle") && box("fields", numberField(figure, field)),
        box("working", scene.working),
      ),
    ];
  };
}

/** @type {View} */
function byHand(figure) {
  const [plots, answer] = [new Plots(figure), answers(figure)];
  const { words } = figure;
  return (scene) => {
    const { x, start, startPredictions: before, line } = scene;
    const blanks = scene.blanks.map((/** @type {any[]} */ [name, formula, verdict]) =>
      box("working", formula, answer(name, words.blanks[name], verdict)),
    );
    return [
      toolbar(figure, resetButton(figure), ...parameters(line)),
      box(
        "panels descent low",
        linePanel(plots, scene, (pen) =>
          pen.through([x[0], before[0]], [x[1], before[1]], "tangent"),
        ),
        plots.map({ x: [-1, 2.4], y: [-0.9, 1.6] }, (pen) => {
          drawContours(pen, scene.contours);
          pen.dots([start], "ink");
          pen.label(start, words.start, "", "belowRight");
          pen.arrow(start, line, "push");
          if (figure.shows("optimum")) drawOptimum(pen, scene.contours.centre, words.optimum);
        }),
      ),
      box("ledger", box("blanks", ...blanks), feedback(scene)),
    ];
  };
}

/** @type {View} */
function trials(figure) {
  const [plots, playback] = [new Plots(figure), new Playback(figure)];
  return (scene, { lr, step }) => [
    toolbar(figure, playback.buttons()),
    box(
      "pace trial",
      rateControl(figure, lr, scene.marks, 1, () => ({ step: 0 })),
      figure.shows("bracket") && ["p", { "data-readout": "bracket" }, scene.bracket],
    ),
    box(
      "panels descent",
      !figure.shows("curve") && linePanel(plots, scene),
      plots.map(MAP, (pen) => {
        drawContours(pen, scene.contours);
        // The paths tangle, and the curves beside the map name the same colours.
        plots.runs(pen, scene, step, (trace) => trace.path, false);
        if (figure.shows("optimum")) drawOptimum(pen, scene.contours.centre, figure.words.optimum);
      }),
      figure.shows("curve") && plots.curve(scene, step, false),
    ),
    box("ledger brief", plots.keptLosses(scene.kept)),
  ];
}

/** @type {View} */
function loop(figure) {
  const [plots, answer] = [new Plots(figure), answers(figure)];
  const { words } = figure;
  return (scene, { hints }) => {
    const { hint, path, rightPath, verdicts } = scene;
    /** @param {string} name */
    const blank = (name) => answer(name, words.code[name], verdicts[name]);
    const lines = [
      ["w, b = 0, 0"],
      [`for t in range(${rightPath.length - 1}):`],
      ["    e = w * x + b - y"],
      ["    dw = ", blank("dw")],
      ["    db = ", blank("db")],
      ["    w, b = ", blank("w"), ", ", blank("b")],
    ];
    const askForHint = () => figure.set({ hints: hints.with(hint.index, hints[hint.index] + 1) });
    return [
      toolbar(
        figure,
        box(
          "buttons",
          button(words.hint, askForHint, { disabled: !hint || hint.isLast }),
          resetButton(figure),
        ),
      ),
      box(
        "panels descent low",
        linePanel(plots, scene),
        plots.map({ x: [-0.6, 2.6], y: [-0.5, 2] }, (pen) => {
          drawContours(pen, scene.contours);
          pen.line(rightPath, "right-path");
          drawRun(pen, path, "accent");
          pen.labelAlong(rightPath.slice(2, 6), words.right_path, "right-path", "above");
          pen.labelAlong(path.slice(1), words.your_path, "accent strong", "below");
        }),
      ),
      box(
        "ledger",
        box("code", ...lines.map((line) => box("", ...line))),
        feedback(scene),
        hint?.text && ["p", { class: "feedback" }, hint.text],
      ),
    ];
  };
}

/** @type {Record<string, View>} */
export const STAGES = { fitting, slicing, by_hand: byHand, trials, loop };
