/** Ranges of values, and where they fall in pixels. @typedef {[number, number]} Range */

/** The range around some values, with a share of its length added at each end.
 * @param {number[]} values @returns {Range} */
export function around(values, margin = 0.1, shortest = 1) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const half = Math.max(high - low, shortest) * (0.5 + margin);
  return [(low + high) / 2 - half, (low + high) / 2 + half];
}

/** The smallest of 1, 2, 5, 10, 20… (or 0.5, 0.2…) that is no less than `size`.
 * @param {number} size */
function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * ([1, 2, 5].find((lead) => lead * power >= size) ?? 10);
}

/** The nearest multiple of `step`, free of rounding dust. @param {number} value @param {number} step */
export function snap(value, step) {
  return Number((Math.round(value / step) * step).toPrecision(12));
}

/** @param {number} value @param {Range} range */
export function clamp(value, [a, b]) {
  return Math.min(Math.max(value, Math.min(a, b)), Math.max(a, b));
}

export class Scale {
  /** @param {Range} values @param {Range} pixels */
  constructor(values, pixels, isLog = false) {
    this.values = values;
    this.pixels = pixels;
    this.isLog = isLog;
    this.origin = this.#warp(values[0]);
    /** Pixels for each unit, or for each power of ten. */
    this.unit = (pixels[1] - pixels[0]) / (this.#warp(values[1]) - this.origin);
  }

  /** @param {number} value */
  place(value) {
    return this.pixels[0] + (this.#warp(value) - this.origin) * this.unit;
  }

  /** @param {number} pixel */
  read(pixel) {
    return this.#unwarp(this.origin + (pixel - this.pixels[0]) / this.unit);
  }

  /** Round values that lie at least `gap` pixels apart. @param {number} gap */
  ticks(gap) {
    const step = Math.max(roundStep(gap / Math.abs(this.unit)), this.isLog ? 1 : 0);
    const first = Math.ceil(this.origin / step - 1e-9);
    const length = Math.floor(this.#warp(this.values[1]) / step + 1e-9) - first + 1;
    return Array.from({ length }, (_, i) => this.#unwarp(snap((first + i) * step, step)));
  }

  /** @param {number} value */
  #warp(value) {
    return this.isLog ? Math.log10(Math.max(value, Number.MIN_VALUE)) : value;
  }

  /** @param {number} value */
  #unwarp(value) {
    return this.isLog ? 10 ** value : value;
  }
}
