/**
 * What the learner has done. It stays in this browser, as
 * `{version: 1, lessons: {mse: {done: ["quiz-1"], total: 8, seeds: {loss: 5}}}}`.
 * @typedef {{done: string[], total: number, seeds: Record<string, number>}} Progress
 */

const KEY = "slopewise.progress";
const VERSION = 1;

/** @param {string} lesson @returns {Progress} */
export function progressOf(lesson) {
  const { version, lessons } = load();
  return { done: [], total: 0, seeds: {}, ...(version === VERSION && lessons?.[lesson]) };
}

/** @param {string} lesson @param {Partial<Progress>} changes */
export function record(lesson, changes) {
  const { version, lessons } = load();
  if (version > VERSION) return; // A later release wrote it, and will want it back.
  const all = { ...lessons, [lesson]: { ...progressOf(lesson), ...changes } };
  try {
    localStorage.setItem(KEY, JSON.stringify({ version: VERSION, lessons: all }));
  } catch {
    // Storage is switched off or full. The lesson works without it.
  }
}

function load() {
  try {
    return JSON.parse(localStorage.getItem(KEY) ?? "{}") ?? {};
  } catch {
    return {};
  }
}
