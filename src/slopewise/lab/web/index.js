/** The list of lessons: shows how far each has been taken. */
import { progressOf } from "./progress.js";

// Unlike loading, this also happens when Back brings the page out of the browser's cache.
addEventListener("pageshow", () => {
  for (const card of document.querySelectorAll("[data-lesson]")) {
    const { done, total } = progressOf(card.getAttribute("data-lesson") ?? "");
    const bar = card.querySelector("progress");
    if (bar && done.length) Object.assign(bar, { max: total, value: done.length, hidden: false });
  }
});
