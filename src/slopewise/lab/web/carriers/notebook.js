/**
 * The anywidget module: shows one figure, and reaches scenes through the notebook's kernel.
 * It is loaded from a Blob, where no relative import works, so Python sends the other modules.
 *
 * @typedef {object} Model
 * @property {(name: string) => any} get
 * @property {(message: object) => void} send
 * @property {(event: string, listener: (message: any) => void) => void} on
 */

const PATIENCE = 3000; // Milliseconds before a silent kernel is mentioned.
const PIECE = 1e6; // Characters. Jupyter drops the connection at a message of 10 MB.
const HOST = `
  :host { all: initial; display: block; padding: 2px; }
  .kernel { margin: 0.4em; color: var(--jp-ui-font-color1); font: 13px sans-serif; }
  .kernel:empty { margin: 0; }
`;

export default {
  /** @param {{model: Model, el: HTMLElement}} widget */
  async render({ model, el }) {
    const { lang, figure, modules, styles } = model.get("_setup");
    const setup = JSON.parse(figure);
    const [{ mount }, { default: view }] = await load(modules, [
      "figure.js",
      `views/${setup.name}.js`,
    ]);
    const host = el.appendChild(make("div", { lang }));
    // Keys pressed in the figure are not the notebook's shortcuts: an arrow moves a slider.
    host.dataset.lmSuppressShortcuts = "true";
    host.addEventListener("keydown", (event) => event.stopPropagation());
    const [root, status] = [make("div"), make("p", { className: "kernel", role: "status" })];
    const sheet = make("style", { textContent: HOST + styles });
    host.attachShadow({ mode: "open" }).append(sheet, root, status);
    const call = connect(model, setup.words, (line) => status.replaceChildren(line));
    const drawn = mount(root, { ...setup, view, call });
    return () => drawn.unmount();
  },
};

/** @param {string} tag */
function make(tag, properties = {}) {
  return Object.assign(document.createElement(tag), properties);
}

/** @param {[string, string][]} modules Each comes after those that it imports.
 * @param {string[]} wanted */
async function load(modules, wanted) {
  /** @type {Record<string, string>} */
  const urls = {};
  for (const [path, source] of modules) {
    const linked = source.replace(/"slopewise:(.+?)"/g, (_, other) => `"${urls[other]}"`);
    urls[path] = URL.createObjectURL(new Blob([linked], { type: "text/javascript" }));
  }
  const loaded = await Promise.all(wanted.map((path) => import(urls[path])));
  for (const url of Object.values(urls)) URL.revokeObjectURL(url);
  return loaded;
}

/** @param {Model} model @param {Record<string, string>} words
 * @param {(status: string) => void} report @returns {import("../figure.js").Call} */
function connect(model, words, report) {
  /** @type {Map<string, (reply: string | null) => void>} */
  const waiting = new Map();
  model.on("msg:custom", ({ id, reply }) => waiting.get(id)?.(reply));
  return async (name, state) => {
    const id = String(Math.random()); // Every view of the widget hears every reply.
    const timer = setTimeout(() => report(words.kernel_away), PATIENCE);
    const reply = await new Promise((resolve) => {
      waiting.set(id, resolve);
      const text = JSON.stringify(state);
      for (let at = 0; at < text.length; at += PIECE) {
        const piece = text.slice(at, at + PIECE);
        model.send({ id, name, piece, isLast: at + PIECE >= text.length });
      }
    });
    waiting.delete(id);
    clearTimeout(timer);
    report("");
    if (!reply) throw new Error("The scene failed. The notebook's log has the traceback.");
    return JSON.parse(reply);
  };
}
