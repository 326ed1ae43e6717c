"""The geometry of a run's plots. However far a run has diverged, it is finite."""

import math
import zlib
from dataclasses import replace

import numpy as np
from contourpy import contour_generator

from slopewise.api import Run
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Scale
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.losses import probability
from slopewise.engine.models.linear import LinearProblem
from slopewise.explain import plane
from slopewise.lab.scenes import Json
from slopewise.lab.workbench.fitting import Sample
from slopewise.words import say

MOST_POINTS = 150  # Of a curve or a path.
MOST_EFFECTS = 20
HUGE = 1e100
GRID_WORK = 300_000_000  # Numbers read for contours that need the rows.
ROOM = [2.1, 1.2]  # Contours reach this far past the window, which a plot widens to its own shape.


@np.errstate(all="ignore")
def rows(run: Run, sample: Sample) -> Json:
    """Predictions against the truth, and the residuals, for the sample of rows."""
    scores = np.clip(np.nan_to_num(sample.X @ run.coef + run.intercept), -HUGE, HUGE)
    if run.landscape.rates.problem.loss.classifies:
        predicted, across, span = probability(scores), [-0.06, 1.06], _span(scores)
        ends = np.linspace(span[0], span[1], 60)
        fit = _plot(scores, sample.y, span, across, np.column_stack([ends, probability(ends)]))
    else:
        actual, predicted = sample.y, scores
        low, high = _span(actual)
        reach = high - low  # Predictions that are further off would squash the data.
        near = predicted[(low - reach < predicted) & (predicted < high + reach)]
        across = _span(np.append(actual, near))
        fit = _plot(actual, predicted, across, across, np.column_stack([across, across]))
    residuals = sample.y - predicted
    sizes = np.abs(residuals)[(across[0] <= predicted) & (predicted <= across[1])]
    # Without a floor, the rounding errors of a perfect fit would look like a pattern.
    length = across[1] - across[0]
    largest = 1.1 * max(float(sizes.max()), 1e-6 * length) if len(sizes) else length
    zero = np.column_stack([across, [0, 0]])
    misses = _plot(predicted, residuals, across, [-largest, largest], zero)
    return {"fit": fit, "residuals": misses}


def curve(run: Run) -> Json:
    """The loss and its excess over the minimum, by step."""
    problem = run.landscape.rates.problem
    tolerance = problem.tolerance
    floor = tolerance * (1e-20 if problem.loss.quadratic else 1e-6)  # Below it is only rounding.
    last = len(run.losses) - 1
    entries = np.unique([*np.linspace(0, last, MOST_POINTS).round(), *range(min(last, 30))])
    entries = entries.astype(int)
    steps = np.minimum(entries * run.trace.plan.every, run.steps)
    excess = np.maximum(np.nan_to_num(run.excess[entries], nan=HUGE), max(floor, 1e-300))
    return {
        "linear": np.column_stack([steps, run.losses[entries].clip(-1e300, 1e300)]).tolist(),
        "log": np.column_stack([steps, excess.clip(max=1e300)]).tolist(),
        "tolerance": max(tolerance, 1e-300),
    }


@np.errstate(all="ignore")
def path(run: Run, sample: Sample, pair: tuple[int, int] | None, lang: str) -> Json | None:
    """The path on the contours of two parameters, or without `pair` of the telling directions."""
    rates = run.landscape.rates
    if pair and rates.scale is Scale.WHITEN:  # Whitened coordinates belong to no one column.
        rates = replace(rates, scale=Scale.STANDARD)
    view = plane.of_run(rates, np.clip(run.path, -HUGE, HUGE), lang)
    if view is None:
        return None
    problem = rates.problem
    if pair:
        scaling = problem.geometry.scaling(rates.scale)
        optimum, axes = scaling.point(problem.optimum.params), np.eye(len(problem.start))[[*pair]]
        view = replace(
            view,
            origin=optimum - optimum[[*pair]] @ axes,
            axes=axes,
            path=scaling.point(np.clip(run.path, -HUGE, HUGE))[:, pair],
            optimum=None if view.optimum is None else optimum[[*pair]],
        )
    window = view.window(run.outcome is Outcome.DIVERGED)
    middle, size = window.mean(axis=0), window[1] - window[0]
    size = np.maximum(size, 1e-9 * np.abs(middle))
    if pair and rates.scale is Scale.STANDARD:  # The two are in like units.
        size[:] = size.max()
    work = 1 if problem.loss.quadratic else problem.data.size
    lines = 61 if problem.loss.quadratic else min(max(math.isqrt(GRID_WORK // work), 11), 41)
    x, y = (middle + np.outer([-0.5, 0.5], size)).T.tolist()
    # The rows stand for the columns, whose names in an example change with the language.
    setting = rates.scale, problem.l2, sample.X[:20].tolist(), sample.y[:20].tolist()
    is_equal = bool(np.isclose(size[0], size[1], rtol=1e-6, atol=0))
    covered = middle + np.outer([-0.5, 0.5], size * (ROOM if is_equal else 1))
    return {
        "x": x,
        "y": y,
        "equal": is_equal,
        "contours": _contours(view, covered, lines, problem),
        "points": view.visible_path(window, MOST_POINTS).tolist(),
        "optimum": None if view.optimum is None else view.optimum.tolist(),
        "labels": view.labels,
        "scale": rates.scale.value,
        # Runs on the same plane can share a plot. The last digits vary with the platform.
        "plane": zlib.crc32((view.axes.round(6) + 0.0).tobytes() + ascii(setting).encode()),
    }


def effects(run: Run, lang: str) -> Json | None:
    """The largest coefficients and their intervals, each times its column's standard deviation."""
    if run.outcome is Outcome.DIVERGED:
        return None
    spreads, intervals = np.linalg.norm(run.problem.summary.root[:, :-1], axis=0), run.intervals()
    ends = np.empty((len(spreads), 0)) if intervals is None else intervals[: len(spreads)]
    values = np.clip(np.column_stack([run.coef, ends]) * spreads[:, None], -HUGE, HUGE)
    shown = np.sort(np.argsort(-np.abs(values[:, 0]), kind="stable")[:MOST_EFFECTS])
    title = "largest" if len(shown) < len(values) else "bare" if intervals is None else "title"
    unit = "log_odds" if run.problem.loss.classifies else "effect"
    return {
        "title": say(f"trust.plot.{title}", lang, n=len(shown)),
        "unit": say(f"trust.plot.{unit}", lang, target=run.source.target),
        "rows": [[run.names[i], *values[i].tolist()] for i in shown],
    }


def _contours(
    view: plane.Plane, window: Array, size: int, problem: LinearProblem
) -> list[list[list[float]]]:
    a, b, losses = view.grid(window, size)
    if not np.isfinite(losses).all():
        return []
    # Around a minimum the root of the loss is a cone, which straight lines between samples fit.
    # Levels any closer than this would break a narrow valley's floor into beads.
    heights = np.sqrt(losses - min(problem.optimum.loss, losses.min()))
    shares = np.linspace(0, 1, size // 5 + 4)[1:-1]
    # The logistic loss has a wide, flat bottom, which even levels would leave blank.
    levels = heights.max() * (shares**2 if problem.loss.classifies else shares)
    tracer = contour_generator(a, b, heights)
    lines = (np.asarray(line) for level in levels for line in tracer.lines(level))
    return [_listed(line, window[1] - window[0]) for line in lines]


def _plot(x: Array, y: Array, across: list[float], up: list[float], guide: Array) -> Json:
    lengths = np.ptp([across, up], axis=1)
    points = _listed(np.column_stack([x, y]), lengths)
    return {"points": points, "guide": guide.tolist(), "x": across, "y": up}


def _span(values: Array) -> list[float]:
    low, high = float(values.min()), float(values.max())
    margin = 0.06 * (high - low) if high - low > 1e-9 * abs(low) else max(abs(low) / 2, 1.0)
    return [low - margin, high + margin]


def _listed(points: Array, lengths: Array) -> list[list[float]]:
    """Points, rounded to far less than a pixel. Writing out every digit would slow a drag."""
    fine = 10.0 ** (4 - np.floor(np.log10(np.maximum(lengths, 1e-200))))
    return (np.round(points * fine) / fine).tolist()  # type: ignore[no-any-return]
