"""The geometry of a run's plots. However far a run has diverged, it is finite."""

import math
import zlib
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from contourpy import contour_generator

from slopewise.api import Run
from slopewise.api.formula_run import FormulaRun
from slopewise.api.linear_run import LinearRun
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Scale
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.losses import probability
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.softmax import SoftmaxProblem
from slopewise.explain import plane
from slopewise.lab.scenes import Json
from slopewise.lab.workbench.fitting import Sample, loss_of
from slopewise.tables.infer.cells import Mask
from slopewise.words import say

MOST_POINTS = 150  # Of a curve or a path.
MOST_EFFECTS = 20
HUGE = 1e100
GRID_WORK = 300_000_000  # Numbers read for contours that need the rows.
ROOM = [2.1, 1.2]  # Contours reach this far past the window, which a plot widens to its own shape.

#: Contours take hundreds of passes over the rows, and most changes of rate leave them as they are.
_last_contours: WeakKeyDictionary[object, tuple[object, object]] = WeakKeyDictionary()


@np.errstate(all="ignore")
def rows(run: Run, sample: Sample) -> Json:
    """The model among the sample of rows, and their residuals. Many classes get a count."""
    if isinstance(run.problem, SoftmaxProblem):
        counts = run.problem.confusion(run.params).tolist()
        return {"confusion": {"classes": run.problem.classes, "counts": counts}}
    if isinstance(run, FormulaRun) and sample.X.shape[1] == 1:
        return _along_input(run, sample)
    scores = _finite(_scores(run, sample.X))
    if loss_of(run).classifies:
        predicted, across, span = probability(scores), [-0.06, 1.06], _span(scores)
        ends = np.linspace(span[0], span[1], MOST_POINTS)
        fit = _plot(scores, sample.y, span, across, np.column_stack([ends, probability(ends)]))
    else:
        predicted, across = scores, _span_with(sample.y, scores)
        fit = _plot(sample.y, predicted, across, across, np.column_stack([across, across]))
    is_near = (across[0] <= predicted) & (predicted <= across[1])
    residuals = sample.y - predicted
    return {"fit": fit, "residuals": _residuals(predicted, residuals, is_near, across, across)}


def _along_input(run: FormulaRun, sample: Sample) -> Json:
    """A formula of one column, as a curve through the points."""

    def predict(x: Array) -> Array:
        scores = _scores(run, x[:, None])
        return probability(scores) if loss_of(run).classifies else scores

    x, across = sample.X[:, 0], _span(sample.X[:, 0])
    # The rows' own places keep the curve smooth where they are crowded.
    grid = np.union1d(np.linspace(x.min(), x.max(), 2 * MOST_POINTS), x)
    curve = np.column_stack([grid, predict(grid)])
    curve, predicted = curve[np.isfinite(curve[:, 1])], _finite(predict(x))
    up = _span_with(sample.y, curve[:, 1])
    length = up[1] - up[0]
    curve[:, 1] = curve[:, 1].clip(up[0] - 100 * length, up[1] + 100 * length)
    is_near = (up[0] <= predicted) & (predicted <= up[1])
    return {
        "axes": [run.source.data.names[0], run.source.target],
        "fit": _plot(x, sample.y, across, up, curve),
        "residuals": _residuals(x, sample.y - predicted, is_near, across, up),
    }


def _scores(run: Run, X: Array) -> Array:
    """The predictions, or for two classes their log-odds."""
    if not isinstance(run, FormulaRun):
        return np.asarray(X @ run.coef + run.intercept)
    values = dict(zip((*run.source.data.names, *run.names), (*X.T, *run.coef), strict=True))
    return np.broadcast_to(run.problem.equation.model(values), len(X))


def _residuals(
    x: Array, residuals: Array, is_near: Mask, across: list[float], targets: list[float]
) -> Json:
    sizes, length = np.abs(residuals)[is_near], targets[1] - targets[0]
    # Without a floor, the rounding errors of a perfect fit would look like a pattern.
    largest = 1.1 * max(float(sizes.max()), 1e-6 * length) if len(sizes) else length
    return _plot(x, residuals, across, [-largest, largest], np.column_stack([across, [0, 0]]))


@np.errstate(all="ignore")
def loss_curve(run: Run) -> Json:
    """The loss by step, and for the log axis its excess over any minimum."""
    last = len(run.losses) - 1
    entries = np.unique([*np.linspace(0, last, MOST_POINTS).round(), *range(min(last, 30))])
    entries = entries.astype(int)
    steps = np.minimum(entries * run.trace.plan.every, run.steps)
    if isinstance(run, FormulaRun):  # No one level of its loss means that it has converged.
        lowest = min(run.landscape.optimum.loss, run.losses.min())
        excess, tolerance, floor = run.losses - lowest, None, 1e-14 * (lowest or run.losses[0])
    elif run.is_separable:
        excess, tolerance, floor = run.losses, None, 1e-14 * run.losses[0]
    else:
        excess, tolerance = run.excess, max(run.evidence.tolerance, 1e-300)
        floor = tolerance * (1e-20 if loss_of(run).quadratic else 1e-6)
    # Below the floor is only rounding.
    excess = np.nan_to_num(excess[entries], nan=HUGE).clip(max(floor, 1e-300), 1e300)
    return {
        "linear": np.column_stack([steps, run.losses[entries].clip(-1e300, 1e300)]).tolist(),
        "log": np.column_stack([steps, excess]).tolist(),
        "tolerance": tolerance,
        "isExcess": not run.is_separable,
    }


@np.errstate(all="ignore")
def path(run: Run, sample: Sample, pair: tuple[int, int] | None, lang: str) -> Json | None:
    """The path on the contours of two parameters, or without `pair` of the telling directions."""
    view, scale = _plane(run, pair, lang)
    if view is None:
        return None
    window = view.window(run.outcome is Outcome.DIVERGED)
    middle, size = window.mean(axis=0), window[1] - window[0]
    size = np.maximum(size, 1e-9 * np.abs(middle))
    if pair and scale is Scale.STANDARD:  # The two are in like units.
        size[:] = size.max()
    if isinstance(run, LinearRun) and loss_of(run).quadratic:
        lines = 61
    else:
        lines = min(max(math.isqrt(GRID_WORK // _work(run)), 11), 41)
    x, y = (middle + np.outer([-0.5, 0.5], size)).T.tolist()
    # The rows stand for the columns, whose names in an example change with the language.
    setting = scale, run.l2, sample.X[:20].tolist(), sample.y[:20].tolist()
    is_equal = bool(np.isclose(size[0], size[1], rtol=1e-6, atol=0))
    covered = middle + np.outer([-0.5, 0.5], size * (ROOM if is_equal else 1))
    drawn = scale, view.origin.tobytes(), view.axes.tobytes(), covered.tobytes()
    last = _last_contours.get(run.problem)
    if last is None or last[0] != drawn:
        last = _last_contours[run.problem] = drawn, _contours(view, covered, lines, run)
    return {
        "x": x,
        "y": y,
        "equal": is_equal,
        "contours": last[1],
        "points": view.visible_path(window, MOST_POINTS).tolist(),
        "optimum": None if view.optimum is None else view.optimum.tolist(),
        "labels": view.labels,
        "scale": scale.value,
        # Runs on the same plane can share a plot. The last digits vary with the platform.
        "plane": zlib.crc32((view.axes.round(6) + 0.0).tobytes() + ascii(setting).encode()),
    }


def _work(run: Run) -> int:
    """The numbers that one value of the loss takes. A formula's functions cost several each."""
    steps = 4 * len(run.problem.equation.model.steps) if isinstance(run, FormulaRun) else 1
    return run.source.data.size * steps


def _plane(run: Run, pair: tuple[int, int] | None, lang: str) -> tuple[plane.Plane | None, Scale]:
    if isinstance(run, FormulaRun):  # An automatic fit is a search, and has no one path.
        view = plane.of_objective(run.evidence, lang) if run.lr else None
        return view and replace(view, path=_finite(view.path)), Scale.NONE
    rates, points = run.landscape.rates, _finite(run.path)
    if isinstance(run.problem, SoftmaxProblem):
        return None, rates.scale
    if pair and rates.scale is Scale.WHITEN:  # Whitened coordinates belong to no one column.
        rates = replace(rates, scale=Scale.STANDARD)
    view, problem = plane.of_run(rates, points, lang), rates.problem
    if view and pair:
        scaling = problem.geometry.scaling(rates.scale)
        optimum, axes = scaling.point(problem.optimum.params), np.eye(len(problem.start))[[*pair]]
        view = replace(
            view,
            origin=optimum - optimum[[*pair]] @ axes,
            axes=axes,
            path=scaling.point(points)[:, pair],
            optimum=None if view.optimum is None else optimum[[*pair]],
        )
    return view, rates.scale


@np.errstate(all="ignore")
def effects(run: Run, lang: str) -> Json | None:
    """The largest coefficients and their intervals, in units that they can share an axis in.

    A linear model's are times their columns' standard deviations. A formula's are over themselves.
    """
    intervals = None if run.outcome is Outcome.DIVERGED else run.intervals()
    if isinstance(run, FormulaRun) and intervals is not None:
        units, unit = 1 / np.where(run.coef, np.abs(run.coef), 1), "lab_workbench.relative"
    elif type(run.problem) is LinearProblem and run.outcome is not Outcome.DIVERGED:
        units = np.linalg.norm(run.problem.summary.root[:, :-1], axis=0)
        unit = "trust.plot.log_odds" if run.problem.loss.classifies else "trust.plot.effect"
    else:
        return None
    ends = np.empty((len(units), 0)) if intervals is None else intervals[: len(units)]
    values = _finite(np.column_stack([run.coef, ends]) * units[:, None])
    shown = np.sort(np.argsort(-np.abs(values[:, 0]), kind="stable")[:MOST_EFFECTS])
    title = "largest" if len(shown) < len(values) else "bare" if intervals is None else "title"
    return {
        "title": say(f"trust.plot.{title}", lang, n=len(shown)),
        "unit": say(unit, lang, target=run.source.target),
        "isRelative": isinstance(run, FormulaRun),
        "rows": [[run.names[i], *values[i].tolist()] for i in shown],
    }


def _contours(view: plane.Plane, window: Array, size: int, run: Run) -> list[list[list[float]]]:
    a, b, losses = view.grid(window, size)
    if not np.isfinite(losses).all():
        return []
    # Around a minimum the root of the loss is a cone, which straight lines between samples fit.
    # Levels any closer than this would break a narrow valley's floor into beads.
    heights = np.sqrt(losses - min(run.landscape.optimum.loss, losses.min()))
    shares = np.linspace(0, 1, size // 5 + 4)[1:-1]
    # The logistic loss has a wide, flat bottom, which even levels would leave blank.
    levels = heights.max() * (shares**2 if loss_of(run).classifies else shares)
    tracer = contour_generator(a, b, heights)
    lines = (np.asarray(line) for level in levels for line in tracer.lines(level))
    return [_listed(line, window[1] - window[0]) for line in lines]


def _plot(x: Array, y: Array, across: list[float], up: list[float], guide: Array) -> Json:
    lengths = np.ptp([across, up], axis=1)
    points = _listed(np.column_stack([x, y]), lengths)
    return {"points": points, "guide": guide.tolist(), "x": across, "y": up}


def _finite(values: Array) -> Array:
    return np.clip(np.nan_to_num(values), -HUGE, HUGE)


def _span_with(actual: Array, predicted: Array) -> list[float]:
    """It leaves out predictions so far off that they would squash the data."""
    low, high = _span(actual)
    near = predicted[(2 * low - high < predicted) & (predicted < 2 * high - low)]
    return _span(np.append(actual, near))


def _span(values: Array) -> list[float]:
    low, high = float(values.min()), float(values.max())
    margin = 0.06 * (high - low) if high - low > 1e-9 * abs(low) else max(abs(low) / 2, 1.0)
    return [low - margin, high + margin]


def _listed(points: Array, lengths: Array) -> list[list[float]]:
    """Points, rounded to far less than a pixel. Writing out every digit would slow a drag."""
    fine = 10.0 ** (4 - np.floor(np.log10(np.maximum(lengths, 1e-200))))
    return (np.round(points * fine) / fine).tolist()  # type: ignore[no-any-return]
