/** A lesson's page: joins its figure, exercises and quiz to the address and to stored progress. */
import exerciseView from "./exercise.js";
import { mount } from "./figure.js";
import { readLink, writeLink } from "./link.js";
import { askFirst } from "./predict.js";
import { progressOf, record } from "./progress.js";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const { carrier, figure, exercises } = JSON.parse(find("#setup").textContent ?? "");
const { name, words, first } = figure;
const questions = [...document.querySelectorAll("fieldset")];
const predictions = [...document.querySelectorAll("div")].filter((div) => div.dataset.predict);
const total = [first.scene.tasks ?? [], exercises, questions, predictions].flat().length;
const isEmbedded = new URLSearchParams(location.search).get("embed") === "1";
document.body.classList.toggle("embedded", isEmbedded);

const [{ default: view }, { connect }] = await Promise.all([
  import(`./views/${name}.js`),
  import(`./carriers/${carrier}.js`),
]);
const call = connect({
  lang: document.documentElement.lang,
  words,
  report: (/** @type {string} */ status) => find("#status").replaceChildren(status),
});

/** @param {string} id */
function tick(id) {
  const { done } = progressOf(name);
  if (!done.includes(id)) record(name, { done: [...done, id], total });
}

const stored = progressOf(name);
/** @type {Set<string> | null} The learner's own tasks, while a prediction sets the figure. */
let earned = null;
const drawn = mount(find("#figure"), {
  ...figure,
  view,
  call,
  ownsPage: true,
  state: readLink(first.state),
  achieved: stored.done,
  onScene({ shown, scene, achieved }) {
    find(".to-player a")?.setAttribute("href", `../player/?${scene.player}`);
    writeLink(shown, first.state);
    if (earned) withhold(earned);
    for (const id of achieved) if (!stored.done.includes(id)) tick(id);
  },
});

askFirst(predictions, stored.done, (id, state) => {
  tick(id);
  earned = new Set(drawn.achieved);
  drawn.set({ ...first.state, ...state });
});

/** A task that a prediction happens to do is left for the learner. @param {Set<string>} own */
function withhold(own) {
  for (const task of drawn.scene.tasks ?? []) {
    if (!own.has(task.id) && drawn.achieved.delete(task.id)) task.reply = null;
  }
  earned = null;
  drawn.redraw();
}

for (const exercise of exercises) {
  const { name: key, seed } = exercise.state;
  const id = `exercise-${key}`;
  mount(find(`[data-exercise="${key}"]`), {
    name: "exercise",
    view: exerciseView,
    call,
    words,
    first: exercise,
    state: (stored.seeds[key] ?? seed) === seed ? {} : { seed: stored.seeds[key] },
    achieved: stored.done.includes(id) ? ["solved"] : [],
    onScene({ shown, scene }) {
      record(name, { seeds: { ...progressOf(name).seeds, [key]: shown.seed } });
      if (scene.verdict === "right") tick(id);
    },
  });
}

for (const question of questions) {
  question.classList.toggle("solved", stored.done.includes(question.name));
  question.addEventListener("change", ({ target }) => {
    const { value, dataset } = /** @type {HTMLInputElement} */ (target);
    question.querySelectorAll("p").forEach((reply, index) => {
      reply.hidden = index !== Number(value);
    });
    if (!("right" in dataset)) return;
    question.classList.add("solved");
    tick(question.name);
  });
}
