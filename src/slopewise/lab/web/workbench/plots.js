/** A run's plots: its predictions, its residuals, its loss curve and its path. */
import { drawOptimum } from "../charts.js";
import { box, caption, menu, panel, setting } from "../controls.js";
import { Plot } from "../plot.js";

/**
 * @typedef {import("../figure.js").Figure} Figure
 * @typedef {import("../labels.js").Point} Point
 * @typedef {import("../pen.js").Pen} Pen
 * @typedef {import("./runs.js").Kept} Kept
 */

/** @param {Figure} figure @returns {(run: any, kept: Kept[]) => import("../dom.js").Node} */
export function plots(figure) {
  const [fitPlot, residualPlot, curvePlot, pathPlot] = Array.from({ length: 4 }, () => new Plot());
  const { words } = figure;

  /** @param {Plot} plot @param {any} rows @param {string[]} titles @param {string} remark */
  function scatter(
    plot,
    { points, guide, x, y },
    [name, xTitle, yTitle],
    remark,
    kind = "tangent",
  ) {
    const paint = (/** @type {Pen} */ pen) => {
      pen.dots(points, "miss row", points.length > 150 ? 2 : 2.6);
      if (guide.length) pen.line(guide, kind);
      const lost = points.filter((/** @type {Point} */ point) => !pen.sees(point));
      if (2 * lost.length > points.length) warn(pen);
    };
    return panel(name, plot.show({ name, x, y, xTitle, yTitle }, paint), caption(remark));
  }

  /** @param {Pen} pen */
  function warn(pen) {
    const corner = /** @type {Point} */ ([pen.x.values[0], pen.y.values[1]]);
    pen.label(corner, words.out_of_sight, "warning strong", "belowRight");
  }

  /** The kept runs under the present one.
   * @param {Pen} pen @param {any} now @param {Kept[]} kept @param {(run: any) => Point[]} pointsOf */
  function drawRuns(pen, now, kept, pointsOf) {
    for (const { name, kind, run } of kept) {
      drawSteps(pen, run, pointsOf(run), kind);
      pen.labelAlong(pen.untilExit(pointsOf(run)).slice(1), name, `${kind} strong`);
    }
    drawSteps(pen, now, pointsOf(now), "accent bold");
    pen.dots(pointsOf(now).slice(-1), "accent now", 4);
  }

  /** @param {any} run @param {Kept[]} kept */
  function curve(run, kept) {
    const { axis } = figure.shown;
    const { tolerance, isExcess } = run.curve;
    const yLog = axis === "log";
    /** @type {Point[][]} */
    const curves = [{ run }, ...kept].map((each) => each.run.curve[axis]);
    const heights = curves.flat().map(([, height]) => height);
    const start = Math.max(...curves.map((points) => points[0][1]), tolerance ?? 1e-300);
    const top = Math.max(start, Math.min(Math.max(...heights), start * (yLog ? 1e6 : 4)));
    // A run that has left the plot for good has nothing more to show.
    const ends = curves.map(
      (points) => points[points.findLastIndex(([, y]) => y <= top) + 1] ?? points.at(-1),
    );
    const last = Math.max(...ends.map(([step]) => step), 4);
    /** @type {import("../plot.js").Frame} */
    const frame = {
      name: words.curve,
      x: [-0.03 * last, 1.25 * last],
      y: yLog ? [Math.min(...heights, tolerance ?? top) / 5, top * 3] : [-0.04 * top, 1.08 * top],
      yLog,
      xTitle: words.step_count,
      yTitle: yLog && isExcess ? words.excess : words.loss,
    };
    const paint = (/** @type {Pen} */ pen) => {
      drawRuns(pen, run, kept, (each) => each.curve[axis]);
      if (yLog && tolerance) pen.level(tolerance, "guide", words.converged);
    };
    const controls = box("fields", setting(figure, "axis"));
    return panel(words.curve, curvePlot.show(frame, paint), controls);
  }

  /** @param {any} run @param {Kept[]} kept */
  function path(run, kept) {
    const { path, parameters } = run;
    const { across, up } = figure.shown;
    const paint = (/** @type {Pen} */ pen) => {
      for (const line of path.contours) pen.marks.push(contour(pen, line));
      const alike = kept.filter((each) => each.run.path?.plane === path.plane);
      drawRuns(pen, run, alike, (each) => each.path.points);
      pen.label(path.points[0], words.start, "", "below");
      if (!pen.sees(path.points.at(-1))) warn(pen);
      if (path.optimum) drawOptimum(pen, path.optimum, words.optimum);
    };
    const axis = (/** @type {"across" | "up"} */ field, /** @type {number} */ i) => {
      const [own, other] = i ? [up, across] : [across, up];
      const options = [path.labels[i], ...parameters].map((name, index) => [index, name]);
      const choose = (/** @type {string} */ value) => {
        const index = Number(value);
        const partner =
          index && (other && other !== index ? other : own || (index % parameters.length) + 1);
        figure.set({ [field]: index, [i ? "across" : "up"]: partner });
      };
      const arrow = ["span", { "aria-hidden": "true" }, "→↑"[i]];
      return box("axis-menu", arrow, menu(figure, words[field], options, own, choose));
    };
    const yTitle = words.columns[path.scale];
    const frame = { name: words.path, x: path.x, y: path.y, equal: path.equal, yTitle };
    if (!parameters.length) {
      const [xTitle, yTitle] = path.labels;
      return panel(words.path, pathPlot.show({ ...frame, xTitle, yTitle }, paint));
    }
    return panel(words.path, pathPlot.show(frame, paint), axis("up", 1), axis("across", 0));
  }

  /** @param {any} run */
  function rows({ fit, residuals, sample, scores, axes }) {
    const classifies = "accuracy" in scores;
    const usual = classifies
      ? [words.classes, words.logit, words.class]
      : [words.fit, words.actual, words.predicted];
    return [
      scatter(
        fitPlot,
        fit,
        axes ? [words.curve_fit, ...axes] : usual,
        sample,
        axes && "accent bold",
      ),
      scatter(
        residualPlot,
        residuals,
        [words.residuals, axes?.[0] ?? words.predicted, words.residual],
        classifies ? words.chances_caption : words.residuals_caption,
      ),
    ];
  }

  /** @param {{classes: string[], counts: number[][]}} confusion */
  function classes({ classes, counts }) {
    const lines = counts.map((line, i) => {
      const total = line.reduce((sum, count) => sum + count) || 1;
      const cells = line.map((n) => [
        "td",
        { style: `--share: ${(45 * n) / total}%` },
        String(Math.round(n)),
      ]);
      return ["tr", {}, ["th", { scope: "row" }, classes[i]], ...cells];
    });
    const head = ["tr", {}, ["td", {}], ...classes.map((name) => ["th", { scope: "col" }, name])];
    const table = [
      "table",
      { "data-readout": "confusion" },
      ["thead", {}, head],
      ["tbody", {}, ...lines],
    ];
    const scroller = ["div", { class: "scroller confusion", tabindex: 0 }, table];
    return panel(words.confusion, scroller, caption(words.confusion_caption));
  }

  return (run, kept) =>
    box(
      "panels",
      ...(run.confusion ? [classes(run.confusion), null] : rows(run)),
      (!run.isSearch || kept.length > 0) && curve(run, kept),
      run.path && path(run, kept),
    );
}

/** A run that has not diverged may leave the plot and come back, so all of it is drawn.
 * Its steps are marked only while they can be told apart.
 * @param {Pen} pen @param {any} run @param {Point[]} points @param {string} kind */
function drawSteps(pen, run, points, kind) {
  const drawn = run.outcome.id === "diverged" ? pen.untilExit(points) : points;
  pen.line(drawn, kind);
  if (points.length <= 60) pen.dots(drawn, kind, 2.2);
}

/** Labels may lie across a contour, so it takes up no room. @param {Pen} pen @param {Point[]} line */
function contour(pen, line) {
  return ["polyline", { class: "contour", points: line.map((at) => pen.place(at)).join(" ") }];
}
