/** The view of one exercise. */
import { box, button, fault } from "./controls.js";

/** @type {import("./figure.js").View} */
export default function view(figure) {
  const input = Object.assign(document.createElement("input"), {
    type: "text",
    autocomplete: "off",
    oninput: () => figure.redraw(),
  });
  let showsSolution = false;
  let checked = "";

  /** @param {SubmitEvent} event */
  async function check(event) {
    event.preventDefault();
    const answer = input.value;
    await figure.set({ answer });
    checked = answer;
    figure.redraw();
  }

  function renew() {
    input.value = "";
    showsSolution = false;
    figure.set({ seed: 2 + Math.floor(Math.random() * 1e6), answer: undefined });
  }

  function reveal() {
    showsSolution = true;
    figure.redraw();
  }

  return ({ question, solution, verdict, reply }, { seed }) => {
    const refusal = figure.faultAt("answer");
    const isCurrent = input.value === checked; // A reply is only for the text that was checked.
    const message = isCurrent ? refusal : null;
    const isJudged = isCurrent && !refusal && reply;
    const isRight = isJudged && verdict === "right";
    input.ariaInvalid = String(Boolean(message));
    if (isRight) figure.achieved.add("solved");
    const kind = figure.achieved.has("solved") ? "question solved" : "question";
    const replyKind = isRight ? "reply right" : "reply wrong";
    return [
      [
        "form",
        { class: kind, "data-seed": seed, onsubmit: check },
        ["p", { class: "ask" }, question],
        box(
          "answer",
          box("field", ["label", {}, ["span", {}, figure.say("answer")], input], fault(message)),
          ["button", { type: "submit", class: "primary" }, figure.say("check")],
          button(figure.say("renew"), renew),
          button(figure.say("reveal"), reveal, { kind: "quiet" }),
        ),
        [
          "div",
          { "aria-live": "polite" },
          isJudged && ["p", { class: replyKind, "data-verdict": verdict }, reply],
          (isRight || showsSolution) && ["p", { class: "reply" }, solution],
        ],
      ],
    ];
  };
}
