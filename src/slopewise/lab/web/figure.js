/** A figure: some state, the scene that Python makes of it, and a view that draws the scene. */
import { patch } from "./dom.js";

/**
 * @typedef {import("./dom.js").Node} Node
 * @typedef {Record<string, any>} State
 * @typedef {{field: string | null, message: string}} Fault
 * @typedef {{state?: State, scene?: any, error?: Fault}} Reply
 * @typedef {(name: string, state: State) => Promise<Reply>} Call
 * @typedef {(figure: Figure) => (scene: any, state: State) => Node[]} View
 *   Runs once for each figure, and returns what draws every scene of it.
 *
 * @typedef {object} Options
 * @property {string} name The scene to call.
 * @property {View} view
 * @property {Call} call
 * @property {Record<string, any>} words
 * @property {Reply} first Drawn at once, before any call.
 * @property {boolean} [ownsPage] Whether it may use the whole page and the tab's storage.
 * @property {State} [state] Changes to the first state, as read from a link.
 * @property {Iterable<string>} [achieved] The guided tasks done on earlier visits.
 * @property {(figure: Figure) => void} [onScene] Told of each new scene once it is drawn.
 */

const QUIET = 600; // Milliseconds without change before a screen reader hears the result.

/** Draw a figure in `root`. @param {HTMLElement} root @param {Options} options */
export function mount(root, options) {
  return new Figure(root, options);
}

export class Figure {
  /** @type {State | null} What has been asked for since the call in flight was sent. */
  #waiting = null;
  /** @type {State | null} What the last call sent, if the scene would not take it. */
  #refused = null;
  #isCalling = false;
  #isFaultShown = false;
  #announcer = Object.assign(document.createElement("p"), { className: "unseen", role: "status" });
  #timer = 0;
  #draw;
  #options;

  /** @param {HTMLElement} root @param {Options} options */
  constructor(root, options) {
    this.root = root;
    this.#options = options;
    this.words = options.words;
    this.ownsPage = options.ownsPage ?? false;
    this.achieved = new Set(options.achieved);
    /** The last good scene, */
    this.scene = options.first.scene;
    /** the state that it shows, */
    this.shown = options.first.state ?? {};
    /** and that state with every change asked for since. */
    this.state = this.shown;
    /** The last state asked for. Unlike `state`, it stays when it is refused. */
    this.asked = this.shown;
    /** @type {Fault | null} */
    this.fault = null;
    this.isMounted = true;
    this.#draw = options.view(this);
    root.classList.add("slopewise", "mounted");
    this.redraw();
    if (Object.keys(options.state ?? {}).length) this.#follow(options.state ?? {});
  }

  /** Ask for a change. One call is in flight at a time, and later changes merge while they wait.
   * @param {State} changes */
  async set(changes) {
    this.state = { ...this.state, ...changes };
    this.asked = this.state;
    this.#waiting = { ...this.#waiting, ...changes };
    if (this.#isCalling) return;
    this.#isCalling = true;
    this.root.ariaBusy = "true";
    try {
      while (this.#waiting && this.isMounted) {
        this.#waiting = null;
        this.#receive(await this.#ask());
      }
    } finally {
      this.#isCalling = false;
      this.root.ariaBusy = null;
    }
  }

  /** Change one field: `lr`, or `x.1` for an item of a list.
   * @param {string} field @param {unknown} value */
  setField(field, value) {
    const [name, index] = field.split(".");
    this.set({ [name]: index ? this.state[name].with(Number(index), value) : value });
  }

  /** The message for a control to show, if its field is at fault. @param {string} field */
  faultAt(field) {
    if (this.fault?.field !== field) return null;
    this.#isFaultShown = true;
    return this.fault.message;
  }

  /** One of `words`, with its `{fields}` filled. @param {string} key @param {State} values */
  say(key, values = {}) {
    return String(this.words[key]).replace(/\{(\w+)\}/g, (_, name) => values[name]);
  }

  redraw() {
    if (!this.isMounted) return;
    this.#isFaultShown = false;
    const nodes = this.#draw(this.scene, this.shown);
    const stray = !this.#isFaultShown && this.fault?.message;
    const notice = stray && ["p", { class: "notice", role: "alert" }, stray];
    patch(this.root, [notice, this.#announcer, ...nodes]);
  }

  unmount() {
    this.isMounted = false;
    this.root.replaceChildren();
  }

  /** @param {State} link */
  async #follow(link) {
    const done = this.set(link);
    const asked = this.state;
    await done;
    // The link is not to blame if the carrier failed, or if the user has changed something since.
    if (this.#refused !== asked || !this.fault) return;
    this.fault = { field: null, message: this.say("bad_link", { reason: this.fault.message }) };
    this.redraw();
  }

  /** @returns {Promise<Reply>} */
  async #ask() {
    const { state } = this;
    this.#refused = null;
    try {
      const reply = await this.#options.call(this.#options.name, state);
      if (reply.error) this.#refused = state;
      return reply;
    } catch (error) {
      console.error(error);
      return { error: { field: null, message: this.say("failed") } };
    }
  }

  /** @param {Reply} reply */
  #receive({ state, scene, error }) {
    this.fault = error ?? null;
    if (state) [this.shown, this.scene] = [state, scene];
    this.state = { ...this.shown, ...this.#waiting };
    for (const task of scene?.tasks ?? []) if (task.reply) this.achieved.add(task.id);
    this.redraw();
    if (!state) return;
    this.#options.onScene?.(this);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => patch(this.#announcer, [scene.announcement]), QUIET);
  }
}
