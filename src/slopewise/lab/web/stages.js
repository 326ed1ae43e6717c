/** A lesson's stages: shows one at a time beside the figure, and asks its tasks in turn. */
import { newLink, readLink, writeLink } from "./link.js";

/**
 * @typedef {import("./figure.js").Figure} Figure
 * @typedef {import("./figure.js").State} State
 * @typedef {import("./figure.js").Reply} Reply
 * @typedef {{id: string, isQuestion: boolean, reveal: string[], changes: State}} Task
 * @typedef {{first: Reply | null, show: string[], keep: string[], tasks: Task[]}} Declared
 *
 * @typedef {object} Lesson What the stages need of their page.
 * @property {Reply} first The full figure's first scene.
 * @property {(options: Partial<import("./figure.js").Options>) => Figure} draw
 * @property {(id: string) => boolean} isDone
 * @property {(id: string) => void} tick
 */

const NARROW = 760; // Pixels, as in stages.css.

/** @param {string} selector @param {ParentNode} within @returns {HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

/** What some tasks do to the figure, once they are all done. @param {Task[]} tasks @returns {State} */
const changesOf = (tasks) => Object.assign({}, ...tasks.map((task) => task.changes));

export class Stages {
  /** The open stage, from 0. One past the last is the full figure. */
  #index = 0;
  /** How many of its tasks lie behind the learner. */
  #passed = 0;
  /** @type {Map<number, {state: State, passed: number}>} Where each stage was left. */
  #left = new Map();
  /** @type {State} What the open stage took from the one before. */
  #carried = {};
  /** @type {Figure | undefined} */
  #figure;

  /** @param {Declared[]} declared @param {Lesson} lesson */
  constructor(declared, lesson) {
    this.declared = declared;
    this.lesson = lesson;
    this.#listen();
    const query = new URLSearchParams(location.search);
    const isPlain = !query.has("embed") && !Object.keys(readLink(lesson.first.state ?? {})).length;
    const index = this.#indexOf(query.get("stage") ?? (isPlain ? "1" : "all"));
    const { tasks, first } = this.#stageAt(index);
    const linked = readLink(first.state ?? {});
    const behind = tasks.slice(0, Math.max(Number(query.get("task")) || 0, 0));
    this.#open(index, { ...changesOf(behind), ...linked }, behind.length);
    if (query.has("stage")) this.#bringIntoView();
    this.#checkLink(/** @type {Figure} */ (this.#figure));
  }

  /** A link may pass a task that neither its figure nor this learner has done. That is asked.
   * @param {Figure} figure */
  async #checkLink(figure) {
    const last = this.#behind.at(-1);
    await figure.opened;
    if (!last || last.isQuestion || last !== this.#behind.at(-1)) return;
    if (figure.reaches(last.id) || this.lesson.isDone(last.id)) return;
    this.#passed--;
    this.#showText();
    this.#foldAfterword();
    this.#writeLink(figure);
    figure.redraw();
  }

  /** @param {string} name */
  #indexOf(name) {
    return this.declared[Number(name) - 1] ? Number(name) - 1 : this.declared.length;
  }

  /** @param {number} index */
  #stageAt(index) {
    const stage = this.declared[index] ?? { show: ["all"], keep: [], tasks: [] };
    return { ...stage, first: stage.first ?? this.lesson.first };
  }

  get #stage() {
    return this.#stageAt(this.#index);
  }

  /** The tasks that lie behind the learner. */
  get #behind() {
    return this.#stage.tasks.slice(0, this.#passed);
  }

  /** @param {string} part */
  #shows(part) {
    return [this.#stage.show, ...this.#behind.map((task) => task.reveal)].flat().includes(part);
  }

  #listen() {
    for (const link of all("[data-opens]")) {
      link.addEventListener("click", (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        this.#go(this.#indexOf(link.dataset.opens ?? ""));
      });
    }
    for (const button of all("[data-moves]")) {
      button.addEventListener("click", () => this.#go(this.#index + Number(button.dataset.moves)));
    }
    for (const task of all("[data-asks]")) {
      const verdicts = all("[data-verdict]", task);
      all("button", task).forEach((guess, chosen) => {
        guess.addEventListener("click", () => {
          for (const [i, verdict] of verdicts.entries()) verdict.hidden = i !== chosen;
          this.#pass();
          all(".reply", task)[0].focus({ preventScroll: true }); // The button has gone.
        });
      });
    }
  }

  /** @param {number} index */
  #go(index) {
    if (index < 0 || index > this.declared.length || !this.#figure) return;
    const { state } = this.#figure;
    this.#left.set(this.#index, { state, passed: this.#passed });
    const before = this.#left.get(index);
    this.#carried = this.#kept(index, state);
    this.#open(index, { ...before?.state, ...this.#carried }, before?.passed ?? 0);
    this.#bringIntoView();
    all("[data-stage]:not([hidden]) h2")[0]?.focus({ preventScroll: true });
  }

  /** The fields of a state that a stage keeps. @param {number} index @param {State} state */
  #kept(index, state) {
    const { keep } = this.#stageAt(index);
    return Object.fromEntries(Object.entries(state).filter(([name]) => keep.includes(name)));
  }

  /** @param {number} index @param {State} state @param {number} passed */
  #open(index, state, passed) {
    [this.#index, this.#passed] = [index, passed];
    const { first } = this.#stage;
    this.#figure?.unmount();
    this.#showText();
    this.#foldAfterword();
    const stage = {
      shows: (/** @type {string} */ part) => this.#shows(part),
      restart: () => this.#restart(),
    };
    this.#figure = this.lesson.draw({
      first,
      state,
      stage,
      onState: (figure) => this.#writeLink(figure),
      onScene: () => this.#check(),
    });
  }

  /** Reset keeps the learner's place among the tasks. After the last, it asks them all again. */
  #restart() {
    const { tasks } = this.#stage;
    if (this.#passed === tasks.length) this.#passed = 0;
    // What an answer did to the figure is undone too, unless the open task is to be done on it.
    const hasChanged = (/** @type {Task} */ task) => Object.keys(task?.changes ?? {}).length > 0;
    while (tasks[this.#passed]?.isQuestion && hasChanged(tasks[this.#passed - 1])) this.#passed--;
    this.#showText();
    const kept = this.#passed ? this.#kept(this.#index, this.#figure?.shown ?? {}) : this.#carried;
    return { ...changesOf(this.#behind), ...kept };
  }

  #check() {
    const task = this.#stage.tasks[this.#passed];
    if (task && this.#figure?.hasEarned(task.id)) this.#pass();
    else this.#showText();
  }

  #pass() {
    const figure = /** @type {Figure} */ (this.#figure);
    const { id, changes } = this.#stage.tasks[this.#passed++];
    this.lesson.tick(id);
    if (Object.keys(changes).length) figure.give(changes);
    this.#writeLink(figure);
    figure.redraw();
    if (this.#isFinished) this.#foldAfterword();
    this.#check();
  }

  get #isFinished() {
    return this.#index >= this.declared.length - 1 && this.#passed === this.#stage.tasks.length;
  }

  /** The closing text holds answers, so until the last task is done it opens only on request. */
  #foldAfterword() {
    all("#afterword")[0]?.toggleAttribute("open", this.#isFinished);
  }

  /** @param {Figure} figure */
  #writeLink({ state }) {
    const stage = this.declared[this.#index] ? this.#index + 1 : "all";
    newLink({
      ...(this.declared.length && { stage }),
      ...(this.#passed && { task: this.#passed }),
    });
    writeLink(state, { ...this.#stage.first.state, ...changesOf(this.#behind) });
  }

  #showText() {
    const [index, { tasks }, { isDone }] = [this.#index, this.#stage, this.lesson];
    all("#lesson")[0]?.setAttribute("data-layout", this.declared[index] ? "part" : "alone");
    for (const kind of ["[data-stage]", "[data-tasks]"]) {
      for (const [i, section] of all(kind).entries()) section.hidden = i !== index;
    }
    all(`[data-tasks="${index + 1}"] .task`).forEach((task, i) => {
      task.hidden = i !== this.#passed && i !== this.#passed - 1;
      task.dataset.passed = String(i < this.#passed);
      task.dataset.done = String(isDone(tasks[i].id));
    });
    all(".stepper a").forEach((link, i) => {
      link.ariaCurrent = i === index ? "step" : null;
      link.dataset.done = String(this.declared[i].tasks.every(({ id }) => isDone(id)));
    });
    const [previous, next] = all("[data-moves]");
    if (!next) return;
    previous.ariaDisabled = index ? null : "true";
    next.ariaDisabled = this.declared[index] ? null : "true";
    next.classList.toggle("primary", tasks.length > 0 && this.#passed === tasks.length);
  }

  /** On a phone a stage needs the whole screen, for its replies make it longer. */
  #bringIntoView() {
    const [lesson] = all("#lesson");
    const { top = 0, bottom = 0 } = lesson?.getBoundingClientRect() ?? {};
    if (top < 0 || bottom > innerHeight || innerWidth < NARROW) lesson?.scrollIntoView();
  }
}
