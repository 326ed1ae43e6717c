/** Three optimisers on one map, their losses, and a lane of settings for each. */
import { byStep, drawContours, drawOptimum, drawProgress } from "../charts.js";
import { box, caption, numberField, panel, readout, setting, symbol, tasks } from "../controls.js";
import { Playback } from "../playback.js";
import { Plot } from "../plot.js";

/**
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../figure.js").State} State
 * @typedef {{id: string, path: Point[], heights: number[], fate: string, story: string,
 *   arrival: number | null, move: any[]}} Lane
 */

const GAPS = [9, 24, 40, 56, 72]; // The paths tangle, so a name may have to stand well off its own.

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const [mapPlot, racePlot] = [new Plot(), new Plot()];
  const playback = new Playback(figure, () => figure.set({ step: 0 }));
  const { words } = figure;

  /** @param {Pen} pen @param {any} scene @param {number} step */
  function drawMap(pen, { bowl, lines, minima, start, lanes }, step) {
    if (bowl) drawContours(pen, bowl);
    for (const line of lines ?? []) pen.shape(line, "contour traced");
    for (const { id, path, fate, arrival } of lanes) {
      const points = fate === "diverges" ? pen.untilExit(path) : path;
      const seen = points.slice(1, step + 1).filter((/** @type {Point} */ at) => pen.sees(at));
      drawProgress(pen, points, step, id);
      // Those that have arrived stand on one spot, so they are named along the way.
      const spots = step >= (arrival ?? Infinity) ? seen.slice(2, 14) : seen.slice(-1);
      pen.labelAlong(spots, words.methods[id], `${id} strong`, "above", GAPS);
    }
    const names = minima.length > 1 ? [words.deep, words.shallow] : [words.optimum];
    for (const [i, name] of names.entries()) drawOptimum(pen, minima[i], name);
    pen.handle({
      id: "start",
      name: words.start_handle,
      kind: "data",
      axes: "xy",
      at: start,
      latest: () => (figure.state.start.length ? figure.state.start : start),
      move: (to) => figure.set({ start: to }),
    });
    pen.label(start, words.start, "", "left", 14);
  }

  /** @param {Pen} pen @param {any} scene @param {number} step */
  function drawRace(pen, { lanes, finish }, step) {
    for (const { id, heights } of lanes) {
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
    return box(
      `lane ${id}`,
      box(
        "fields",
        ["p", { class: "heading" }, method],
        item("lr", rates, i, { name: figure.say("rate_of", { method }), sign: symbol("η"), step }),
        id === "momentum" && numberField(figure, { ...decay, value: figure.shown.decay }),
      ),
      box("working flowing", ["span", {}, words.next_move], ...move),
      ["p", { "data-readout": id, "data-fate": fate, "data-value": arrival }, story],
    );
  }

  return (scene, { surface, step }) => {
    const { window, axes, start, horizon } = scene;
    const [x, y] = window;
    const starts = [0, 1].map((i) =>
      item("start", start, i, {
        name: figure.say("start_of", { axis: axes[i] }),
        sign: symbol(axes[i], 0),
      }),
    );
    return [
      box(
        "toolbar",
        playback.buttons(),
        setting(figure, "surface", { lr: [], start: [] }),
        box("readouts", readout("step", words.step_count, step)),
      ),
      box(
        "panels race",
        panel(
          words.map,
          mapPlot.show(
            { name: words.map_plot, x, y, equal: true, xTitle: axes[0], yTitle: axes[1] },
            (pen) => drawMap(pen, scene, step),
          ),
          box(
            "fields",
            ...starts,
            surface === "noise" && box("named", words.batch, setting(figure, "batch")),
          ),
          caption(scene.mapCaption),
        ),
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
          caption(scene.raceCaption),
        ),
      ),
      box("ledger lanes", ...scene.lanes.map(lane)),
      box("ledger", tasks(figure)),
    ];
  };
}
