/** The texts in the player: each example with its edits, the user's own spec, and opened files. */
import { load, save } from "../storage.js";

const MEMORY = "slopewise.player";
const OWN = "own";
const FILE = "file:";

/** The figure's state says which spec is open, and this holds its text. No reply changes either. */
export class Documents {
  /** @type {{drafts: Record<string, string>, discarded: Record<string, string>, own: string}}
   * `own` is the document that `spec=own` stands for, since a link names no file. */
  #memory = { drafts: {}, discarded: {}, own: OWN };
  #figure;

  /** @param {import("../figure.js").Figure} figure */
  constructor(figure) {
    this.#figure = figure;
    if (!figure.ownsPage) return;
    this.#recall();
    // A page that comes back from the history has missed what later pages have written.
    addEventListener("pageshow", ({ persisted }) => persisted && this.#recall());
  }

  get id() {
    const { state, shown, scene } = this.#figure;
    const spec = Object.hasOwn(scene.originals, state.spec) ? state.spec : shown.spec;
    return spec === OWN ? this.#memory.own : spec;
  }

  get text() {
    return this.#draft ?? this.#figure.scene.originals[this.id];
  }

  /** Whether the scene is of this text, and not of an earlier one. */
  get isRun() {
    const { shown } = this.#figure;
    return shown.spec === specOf(this.id) && shown._source === this.#draft;
  }

  get isTooLong() {
    return this.text.length > this.#figure.scene.longest;
  }

  get isEdited() {
    return specOf(this.id) !== OWN && this.text !== this.#figure.scene.originals[this.id];
  }

  get canUndoRestore() {
    return !this.isEdited && this.id in this.#memory.discarded;
  }

  /** @returns {[string, string][]} Each document's id and name. */
  get all() {
    const files = Object.keys(this.#memory.drafts).filter((id) => id.startsWith(FILE));
    /** @type {[string, string][]} */
    const named = files.map((id) => [id, id.slice(FILE.length)]);
    return [...Object.entries(this.#figure.words.specs), ...named];
  }

  get #draft() {
    return /** @type {string | undefined} */ (this.#memory.drafts[this.id]);
  }

  /** @param {string} text */
  edit(text) {
    this.#memory.drafts[this.id] = text;
    this.#remember();
  }

  /** A text that is too long is held back, for a refusal would close it. */
  run(id = this.id, changes = {}) {
    const draft = this.#memory.drafts[id];
    const _source = draft?.length > this.#figure.scene.longest ? "" : draft;
    this.#figure.set({ spec: specOf(id), _source, ...changes });
  }

  /** @param {string} id */
  open(id) {
    if (specOf(id) === OWN) this.#memory.own = id;
    this.#remember();
    this.run(id, { call: "", args: "", step: 0 });
  }

  /** A file never takes the place of another text. @param {string} name @param {string} text */
  add(name, text) {
    const { drafts } = this.#memory;
    let id = FILE + name;
    for (let n = 2; (drafts[id] ?? text) !== text; n++) id = `${FILE}${name} (${n})`;
    drafts[id] = text;
    this.open(id);
  }

  /** Go from the edited text to the original, or back again. */
  restore() {
    const { drafts, discarded } = this.#memory;
    const [from, to] = this.isEdited ? [drafts, discarded] : [discarded, drafts];
    to[this.id] = from[this.id];
    delete from[this.id];
    this.#remember();
    this.run();
  }

  #remember() {
    if (this.#figure.ownsPage) save("sessionStorage", MEMORY, this.#memory);
  }

  #recall() {
    this.#memory = load("sessionStorage", MEMORY) ?? this.#memory;
    if (!this.isRun) this.run();
  }
}

/** @param {string} id */
function specOf(id) {
  return id.startsWith(FILE) ? OWN : id;
}
