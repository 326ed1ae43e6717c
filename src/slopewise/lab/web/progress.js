/**
 * What the learner has done. It stays in this browser, as
 * `{version: 1, lessons: {mse: {done: ["quiz-1"], total: 8, seeds: {loss: 5}}}}`.
 * @typedef {{done: string[], total: number, seeds: Record<string, number>}} Progress
 */
import { load, save } from "./storage.js";

const KEY = "slopewise.progress";
const VERSION = 1;

/** @param {string} lesson @returns {Progress} */
export function progressOf(lesson) {
  const { version, lessons } = load("localStorage", KEY) ?? {};
  return { done: [], total: 0, seeds: {}, ...(version === VERSION && lessons?.[lesson]) };
}

/** @param {string} lesson @param {Partial<Progress>} changes */
export function record(lesson, changes) {
  const { version, lessons } = load("localStorage", KEY) ?? {};
  if (version > VERSION) return; // A later release wrote it, and will want it back.
  const all = { ...lessons, [lesson]: { ...progressOf(lesson), ...changes } };
  save("localStorage", KEY, { version: VERSION, lessons: all });
}
