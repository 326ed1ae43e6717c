/** Runs kept for comparison. Each holds what is drawn of it, so that none is computed twice. */
import { box, button, caption } from "../controls.js";
import { format } from "../dom.js";

/**
 * @typedef {import("../figure.js").State} State
 * @typedef {{name: string, kind: string, run: any, settings: State}} Kept
 */

const NAMES = ["A", "B", "C"];

/** @param {import("../figure.js").Figure} figure
 * @param {import("./workspace.js").Workspace} workspace @param {Omit<Kept, "name" | "kind">} now */
export function comparison(figure, workspace, now) {
  const { words } = figure;
  const table = workspace.current;
  const kept = workspace.isShown ? table.kept : [];
  const free = NAMES.findIndex((name) => kept.every((run) => run.name !== name));

  /** @param {Kept[]} runs */
  function change(runs) {
    table.kept = runs;
    workspace.remember();
    figure.redraw();
  }

  function keep() {
    const run = essentials(now.run);
    change([...kept, { name: NAMES[free], kind: `kept${free}`, run, settings: now.settings }]);
  }

  const runs = [...kept, { ...now, name: words.now, kind: "accent" }];
  const facts = runs.map((run) => factsOf(figure, run));
  const names = [...new Set(facts.flatMap((each) => [...each.keys()]))];
  const rows = names.map((name) => {
    const values = facts.map((each) => each.get(name) ?? "–");
    const differs = values.some((value) => value !== values[0]);
    const cells = values.map((value) => ["td", {}, value]);
    return ["tr", { class: differs && "differs" }, ["th", { scope: "row" }, name], ...cells];
  });
  const heads = runs.map((run) => {
    const remove = () => change(kept.filter((other) => other !== run));
    const actions = kept.includes(run) && [
      "span",
      {},
      button(figure.say("show", run), () => figure.set(run.settings), {
        icon: "reset",
        kind: "bare",
      }),
      button(figure.say("forget", run), remove, { icon: "remove", kind: "bare" }),
    ];
    return ["th", { scope: "col", class: run.kind }, run.name, actions];
  });
  const grid = [
    "table",
    { "data-readout": "runs" },
    ["thead", {}, ["tr", {}, ["th", { scope: "col" }, words.run], ...heads]],
    ["tbody", {}, ...rows],
  ];
  const isKept = kept.some(
    ({ settings }) => JSON.stringify(settings) === JSON.stringify(now.settings),
  );
  return box(
    "ledger runs",
    box(
      "lead",
      ["p", { class: "heading" }, words.compare],
      button(words.keep, keep, { icon: "add", disabled: isKept || free < 0 }),
      !kept.length && caption(words.compare_help),
      free < 0 && caption(words.full),
    ),
    kept.length > 0 && ["div", { class: "scroller", tabindex: 0 }, grid],
  );
}

/** What is compared, with no sentence in it, for a kept run outlasts a change of language.
 * @param {any} scene */
function essentials(scene) {
  const { target, dropped, used, steps, isSearch, outcome, loss, scores, curve, path } = scene;
  const plots = { curve, path: path && { plane: path.plane, points: path.points } };
  return {
    target,
    dropped,
    used,
    steps,
    isSearch,
    outcome: { id: outcome.id },
    loss,
    scores,
    ...plots,
  };
}

/** What was asked of a run, and what came of it.
 * @param {import("../figure.js").Figure} figure @param {Kept} kept */
function factsOf({ words, scene }, { run, settings }) {
  const { names } = words;
  const column = (/** @type {number} */ number) => scene.names[number - 1];
  const named = (/** @type {string} */ text) => text.replace(/\$(\d+)/g, (_, n) => column(n));
  const ofFormula = [
    [words.formula, named(settings.formula)],
    [words.start_values, settings.start],
  ];
  const ofColumns = [
    [words.target, column(run.target)],
    [words.left_out, run.dropped.map(column).join(", ")],
    [words.terms, named(settings.terms)],
  ];
  const scores = Object.entries(run.scores);
  /** @type {any[][]} */
  const facts = [
    ...(settings.formula ? ofFormula : ofColumns),
    [words.loss_menu, names.loss[run.used.loss] ?? run.used.loss],
    [words.optimizer, names.optimizer[run.used.optimizer]],
    [words.scale, names.scale[run.used.scale]],
    [words.schedule, names.schedule[settings.schedule]],
    [words.batch_size, String(settings.batch_size)],
    [words.l2, run.used.l2 && format(run.used.l2)],
    [words.rate, run.used.lr ? format(run.used.lr) : words.auto],
    [words.steps, !run.isSearch && String(run.steps)],
    [words.result, scene.outcomes[run.outcome.id]],
    [words.final_loss, format(run.loss, 6)],
    ...scores.map(([id, score]) => [words.scores[id], score !== null && format(score)]),
  ];
  return new Map(facts.filter(([, value]) => value).map(([name, value]) => [name, value]));
}
