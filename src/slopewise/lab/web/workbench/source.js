/** Getting a table onto the workbench: chosen, dropped, pasted, or one that is there already. */
import { box, button, menu } from "../controls.js";
import { labelled, phrase } from "./settings.js";

/** @typedef {import("./workspace.js").Table} Table */

const PASTED = "table.csv";

export class Source {
  #isHovered = false;
  /** The readers then stay open, or they would close under a field as it is emptied. */
  #wasNeeded = false;
  #figure;
  #workspace;

  /** @param {import("../figure.js").Figure} figure
   * @param {import("./workspace.js").Workspace} workspace */
  constructor(figure, workspace) {
    this.#figure = figure;
    this.#workspace = workspace;
    const area = figure.ownsPage ? document.documentElement : figure.root;
    area.addEventListener("dragover", (event) => this.#hover(event, true));
    area.addEventListener("dragleave", (event) => this.#hover(event, false));
    area.addEventListener("drop", (event) => {
      if (this.#hover(event, false)) this.#take(event.dataTransfer?.files[0]);
    });
    area.addEventListener("paste", (event) => this.#paste(event));
  }

  picker() {
    const { words } = this.#figure;
    const workspace = this.#workspace;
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
      placeholder: words[workspace.reading ? "busy" : this.#isHovered ? "drop" : "invitation"],
      "aria-label": words.invitation,
      onbeforeinput: (/** @type {Event} */ event) => event.preventDefault(),
    };
    const opener = (/** @type {Table} */ table, /** @type {string} */ name) => {
      const pressed = { "aria-pressed": String(table === workspace.current) };
      const onclick = () => workspace.open(table);
      return ["button", { type: "button", class: "quiet", ...pressed, onclick }, name];
    };
    const examples = Object.entries(words.examples).map(([id, name]) =>
      opener(workspace.example(id), name),
    );
    const own = workspace.ownTables.map((table) => {
      const name = table.name ?? words.from_python;
      const close = () => workspace.close(table);
      const closer = button(this.#figure.say("close", { name }), close, {
        icon: "remove",
        kind: "bare",
      });
      return box("own", opener(table, name), closer);
    });
    return [
      "div",
      {
        class: `toolbar picker ${this.#isHovered ? "hovered" : ""}`,
        "aria-busy": workspace.reading > 0,
      },
      ["label", { class: "choose" }, ["input", input], words.choose],
      ["textarea", pad],
      box("examples", ["span", {}, words.try], ...examples),
      own.length > 0 && box("examples", ["span", {}, words.yours], ...own),
    ];
  }

  /** The options that settle an ambiguous file: the open one, or one that was refused for want of them. */
  readers() {
    const { words, scene } = this.#figure;
    const { notice, current } = this.#workspace;
    const options = Object.keys(words.readers);
    const asks = (/** @type {string} */ text) => options.some((name) => text.includes(`--${name}`));
    const isSet = (/** @type {any} */ upload) => options.some((name) => upload?.[name]);
    const refused = notice?.upload && (asks(notice.message) || isSet(notice.upload)) && notice;
    const { upload, table } = refused || { upload: current.upload, table: current };
    if (!upload && !scene.isFromFile) return null;
    const name = upload ? upload.name || PASTED : (scene.file ?? words.from_python);
    const marks = Object.entries(refused || scene.isMissing ? {} : words.marks);
    const isMarked = marks.some(([mark]) => this.#figure.state[mark]);
    const flagged = (/** @type {string} */ option, /** @type {string} */ label) => [
      label,
      " ",
      ["code", {}, `--${option}`],
    ];
    const controls = Object.entries(words.readers).map(([option, label]) => {
      if (!upload) return null;
      const value = upload[option] ?? "";
      const change = (/** @type {string} */ typed) =>
        this.#workspace.take(name, { ...upload, [option]: typed }, table);
      const choices = { header: words.headers, decimal: { ".": "1.5", ",": "1,5" } }[option];
      const onchange = (/** @type {any} */ { target }) => change(target.value);
      const control = choices
        ? menu(this.#figure, label, [["", words.auto], ...Object.entries(choices)], value, change)
        : [
            "input",
            { type: "text", "aria-label": label, placeholder: words.auto, value, onchange },
          ];
      return labelled(flagged(option, label), control);
    });
    this.#wasNeeded ||= Boolean(refused) || isSet(upload) || isMarked || asks(scene.refusal ?? "");
    return [
      "details",
      { class: "readers", open: this.#wasNeeded },
      ["summary", {}, this.#figure.say("reading", { name })],
      box(
        "settings",
        ...controls,
        ...marks.map(([mark, label]) =>
          phrase(this.#figure, mark, label, words.auto, flagged(mark, label)),
        ),
      ),
    ];
  }

  /** @param {File | undefined} file */
  #take(file) {
    if (file) this.#workspace.take(file.name || PASTED, this.#read(file));
  }

  /** @param {File} file @returns {Promise<import("./workspace.js").Upload>} */
  #read(file) {
    const { scene, words } = this.#figure;
    return new Promise((resolve, reject) => {
      if (file.size > scene.largest) throw new Error(scene.tooLarge);
      const reader = new FileReader();
      reader.onload = () =>
        resolve({ name: file.name, content: String(reader.result).split("base64,")[1] ?? "" });
      reader.onerror = () => reject(new Error(words.unreadable));
      reader.readAsDataURL(file);
    });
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
}
