/** A point on the contours, the two slices through it, and the error of a measured slope. */
import { drawContours, drawMisses, drawOptimum, paired } from "../charts.js";
import {
  box,
  caption,
  note,
  numberField,
  panel,
  readout,
  resetButton,
  symbol,
  tasks,
} from "../controls.js";
import { format } from "../dom.js";
import { Plot } from "../plot.js";
import { clamp } from "../scales.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../figure.js").State} State
 */

const NAMES = ["w", "b"];
const COLOURS = ["kept2", "kept1"];
const POWERS = [-16, -12, -8, -4, 0];

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [linePlot, mapPlot, errorPlot, ...slicePlots] = [0, 1, 2, 3, 4].map(() => new Plot());
  const { words, shows } = figure;
  const { spans } = figure.scene;
  let finest = -3; // The curve of errors is uncovered as the learner goes, to keep its surprise.

  /** @param {Pen} pen @param {{x: number[], y: number[], predictions: number[]}} scene */
  function drawLine(pen, { x, y, predictions }) {
    drawMisses(pen, x, y, predictions);
    pen.through([x[0], predictions[0]], [x[1], predictions[1]], "accent bold");
    pen.dots(paired(x, y), "", 4);
  }

  /** @param {Pen} pen @param {any} scene @param {State} state */
  function drawMap(pen, { contours, downhill, heading }, { w, b }) {
    drawContours(pen, contours);
    if (shows("slice-w")) pen.level(b, `${COLOURS[0]} ahead`);
    if (shows("slice-b"))
      pen.segment([w, pen.y.values[0]], [w, pen.y.values[1]], `${COLOURS[1]} ahead`);
    if (shows("aim")) {
      pen.line([[w, b], contours.centre], "guide");
      pen.line([[w, b], heading], "tangent");
    }
    if (shows("bottom")) drawOptimum(pen, contours.centre, words.bottom);
    if (shows("arrow")) {
      pen.arrow([w, b], [downhill[0], b], COLOURS[0]);
      pen.arrow([w, b], [w, downhill[1]], COLOURS[1]);
      pen.arrow([w, b], downhill, "push");
      pen.label(downhill, "−∇L", "accent strong", downhill[0] < w ? "left" : "right");
    }
    if (!shows("point")) return pen.dots([[w, b]], "accent now", 5);
    pen.handle({
      id: "point",
      name: words.point_handle,
      kind: "chosen",
      axes: "xy",
      at: [w, b],
      latest: () => [figure.state.w, figure.state.b],
      move: (to) => figure.set({ w: clamp(to[0], spans[0]), b: clamp(to[1], spans[1]) }),
    });
  }

  /** @param {Pen} pen @param {any} scene @param {number} axis */
  function drawSlice(pen, { slices, slopes, nudged }, axis) {
    const { curve, tangent } = slices[axis];
    const [name, [at]] = [NAMES[axis], tangent];
    pen.area(curve, COLOURS[axis]);
    pen.line(curve, `${COLOURS[axis]} bold`);
    pen.through(at, tangent[1], "tangent");
    if (axis === 0 && shows("nudge") && (nudged[0] - at[0]) * pen.x.unit > 12) {
      pen.line([at, nudged], "ink");
      pen.dots([nudged], "ink", 3.5);
      pen.label(nudged, "w + Δw", "", "above");
    }
    const side = slopes[axis] < 0 ? "aboveRight" : "aboveLeft";
    pen.label(at, `${words.slope} ${format(slopes[axis], 3)}`, "accent", side, 20);
    if (!shows(name)) return pen.dots([at], "accent now", 5);
    pen.handle({
      id: name,
      name: figure.say("slice_handle", { name }),
      kind: "chosen",
      axes: "x",
      at,
      latest: () => [figure.state[name], at[1]],
      move: ([to]) => figure.set({ [name]: clamp(to, spans[axis]) }),
    });
  }

  /** The nudge is drawn by its power of ten, so that a key press moves it tenfold.
   * @param {Pen} pen @param {any} scene */
  function drawErrors(pen, { errors, errorHere }) {
    finest = Math.min(finest, errorHere[0]);
    const seen = /** @type {Point[]} */ (errors).filter(([power]) => power >= finest);
    pen.line(seen, "miss bold");
    pen.handle({
      id: "nudge",
      name: words.nudge_handle,
      kind: "chosen",
      axes: "x",
      at: errorHere,
      latest: () => [Math.log10(Number(figure.state.nudge)) || 0, errorHere[1]],
      move: ([to]) =>
        figure.set({ nudge: Number(`1e${clamp(Math.round(to), [errors[0][0], 0])}`) }),
    });
    const near = (/** @type {number} */ power) => seen.filter(([at]) => Math.abs(at - power) <= 1);
    pen.labelAlong(near(-12), words.too_fine, "guide", "belowLeft");
    pen.labelAlong(near(-3), words.too_coarse, "guide", "belowRight");
  }

  /** @param {string} field @param {string} sign */
  const entry = (field, sign) =>
    shows(field) &&
    numberField(figure, {
      field,
      name: words.fields[field],
      sign: symbol(sign),
      value: figure.shown[field],
    });

  return (scene, state) => {
    // One scale for both slices, so that the steeper one looks it.
    const top = Math.max(10, 1.4 * scene.loss);
    const slices = slicePlots.map((plot, axis) => {
      const name = NAMES[axis];
      return (
        shows(`slice-${name}`) &&
        panel(
          figure.say("slice", { name }),
          plot.show(
            {
              name: figure.say("slice_plot", { name }),
              x: spans[axis],
              y: [-0.04 * top, top],
              xTitle: name,
              yTitle: words.loss,
            },
            (pen) => drawSlice(pen, scene, axis),
          ),
          note(figure, scene.sliceCaptions[axis]),
        )
      );
    });
    return [
      box(
        "toolbar slopes",
        box("fields", entry("w", "w"), entry("b", "b"), entry("nudge", "Δw")),
        ["w", "b", "nudge"].some(shows) && resetButton(figure),
        box(
          "readouts",
          shows("dw") && readout("dw", "∂L/∂w", scene.slopes[0]),
          shows("db") && readout("db", "∂L/∂b", scene.slopes[1]),
          shows("loss") && readout("loss", words.loss, scene.loss),
        ),
      ),
      box(
        "panels",
        shows("line") &&
          panel(
            words.line,
            linePlot.show(
              { name: words.line_plot, x: [-2, 4], y: [-2.2, 4.5], xTitle: "x", yTitle: "y" },
              (pen) => drawLine(pen, scene),
            ),
            note(figure, words.line_caption),
          ),
        shows("map") &&
          panel(
            words.map,
            mapPlot.show(
              {
                name: words.map_plot,
                x: spans[0],
                y: spans[1],
                equal: true,
                xTitle: "w",
                yTitle: "b",
              },
              (pen) => drawMap(pen, scene, state),
            ),
            shows("angle") && caption(scene.aimCaption),
          ),
        ...slices,
      ),
      box(
        figure.stageShows("errors") ? "panels nudging" : "panels ledger nudging",
        shows("errors") &&
          panel(
            words.errors,
            errorPlot.show(
              {
                name: words.errors_plot,
                x: [scene.errors[0][0] - 0.5, 1.5],
                y: [scene.leastError / 3, 1000],
                yLog: true,
                xTitle: "Δw",
                yTitle: words.error,
                xTicks: POWERS.map((power) => [power, power ? `1e${format(power)}` : "1"]),
              },
              (pen) => drawErrors(pen, scene),
            ),
          ),
        shows("nudge") &&
          panel(
            words.measuring,
            [
              "div",
              {
                class: "working flowing",
                "data-readout": "measured",
                "data-value": scene.measured,
              },
              ...scene.formulas,
            ],
            note(figure, scene.nudgeCaption),
            shows("tasks") && tasks(figure),
          ),
      ),
    ];
  };
}
