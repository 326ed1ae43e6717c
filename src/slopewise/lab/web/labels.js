/** Setting each label beside its mark, on whichever side is free. */

/**
 * @typedef {[number, number]} Point
 * @typedef {{left: number, top: number, right: number, bottom: number}} Box
 * @typedef {keyof typeof SIDES} Side
 * @typedef {{spots: Point[], text: string, kind: string, side: Side, gaps: number[]}} Label
 *   Its first gap is the usual one. At any other, a line leads from the mark to the label.
 */

const SIDES = {
  right: [1, 0],
  left: [-1, 0],
  above: [0, -1],
  below: [0, 1],
  aboveRight: [1, -1],
  belowRight: [1, 1],
  aboveLeft: [-1, -1],
  belowLeft: [-1, 1],
};
const HEIGHT = 15;
const OTHER_SIDE = 12; // What it costs to leave the side that was asked for.

/** An estimate, because measuring would force a layout in every frame. @param {string} text */
export function textWidth(text) {
  const widthOf = (/** @type {string} */ c) =>
    c >= "⺀" ? 12 : /[ .,₀-₉]/.test(c) ? 4 : /[а-яё]/i.test(c) ? 8 : 7;
  return [...text].reduce((sum, c) => sum + widthOf(c), 0);
}

/** @param {Point} centre @param {number} wide @returns {Box} */
export function boxAround([x, y], wide, high = wide) {
  return { left: x - wide / 2, right: x + wide / 2, top: y - high / 2, bottom: y + high / 2 };
}

/** @param {Label[]} labels @param {Box[]} marks @param {Box} frame */
export function placeLabels(labels, marks, frame) {
  /** @type {Box[]} */
  const placed = [];
  return labels.flatMap(({ spots, text, kind, side, gaps }) => {
    const width = textWidth(text);
    const ways = [SIDES[side], ...Object.values(SIDES)];
    /** @param {number} gap */
    const bestAt = (gap) =>
      spots
        .flatMap((at) => {
          const around = [boxAround(at, 2 * (gap + width), 2 * (gap + HEIGHT))];
          const near = marks.filter((mark) => overlap(mark, around));
          return ways.map(([dx, dy], rank) => {
            const reach = dx && dy ? gap * 0.7 : gap;
            const x = at[0] + dx * (reach + width / 2);
            const y = at[1] + dy * (reach + HEIGHT / 2);
            const box = boxAround([x, y], width, HEIGHT);
            const outside = width * HEIGHT - overlap(box, [frame]);
            const clash = 20 * (outside + overlap(box, placed)) + 2 * overlap(box, near);
            const cost = clash + (rank && OTHER_SIDE) + (gap - gaps[0]) / 4;
            return { x, y, dx, box, cost, lead: gap > gaps[0] && leadLine(at, dx, dy, reach) };
          });
        })
        .reduce(cheaper);
    let best = bestAt(gaps[0]);
    for (const gap of gaps.slice(1)) if (best.cost > OTHER_SIDE) best = cheaper(best, bestAt(gap));
    const { x, y, dx, box, lead } = best;
    placed.push(box);
    const anchor = ["end", "middle", "start"][dx + 1];
    const where = { x: x - (dx * width) / 2, y: y + 4, "text-anchor": anchor };
    return [
      lead && ["path", { class: `leader ${kind}`, d: lead }],
      ["text", { class: `label ${kind}`, ...where }, text],
    ];
  });
}

/** @template {{cost: number}} T @param {T} first @param {T} other */
function cheaper(first, other) {
  return other.cost < first.cost - 1e-6 ? other : first;
}

/** @param {Point} from @param {number} dx @param {number} dy @param {number} reach */
function leadLine(from, dx, dy, reach) {
  return `M${from}l${dx * (reach - 1)} ${dy * (reach - 1)}`;
}

/** The area that `box` shares with the others. @param {Box} box @param {Box[]} others */
function overlap(box, others) {
  let area = 0;
  for (const other of others) {
    const wide = Math.min(box.right, other.right) - Math.max(box.left, other.left);
    const high = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
    if (wide > 0 && high > 0) area += wide * high;
  }
  return area;
}
