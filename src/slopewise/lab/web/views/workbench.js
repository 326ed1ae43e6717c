/** The user's own table: how it was read, a run on it, and what to change. */
import { box, button, readout } from "../controls.js";
import { model } from "../workbench/model.js";
import { plots } from "../workbench/plots.js";
import { comparison } from "../workbench/runs.js";
import { columns, formula, method, rate } from "../workbench/settings.js";
import { Source } from "../workbench/source.js";
import { takeaway } from "../workbench/takeaway.js";
import { Workspace } from "../workbench/workspace.js";

/**
 * @typedef {import("../dom.js").Node} Node
 * @typedef {{code: string, title: string, text: string, changes: object | null}} Finding
 */

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const { words } = figure;
  const workspace = new Workspace(figure);
  const source = new Source(figure, workspace);
  const [showPlots, showTakeaway] = [plots(figure), takeaway(figure, workspace)];
  /** The last scene that had a run. It stays, dimmed, while a setting is half typed. */
  let last = { run: figure.scene, state: figure.shown };

  /** @param {Finding} finding */
  function advice({ code, title, text, changes }) {
    return [
      "div",
      { class: "finding", "data-finding": code },
      ["p", {}, ["strong", {}, title], text],
      changes && button(words.apply, () => figure.set(changes), { kind: "primary" }),
    ];
  }

  /** @param {any} scene @param {any} run */
  function about(scene, run) {
    const notes = [...scene.notes, ...(run?.ledger.notes ?? [])];
    const name = (workspace.isShown && workspace.current.name) || scene.file || words.from_python;
    return box(
      "data",
      ["p", { class: "heading", "data-readout": "table" }, name, ["span", {}, scene.size]],
      [
        "ul",
        { "data-readout": "notes" },
        run && ["li", { "data-readout": "rows" }, notes.length ? run.ledger.rows : words.whole],
        ...notes.map((note) => ["li", {}, note]),
      ],
    );
  }

  /** @param {any} run */
  function readouts(run) {
    return [
      !run.isSearch && readout("step", words.step_total, run.steps, String(run.steps)),
      readout("loss", words.loss, run.loss),
      ...Object.entries(run.scores).map(([id, score]) =>
        readout(id, words.scores[id], score ?? "", score ?? "–"),
      ),
      readout("outcome", words.outcome, run.outcome.id, run.outcome.text),
    ];
  }

  /** @param {any} run */
  function results(run) {
    return [
      showPlots(run, workspace.isShown ? workspace.current.kept : []),
      box("findings", ...run.findings.map(advice)),
      comparison(figure, workspace, { run, settings: workspace.settingsIn(last.state) }),
      model(run),
      showTakeaway(run),
    ];
  }

  function missing() {
    const { name, isLost } = workspace.current;
    return isLost && alert(name ? figure.say("gone", { name }) : words.elsewhere);
  }

  return (scene, state) => {
    workspace.follow();
    const { notice, isShown } = workspace;
    const dismiss = button(words.dismiss, () => workspace.tell(null), {
      icon: "remove",
      kind: "bare",
    });
    const top = [notice && box("notice told", alert(notice.message, ""), dismiss), source.picker()];
    if (scene.isMissing) return [...top, box("band about", missing(), source.readers())];

    if (scene.outcome) last = { run: scene, state };
    const isSameTable = last.state.table === state.table && last.state._key === state._key;
    const run = isSameTable && !scene.refusal && last.run.outcome ? last.run : null;
    /** @param {string} kind @param {boolean} isLive @param {Node[]} nodes */
    const part = (kind, isLive, nodes) => ["div", { class: kind, inert: !isLive }, ...nodes];
    const isLive = isShown && run === scene;
    const reason = scene.ignored.join(scene.space);
    return [
      ...top,
      box(
        "band about",
        about(scene, run),
        run && part("readouts", isLive, readouts(run)),
        source.readers(),
        reason && alert(figure.say("unsuited", { reason })),
      ),
      box(
        "band choices",
        part("choices", isShown, [columns(figure), formula(figure)]),
        method(figure, run),
      ),
      box(
        "pace",
        rate(figure, run),
        scene.refusal ? alert(scene.refusal) : ["p", { "data-readout": "story" }, run?.story],
      ),
      run && part("results", isLive, results(run)),
    ];
  };
}

/** @param {string} message */
function alert(message, kind = "notice") {
  return ["p", { class: kind, role: "alert" }, message];
}
