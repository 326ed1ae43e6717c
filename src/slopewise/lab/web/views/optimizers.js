/** Three optimisers on one map, their losses, and a lane of settings for each. */
import { byStep, drawContours, drawOptimum, drawProgress } from "../charts.js";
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
import { Playback } from "../playback.js";
import { Plot } from "../plot.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../figure.js").State} State
 * @typedef {{id: string, path: Point[], heights: number[], fate: string, story: string,
 *   arrival: number | null, move: any[]}} Lane
 */

const AXES = ["w", "b"];
const GAPS = [9, 24, 40, 56, 72]; // The paths tangle, so a name may have to stand well off its own.

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [mapPlot, racePlot] = [new Plot(), new Plot()];
  const playback = new Playback(figure);
  const { words, shows } = figure;
  /** The lanes on show, each cut off at this step unless its future is on show too.
   * @param {Lane[]} lanes @param {number} step */
  function racing(lanes, step) {
    const end = shows("future") ? Infinity : step + 1;
    return lanes
      .filter(({ id }) => shows(id))
      .map((lane) => ({
        ...lane,
        path: lane.path.slice(0, end),
        heights: lane.heights.slice(0, end),
      }));
  }

  /** @param {Pen} pen @param {any} scene @param {number} step */
  function drawMap(pen, { bowl, lines, minima, start, lanes }, step) {
    if (bowl) drawContours(pen, bowl);
    for (const line of lines ?? []) pen.shape(line, "contour traced");
    for (const { id, path, fate, arrival } of racing(lanes, step)) {
      const points = fate === "diverges" ? pen.untilExit(path) : path;
      const seen = points.slice(1, step + 1).filter((/** @type {Point} */ at) => pen.sees(at));
      drawProgress(pen, points, step, id);
      if (figure.stageShows("dots")) pen.dots(seen, id, 2);
      // Those that have arrived stand on one spot, so they are named along the way.
      const spots = step >= (arrival ?? Infinity) ? seen.slice(2, 14) : seen.slice(-1);
      pen.labelAlong(spots, words.methods[id], `${id} strong`, "above", GAPS);
    }
    const names = minima.length > 1 ? [words.deep, words.shallow] : [words.optimum];
    for (const [i, name] of names.entries()) drawOptimum(pen, minima[i], name);
    pen.label(start, words.start, "", "left", 14);
    if (!shows("start")) return pen.dots([start], "", 4);
    pen.handle({
      id: "start",
      name: words.start_handle,
      kind: "data",
      axes: "xy",
      at: start,
      latest: () => (figure.state.start.length ? figure.state.start : start),
      move: (to) => figure.set({ start: to }),
    });
  }

  /** @param {Pen} pen @param {any} scene @param {number} step */
  function drawRace(pen, { lanes, finish }, step) {
    for (const { id, heights } of racing(lanes, step)) {
      const points = byStep(heights);
      drawProgress(pen, points, step, id);
      pen.labelAlong(points.slice(5), words.methods[id], `${id} strong`, "above", GAPS);
    }
    pen.level(finish, "tangent finish", words.finish);
  }

  /** A field for one item of a list that the state may leave to the surface.
   * @param {string} list @param {number[]} values @param {number} i
   * @param {{name: string, sign: import("../dom.js").Node, step?: number}} options */
  function item(list, values, i, options) {
    const change = (/** @type {any} */ typed) => {
      const latest = figure.state[list];
      figure.set({ [list]: (latest.length ? latest : values).with(i, typed) });
    };
    return numberField(figure, { field: `${list}.${i}`, value: values[i], change, ...options });
  }

  /** @param {Lane} lane @param {number} i */
  function lane({ id, fate, story, arrival, move }, i) {
    const method = words.methods[id];
    const { rates } = figure.scene;
    const step = 10 ** Math.floor(Math.log10(rates[i] * 0.99));
    const decay = { field: "decay", name: words.decay, sign: symbol("β"), step: 0.05 };
    const rate = { name: figure.say("rate_of", { method }), sign: symbol("η"), step };
    return (
      shows(`${id}-lane`) &&
      box(
        `lane ${id}`,
        box(
          "fields",
          ["p", { class: "heading" }, method],
          shows("rates") && item("lr", rates, i, rate),
          id === "momentum" &&
            shows("decay") &&
            numberField(figure, { ...decay, value: figure.shown.decay }),
        ),
        shows("moves") && box("working flowing", ["span", {}, words.next_move], ...move),
        shows("fates") && [
          "p",
          { "data-readout": id, "data-fate": fate, "data-value": arrival },
          story,
        ],
      )
    );
  }

  return (scene, { surface, step }) => {
    const { window, start, horizon } = scene;
    const [x, y] = window;
    const starts = [0, 1].map((i) =>
      item("start", start, i, {
        name: figure.say("start_of", { axis: AXES[i] }),
        sign: symbol(AXES[i], 0),
      }),
    );
    const batch = box("named", words.batch, setting(figure, "batch"));
    return [
      box(
        "toolbar",
        figure.stageShows("batch") && batch,
        shows("playback") ? playback.buttons() : shows("reset") && resetButton(figure),
        shows("surface") && setting(figure, "surface", { lr: [], start: [] }),
        shows("playback") && box("readouts", readout("step", words.step_count, step)),
      ),
      box(
        "panels race",
        shows("map") &&
          panel(
            words.map,
            mapPlot.show(
              { name: words.map_plot, x, y, equal: true, xTitle: AXES[0], yTitle: AXES[1] },
              (pen) => drawMap(pen, scene, step),
            ),
            shows("start") && box("fields", ...starts, surface === "noise" && batch),
            note(figure, scene.mapCaption),
          ),
        shows("race") &&
          panel(
            words.race,
            racePlot.show(
              {
                name: words.race_plot,
                x: [-3, 1.04 * horizon],
                y: [1e-5, 100],
                yLog: true,
                xTitle: words.step_count,
                yTitle: words.excess,
              },
              (pen) => drawRace(pen, scene, step),
            ),
            note(figure, scene.raceCaption),
          ),
      ),
      box("ledger lanes", ...scene.lanes.map(lane)),
      shows("tasks") && box("ledger", tasks(figure)),
    ];
  };
}
