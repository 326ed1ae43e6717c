/** Runs kept for comparison. The page holds their scenes, so that none is computed twice. */
import { box, button, caption } from "../controls.js";
import { format } from "../dom.js";

/**
 * @typedef {import("../figure.js").Figure} Figure
 * @typedef {import("../figure.js").State} State
 * @typedef {{name: string, kind: string, scene: any, state: State}} Kept
 */

const NAMES = ["A", "B", "C"];

export class Runs {
  /** @type {Kept[]} */
  kept = [];
  #figure;

  /** @param {Figure} figure */
  constructor(figure) {
    this.#figure = figure;
  }

  show() {
    const figure = this.#figure;
    const { words, scene, shown } = figure;
    const runs = [...this.kept, { name: words.now, kind: "accent", scene, state: shown }];
    const facts = runs.map((run) => this.#facts(run));
    const names = [...new Set(facts.flatMap((each) => [...each.keys()]))];
    const rows = names.map((name) => {
      const values = facts.map((each) => each.get(name) ?? "–");
      const differs = values.some((value) => value !== values[0]);
      const cells = values.map((value) => ["td", {}, value]);
      return ["tr", { class: differs && "differs" }, ["th", { scope: "row" }, name], ...cells];
    });
    const heads = runs.map((run) => {
      const remove = () => this.#change(this.kept.filter((other) => other !== run));
      const actions = this.kept.includes(run) && [
        "span",
        {},
        button(figure.say("show", run), () => this.#return(run), { icon: "reset", kind: "bare" }),
        button(figure.say("forget", run), remove, { icon: "remove", kind: "bare" }),
      ];
      return ["th", { scope: "col", class: run.kind }, run.name, actions];
    });
    const table = [
      "table",
      { "data-readout": "runs" },
      ["thead", {}, ["tr", {}, ["th", { scope: "col" }, words.run], ...heads]],
      ["tbody", {}, ...rows],
    ];
    const isKept = this.kept.some(({ state }) => JSON.stringify(state) === JSON.stringify(shown));
    return box(
      "ledger runs",
      box(
        "lead",
        ["p", { class: "heading" }, words.compare],
        button(words.keep, () => this.#keep(), { icon: "add", disabled: isKept }),
        !this.kept.length && caption(words.compare_help),
      ),
      this.kept.length > 0 && ["div", { class: "scroller", tabindex: 0 }, table],
    );
  }

  #keep() {
    const others = this.kept.slice(1 - NAMES.length);
    const free = NAMES.findIndex((name) => others.every((run) => run.name !== name));
    const { scene, shown } = this.#figure;
    this.#change([...others, { name: NAMES[free], kind: `kept${free}`, scene, state: shown }]);
  }

  /** @param {Kept} run */
  #return({ state }) {
    this.#figure.set({ ...state, _key: this.#figure.shown._key });
  }

  /** @param {Kept[]} kept */
  #change(kept) {
    this.kept = kept;
    this.#figure.redraw();
  }

  /** What was asked of a run, and what came of it. @param {Kept} run */
  #facts({ scene, state }) {
    const { words } = this.#figure;
    const { names } = words;
    const scores = Object.entries(scene.scores);
    /** @type {any[][]} */
    const facts = [
      [words.target, scene.target.name],
      [words.left_out, scene.dropped.join(", ")],
      [words.loss_menu, names.loss[scene.used.loss] ?? scene.used.loss],
      [words.optimizer, names.optimizer[scene.used.optimizer]],
      [words.scale, names.scale[scene.used.scale]],
      [words.schedule, names.schedule[state.schedule]],
      [words.batch_size, String(state.batch_size)],
      [words.l2, state.l2 && format(state.l2)],
      [words.rate, scene.used.lr ? format(scene.used.lr) : words.auto],
      [words.steps, String(scene.steps)],
      [words.result, scene.outcome.text],
      [words.final_loss, format(scene.loss, 6)],
      ...scores.map(([id, score]) => [words.scores[id], score !== null && format(score)]),
    ];
    return new Map(facts.filter(([, value]) => value).map(([name, value]) => [name, value]));
  }
}
