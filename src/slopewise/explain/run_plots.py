"""The picture of each kind of run: which charts it has, and those that show its model."""

from collections.abc import Callable, Sequence
from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.linear import LinearEvidence
from slopewise.engine.diagnosis.local import LocalEvidence
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.losses import probability
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.softmax import SoftmaxProblem
from slopewise.explain import plane, plots
from slopewise.explain.explanation import printable
from slopewise.explain.plots import ACCENT, HUGE, INK, MOST_POINTS, MUTED, Panel, Picture, clipped
from slopewise.explain.runs import headline
from slopewise.words import number, say

if TYPE_CHECKING:
    from slopewise.formula import Equation

MOST_COEFFICIENTS = 15
MOST_CELLS = 12  # With more classes than this, the counts would not fit in their cells.


class FitChart:
    """Some of the rows and the model's curve, along the one feature or else along the scores."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        data: Data | ChunkedData,
        score: Callable[[Array], Array],
        target: str,
        classes: Sequence[Any] | None,
        lang: str,
        may_be_log: bool = False,
    ) -> None:
        """With `classes`, the scores are log-odds."""
        self.target, self.classes, self.lang = printable(target), classes, lang
        rows = np.linspace(0, data.rows - 1, min(data.rows, MOST_POINTS)).astype(int)
        X, self.y = data.take(rows)
        scores = np.nan_to_num(score(X)).clip(-HUGE, HUGE)
        if len(data.names) == 1:
            x, self.label = X[:, 0].astype(float), printable(data.names[0])
            # A dose or a size that spans decades is crowded into a corner by a linear axis.
            self.is_log = may_be_log and x.min() > 0 and np.median(x) - x.min() < np.ptp(x) / 20
            grid = (np.geomspace if self.is_log else np.linspace)(x.min(), x.max(), MOST_POINTS)
            curve = score(grid[:, None]).clip(-HUGE, HUGE)
        else:
            key = "plots.logit" if classes else "plots.predicted"
            x, self.label, self.is_log = scores, say(key, lang, target=self.target), False
            grid = curve = np.linspace(x.min(), x.max(), MOST_POINTS)
        self.x: Array = np.log10(x) if self.is_log else x
        self.grid = np.log10(grid) if self.is_log else grid
        self.predictions = probability(scores) if classes else scores
        self.curve = probability(curve) if classes else curve

    def fit(self, axes: Axes) -> None:
        self._points(axes, self.y, say("plots.fit", self.lang), self.target)
        limits = axes.get_ylim()  # A pole, or a diverged curve, must not squash the data.
        axes.plot(self.grid, self.curve, color=ACCENT)
        room, (low, high) = np.ptp(limits) / 2, axes.get_ylim()
        axes.set_ylim(max(low, limits[0] - room), min(high, limits[1] + room))
        if self.classes:
            low_name, high_name = (clipped(str(each)) for each in self.classes)
            axes.set_yticks([0, 0.5, 1], [low_name, "0.5", high_name])

    def residuals(self, axes: Axes) -> None:
        title, label = (say(f"plots.{key}", self.lang) for key in ("residuals", "residual"))
        self._points(axes, self.y - self.predictions, title, label)
        axes.axhline(0, color=ACCENT, linewidth=1)

    def _points(self, axes: Axes, values: Array, title: str, ylabel: str) -> None:
        plots.scatter(axes, self.x, values)
        if self.is_log:
            axes.xaxis.set_major_formatter(lambda power, _: number(10.0**power))
        axes.locator_params(axis="x", nbins=5, integer=self.is_log)
        axes.set(title=title, xlabel=self.label, ylabel=ylabel)


def of_linear(
    run: LinearEvidence,
    outcome: Outcome,
    intervals: Array | None,
    target: str,
    classes: Sequence[Any] | None,
    title: str,
    lang: str,
) -> Picture:
    problem, params = run.problem, run.trace.path[-1]
    excess = partial(_excess_curve, run, outcome, lang)
    if isinstance(problem, SoftmaxProblem):
        confusion = partial(_confusion, problem.confusion(params), problem.classes, target, lang)
        return plots.picture(title, [confusion, excess])
    classes = (classes or (0, 1)) if problem.loss.classifies else None
    chart = FitChart(problem.data, lambda X: X @ params[:-1] + params[-1], target, classes, lang)
    panels: list[Panel] = [chart.fit]
    # One coefficient without an interval is no picture.
    if outcome is Outcome.CONVERGED and len(problem.data.names) > (intervals is None):
        panels.append(partial(_effects, problem, params, intervals, target, lang))
    panels.append(excess)
    if view := plane.of_run(run.rates, run.trace.path, lang):
        panels.append(plots.path_panel(view, outcome, 61 if problem.loss.quadratic else 31, lang))
    return plots.picture(title, panels)


def of_formula(
    run: LocalEvidence,
    outcome: Outcome,
    equation: "Equation",
    data: Data,
    classes: Sequence[Any] | None,
    lang: str,
) -> Picture:
    coef = dict(zip(equation.parameters, run.trace.path[-1], strict=True))

    def score(X: Array) -> Array:
        return equation.model(dict(zip(equation.inputs, X.T, strict=True)) | coef)

    chart = FitChart(data, score, equation.target.text, classes, lang, may_be_log=True)
    panels: list[Panel] = [chart.fit, chart.residuals]
    if run.plan.lr:  # An automatic fit is a search, and has no one path.
        panels += _descent_panels(run, outcome, lang, with_path=data.rows <= MOST_POINTS)
    is_model = not run.plan.lr and outcome is Outcome.CONVERGED and len(equation.text) < 80
    return plots.picture(equation.text if is_model else headline(run.trace, outcome, lang), panels)


def of_function(run: LocalEvidence, outcome: Outcome, lang: str) -> Picture:
    return plots.picture(headline(run.trace, outcome, lang), _descent_panels(run, outcome, lang))


def _descent_panels(
    run: LocalEvidence, outcome: Outcome, lang: str, with_path: bool = True
) -> list[Panel]:
    curve = partial(_loss_curve, run.trace, lang)
    view = plane.of_objective(run, lang) if with_path else None
    return [curve, plots.path_panel(view, outcome, 41, lang)] if view else [curve]


def _loss_curve(trace: Trace, lang: str, axes: Axes) -> None:
    is_wide = trace.losses.max() / 100 > trace.losses.min()  # A short log axis has no round ticks.
    plots.loss_curve(trace, trace.losses, say("plots.loss", lang), lang, axes, may_be_log=is_wide)


def _excess_curve(run: LinearEvidence, outcome: Outcome, lang: str, axes: Axes) -> None:
    if not run.has_minimum:  # There is then nothing to be above, and no level that is enough.
        _loss_curve(run.trace, lang, axes)
        return
    # The curve ends where it sinks into rounding, since a level line would look like a stall.
    floor = 1e-6 * run.tolerance
    end = np.flatnonzero(run.excess > floor).max(initial=-1) + 2
    excess = np.maximum(run.excess[:end], floor)
    plots.loss_curve(run.trace, excess, say("plots.excess", lang), lang, axes)
    if excess.min() < 1e6 * run.tolerance or outcome is Outcome.UNFINISHED:
        level = np.log10(run.tolerance)
        axes.axhline(level, color=MUTED, linestyle="--", linewidth=1)
        where = ("axes fraction", "data")
        axes.annotate(say("plots.converged", lang), (0.02, level), xycoords=where, va="bottom")


def _effects(
    problem: LinearProblem,
    params: Array,
    intervals: Array | None,
    target: str,
    lang: str,
    axes: Axes,
) -> None:
    """A dot for each coefficient, on the line of its interval. One that may be zero is hollow.

    Coefficients in different units can share an axis once each is times its column's spread.
    """
    names, spreads = problem.data.names, np.linalg.norm(problem.summary.root[:, :-1], axis=0)
    values = params[:-1] * spreads
    shown = np.sort(np.argsort(-np.abs(values), kind="stable")[:MOST_COEFFICIENTS])
    places, faces = np.arange(len(shown)), np.full(len(shown), ACCENT)
    axes.axvline(0, color=MUTED, linewidth=1)
    if intervals is not None:
        low, high = intervals[shown].T * spreads[shown]
        axes.hlines(places, low, high, color=ACCENT, linewidth=2)
        faces[(low <= 0) & (high >= 0)] = "white"
    axes.scatter(values[shown], places, s=30, c=faces.tolist(), edgecolors=ACCENT, zorder=3)
    axes.set_yticks(places, [clipped(names[index]) for index in shown])
    axes.locator_params(axis="x", nbins=4)
    key = "largest" if len(shown) < len(names) else "bare" if intervals is None else "title"
    title = say(f"trust.plot.{key}", lang, n=len(shown))
    key = "log_odds" if problem.loss.classifies else "effect"
    label = say(f"trust.plot.{key}", lang, target=clipped(target))
    # Long names leave this chart narrow. A report's alternative text rejoins the lines by spaces.
    title, label = (fill(text, 32, break_on_hyphens=False) for text in (title, label))
    axes.set(title=title, xlabel=label, ylim=(len(shown) - 0.5, -0.5))


def _confusion(counts: Array, classes: tuple[str, ...], target: str, lang: str, axes: Axes) -> None:
    """How many rows of each class were taken for each."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Oranges", vmin=0, vmax=2)
    step = -(-len(classes) // (2 * MOST_CELLS))
    places, labels = np.arange(len(classes))[::step] + 0.5, list(map(clipped, classes[::step]))
    axes.set_xticks(places, labels, rotation=0 if len("".join(labels)) < 30 else 90)
    axes.set_yticks(places, labels)
    for (row, column), count in np.ndenumerate(counts if len(classes) <= MOST_CELLS else []):
        style = {"color": INK if count else MUTED, "fontsize": 9.5 if len(classes) < 7 else 7}
        axes.text(column + 0.5, row + 0.5, f"{count:.0f}", style, ha="center", va="center")
    axes.invert_yaxis()
    predicted = say("plots.predicted", lang, target=printable(target))
    axes.set(title=say("plots.fit", lang), xlabel=predicted, ylabel=printable(target))
