/** A spec's checks as a list, and the clauses of one of them with their values. */
import { box } from "../controls.js";

/**
 * @typedef {import("../figure.js").Figure} Figure
 * @typedef {{message: string, line: number | null, column: number, excerpt: string}} Problem
 * @typedef {{line: number, text: string, values: [string, string][], held: boolean | null}} Clause
 * @typedef {{name: string, line: number, verdict: string, label: string, clauses: Clause[],
 *   error: Problem | null}} Check
 */

/** @param {Check[]} checks @param {Check} chosen @param {(check: Check) => void} choose */
export function checkList(checks, chosen, choose) {
  const items = checks.map((check) => {
    const input = { type: "radio", name: "check", checked: check === chosen };
    return [
      "label",
      { "data-check": check.name, "data-verdict": check.verdict },
      ["input", { ...input, onclick: () => choose(check) }],
      ["b", {}, check.label],
      ["code", {}, ...check.name.split(/(?<=_)/).flatMap((word) => [word, ["wbr", {}]])],
    ];
  });
  return ["form", { class: "checks" }, ...items];
}

/** @param {Figure} figure @param {Check} check @param {(line: number) => void} reveal */
export function clauseList(figure, { clauses, error }, reveal) {
  const items = clauses.map(({ text, values, held }) => {
    // An assertion's values are its comparisons over again, with numbers on both sides.
    const shown = values.map(([name, value]) => [
      "code",
      {},
      held === null && `${name} = `,
      ["b", {}, value],
    ]);
    return [
      "li",
      { "data-held": String(held) },
      held !== null && ["span", { class: "unseen" }, figure.say(held ? "held" : "not_held")],
      ["code", {}, text],
      box("values", ...shown),
    ];
  });
  const isShownAbove = clauses.at(-1)?.held === false;
  return [
    "div",
    { class: "clauses" },
    ["ol", {}, ...items],
    error && problem(figure, isShownAbove ? { ...error, excerpt: "" } : error, reveal),
  ];
}

/** An error, with a way to its line.
 * @param {Figure} figure @param {Problem} what @param {(line: number) => void} reveal */
export function problem(figure, { message, line, column, excerpt }, reveal, kind = "") {
  const place = line && [
    "button",
    { type: "button", onclick: () => reveal(line) },
    figure.say("place", { line, column }),
  ];
  return box(
    `problem ${kind}`,
    ["p", {}, place, message],
    excerpt && ["pre", { tabindex: 0 }, excerpt],
  );
}
