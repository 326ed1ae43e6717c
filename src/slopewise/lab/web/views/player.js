/** A spec to edit, one call to step through, and the verdicts of its checks. */
import { box, button, caption, menu, panel, readout, tasks, textInput } from "../controls.js";
import { Editor } from "../editor.js";
import { Playback } from "../playback.js";
import { load, save } from "../storage.js";
import { checkList, clauseList, problem } from "../verdicts.js";

/**
 * @typedef {import("../verdicts.js").Check} Check
 * @typedef {import("../controls.js").InputEvent} InputEvent
 */

const PAUSE = 300; // Milliseconds without typing before the spec is run.
const DRAFTS = "slopewise.drafts";

/** @type {import("../figure.js").View} */
export default function view(figure) {
  const { words } = figure;
  const { longest } = figure.scene;
  const editor = new Editor({ name: words.spec_text, hint: words.hint, longest, onEdit });
  const playback = new Playback(figure, () => figure.set({ step: 0 }));
  const reveal = (/** @type {number} */ line) => editor.reveal(line);
  /** The user's version of each spec. On its own page it outlasts a reload or a change of language.
   * @type {Record<string, string>} */
  const drafts = { ...(figure.ownsPage && load("sessionStorage", DRAFTS)) };
  let [openSpec, followed, chosenCheck, refusal, timer] = ["", "", "", "", 0];

  // By then the link has said which spec is wanted.
  queueMicrotask(() => figure.state.spec in drafts && send(figure.state.spec));

  /** @param {string} spec @param {import("../figure.js").State} changes */
  function send(spec, changes = {}) {
    clearTimeout(timer);
    [chosenCheck, refusal, timer] = ["", "", 0];
    if (figure.ownsPage) save("sessionStorage", DRAFTS, drafts);
    figure.set({ spec, _source: drafts[spec], ...changes });
  }

  /** @param {string} text */
  function onEdit(text) {
    drafts[openSpec] = text;
    const wasIdle = !timer;
    clearTimeout(timer);
    timer = setTimeout(() => send(figure.state.spec), PAUSE);
    if (wasIdle) figure.redraw();
  }

  /** @param {string} spec */
  function open(spec) {
    openSpec = "";
    send(spec, { call: "", args: "", step: 0 });
  }

  function restore() {
    delete drafts[openSpec];
    editor.text = figure.scene.original;
    followed = "";
    send(openSpec);
  }

  /** @param {InputEvent} event */
  async function openFile({ target }) {
    const [file] = target.files ?? [];
    if (!file) return;
    const text = await readText(file, longest);
    target.value = "";
    if (text === null || text.length > longest) {
      refusal = figure.say(text === null ? "not_text" : "too_long", { name: file.name, longest });
      return figure.redraw();
    }
    drafts.own = text;
    open("own");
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
    return box(
      "caller",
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
    );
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

  return (scene, { spec, step }) => {
    const { call, checks, problems, passed } = scene;
    if (spec !== openSpec && spec === figure.state.spec) {
      editor.text = drafts[spec] ?? scene.original;
      [openSpec, followed] = [spec, ""];
    }
    // The editor follows the call as it moves, and stays still while the user types.
    const place = `${call?.name} ${step}`;
    if (call && place !== followed && !editor.element.matches(":focus-within")) {
      reveal(call.now?.line ?? call.line);
    }
    followed = place;

    const faults = [...problems, call?.fault, ...checks.map((/** @type {Check} */ c) => c.error)];
    const marks = new Map(faults.map((fault) => [fault?.line, "faulty"]));
    if (!marks.has(call?.now?.line)) marks.set(call?.now?.line, "current");
    const isClean = scene.isRead && passed === checks.length;
    const picker = { type: "file", accept: ".t27,text/plain", onchange: openFile };
    const offered = scene.specs.map((/** @type {string} */ name) => [name, words.specs[name]]);
    return [
      [
        "div",
        { class: "toolbar player", "aria-busy": timer > 0 },
        box("named", words.example, menu(figure, words.example, offered, spec, open)),
        ["label", { class: "picker" }, ["input", picker], words.open],
        button(words.restore, restore, {
          kind: "quiet",
          disabled: spec === "own" || editor.text === scene.original,
        }),
        box(
          `readouts ${isClean ? checks.length && "clean" : "broken"}`,
          readout("passed", words.passed, passed, scene.score),
        ),
      ],
      refusal && ["p", { class: "notice", role: "alert" }, refusal],
      box(
        "panels player",
        editor.show(marks),
        box(
          "beside",
          ...problems.map((/** @type {any} */ each) => problem(figure, each, reveal)),
          ...scene.warnings.map((/** @type {any} */ each) => problem(figure, each, reveal, "mild")),
          scene.isRead && !call && caption(words.no_functions),
        ),
        call && caller(scene, step),
      ),
      box(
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
    return new TextDecoder("utf-8", { fatal: true }).decode(start, { stream: true });
  } catch {
    return null;
  }
}
