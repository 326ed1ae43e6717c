/** Bells around a line, the cost of each residual under them, and three losses facing an outlier. */
import { paired } from "../charts.js";
import {
  box,
  caption,
  note,
  numberField,
  panel,
  readout,
  resetButton,
  setting,
  symbol,
  tasks,
} from "../controls.js";
import { Plot } from "../plot.js";
import { around } from "../scales.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../plot.js").Frame} Frame
 * @typedef {import("../figure.js").State} State
 */

const WIDTH = 1.4; // How far a bell reaches along x, for each unit of density.
/** @type {Record<string, number>} So that the axes hold still when the kind of noise changes. */
const LEAST_TOP = { densities: 0.5, costs: 6 };

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [bellsPlot, densityPlot, costPlot, fitsPlot] = [0, 1, 2, 3].map(() => new Plot());
  const { words, shows } = figure;

  /** @param {string} name @param {number[]} heights What must be in sight. @returns {Frame} */
  function dataFrame(name, heights) {
    const y = around([-0.3, 8.5, ...heights], 0.05);
    return { name, x: [-0.5, 8.8], y, xTitle: "x", yTitle: "y" };
  }

  /** @param {Pen} pen @param {any} scene @param {State} state */
  function drawBells(pen, { x, y, held, predictions, bell, points }, { ends }) {
    for (const [i, at] of x.entries()) {
      /** @type {Point[]} */
      const outline = paired(bell.densities, bell.residuals).map(([density, residual]) => [
        at + WIDTH * density,
        predictions[i] - residual,
      ]);
      pen.shape(outline, "square miss");
      pen.segment([at, predictions[i]], [at, y[i]], "guide");
      pen.segment([at, y[i]], [at + WIDTH * points.densities[i], y[i]], "miss target");
    }
    const grips = paired(held, ends);
    pen.line(grips, "accent bold");
    pen.dots(paired(x, y), "", 3.5);
    grips.forEach((at, i) => {
      pen.handle({
        id: `end${i + 1}`,
        name: figure.say("end_handle", { x: held[i] }),
        axes: "y",
        at,
        latest: () => [at[0], figure.state.ends[i]],
        move: (to) => figure.setField(`ends.${i}`, to[1]),
      });
    });
  }

  /** One column of the scene against the residual: as a curve, and at each point.
   * @param {Plot} plot @param {any} scene @param {string} column @param {string} kind */
  function byResidual(plot, scene, column, kind) {
    const { residuals, [column]: values } = scene.curve;
    const [curve, top] = [paired(residuals, values), Math.max(...values, LEAST_TOP[column])];
    /** @type {Frame} */
    const frame = {
      name: words[column],
      x: [residuals[0], residuals.at(-1)],
      y: [Math.min(0, ...values) - 0.06 * top, 1.1 * top],
      xTitle: words.residual,
      yTitle: words[column],
    };
    return (
      shows(column) &&
      plot.show(frame, (pen) => {
        pen.area(curve, kind);
        pen.line(curve, `${kind} bold`);
        pen.dots(paired(scene.points.residuals, scene.points[column]), "", 3.5);
      })
    );
  }

  /** @param {Pen} pen @param {any} scene */
  function drawFits(pen, { x, y, held, lines }) {
    for (const [id, ends] of Object.entries(lines).filter(([id]) => shows(id))) {
      const [left, right] = paired(held, ends);
      pen.line([left, right], `fit-${id} bold`);
      pen.labelAlong([left, right], words.losses[id], `fit-${id} strong`, "above");
    }
    const points = paired(x, y);
    pen.dots(points, "", 3.5);
    if (!shows("last")) return;
    pen.handle({
      id: "last",
      name: words.last_handle,
      kind: "data",
      axes: "y",
      at: points[points.length - 1],
      latest: () => [x.at(-1), figure.state.last],
      move: (to) => figure.set({ last: to[1] }),
    });
  }

  /** The lines of the derivation that have been reached, each with its reason.
   * @param {Record<string, any>} lines */
  function derivation(lines) {
    const reached = Object.entries(lines).filter(([id]) => figure.stageShows(`line-${id}`));
    const items = reached.map(([id, line]) => ["li", {}, line, ["span", {}, words.reasons[id]]]);
    return items.length > 0 && ["ol", { class: "derivation" }, ...items];
  }

  return (scene, state) => {
    const ends = [0, 1].map((i) =>
      numberField(figure, {
        field: `ends.${i}`,
        name: figure.say("end", { x: scene.held[i] }),
        value: state.ends[i],
      }),
    );
    return [
      box(
        "toolbar",
        shows("noise") && setting(figure, "noise"),
        shows("sigma") &&
          numberField(figure, {
            field: "sigma",
            name: words.sigma,
            sign: symbol("σ"),
            value: state.sigma,
          }),
        shows("reset") && resetButton(figure),
        box(
          "readouts",
          shows("likelihood") && readout("likelihood", words.likelihood, scene.likelihood),
          shows("total") && readout("total", "−ln P", scene.total),
          shows("loss") && readout("loss", scene.lossName, scene.loss),
          ...Object.entries(scene.slopes).map(
            ([id, slope]) =>
              figure.stageShows(id) &&
              readout(id, figure.say("slope", { name: words.losses[id] }), slope),
          ),
        ),
      ),
      box(
        "panels chances",
        shows("bells") &&
          panel(
            words.bells,
            bellsPlot.show(dataFrame(words.bells_plot, [state.last, ...state.ends]), (pen) =>
              drawBells(pen, scene, state),
            ),
            box("fields", ...ends),
            shows("likelihood") && caption(scene.lineCaption),
          ),
        shows("densities") &&
          panel(
            words.cost,
            box(
              "pair",
              byResidual(densityPlot, scene, "densities", "miss"),
              byResidual(costPlot, scene, "costs", "accent"),
            ),
            note(figure, scene.costCaption),
          ),
        shows("fits") &&
          panel(
            words.fits,
            fitsPlot.show(dataFrame(words.fits_plot, [state.last, 12]), (pen) =>
              drawFits(pen, scene),
            ),
            shows("last") &&
              box(
                "fields",
                numberField(figure, { field: "last", name: words.last, value: state.last }),
              ),
            note(figure, scene.fitsCaption),
          ),
      ),
      derivation(scene.derivation),
      shows("formula") &&
        box(
          "ledger",
          panel(words.formula, box("working flowing", ...scene.formula), [
            "p",
            { class: "caption moral" },
            scene.formulaCaption,
          ]),
        ),
      shows("tasks") && box("ledger", tasks(figure)),
    ];
  };
}
