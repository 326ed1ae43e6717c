"""A flat slice through the parameters, on which a path and its contours can be drawn."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Scale
from slopewise.engine.diagnosis.local import LocalEvidence
from slopewise.engine.diagnosis.rates import RateAnalysis
from slopewise.words import say


@dataclass(frozen=True, eq=False)
class Plane:
    """The points `origin + (a, b) @ axes`, with a path and perhaps an optimum given as (a, b)."""

    origin: Array
    axes: Array
    labels: tuple[str, str]
    path: Array
    optimum: Array | None
    values: Callable[[Array], Array]

    def window(self, diverged: bool) -> Array:
        """The lower and upper corner of a view of the whole path, or of how it began to diverge."""
        anchors = self.path[:3] if self.optimum is None else np.array([self.path[0], self.optimum])
        shown = self.path
        if diverged:
            reach = (1.5 if self.optimum is not None else 100) * np.ptp(anchors, axis=0).max()
            shown = shown[np.abs(shown - anchors[0]).max(axis=1) <= reach]
        points = np.vstack([anchors, shown])
        low, high = points.min(axis=0), points.max(axis=0)
        size = high - low
        # Equal scales show the path crossing contours at right angles, if they show it at all.
        if size.min() >= size.max() / 10 or size.min() <= 1e-12 * size.max():
            size[:] = size.max() or 1.0
        return np.array([(low + high) / 2 + side * size for side in (-0.7, 0.7)])

    def visible_path(self, window: Array, most: int) -> Array:
        """The path until it is far outside the window, thinned where it has slowed down."""
        far = 1e3 * np.abs(window).max()
        sizes = np.abs(self.path).max(axis=1)
        end = min(int(np.argmax(np.append(sizes, np.inf) > far)) + 1, len(sizes))
        kept = np.unique(np.geomspace(1, end, most).round().astype(int)) - 1
        pulled_in = far / np.maximum(sizes[kept], far)
        return np.asarray(self.path[kept] * pulled_in[:, None])

    @np.errstate(all="ignore")
    def grid(self, window: Array, size: int) -> tuple[Array, Array, Array]:
        """The coordinates along each axis, and the loss at each pair, one row for each b."""
        a, b = np.linspace(window[0], window[1], size).T
        across = self.origin + np.outer(a, self.axes[0])
        return a, b, np.array([self.values(across + height * self.axes[1]) for height in b])


def of_run(rates: RateAnalysis, path: Array, lang: str) -> Plane | None:
    """The plane of the two parameters, or else of the steepest and the flattest direction."""
    problem = rates.problem
    scaling = problem.geometry.scaling(rates.scale)
    points, optimum = scaling.point(path), scaling.point(problem.optimum.params)
    size = len(optimum) - 1 + scaling.fit_intercept
    if size < 2:
        return None
    if size == 2 and rates.scale is not Scale.WHITEN:
        axes = np.eye(len(optimum))[:2]
        names = [*problem.data.names, say("plots.intercept", lang)]
        if rates.scale is Scale.STANDARD:
            names = [say("plots.scaled", lang, name=name) for name in names]
        labels = names[0], names[1]
    elif rates.scale is Scale.WHITEN or len(rates.bound.directions) < 2:
        axes, labels = _widest(points - optimum), _numbered(lang)
    else:
        axes = rates.bound.directions[[-1, 0]]
        labels = say("plots.flattest", lang), say("plots.steepest", lang)
    if size > 2 or rates.scale is Scale.WHITEN:  # Each LAPACK picks its own sign for a direction.
        axes = axes * np.copysign(1, axes @ (optimum - points[0]))[:, None]
    at = optimum @ axes.T
    values = problem.objective(rates.scale, passes=2000).values
    shown = at if problem.optimum.exists else None
    return Plane(optimum - at @ axes, axes, labels, points @ axes.T, shown, values)


def of_objective(run: LocalEvidence, lang: str) -> Plane | None:
    """The plane of the two parameters, or else the one in which the path moves most."""
    path, names, values = run.trace.path, run.objective.names, run.objective.values
    if len(names) < 2:
        return None
    if len(names) == 2:
        return Plane(np.zeros(2), np.eye(2), (names[0], names[1]), path, None, values)
    anchor = path[0] if np.abs(path[-1]).max() > 1e6 * np.abs(path[:2]).max() else path[-1]
    axes = _widest(path - anchor)
    origin = anchor - anchor @ axes.T @ axes
    return Plane(origin, axes, _numbered(lang), path @ axes.T, None, values)


def _widest(moves: Array) -> Array:
    sample = moves[:: max(1, len(moves) // 200)]
    sample = np.vstack([sample / (np.abs(sample).max() or 1), np.zeros_like(moves[0])])
    return np.linalg.svd(sample, full_matrices=False).Vh[:2]


def _numbered(lang: str) -> tuple[str, str]:
    return say("plots.direction", lang, n=1), say("plots.direction", lang, n=2)
