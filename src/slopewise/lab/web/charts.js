/** Pictures that any lesson on descent needs: a line with its misses, contours, and a loss curve. */

/**
 * @typedef {import("./pen.js").Pen} Pen
 * @typedef {import("./labels.js").Point} Point
 * @typedef {{centre: Point, direction: Point, rings: Point[], here: Point}} Contours
 */

const SHADED = 5; // The innermost rings are filled, so that the colour deepens with the bowl.

/** A line's misses, each as a square that opens away from the other points.
 * @param {Pen} pen @param {number[]} xs @param {number[]} targets @param {number[]} predictions */
export function drawMisses(pen, xs, targets, predictions) {
  const middle = (Math.min(...xs) + Math.max(...xs)) / 2;
  xs.forEach((x, i) => {
    pen.square(x, predictions[i], targets[i], "miss", x < middle ? -1 : 1);
    pen.segment([x, predictions[i]], [x, targets[i]], "miss");
  });
}

/** The contours of a bowl, as made by `contours.py`. @param {Pen} pen @param {Contours} contours */
export function drawContours(pen, { centre, direction, rings, here }) {
  rings.forEach((radii, i) => {
    pen.ellipse(centre, radii, direction, i < SHADED ? "contour low" : "contour");
  });
  pen.ellipse(centre, here, direction, "contour here");
}

/** The bottom of a bowl. @param {Pen} pen @param {Point} at @param {string} name */
export function drawOptimum(pen, at, name) {
  pen.dots([at], "optimum", 4.5);
  pen.labelAlong([at], name, "", "belowRight", [10, 22]);
}

/** A run that is partly played: faint where it has yet to go.
 * @param {Pen} pen @param {Point[]} points @param {number} now @param {string} kind */
export function drawProgress(pen, points, now, kind) {
  pen.line(points.slice(now), `${kind} ahead`);
  pen.line(points.slice(0, now + 1), `${kind} bold`);
  pen.dots(points.slice(now, now + 1), `${kind} now`, 5);
}

/** A run's points, joined up until they leave the plot.
 * @param {Pen} pen @param {Point[]} points @param {string} kind */
export function drawRun(pen, points, kind, radius = 2.5) {
  const shown = pen.untilExit(points);
  pen.line(shown, kind);
  pen.dots(shown.slice(0, 60), kind, radius);
}

/** @param {number[]} xs @param {number[]} ys @returns {Point[]} */
export function paired(xs, ys) {
  return xs.map((x, i) => [x, ys[i]]);
}

/** @param {Point} a @param {Point} b @returns {Point} */
export function midway(a, b) {
  return [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
}

/** Values against their step. @param {number[]} values @returns {Point[]} */
export function byStep(values) {
  return values.map((value, step) => [step, value]);
}
