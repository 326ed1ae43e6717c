/** The controls that choose a run: its columns, its method and its rate. */
import { box, button, fault, menu, textInput } from "../controls.js";
import { format } from "../dom.js";
import { rateTrack } from "../rate.js";

/**
 * @typedef {import("../dom.js").Node} Node
 * @typedef {import("../figure.js").Figure} Figure
 * @typedef {import("../controls.js").InputEvent} InputEvent
 */

/** The slider's ends, as multiples of the limit, and as rates where no limit is known. */
const AROUND_LIMIT = [1 / 300, 6];
const ANYWHERE = [1e-4, 1e3];
const NOTCHES = 200;
const PAUSE = 400; // Milliseconds.
/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();
const CLASSIFYING = ["logistic", "softmax"];

/** A control under its name. @param {Node[]} name @param {Node[]} control */
export function labelled(name, ...control) {
  return box("setting", ["span", { "aria-hidden": "true" }, ...name], ...control);
}

/** The target, and a box for each other column. @param {Figure} figure */
export function columns(figure) {
  const { words, scene, state } = figure;
  const nameOf = (/** @type {number} */ number) => scene.names[number - 1];
  /** @type {Map<number, boolean>} Whether each possible target holds numbers. */
  const isNumeric = new Map(scene.targets);
  const chooseTarget = (/** @type {string} */ target) => {
    const { loss } = figure.state;
    const suits = isNumeric.get(Number(target)) && !CLASSIFYING.includes(loss);
    figure.set({ target, loss: suits ? loss : "" });
  };
  const dropped = () => String(figure.state.drop).split(",").filter(Boolean).map(Number);
  const unticked = new Set(dropped());
  // The reader leaves these out by itself, so they are used only if they are among the terms.
  const spare = new Set([...scene.spare, ...scene.terms, ...(scene.ledger?.gappy ?? [])]);
  /** @type {[number, boolean][]} */
  const features = scene.features;
  const boxes = features.map(([number, isUsable]) => {
    const name = nameOf(number);
    const onchange = (/** @type {InputEvent} */ { target: { checked } }) => {
      const others = dropped().filter((each) => each !== number);
      if (!spare.has(name)) return figure.set({ drop: checked ? others : [...others, number] });
      const terms = String(figure.state.terms).split(/\s*,\s*/);
      const rest = terms.filter((term) => term && term.replaceAll("`", "") !== `$${number}`);
      figure.set({ drop: others, terms: [...rest, ...(checked ? [`$${number}`] : [])].join(", ") });
    };
    const isUsed = spare.has(name) ? scene.terms.includes(name) : isUsable;
    const input = { type: "checkbox", checked: isUsed && !unticked.has(number), onchange };
    return [
      "label",
      { title: name },
      ["input", { ...input, disabled: !isUsable }],
      ["span", {}, name],
    ];
  });
  const names = [...isNumeric.keys()].map((number) => [number, nameOf(number)]);
  const target = Number(state.target) || scene.target;
  const ticks = [
    "div",
    { class: "features", role: "group", "aria-label": words.features },
    ...boxes,
  ];
  const targets = menu(figure, words.target, names, target, chooseTarget);
  return box(
    "settings columns",
    unused(scene.hasOwnTarget, labelled([words.target], targets)),
    unused(state.formula, labelled([words.features], ticks)),
    unused(state.formula, phrase(figure, "terms", words.terms, words.terms_hint)),
  );
}

/** A formula, which takes the place of the features. @param {Figure} figure */
export function formula(figure) {
  const { words, state } = figure;
  return box(
    "settings formula",
    phrase(figure, "formula", words.formula, words.formula_hint),
    Boolean(state.formula) && phrase(figure, "start", words.start_values, words.start_hint),
  );
}

/** A setting that another has made idle keeps its value and its place.
 * @param {unknown} isIdle @param {any[]} setting */
function unused(isIdle, [tag, attributes, ...children]) {
  return [tag, { ...attributes, inert: Boolean(isIdle) }, ...children];
}

/** The loss and the way to descend it. What is left open shows what was used.
 * @param {Figure} figure @param {any} run */
export function method(figure, run) {
  const { words, scene, state } = figure;
  const select = (/** @type {string} */ field, name = words[field]) => {
    const names = words.names[field];
    const used = !state[field] && names[run?.used[field]];
    const open = used ? figure.say("chosen", { name: used }) : words.auto;
    const options = scene.menus[field].map((/** @type {string} */ id) => [
      id,
      names[id || "steady"] ?? (id || open),
    ]);
    const choose = (/** @type {string} */ id) => figure.set({ [field]: id });
    return labelled([name], menu(figure, name, options, state[field], choose));
  };
  const typed = (/** @type {string} */ field, /** @type {string} */ blank) =>
    labelled([words[field]], ...optional(figure, field, words[field], blank));
  return box(
    "settings method",
    select("loss", words.loss_menu),
    state.loss === "huber" && typed("delta", "1"),
    select("optimizer"),
    unused(state.formula, select("scale")),
    select("schedule"),
    typed("steps", state.lr && !state.batch_size ? String(scene.usualSteps) : words.auto),
    typed("batch_size", words.all),
    unused(state.formula, typed("l2", words.l2_hint)),
    Boolean(state.l2) && unused(state.formula, select("penalty")),
  );
}

/** The rate, which may be left open. Real tables need rates of any size, so the slider is in log.
 * @param {Figure} figure @param {any} run */
export function rate(figure, run) {
  const { words, state } = figure;
  /** @type {Record<string, number>} */
  const marks = run?.marks ?? {};
  const [low, high] = marks.limit ? AROUND_LIMIT.map((times) => times * marks.limit) : ANYWHERE;
  const place = (/** @type {number} */ lr) => Math.log(lr / low) / Math.log(high / low);
  const lr = run?.used.lr;
  // From a run that Slopewise chose, the slider goes on in the scale that its marks are for.
  const move = (/** @type {unknown} */ lr) =>
    figure.set(state.lr ? { lr } : { lr, scale: run?.used.scale ?? state.scale });
  const slider = {
    class: !lr && "idle",
    "aria-valuetext": lr ? format(lr) : words.auto,
    min: 0,
    max: NOTCHES,
    value: lr ? NOTCHES * place(lr) : 0,
    oninput: (/** @type {InputEvent} */ { target }) =>
      move((low * (high / low) ** (Number(target.value) / NOTCHES)).toPrecision(3)),
  };
  const open = { lr: "", steps: "", optimizer: "", scale: "", schedule: "", batch_size: "" };
  const isOpen = Object.keys(open).every((field) => state[field] === "");
  return box(
    "rate",
    labelled([words.rate], ...optional(figure, "lr", words.rate, words.auto)),
    rateTrack(figure, slider, marks, place, move),
    button(words.automatic, () => figure.set(open), { disabled: isOpen }),
  );
}

/** A number that may be left empty.
 * @param {Figure} figure @param {string} field @param {string} name @param {string} placeholder */
function optional(figure, field, name, placeholder) {
  const message = figure.scene.faults[field] ?? null;
  const value = figure.state[field];
  const text = typeof value === "string" || Number.isInteger(value) ? value : format(value);
  const change = (/** @type {string} */ typed) => figure.set({ [field]: typed });
  return [textInput(name, message, change, { placeholder, value: text }), fault(message)];
}

/** A text that can name columns. Half of one may take long to fit, so it waits for a pause.
 * @param {Figure} figure @param {string} field @param {string} name @param {string} placeholder
 * @param {Node[]} label */
export function phrase(figure, field, name, placeholder, label = [name]) {
  const { scene, state, shown } = figure;
  const message = scene.faults[field] ?? null;
  // In the state, the columns' numbers stand for their names.
  const value = state[field] === shown[field] ? scene.texts[field] : state[field];
  const onchange = (/** @type {InputEvent} */ { target }) => {
    if (!target.ariaBusy) return;
    clearTimeout(timers.get(target));
    figure.set({ [field]: target.value });
    target.ariaBusy = null;
  };
  const oninput = (/** @type {InputEvent} */ { target }) => {
    clearTimeout(timers.get(target));
    timers.set(target, setTimeout(onchange, PAUSE, { target }));
    target.ariaBusy = "true";
  };
  const input = textInput(name, message, () => {}, { placeholder, value, oninput, onchange });
  return labelled(label, input, fault(message));
}
