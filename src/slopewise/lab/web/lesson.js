/** A lesson's page: joins its figure, exercises and quiz to the address and to stored progress. */
import exerciseView from "./exercise.js";
import { mount } from "./figure.js";
import { progressOf, record } from "./progress.js";
import { quiz } from "./quiz.js";
import { Stages } from "./stages.js";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const { carrier, figure, stages, exercises } = JSON.parse(find("#setup").textContent ?? "");
const { name, words, first } = figure;
const questions = [...document.querySelectorAll("fieldset")];
/** What progress is counted out of. Whatever else the learner does is added to it. */
const required = [
  ...[stages.length ? stages : first.scene]
    .flat()
    .flatMap(({ optional, tasks = [] }) => (optional ? [] : tasks))
    .map(({ id }) => id),
  ...exercises.map((/** @type {any} */ { state }) => `exercise-${state.name}`),
  ...questions.map((question) => question.name),
];
const isEmbedded = new URLSearchParams(location.search).get("embed") === "1";
document.body.classList.toggle("embedded", isEmbedded);
for (const link of document.querySelectorAll("a")) {
  if ("keepsState" in link.dataset) link.search = location.search;
}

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
const isDone = (id) => progressOf(name).done.includes(id);

/** @param {string} id */
function tick(id) {
  if (isDone(id)) return;
  const done = [...progressOf(name).done, id];
  record(name, { done, total: new Set([...required, ...done]).size });
}

const stored = progressOf(name);
new Stages(stages, {
  first,
  isDone,
  tick,
  draw: (options) =>
    mount(find("#figure"), {
      ...figure,
      ...options,
      view,
      call,
      ownsPage: true,
      achieved: progressOf(name).done,
      onState(shown) {
        find(".to-player a")?.setAttribute("href", `../player/?${shown.scene.player ?? ""}`);
        options.onState?.(shown);
      },
      onScene(shown) {
        for (const id of shown.achieved) tick(id);
        options.onScene?.(shown);
      },
    }),
});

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
  quiz(question, () => {
    question.classList.add("solved");
    tick(question.name);
  });
}
