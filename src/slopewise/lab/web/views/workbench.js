/** The user's own table: how it was read, a run on it, and what to change. */
import { box, button, outcome, readout } from "../controls.js";
import { plots } from "../workbench/plots.js";
import { Runs } from "../workbench/runs.js";
import { columns, method, rate } from "../workbench/settings.js";
import { Source } from "../workbench/source.js";
import { takeaway } from "../workbench/takeaway.js";

/** @typedef {{code: string, title: string, text: string, changes: object | null}} Finding */

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const { words } = figure;
  const [source, runs] = [new Source(figure), new Runs(figure)];
  const [showPlots, showTakeaway] = [plots(figure), takeaway(figure)];
  let shownTable = "";

  /** @param {Finding} finding */
  function advice({ code, title, text, changes }) {
    return [
      "div",
      { class: "finding", "data-finding": code },
      ["p", {}, ["strong", {}, title], text],
      changes && button(words.apply, () => figure.set(changes), { kind: "primary" }),
    ];
  }

  /** @param {string[][]} rows The first is the heading. */
  function figures([[title, unit], ...rows]) {
    const head = ["tr", {}, ["th", { colspan: !unit && 2 }, title], unit && ["th", {}, unit]];
    const body = rows.map((row) => ["tr", {}, ...row.map((cell) => ["td", {}, cell])]);
    return ["table", {}, ["thead", {}, head], ["tbody", {}, ...body]];
  }

  return (scene, state) => {
    const table = state._key || state.table;
    if (table !== shownTable) runs.kept = [];
    source.follow(table !== shownTable);
    shownTable = table;
    const scores = Object.entries(scene.scores).map(([id, score]) =>
      readout(id, words.scores[id], score ?? "", score ?? "–"),
    );
    const notes = [...new Set([...scene.earlier, ...scene.notes])];
    return [
      source.picker(),
      box(
        "band about",
        box(
          "data",
          [
            "p",
            { class: "heading", "data-readout": "table" },
            scene.file ?? words.from_python,
            ["span", {}, scene.size],
          ],
          ["p", { "data-readout": "notes" }, notes.join(scene.space) || words.whole],
        ),
        box(
          "readouts",
          readout("step", words.step_total, scene.steps, String(scene.steps)),
          readout("loss", words.loss, scene.loss),
          ...scores,
          outcome(figure),
        ),
        source.readers(),
      ),
      box("band choices", columns(figure), method(figure)),
      box("pace", rate(figure), ["p", { "data-readout": "story" }, scene.story]),
      showPlots(runs.kept),
      box("findings", ...scene.findings.map(advice)),
      runs.show(),
      scene.tables.length > 0 && box("ledger halves", ...scene.tables.map(figures)),
      showTakeaway(source.isPasted),
    ];
  };
}
