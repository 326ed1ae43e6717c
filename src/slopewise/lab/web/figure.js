/** A figure: some state, the scene that Python makes of it, and a view that draws the scene. */
import { patch, watchEditing } from "./dom.js";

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
 * @property {Stage} [stage] Without one, the figure is shown in full.
 * @property {Iterable<string>} [achieved] The guided tasks done on earlier visits.
 * @property {(figure: Figure) => void} [onScene] Told of each new scene once it is drawn.
 * @property {(figure: Figure) => void} [onState] Told whenever `state` changes.
 *
 * @typedef {object} Stage
 * @property {(part: string) => boolean} shows
 * @property {() => State} restart Told of a Reset. Returns how its start differs from `first`.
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
  /** @type {Set<string>} The tasks that a link or the page has done, and not the learner. */
  #given;
  /** Whether the changes that wait include one from a link or the page. */
  #isGiving = false;
  /** @type {Promise<void> | null} Settles when every change so far has had its reply. */
  #calling = null;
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
    this.state = { ...this.shown, ...options.state };
    /** @type {Map<string, unknown>} What has been typed in each field, until a scene takes it. */
    this.typed = new Map();
    /** @type {Fault | null} */
    this.fault = null;
    this.isMounted = true;
    this.call = options.call;
    this.#given = new Set(reached(this.scene));
    this.#draw = options.view(this);
    watchEditing(root);
    root.classList.add("slopewise", "mounted");
    this.redraw();
    /** Settles once the state that it was opened with is drawn. */
    this.opened = this.#follow(options.state ?? {});
  }

  /** Whether to draw a part. The full figure has them all. @param {string} part */
  shows = (part) => !this.#options.stage || this.stageShows("all") || this.stageShows(part);

  /** Whether to draw a part that the full figure does not have. @param {string} part */
  stageShows(part) {
    return this.#options.stage?.shows(part) ?? false;
  }

  /** Whether the scene does a task. @param {string} id */
  reaches(id) {
    return reached(this.scene).includes(id);
  }

  /** Whether it does, and the learner brought that about. @param {string} id */
  hasEarned(id) {
    return !this.#isGiving && this.reaches(id) && !this.#given.has(id);
  }

  /** Go back to the start of the stage, or else of the figure. */
  reset() {
    const { first, stage } = this.#options;
    return this.give({ ...first.state, ...stage?.restart() });
  }

  /** Make a change for which the learner gets no credit. @param {State} changes */
  give(changes) {
    this.#isGiving = true;
    return this.set(changes);
  }

  /** Ask for a change. One call is in flight at a time, and later changes merge while they wait.
   * @param {State} changes */
  set(changes) {
    this.typed.clear();
    return this.#send(changes);
  }

  /** @param {State} changes */
  async #send(changes) {
    if (!this.isMounted) return;
    this.state = { ...this.state, ...changes };
    this.#waiting = { ...this.#waiting, ...changes };
    this.#calling ??= this.#catchUp();
    this.#options.onState?.(this);
    return this.#calling;
  }

  async #catchUp() {
    this.root.ariaBusy = "true";
    try {
      do {
        this.#waiting = null;
        const isGiven = this.#isGiving;
        this.#isGiving = false;
        const reply = await this.#ask();
        if (this.isMounted) this.#receive(reply, isGiven);
      } while (this.#waiting && this.isMounted);
    } finally {
      this.#calling = null;
      if (this.isMounted) this.root.ariaBusy = null;
    }
  }

  /** Change one field: `lr`, or `x.1` for an item of a list. What was refused in other fields is
   * sent again, for this change may be the one that makes it right.
   * @param {string} field @param {unknown} value */
  setField(field, value) {
    /** @type {State} */
    const changes = {};
    for (const [path, typed] of this.typed.set(field, value)) {
      const [name, index] = path.split(".");
      const list = changes[name] ?? this.state[name];
      changes[name] = index ? list.with(Number(index), typed) : typed;
    }
    this.#send(changes);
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
    this.root.ariaBusy = null;
    this.root.replaceChildren();
  }

  /** @param {State} link */
  async #follow(link) {
    if (!Object.keys(link).length) return this.#options.onState?.(this);
    const done = this.give(link);
    const asked = this.state;
    await done;
    // The link is not to blame if the carrier failed, or if the user has changed something since.
    if (this.#refused !== asked || !this.fault) return;
    const { field, message: reason } = this.fault;
    const name = field?.split(".")[0];
    const message = this.say(name ? "bad_setting" : "bad_link", { name, reason });
    this.fault = { field: null, message };
    this.redraw();
  }

  /** A scene's announcement is of the full figure, and may tell what a stage still withholds. */
  #announcement() {
    if (this.shows("all")) return this.scene.announcement;
    const parts = this.root.querySelectorAll(".readout > *, .feedback, p[data-readout]");
    return Array.from(parts, (part) => part.textContent).join(" ");
  }

  /** @returns {Promise<Reply>} */
  async #ask() {
    const { state } = this;
    this.#refused = null;
    try {
      const reply = await this.call(this.#options.name, state);
      if (reply.error) this.#refused = state;
      return reply;
    } catch (error) {
      console.error(error);
      return { error: { field: null, message: this.say("failed") } };
    }
  }

  /** @param {Reply} reply @param {boolean} isGiven */
  #receive({ state, scene, error }, isGiven) {
    this.fault = error ?? null;
    if (state) [this.shown, this.scene] = [state, scene];
    // If the carrier failed, the state stays as it was asked for, and the next change tries it again.
    if (state || this.#refused) this.state = { ...this.shown, ...this.#waiting };
    else this.#isGiving ||= isGiven;
    if (state && !this.#waiting) this.typed.clear();
    this.#given = new Set(reached(this.scene).filter((id) => isGiven || this.#given.has(id)));
    for (const { id } of this.shows("tasks") ? (this.scene.tasks ?? []) : []) {
      if (this.hasEarned(id)) this.achieved.add(id);
    }
    this.redraw();
    this.#options.onState?.(this);
    if (!state) return;
    this.#options.onScene?.(this);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => patch(this.#announcer, [this.#announcement()]), QUIET);
  }
}

/** The tasks that a scene does. @param {any} scene @returns {string[]} */
function reached({ reached = {}, tasks = [] }) {
  const replied = tasks.filter((/** @type {any} */ task) => task.reply);
  const ids = Object.keys(reached).filter((id) => reached[id]);
  return [...ids, ...replied.map((/** @type {any} */ task) => task.id)];
}
