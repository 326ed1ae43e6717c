"""The geometry of a run's four plots. However far a run has diverged, it is finite."""

import math
from dataclasses import replace

import numpy as np
from contourpy import contour_generator

from slopewise.api import Run
from slopewise.engine.arrays import Array
from slopewise.engine.losses import probability
from slopewise.engine.scaling import Scale
from slopewise.explain import plane
from slopewise.lab.scenes import Json
from slopewise.lab.workbench.bench import Study

MOST_POINTS = 150  # Of a curve or a path.
HUGE = 1e100
RINGS = 10
GRID_WORK = 300_000_000  # Numbers read for contours that need the rows.
ROOM = [1.8, 1.3]  # Contours reach this far past the window, which a plot widens to its own shape.


@np.errstate(all="ignore")
def rows(run: Run, study: Study) -> Json:
    """Predictions against the truth, and the residuals, for the sample of rows."""
    scores = np.clip(np.nan_to_num(study.X @ run.coef + run.intercept), -HUGE, HUGE)
    if run.landscape.terrain.problem.loss.classifies:
        predicted, span = probability(scores), _span(scores)
        ends = np.linspace(span[0], span[1], 60)
        fit = _plot(scores, study.y, span, [-0.08, 1.08])
        fit["guide"] = _listed(np.column_stack([ends, probability(ends)]))
    else:
        predicted, (low, high) = scores, _span(study.y)
        reach = high - low  # A model that is far off must not squash the data.
        span = _span(np.append(study.y, np.clip(scores, low - reach, high + reach)))
        fit = _plot(study.y, predicted, span, span) | {"guide": [[end, end] for end in span]}
    residuals = study.y - predicted
    # Without a floor, the rounding errors of a perfect fit would look like a pattern.
    largest = max(float(np.abs(residuals).max()), 1e-9 * float(np.abs(study.y).max()))
    across = _span(predicted)
    misses = _plot(predicted, residuals, across, _span(np.array([-largest, largest])))
    return {"fit": fit, "residuals": misses | {"guide": [[end, 0] for end in across]}}


def curve(run: Run) -> Json:
    """The loss and its excess over the minimum, by step."""
    tolerance = run.landscape.terrain.problem.tolerance
    last = len(run.losses) - 1
    entries = np.unique([*np.linspace(0, last, MOST_POINTS).round(), *range(min(last, 30))])
    entries = entries.astype(int)
    steps = np.minimum(entries * run.trace.plan.every, run.steps)
    excess = np.maximum(np.nan_to_num(run.excess[entries], nan=HUGE), max(tolerance / 1e3, 1e-300))
    return {
        "linear": np.column_stack([steps, run.losses[entries].clip(-1e300, 1e300)]).tolist(),
        "log": np.column_stack([steps, excess.clip(max=1e300)]).tolist(),
        "tolerance": max(tolerance, 1e-300),
    }


@np.errstate(all="ignore")
def path(run: Run, pair: tuple[int, int] | None, lang: str) -> Json | None:
    """The path on the contours of two parameters, or without `pair` of the telling directions."""
    terrain = run.landscape.terrain
    if pair and terrain.scale is Scale.WHITEN:  # Whitened coordinates belong to no one column.
        terrain = replace(terrain, scale=Scale.STANDARD)
    view = plane.of_run(terrain, np.clip(run.path, -HUGE, HUGE), lang)
    if view is None:
        return None
    problem = terrain.problem
    if pair:
        scaling = problem.geometry.scaling(terrain.scale)
        optimum, axes = scaling.point(problem.optimum.params), np.eye(len(problem.start))[[*pair]]
        view = replace(
            view,
            origin=optimum - optimum[[*pair]] @ axes,
            axes=axes,
            path=scaling.point(np.clip(run.path, -HUGE, HUGE))[:, pair],
            optimum=None if view.optimum is None else optimum[[*pair]],
        )
    window = view.window()
    middle, size = window.mean(axis=0), window[1] - window[0]
    size = np.maximum(size, 1e-9 * np.abs(middle))
    work = 1 if problem.loss.quadratic else problem.data.size
    lines = 61 if problem.loss.quadratic else min(max(math.isqrt(GRID_WORK // work), 9), 31)
    x, y = (middle + np.outer([-0.5, 0.5], size)).T.tolist()
    found = {
        "x": x,
        "y": y,
        "equal": bool(np.isclose(size[0], size[1], rtol=1e-6, atol=0)),
        "contours": _contours(view, middle + np.outer([-0.5, 0.5], size * ROOM), lines),
        "points": view.visible_path(window, MOST_POINTS).tolist(),
        "optimum": None if view.optimum is None else view.optimum.tolist(),
        "labels": view.labels,
        "scale": terrain.scale.value,
        # Runs on the same plane can share a plot.
        "plane": hash((terrain.scale.value, view.axes.tobytes(), view.origin.tobytes())) % 2**31,
    }
    problem.release()
    return found


def _contours(view: plane.Plane, window: Array, size: int) -> list[list[list[float]]]:
    a, b, losses = view.grid(window, size)
    if not np.isfinite(losses).all():
        return []
    # Around a minimum the root of the loss is a cone, which straight lines between samples fit.
    heights = np.sqrt(losses - losses.min())
    levels = np.unique(np.quantile(heights, np.linspace(0.13, 0.95, RINGS) ** 2))
    tracer = contour_generator(a, b, heights)
    return [_listed(np.asarray(line)) for level in levels for line in tracer.lines(level)]


def _plot(x: Array, y: Array, across: list[float], up: list[float]) -> Json:
    return {"points": _listed(np.column_stack([x, y])), "x": across, "y": up}


def _span(values: Array) -> list[float]:
    low, high = float(values.min()), float(values.max())
    margin = max(0.06 * (high - low), 1e-9 * max(-low, high)) or 1.0
    return [low - margin, high + margin]


def _listed(points: Array) -> list[list[float]]:
    """Points, rounded to far less than a pixel. Writing out every digit would slow a drag."""
    lengths = np.ptp(points, axis=0)
    fine = 10.0 ** (4 - np.floor(np.log10(np.where(lengths > 1e-200, lengths, 1e-100))))
    return (np.round(points * fine) / fine).tolist()  # type: ignore[no-any-return]
