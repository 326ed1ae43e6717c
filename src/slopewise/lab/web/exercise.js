/** The view of one exercise. */
import { box, button, fault } from "./controls.js";

/** @type {import("./figure.js").View} */
export default function view(figure) {
  const input = Object.assign(document.createElement("input"), {
    type: "text",
    autocomplete: "off",
  });
  let showsSolution = false;

  /** @param {SubmitEvent} event */
  function check(event) {
    event.preventDefault();
    figure.set({ answer: input.value });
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
    const isRight = verdict === "right";
    const message = figure.faultAt("answer");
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
          !message && reply && ["p", { class: replyKind, "data-verdict": verdict }, reply],
          (isRight || showsSolution) && ["p", { class: "reply" }, solution],
        ],
      ],
    ];
  };
}
