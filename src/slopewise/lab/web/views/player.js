/** A spec to edit, one call to step through, and the verdicts of its checks. */
import { box, button, caption, menu, panel, readout, tasks, textInput } from "../controls.js";
import { Playback } from "../playback.js";
import { Documents } from "../player/documents.js";
import { Editor } from "../player/editor.js";
import { checkList, clauseList, problem } from "../player/verdicts.js";

/**
 * @typedef {import("../player/verdicts.js").Check} Check
 * @typedef {import("../controls.js").InputEvent} InputEvent
 */

const PAUSE = 300; // Milliseconds without typing before the spec is run.
const PENDING = "…";

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const { words } = figure;
  const { longest } = figure.scene;
  const documents = new Documents(figure);
  const editor = new Editor({ name: words.spec_text, hint: words.hint, longest, onEdit });
  const playback = new Playback(figure, () => figure.set({ step: 0 }));
  const reveal = (/** @type {number} */ line) => editor.reveal(line);
  let [followed, chosenCheck, refusal, timer] = ["", "", "", 0];

  /** Change the text, and say at once that the results are out of date. @param {() => void} act */
  function change(act) {
    clearTimeout(timer);
    [chosenCheck, refusal, timer] = ["", "", 0];
    act();
    figure.redraw();
  }

  /** @param {string} text */
  function onEdit(text) {
    documents.edit(text);
    const wasIdle = !timer;
    clearTimeout(timer);
    timer = setTimeout(() => change(() => documents.run()), PAUSE);
    if (wasIdle) figure.redraw();
  }

  /** @param {InputEvent} event */
  async function openFile({ target }) {
    const [file] = target.files ?? [];
    if (!file) return;
    const text = await readText(file, longest);
    target.value = "";
    if (text !== null && text.length <= longest)
      return change(() => documents.add(file.name, text));
    refusal = figure.say(text === null ? "not_text" : "too_long", { name: file.name, longest });
    figure.redraw();
  }

  /** @param {any} scene */
  function toolbar({ isRead, passed, checks, score }) {
    const open = (/** @type {string} */ id) => change(() => documents.open(id));
    const picker = { type: "file", accept: ".t27,text/plain", onchange: openFile };
    const { isEdited, canUndoRestore, isRun } = documents;
    const state = isRead && passed === checks.length ? checks.length && "clean" : "broken";
    const unscored = documents.isTooLong || (figure.fault && !timer) ? words.refused : PENDING;
    return [
      "div",
      { class: "toolbar player", "aria-busy": timer > 0 },
      box("named", words.example, menu(figure, words.example, documents.all, documents.id, open)),
      ["label", { class: "picker" }, ["input", picker], words.open],
      button(
        words[canUndoRestore ? "unrestore" : "restore"],
        () => change(() => documents.restore()),
        {
          kind: "quiet",
          disabled: !isEdited && !canUndoRestore,
        },
      ),
      isRun
        ? box(`readouts ${state}`, readout("passed", words.passed, passed, score))
        : box("readouts", readout("passed", words.passed, "", unscored)),
    ];
  }

  /** @param {{name: string, type: string, text: string}} argument @param {any} fault */
  function argumentField({ name, type, text }, fault) {
    const message = fault?.argument === name && fault.message;
    const change = (/** @type {string} */ typed) => {
      const others = String(figure.state.args)
        .split("\n")
        .filter((line) => line && !line.startsWith(`${name}=`));
      figure.set({ args: [...others, `${name}=${typed}`].join("\n") });
    };
    return [
      "label",
      { class: "argument" },
      ["code", {}, name, ["small", {}, ` ${type}`]],
      textInput(name, message, change, { value: text }),
      message && ["span", { class: "problem" }, message],
    ];
  }

  /** @param {any} scene @param {number} step */
  function caller({ functions, call }, step) {
    const { fault, now, last } = call;
    const named = functions.map((/** @type {string} */ name) => [name, name]);
    const given = /** @type {{name: string, type: string, text: string}[]} */ (call.arguments);
    const isArgumentBad = given.some(({ name }) => name === fault?.argument);
    const results = /** @type {[string, string][]} */ (call.written).map(([name, value]) =>
      readout(`written-${name}`, figure.say("written", { name }), value),
    );
    const choose = (/** @type {string} */ name) => figure.set({ call: name, step: 0 });
    const slider = {
      type: "range",
      "aria-label": words.position,
      min: 0,
      max: last,
      value: step,
      oninput: (/** @type {InputEvent} */ { target }) => figure.set({ step: target.value }),
    };
    return [
      box("named", words.function, menu(figure, words.function, named, call.name, choose)),
      box("arguments", ...given.map((argument) => argumentField(argument, fault))),
      fault
        ? !isArgumentBad && problem(figure, fault, reveal)
        : box("results", call.result && readout("result", words.result, call.result), ...results),
      now &&
        box(
          "stepper",
          playback.buttons(),
          box("position", ["input", slider], readout("step", "", step, `${step} / ${last}`)),
          ["p", { "data-readout": "line", "data-value": now.line }, now.where],
          ["dl", { class: "variables", tabindex: 0 }, ...now.variables.flatMap(variable)],
        ),
    ];
  }

  /** @param {Check[]} checks */
  function verdicts(checks) {
    const chosen =
      checks.find(({ line }) => String(line) === chosenCheck) ??
      checks.find(({ verdict }) => verdict !== "pass") ??
      checks[0];
    const choose = (/** @type {Check} */ { line }) => {
      chosenCheck = String(line);
      reveal(line);
      figure.redraw();
    };
    return [
      panel(words.checks, checkList(checks, chosen, choose)),
      panel(figure.say("clauses", { name: chosen.name }), clauseList(figure, chosen, reveal)),
    ];
  }

  return (scene, { step }) => {
    const { call, problems } = scene;
    const { id, isRun } = documents;
    // The editor follows the call as it moves, and stays still while the user types.
    const place = `${id} ${call?.name} ${step}`;
    if (isRun && call && place !== followed && !editor.element.matches(":focus-within")) {
      reveal(call.now?.line ?? call.line);
    }
    if (isRun) followed = place;

    /** @type {Check[]} */
    const checks = scene.checks.map((/** @type {Check} */ check) =>
      isRun ? check : { ...check, verdict: "pending", label: PENDING },
    );
    const faults = [...problems, call?.fault, ...checks.map(({ error }) => error)];
    const marks = new Map(faults.map((fault) => [fault?.line, "faulty"]));
    if (!marks.has(call?.now?.line)) marks.set(call?.now?.line, "current");
    /** What an earlier text gave keeps its place, so that nothing jumps, but cannot be used.
     * @param {string} kind @param {import("../dom.js").Node[]} nodes */
    const result = (kind, ...nodes) => ["div", { class: kind, inert: !isRun }, ...nodes];
    const tooLong = figure.say("too_long", { name: new Map(documents.all).get(id), longest });
    const notice = refusal || (documents.isTooLong && tooLong);
    return [
      toolbar(scene),
      notice && ["p", { class: "notice", role: "alert" }, notice],
      box(
        "panels player",
        editor.show(id, documents.text, isRun ? marks : new Map()),
        result(
          "beside",
          ...problems.map((/** @type {any} */ each) => problem(figure, each, reveal)),
          ...scene.warnings.map((/** @type {any} */ each) => problem(figure, each, reveal, "mild")),
          scene.isRead && !call && caption(words.no_functions),
        ),
        call && result("caller", ...caller(scene, step)),
      ),
      result(
        "panels ledger verdicts",
        ...(checks.length
          ? verdicts(checks)
          : [caption(words[scene.isRead ? "no_checks" : "not_run"])]),
      ),
      box("ledger", tasks(figure)),
    ];
  };
}

/** @param {{name: string, value: string, isFresh: boolean}} variable */
function variable({ name, value, isFresh }) {
  return [
    ["dt", {}, name],
    ["dd", { class: isFresh && "fresh", "data-variable": name }, value],
  ];
}

/** Null unless the file is UTF-8. No more is read than shows it to be too long.
 * @param {File} file @param {number} longest */
async function readText(file, longest) {
  const start = await file.slice(0, 4 * longest + 8).arrayBuffer();
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(start, { stream: true });
    return text.replace(/\r\n?/g, "\n"); // As a text area would.
  } catch {
    return null;
  }
}
