/** Questions asked one at a time above a figure. An answer sets the figure to show the truth. */

/**
 * @param {HTMLElement[]} questions
 * @param {string[]} done What was answered on earlier visits. The first of the rest is shown.
 * @param {(id: string, state: import("./figure.js").State) => void} onAnswer
 */
export function askFirst(questions, done, onAnswer) {
  const ids = questions.map((question) => `predict-${question.dataset.predict}`);
  const show = (/** @type {number} */ chosen) => {
    for (const [i, question] of questions.entries()) question.hidden = i !== chosen;
  };
  const firstOpen = ids.findIndex((id) => !done.includes(id));
  show(Math.max(firstOpen, 0));

  questions.forEach((question, i) => {
    const guesses = question.querySelectorAll("[aria-pressed]");
    for (const guess of guesses) {
      guess.addEventListener("click", () => {
        for (const each of guesses) each.ariaPressed = String(each === guess);
        question.dataset.verdict = guess.hasAttribute("data-right") ? "right" : "wrong";
        for (const part of question.querySelectorAll("[hidden]")) part.removeAttribute("hidden");
        onAnswer(ids[i], JSON.parse(question.dataset.state ?? "{}"));
        question.scrollIntoView(); // Leaves the rest of the screen to the figure.
      });
    }
    question.querySelector("[data-next]")?.addEventListener("click", () => {
      const next = (i + 1) % questions.length;
      show(next);
      /** @type {HTMLElement} */ (questions[next].querySelector("[tabindex]")).focus();
    });
  });
}
