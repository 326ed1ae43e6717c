/** `Xw + b` as a sum of tables, its predictions beside their targets, and the table of residuals. */
import {
  box,
  note,
  numberField,
  panel,
  readout,
  resetButton,
  setting,
  symbol,
  tasks,
} from "../controls.js";
import { format } from "../dom.js";
import { Plot } from "../plot.js";
import { around, snap } from "../scales.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../figure.js").State} State
 * @typedef {import("../dom.js").Node} Node
 * @typedef {{X: number[][], y: number[], predictions: number[], pairs: number[][]}} Tables
 */

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const plot = new Plot();
  const { words, shows } = figure;
  /** What makes an element light a row when pointed at. @param {number} row */
  const lights = (row) => {
    const light = () => shows("outputs") && row !== figure.state.row && figure.set({ row });
    return { class: row === figure.shown.row && "lit", onpointerenter: light, onfocus: light };
  };

  /** @param {Node} name @param {string} shape @param {Node[]} rows */
  const array = (name, shape, rows) =>
    box("array", name, box("cells", ...rows), shows("shapes") && ["small", {}, shape]);

  /** A parameter, which can be typed once the stage allows it.
   * @param {{field: string, name: string, value: number}} options */
  const entry = (options) =>
    shows("fields")
      ? numberField(figure, { ...options, step: 0.5 })
      : ["div", {}, ["span", {}, options.value]];

  /** @param {Tables} scene @param {State} state */
  function product({ X, predictions }, { w, b, shape }) {
    const inputs = X.map((cells, i) => ["div", lights(i), ...cells.map((x) => ["span", {}, x])]);
    const weights = /** @type {number[]} */ (w).map((value, j) =>
      entry({
        field: `w.${j}`,
        name: figure.say("weight", { i: j + 1 }),
        value,
      }),
    );
    const intercept = entry({
      field: "b",
      name: words.intercept,
      value: b,
    });
    const outputs = predictions.map((p, i) => [
      "button",
      { type: "button", ...lights(i), "data-output": i + 1, "data-value": p },
      ["span", { class: "unseen" }, figure.say("output", { i: i + 1 })],
      i === 0 || shows("outputs") ? format(p) : "?",
    ]);
    return box(
      "product",
      array(symbol("X"), "(4, 2)", inputs),
      array(symbol("w"), shape === "flat" ? "(2,)" : "(2, 1)", weights),
      "+",
      box("array scalar", symbol("b"), intercept),
      "=",
      array(symbol("p"), shape === "flat" ? "(4,)" : "(4, 1)", outputs),
    );
  }

  /** `p − y`, with a flat array lying across. @param {Tables} scene @param {State} state */
  function operands({ predictions, y }, { shape }) {
    const across = (/** @type {number[]} */ values) =>
      box("", ...values.map((v) => ["span", {}, v]));
    const p =
      shape === "flat"
        ? array(symbol("p"), "(4,)", [across(predictions)])
        : array(
            symbol("p"),
            "(4, 1)",
            predictions.map((value) => across([value])),
          );
    return box("stand", box("product", p, "−", array(symbol("y"), "(4,)", [across(y)])));
  }

  /** @param {Pen} pen @param {Tables} scene @param {State} state */
  function drawRows(pen, { y, predictions }, { b, row, shape }) {
    pen.band(row - 0.4, row + 0.4, "accent");
    predictions.forEach((p, i) => {
      const strangers = shape === "column" ? y.map((_, j) => j).filter((j) => j !== i) : [];
      for (const j of strangers)
        pen.segment([i, p], [j, y[j]], i === row ? "warning" : "warning ahead");
      pen.segment([i, p], [i, y[i]], "miss bold");
      pen.segment([i - 0.2, y[i]], [i + 0.2, y[i]], "target");
      if (!shows("fields")) {
        pen.dots([[i, p]], "accent now", 6);
        return;
      }
      pen.handle({
        id: `p${i + 1}`,
        name: figure.say("handle", { i: i + 1 }),
        kind: i === row ? "chosen" : "",
        axes: "y",
        at: [i, p],
        latest: () => [i, p + Number(figure.state.b) - b],
        grab: () => figure.set({ row: i }),
        move: ([, to]) => figure.set({ b: snap(b + to - p, 0.001), row: i }),
      });
    });
    const isAbove = predictions[row] >= y[row];
    const isClose = Math.abs((predictions[row] - y[row]) * pen.y.unit) < 8;
    pen.label([row, predictions[row]], words.prediction, "accent", isAbove ? "above" : "below", 14);
    pen.label([row, y[row]], words.target, "", isAbove ? "below" : "above", isClose ? 14 : 5);
  }

  /** Each prediction against each target. Only the diagonal is meant.
   * @param {Tables} scene @param {State} state */
  function differences({ y, predictions, pairs }, { shape }) {
    /** @type {(scope: string, name: string, i: number, value: number) => Node} */
    const head = (scope, name, i, value) => ["th", { scope }, symbol(name, i + 1), format(value)];
    const rows = pairs.map((cells, i) => [
      "tr",
      lights(i),
      head("row", "p", i, predictions[i]),
      ...cells.map((residual, j) => {
        const kind = i === j ? "meant" : shape === "column" && "stray";
        return ["td", { class: kind }, kind && format(residual)];
      }),
    ]);
    const top = ["tr", {}, ["td", {}], ...y.map((target, j) => head("col", "y", j, target))];
    return ["table", { class: "pairs" }, ["tbody", {}, top, ...rows]];
  }

  return (scene, state) => {
    const frame = {
      name: words.plot,
      x: /** @type {[number, number]} */ ([-0.6, scene.y.length - 0.4]),
      y: around([4, 19, ...scene.predictions], 0.1),
      xTicks: scene.y.map((/** @type {number} */ _, i = 0) => [i, figure.say("row", { i: i + 1 })]),
    };
    return [
      box(
        "toolbar",
        shows("shape") && box("named", words.shape, setting(figure, "shape")),
        shows("fields") && resetButton(figure),
        box(
          `readouts ${state.shape}`,
          shows("computed") && readout("computed", words.computed, scene.computed),
          shows("loss") &&
            readout("loss", shows("computed") ? words.true_loss : words.loss, scene.loss),
        ),
      ),
      box(
        "panels batches",
        shows("product") &&
          panel(
            words.product,
            box(
              "stand",
              product(scene, state),
              shows("working") && box("working", scene.rowFormula),
            ),
            note(figure, scene.rowCaption),
          ),
        figure.stageShows("operands") && panel(words.operands, operands(scene, state)),
        shows("fit") &&
          panel(
            words.fit,
            plot.show(frame, (pen) => drawRows(pen, scene, state)),
            note(figure, scene.fitCaption),
          ),
        shows("differences") &&
          panel(
            words.differences,
            box("stand", differences(scene, state)),
            note(figure, scene.shapeCaption),
          ),
      ),
      shows("formula") &&
        box("ledger", panel(words.loss_written, box("working flowing", ...scene.lossFormulas))),
      shows("tasks") && box("ledger", tasks(figure)),
    ];
  };
}
