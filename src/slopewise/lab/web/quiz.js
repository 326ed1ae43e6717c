/** A question of the quiz. The arrow keys move among its options without answering. */

/** @param {HTMLFieldSetElement} question @param {() => void} onSolved */
export function quiz(question, onSolved) {
  const options = [...question.querySelectorAll("input")];
  const check = /** @type {HTMLButtonElement} */ (question.querySelector("button"));
  let isBrowsing = false;

  /** @param {boolean} isAnswer */
  function show(isAnswer) {
    question.querySelectorAll("p").forEach((reply, i) => {
      reply.hidden = !(isAnswer && options[i].checked);
    });
    if (!isAnswer) check.hidden = false;
    if (isAnswer && question.querySelector("[data-right]:checked")) onSolved();
  }

  question.addEventListener("keydown", ({ key }) => {
    isBrowsing = key.startsWith("Arrow");
    if (key === "Enter" || key === " ") show(true);
  });
  question.addEventListener("keyup", () => {
    isBrowsing = false;
  });
  // A browser reports an arrow key's move as a click too.
  for (const each of [...options, check]) each.addEventListener("click", () => show(!isBrowsing));
}
