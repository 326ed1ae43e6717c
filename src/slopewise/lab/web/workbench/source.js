/** Getting a table onto the workbench: chosen, dropped, pasted, or one of the examples. */
import { box, menu } from "../controls.js";
import { load, save } from "../storage.js";
import { labelled } from "./settings.js";

/**
 * @typedef {import("../figure.js").Figure} Figure
 * @typedef {import("../figure.js").State} State
 * @typedef {{file: File, reading: Record<string, string>}} Offer
 */

const MEMORY = "slopewise.workbench";
const SMALL = 2_000_000; // Characters of an upload that a tab's storage has room for.

export class Source {
  /** @type {Offer | null} The last file offered, which may have been refused. */
  #offer = null;
  /** @type {State | null} The upload on show, kept in case the lab loses it. */
  #accepted = null;
  /** @type {State | null} The upload that is on its way. */
  #sent = null;
  #isHovered = false;
  /** Whether the page's link was made on a table that this tab does not have. */
  #isStranger = false;
  #figure;

  /** @param {Figure} figure */
  constructor(figure) {
    this.#figure = figure;
    const area = figure.ownsPage ? document.documentElement : figure.root;
    area.addEventListener("dragover", (event) => this.#hover(event, true));
    area.addEventListener("dragleave", (event) => this.#hover(event, false));
    area.addEventListener("drop", (event) => {
      if (this.#hover(event, false)) this.#take(event.dataTransfer?.files[0]);
    });
    area.addEventListener("paste", (event) => this.#paste(event));
    if (!figure.ownsPage) return;
    queueMicrotask(() => this.#resume());
    addEventListener("hashchange", () => location.hash && this.#resume());
  }

  get isPasted() {
    return this.#figure.shown.table === "own" && this.#accepted?.name === "";
  }

  /** Keep up with the figure. Call it whenever that is drawn. @param {boolean} isNewTable */
  follow(isNewTable) {
    const figure = this.#figure;
    if (isNewTable) {
      const { _key } = figure.shown;
      this.#accepted = _key ? this.#sent : null;
      if (!_key) this.#offer = null;
      if (_key && figure.ownsPage) this.#remember(_key);
      this.#isStranger = false;
    }
    if (figure.state._upload) return;
    this.#sent = null;
    if (figure.fault?.field !== "_key" || !this.#accepted) return;
    figure.fault = null;
    queueMicrotask(() => this.#send(this.#accepted, figure.asked));
  }

  picker() {
    const { words, shown } = this.#figure;
    const input = {
      type: "file",
      class: "unseen",
      "aria-label": words.table,
      onchange: (/** @type {{target: HTMLInputElement}} */ { target }) => {
        this.#take(target.files?.[0]);
        target.value = ""; // So that the same file can be chosen again once it is mended.
      },
    };
    const pad = {
      rows: 1,
      placeholder: words[this.#sent ? "busy" : this.#isHovered ? "drop" : "invitation"],
      "aria-label": words.invitation,
      onbeforeinput: (/** @type {Event} */ event) => event.preventDefault(),
    };
    const examples = Object.entries(words.examples).map(([table, name]) => [
      "button",
      {
        type: "button",
        class: "quiet",
        "aria-pressed": String(table === shown.table),
        onclick: () => this.#figure.set({ table, _key: "", _fresh: true }),
      },
      name,
    ]);
    return box(
      `toolbar picker ${this.#isHovered ? "hovered" : ""}`,
      ["label", { class: "choose" }, ["input", input], words.choose],
      ["textarea", pad],
      box("examples", ["span", {}, words.try], ...examples),
      this.#isStranger && ["p", { class: "notice", role: "alert" }, words.elsewhere],
    );
  }

  /** The options that settle an ambiguous file. They are shown at once if a message names one. */
  readers() {
    const offer = this.#offer;
    if (!offer) return null;
    const { words, fault } = this.#figure;
    const controls = Object.entries(words.readers).map(([option, name]) => {
      const value = offer.reading[option] ?? "";
      const change = (/** @type {string} */ typed) =>
        this.#take(offer.file, { ...offer.reading, [option]: typed });
      const choices = { header: words.headers, decimal: { ".": "1.5", ",": "1,5" } }[option];
      const onchange = (/** @type {any} */ { target }) => change(target.value);
      const control = choices
        ? menu(this.#figure, name, [["", words.auto], ...Object.entries(choices)], value, change)
        : ["input", { type: "text", "aria-label": name, placeholder: words.auto, value, onchange }];
      return labelled([name, " ", ["code", {}, `--${option}`]], control);
    });
    const isNeeded = Object.keys(words.readers).some((key) => fault?.message.includes(`--${key}`));
    const name = offer.file.name || "table.csv";
    return [
      "details",
      { class: "readers", open: isNeeded || Object.keys(offer.reading).length > 0 },
      ["summary", {}, this.#figure.say("reading", { name })],
      box("settings", ...controls),
    ];
  }

  /** @param {File | undefined} file @param {Record<string, string>} reading */
  async #take(file, reading = {}) {
    if (!file) return;
    const figure = this.#figure;
    if (file.size > figure.scene.largest) return this.#refuse(figure.scene.tooLarge);
    this.#offer = { file, reading };
    figure.root.ariaBusy = "true";
    const content = await base64(file).catch(() => null);
    if (content === null) return this.#refuse(figure.say("unreadable", { name: file.name }));
    this.#send({ ...reading, name: file.name, content }, { _fresh: true });
  }

  /** @param {State | null} upload @param {State} changes */
  #send(upload, changes = {}) {
    this.#sent = upload;
    this.#figure.set({ ...changes, _upload: upload });
    this.#figure.redraw();
  }

  /** @param {string} message */
  #refuse(message) {
    this.#figure.fault = { field: null, message };
    this.#figure.root.ariaBusy = null;
    this.#figure.redraw();
  }

  /** @param {DragEvent} event @param {boolean} isOver @returns {boolean} Whether it holds a file. */
  #hover(event, isOver) {
    if (!event.dataTransfer?.types.includes("Files")) return false;
    event.preventDefault();
    event.stopPropagation();
    if (isOver !== this.#isHovered) {
      this.#isHovered = isOver;
      this.#figure.redraw();
    }
    return true;
  }

  /** @param {ClipboardEvent} event */
  #paste(event) {
    if (event.composedPath()[0] instanceof HTMLInputElement) return;
    event.preventDefault();
    // A spreadsheet copies its cells as text, and a picture of them besides.
    const text = event.clipboardData?.getData("text/plain") ?? "";
    this.#take(
      text.includes("\n")
        ? new File([text], "")
        : (event.clipboardData?.files[0] ?? new File([text], "")),
    );
  }

  /** Open the table that `slopewise lab FILE` names, or the one that this tab had before. */
  #resume() {
    const figure = this.#figure;
    const _key = /^#key=([\w-]+)$/.exec(location.hash)?.[1];
    if (_key) {
      history.replaceState(null, "", location.pathname + location.search);
      figure.set({ table: "own", _key, _fresh: true });
    } else if (figure.state.table === "own") {
      const memory = load("sessionStorage", MEMORY);
      this.#isStranger = !memory;
      this.#sent = memory?._upload ?? null;
      figure.set(memory ? { ...figure.state, ...memory } : figure.shown);
    }
  }

  /** A link may not hold the table, so the tab does, for a reload or a change of language.
   * @param {string} _key */
  #remember(_key) {
    const fits = this.#accepted && this.#accepted.content.length < SMALL;
    save("sessionStorage", MEMORY, { _key });
    if (fits) save("sessionStorage", MEMORY, { _key, _upload: this.#accepted });
  }
}

/** @param {File} file @returns {Promise<string>} */
function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });
}
