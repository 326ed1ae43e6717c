/** The parts that views are built from. Each returns a node. */
import { format } from "./dom.js";
import { snap } from "./scales.js";

/**
 * @typedef {import("./dom.js").Node} Node
 * @typedef {import("./figure.js").Figure} Figure
 * @typedef {{target: HTMLInputElement}} InputEvent
 */

/** @type {Record<string, string>} */
const ICONS = {
  step: "M3 3l7 5-7 5zM11 3h2v10h-2z",
  back: "M13 3L6 8l7 5zM3 3h2v10H3z",
  play: "M4 2.5L13 8l-9 5.5z",
  pause: "M4 3h3v10H4zM9 3h3v10H9z",
  reset: "M8 2a6 6 0 1 1-5.8 7.5l1.7-.45A4.2 4.2 0 1 0 5.1 5L7 7H2V2l1.8 1.75A6 6 0 0 1 8 2z",
  add: "M7 3h2v4h4v2H9v4H7V9H3V7h4z",
  remove:
    "M4.5 3.4L8 6.9l3.5-3.5 1.1 1.1L9.1 8l3.5 3.5-1.1 1.1L8 9.1l-3.5 3.5-1.1-1.1L6.9 8 3.4 4.5z",
};

/** @param {string} kind CSS classes. @param {Node[]} children */
export function box(kind, ...children) {
  return ["div", { class: kind }, ...children];
}

/** A titled part of a figure. @param {string} title @param {Node[]} children */
export function panel(title, ...children) {
  return box("panel", ["p", { class: "heading" }, title], ...children);
}

/** @param {Node[]} sentences */
export function caption(...sentences) {
  return ["p", { class: "caption" }, ...sentences];
}

/** A caption for the full figure. In a stage, the lesson's text speaks instead.
 * @param {Figure} figure @param {string} text */
export function note(figure, text) {
  return figure.shows("captions") && caption(text);
}

/** The numbered parts of a calculation, each with its formulas.
 * @param {string} kind @param {Record<string, string>} names @param {Record<string, Node[]>} all */
export function calculation(kind, names, all) {
  const items = Object.entries(all).map(([part, formulas]) =>
    box("part", ["p", {}, names[part]], box("working", ...formulas)),
  );
  return box(`calculation ${kind}`, ...items);
}

/** A variable, with an index if given. @param {string} name @param {string | number} [index] */
export function symbol(name, index) {
  return ["var", {}, name, index !== undefined && ["sub", {}, String(index)]];
}

/** A disabled button keeps the focus, so that a keyboard user does not lose their place.
 * @param {string} name @param {() => void} act
 * @param {{icon?: string, kind?: string, disabled?: boolean}} options */
export function button(name, act, { icon = "", kind = "", disabled = false } = {}) {
  const picture = [
    "svg",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    ["path", { d: ICONS[icon] }],
  ];
  return [
    "button",
    { type: "button", class: kind, "aria-disabled": disabled, onclick: disabled ? null : act },
    icon && picture,
    ["span", { class: kind === "bare" && "unseen" }, name],
  ];
}

/** @param {Figure} figure */
export function resetButton(figure) {
  return button(figure.words.reset, () => figure.reset(), { icon: "reset" });
}

/** A value, with all its digits in `data-value`.
 * @param {string} id @param {Node} name @param {number | string | number[]} value @param {Node} [text] */
export function readout(id, name, value, text) {
  const shown = text ?? (Array.isArray(value) ? value.map((v) => format(v)).join(", ") : value);
  const output = ["b", { "data-readout": id, "data-value": String(value) }, shown];
  return box(`readout ${id}`, ["span", {}, name], output);
}

/** How the scene's run has ended, if it has. @param {Figure} figure */
export function outcome({ words, scene }) {
  return readout("outcome", words.outcome, scene.outcome.id, scene.outcome.text);
}

/** The message for a field that is at fault. @param {string | null} message */
export function fault(message) {
  return message && ["span", { class: "fault", role: "alert" }, message];
}

/** A line of text to type.
 * @param {string} name @param {unknown} isAtFault @param {(typed: string) => void} change */
export function textInput(name, isAtFault, change, attributes = {}) {
  const literal = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const named = { "aria-label": name, "aria-invalid": Boolean(isAtFault) };
  const oninput = (/** @type {InputEvent} */ { target }) => change(target.value);
  return ["input", { type: "text", ...literal, ...named, oninput, ...attributes }];
}

/** A number to type. Python reads the text, so that `0,5` and `1/2` work everywhere alike.
 * @param {Figure} figure
 * @param {{field: string, name: string, value: number, sign?: Node, step?: number,
 *   change?: (typed: string) => void, focus?: () => void}} options `sign` is shown for `name`. */
export function numberField(figure, { field, name, value, sign, step = 0.1, change, focus }) {
  const message = figure.faultAt(field);
  const send = change ?? ((/** @type {string} */ typed) => figure.setField(field, typed));
  const input = textInput(name, message, send, {
    "data-field": field,
    value: figure.typed.get(field) ?? (message ? null : format(value).replaceAll("−", "-")),
    onfocus: focus,
    onkeydown: (/** @type {KeyboardEvent & InputEvent} */ event) => {
      const way = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (!way) return;
      event.preventDefault();
      const typed = Number(event.target.value);
      event.target.value = String(
        snap((Number.isFinite(typed) ? typed : value) + way * step, step),
      );
      send(event.target.value);
    },
  });
  return box("field", ["label", {}, ["span", {}, sign ?? name], input], fault(message));
}

/** One of a few options. A form of its own keeps these radio buttons apart from any others.
 * @param {string} name @param {Record<string, string>} options @param {string} chosen
 * @param {(option: string) => void} choose */
export function choice(name, options, chosen, choose) {
  const items = Object.entries(options).map(([id, text]) => {
    const input = { type: "radio", name: "option", checked: id === chosen, "data-option": id };
    return ["label", {}, ["input", { ...input, onchange: () => choose(id) }], text];
  });
  return [
    "form",
    { class: "choice" },
    ["div", { role: "radiogroup", "aria-label": name }, ...items],
  ];
}

/** One of many options.
 * @param {Figure} figure @param {string} name @param {any[][]} options Values and their texts.
 * @param {unknown} chosen @param {(value: string) => void} choose */
export function menu({ root }, name, options, chosen, choose) {
  // A menu can show its choice only once its options are drawn and no change is on its way.
  queueMicrotask(() => {
    if (root.ariaBusy) return;
    for (const each of root.querySelectorAll("select")) each.value = each.dataset.chosen ?? "";
  });
  const items = options.map(([value, text]) => [
    "option",
    { value, selected: String(value) === String(chosen) },
    text,
  ]);
  const onchange = (/** @type {InputEvent} */ { target }) => choose(target.value);
  return ["select", { "aria-label": name, "data-chosen": chosen, onchange }, ...items];
}

/** A choice that sets one field of the state. Its name is the word `field`, and the names of its
 * options are the table `{field}_options`. @param {Figure} figure @param {string} field */
export function setting(figure, field, also = {}) {
  const { words, shown } = figure;
  return choice(words[field], words[`${field}_options`], shown[field], (option) =>
    figure.set({ ...also, [field]: option }),
  );
}

/** The scene's guided tasks. One that has been done stays ticked. @param {Figure} figure */
export function tasks(figure) {
  /** @type {{id: string, text: string, reply: string | null}[]} */
  const all = figure.scene.tasks;
  const items = all.map(({ id, text, reply }) => {
    const done = figure.achieved.has(id);
    const mark = done && ["span", { class: "unseen" }, figure.say("done")];
    const words = ["span", {}, mark, text, done && reply && ["em", {}, reply]];
    return ["li", { "data-task": id, "data-done": String(done) }, words];
  });
  return box("tasks", ["p", { class: "heading" }, figure.say("tasks")], ["ol", {}, ...items]);
}
