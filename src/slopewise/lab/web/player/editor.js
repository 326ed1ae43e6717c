/** An editor of t27: a plain text area over a coloured, numbered copy of its text. */
import { patch } from "../dom.js";

const KEYWORDS =
  `and as assert bench break const continue else enum fn for given if in invariant let
  module mut not or pub return struct switch test then try use var when while`.split(/\s+/);
const TOKENS = {
  comment: /\/\/.*|\/\*[\s\S]*?(?:\*\/|(?![\s\S]))|^[ \t]*;[ \t].*/,
  string: /"(?:[^"\\\n]|\\.)*"/,
  keyword: new RegExp(`\\b(?:${KEYWORDS.join("|")})\\b`),
  type: /@\w+|\b(?:[fiu](?:8|16|32|64|size)|bool|void|str|[A-Z]\w*[a-z]\w*)\b/,
  value: /\b(?:\d\w*(?:\.\d\w*)?|true|false|null|undefined)\b/,
};
const KINDS = Object.keys(TOKENS);
const SOURCES = Object.values(TOKENS).map(({ source }) => `(${source})`);
const TOKEN = new RegExp(SOURCES.join("|"), "m");

export class Editor {
  element = Object.assign(document.createElement("div"), { className: "editor" });
  #area = document.createElement("textarea");
  #id = "";
  /** @type {Map<number, string>} */
  #marks = new Map();
  #frame = 0;

  /** @param {{name: string, hint: string, longest: number, onEdit: (text: string) => void}} options */
  constructor({ name, hint, longest, onEdit }) {
    this.longest = longest;
    Object.assign(this.#area, { placeholder: hint, autocapitalize: "off", spellcheck: false });
    this.#area.setAttribute("aria-label", name);
    this.element.addEventListener("input", () => {
      cancelAnimationFrame(this.#frame); // Dictation sends many edits at once.
      this.#frame = requestAnimationFrame(() => this.#draw());
      onEdit(this.#area.value);
    });
  }

  /** @param {string} id Which document it is. @param {string} text
   * @param {Map<number, string>} marks A class for some of the lines, which count from 1. */
  show(id, text, marks) {
    if (id !== this.#id || text !== this.#area.value) {
      // In the same text area, Undo would apply the edits of the last text to this one.
      this.#area = /** @type {HTMLTextAreaElement} */ (this.#area.cloneNode());
      [this.#id, this.#area.value, this.element.scrollTop] = [id, text, 0];
    }
    this.#marks = marks;
    this.#draw();
    return this.element;
  }

  /** Bring a line into view, without moving the page. @param {number} line */
  reveal(line) {
    requestAnimationFrame(() => {
      const row = this.element.querySelector(`[data-line="${line}"]`);
      if (!(row instanceof HTMLElement)) return;
      const { scrollTop, clientHeight } = this.element;
      const depth = (row.offsetTop - scrollTop) / clientHeight;
      if (depth < 0.03 || depth > 0.85) this.element.scrollTop = row.offsetTop - clientHeight / 5;
    });
  }

  #draw() {
    // A text that is past the limit is refused, and not worth the wait for its colours.
    const text = this.#area.value;
    const lines = text.length > this.longest ? [[text]] : coloured(text);
    const rows = lines.map((parts, i) => [
      "div",
      { class: this.#marks.get(i + 1), "data-line": i + 1 },
      ...parts,
    ]);
    patch(this.element, [["div", {}, ["div", { "aria-hidden": "true" }, ...rows], this.#area]]);
  }
}

/** The nodes of each line. @param {string} text */
function coloured(text) {
  /** @type {import("../dom.js").Node[][]} */
  const lines = [[]];
  // Splitting gives plain text, then one place for each kind of token, and so on.
  text.split(TOKEN).forEach((piece, index) => {
    if (!piece) return;
    const kind = KINDS[(index % (KINDS.length + 1)) - 1];
    piece.split("\n").forEach((part, i) => {
      if (i) lines.push([]);
      lines[lines.length - 1].push(kind ? ["span", { class: kind }, part] : part);
    });
  });
  return lines;
}
