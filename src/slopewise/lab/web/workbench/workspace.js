/** All that the user has made on the workbench: their tables, each with its settings and runs. */
import { load, save } from "../storage.js";

/**
 * @typedef {import("../figure.js").State} State
 * @typedef {{name: string, content: string} & Record<string, string>} Upload
 *   A file in Base64, and any options for reading it.
 * @typedef {object} Table
 * @property {string} id An example's name, or a random one for a table of the user's own.
 * @property {State} settings As they were when it was last open.
 * @property {import("./runs.js").Kept[]} kept
 * @property {string} [name]
 * @property {string} [key] What Python knows a table of the user's own by.
 * @property {boolean} [isLost] Whether it waits for the user to choose its file again.
 * @property {Upload} [upload] Sent again if Python loses the table.
 * @typedef {{message: string, upload?: Upload, table?: Table}} Notice Perhaps of a refused file.
 */

const MEMORY = "slopewise.tables";
const ROOM = 2_000_000; // Characters of uploads that a tab's storage has room for.
const OWN = "own";

/** The figure's state says which table is open, and how it is set. This owns everything else.
 * A reply adds to it, but never chooses what is open: the user's last choice does. */
export class Workspace {
  /** @type {Notice | null} */
  notice = null;
  /** The files on their way. */
  reading = 0;
  /** @type {Table[]} */
  #tables = [];
  /** The table that `table=own` stands for, since a link names none. */
  #own = "";
  /** Choices are numbered, so that a slow one cannot undo a later one. */
  #choices = 0;
  #lastOpened = 0;
  /** @type {unknown} */
  #followed = null;
  #figure;

  /** @param {import("../figure.js").Figure} figure */
  constructor(figure) {
    this.#figure = figure;
    if (figure.shown._key) this.#own = this.#add({ key: figure.shown._key }).id;
    if (!figure.ownsPage) return;
    const memory = load("sessionStorage", MEMORY);
    this.#tables = memory?.tables ?? [];
    // Each entry of the history remembers its table, or Back would give its settings to another.
    this.#own = history.state?.table ?? memory?.own ?? "";
    if (!this.#openKey() && figure.state.table === OWN) this.#show(this.current, this.settings);
    addEventListener("hashchange", () => this.#openKey());
    addEventListener("pagehide", () => this.remember());
    addEventListener("pageshow", ({ persisted }) => persisted && this.#catchUp());
  }

  get current() {
    const { table } = this.#figure.state;
    if (table !== OWN) return this.example(table);
    const found =
      this.#tables.find(({ id }) => id === this.#own) ?? this.#add({ key: "", isLost: true });
    this.#own = found.id;
    return found;
  }

  get ownTables() {
    return this.#tables.filter(isOwn);
  }

  get settings() {
    return this.settingsIn(this.#figure.state);
  }

  /** Whether the scene is of the open table, and not of the one before it. */
  get isShown() {
    const { shown, state } = this.#figure;
    return shown.table === state.table && shown._key === state._key;
  }

  /** @param {State} state */
  settingsIn(state) {
    return Object.fromEntries(Object.keys(this.#figure.scene.blank).map((k) => [k, state[k]]));
  }

  /** @param {string} id */
  example(id) {
    const { blank, exampleSettings } = this.#figure.scene;
    const settings = { ...blank, ...exampleSettings[id] };
    return this.#tables.find((table) => table.id === id) ?? this.#add({ id, settings });
  }

  /** @param {Table} table */
  open(table, choice = ++this.#choices) {
    if (choice === this.#choices) this.notice = null;
    this.#lastOpened = choice;
    this.current.settings = this.settings;
    this.#show(table, table.settings);
    this.#figure.redraw();
  }

  /** @param {Table} table */
  close(table) {
    if (table === this.current)
      this.open(this.example(Object.keys(this.#figure.words.examples)[0]));
    this.#tables = this.#tables.filter((other) => other !== table);
    this.remember();
    this.#figure.redraw();
  }

  /** Read a file and open it. It is kept even if something else has been opened meanwhile.
   * @param {string} name @param {Promise<Upload> | Upload} file
   * @param {Table} [reread] The table that it is another reading of. */
  async take(name, file, reread) {
    const choice = ++this.#choices;
    this.notice = null;
    const { upload, key, reason } = await this.#send(file);
    if (key && upload) {
      const table = Object.assign(this.#placeFor(name, upload), { key, upload, isLost: false });
      if (reread && reread !== table && !reread.kept.length) {
        if (reread === this.current) this.open(table, choice);
        this.close(reread);
      }
      table.name ??= this.#unusedName(name);
      if (choice > this.#lastOpened) this.open(table, choice);
      this.remember();
    } else if (choice > this.#lastOpened) {
      const message = this.#figure.say("not_read", { name, reason });
      this.notice = { message, upload, table: reread };
    }
    this.#figure.redraw();
  }

  /** @param {Notice | null} notice */
  tell(notice) {
    this.notice = notice;
    this.#figure.redraw();
  }

  /** Learn what a new scene says of its table: its name, or that Python has lost it. */
  follow() {
    const { scene, shown, words } = this.#figure;
    if (scene === this.#followed || !this.isShown || shown.table !== OWN) return;
    this.#followed = scene;
    const table = this.current;
    if (!scene.isMissing) table.name ??= scene.file ?? words.from_python;
    else if (table.upload) this.take(table.name ?? "", table.upload);
    else table.isLost = true;
  }

  /** A link may not hold a table, so the tab does, for a reload or a change of language. */
  remember() {
    if (!this.#figure.ownsPage) return;
    this.current.settings = this.settings;
    let room = ROOM;
    const fitting = [...new Set([this.current, ...this.#tables.toReversed()])].filter((table) => {
      const size = table.upload?.content.length ?? 0;
      if (size > room) return false;
      room -= size;
      return true;
    });
    const tables = this.#tables.map((t) => (fitting.includes(t) ? t : { ...t, upload: undefined }));
    save("sessionStorage", MEMORY, { tables, own: this.#own });
  }

  /** @param {Table} table @param {State} settings */
  #show(table, settings) {
    if (isOwn(table)) this.#own = table.id;
    const name = isOwn(table) ? OWN : table.id;
    this.#figure.set({ ...settings, table: name, _key: table.key ?? "" });
    if (this.#figure.ownsPage) history.replaceState({ table: this.#own }, "");
    this.remember();
  }

  /** @param {Promise<Upload> | Upload} file
   * @returns {Promise<{upload?: Upload, key?: string, reason?: string}>} */
  async #send(file) {
    const figure = this.#figure;
    this.reading++;
    queueMicrotask(() => figure.redraw());
    try {
      const upload = await file;
      const { state, error } = await figure.call("workbench", { _upload: upload, _fit: false });
      return { upload, key: state?._key, reason: error?.message };
    } catch (/** @type {any} */ error) {
      return { reason: error.message };
    } finally {
      this.reading--;
    }
  }

  /** The same table if it is here already, else the one that is being waited for, else a new one.
   * @param {string} name @param {Upload} upload */
  #placeFor(name, upload) {
    const text = JSON.stringify(upload);
    const same = this.#tables.find((table) => JSON.stringify(table.upload) === text);
    const { current } = this;
    const isWanted = current.isLost && (current.name ?? name).startsWith(name);
    return same ?? (isWanted ? current : this.#add({ key: "" }));
  }

  /** @param {string} name */
  #unusedName(name) {
    let unused = name;
    for (let n = 2; this.#tables.some((t) => t.name === unused); n++) unused = `${name} (${n})`;
    return unused;
  }

  /** @param {Partial<Table>} known @returns {Table} */
  #add(known) {
    const table = {
      id: String(Math.random()),
      settings: this.#figure.scene.blank,
      kept: [],
      ...known,
    };
    this.#tables.push(table);
    return table;
  }

  /** Open the table that `slopewise lab FILE` names in the address, if it does. */
  #openKey() {
    const key = /^#key=([\w-]+)$/.exec(location.hash)?.[1];
    if (!key) return false;
    history.replaceState(null, "", location.pathname + location.search);
    const known = this.#tables.find((each) => each.key === key);
    this.#show(known ?? this.#add({ key }), known?.settings ?? { _fresh: true });
    return true;
  }

  /** A page that comes back from the history has missed what later pages have done. */
  #catchUp() {
    const uploads = new Map(this.#tables.map(({ id, upload }) => [id, upload]));
    this.#tables = load("sessionStorage", MEMORY)?.tables ?? this.#tables;
    for (const table of this.#tables) table.upload ??= uploads.get(table.id);
    this.#show(this.current, this.settings);
  }
}

/** @param {Table} table */
function isOwn(table) {
  return table.key !== undefined;
}
