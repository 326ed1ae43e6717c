"""Newton's method with a line search, for a convex objective in whitened coordinates.

A loss with a corner starts with the corner smoothed widely, and the smoothing narrows in stages.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.descent import Plan, Scale, Trace
from slopewise.engine.objective import Objective
from slopewise.engine.optimizers import Solver
from slopewise.engine.solvers.line_search import line_search

MOST_STEPS = 1000
PASS = 15  # For this many parameters, measuring the Hessian costs as much as one step.
C2 = 0.4  # Just above 1/e, so that the full step is kept along an exponential tail too.
SHARPEST = 1e-9  # The narrowest smoothing, as a share of a typical residual.


@dataclass(frozen=True)
class Newton(Solver):
    """Newton's method with a line search."""


@dataclass(frozen=True)
class Typical:
    """The sizes that tolerances are relative to, so that units do not matter."""

    residual: float
    loss: float  # The cost of such a residual.
    prediction: float


class ConvexObjective(Objective):
    #: Whether this is a smoothed stand-in for the true objective.
    is_smoothed: bool = False

    def smoothed(self, width: float) -> Self:
        """The objective with no corner sharper than `width`."""
        return self

    def hessian(self, point: Array, *, may_sample: bool = False) -> Array:
        """The second derivatives; with `may_sample`, perhaps from only some of the rows."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Solution:
    """The points visited, and whether the last is the minimum."""

    points: Array
    losses: Array
    converged: bool
    #: The Hessian at the end, unless the iteration was so quick that it never needed one.
    hessian: Array | None = None
    #: The width of the last stage's smoothing.
    width: float = 0.0

    def trace(self, solver: Solver, scale: Scale, most: int | None) -> Trace:
        """As a run of at most so many steps."""
        entries = slice(None if most is None else most + 1)
        path, losses = self.points[entries], self.losses[entries]
        return Trace(Plan(scale, solver, None, len(path) - 1), path, losses)


@np.errstate(all="ignore")
def minimize(
    objective: ConvexObjective,
    starts: list[Array],
    typical: Typical,
    curvature: float,
    share: float,
) -> Solution:
    """Go by way of each of `starts` that is a step down, until the Newton decrement is this `share`
    of a typical loss. The first Hessian is `curvature × I`. A smoothed stage's losses are NaN."""
    precision, width = objective.precision, typical.residual / 4
    tolerance = max(share, (100 * precision) ** 2) * typical.loss
    # No corner can be sharper than the rounding of the predictions themselves.
    resolution = precision**0.75 * typical.prediction
    run, minima = _Iteration(curvature * np.eye(len(starts[0])), typical), list[Array]()
    with progress.task("search") as advance:
        while True:
            run.enter(stage := objective.smoothed(width), starts)
            # A smoothed loss is only a stage on the way, so its minimum need not be exact.
            rough = stage.is_smoothed * 1e-6 * typical.loss * (width / typical.residual) ** 2
            converged = run.solve(stage, width, max(tolerance, rough), advance)
            minima.append(last := run.points[-1])
            sharpest = SHARPEST * typical.residual * min(run.value / typical.loss, 1)
            is_last = not stage.is_smoothed or width < max(sharpest, resolution)
            if is_last or len(run.points) > MOST_STEPS:
                path = np.array(run.points), np.array(run.losses)
                return Solution(*path, bool(converged and is_last), run.measured, width)
            # As the smoothing narrows, the minimum moves along a line.
            starts = [last, last + (last - minima[-2]) / 10] if len(minima) > 1 else [last]
            width /= 10


class _Iteration:
    """The points so far, an estimate of the Hessian, and the one that was last measured."""

    def __init__(self, hessian: Array, typical: Typical) -> None:
        self.hessian, self.typical = hessian, typical
        self.points, self.losses = list[Array](), list[float]()
        self.measured: Array | None = None
        self.longest_step = 1000 * typical.residual  # It applies where the loss is straight.

    def enter(self, stage: ConvexObjective, starts: list[Array]) -> None:
        for index, point in enumerate(starts):
            value, gradient = stage.value_and_grad(point)
            if not index or value < self.value:
                self._record(stage, point, value, gradient)

    def solve(
        self, stage: ConvexObjective, width: float, tolerance: float, advance: progress.Advance
    ) -> bool:
        """Step until the Newton decrement is within `tolerance`; False if it never is."""
        point, value, gradient = self.points[-1], self.value, self.gradient
        before, measured_at, stalls = math.inf, np.full_like(point, math.inf), 0
        self.measured, last_measured = None, 0
        for step in range(MOST_STEPS + 1 - len(self.points)):
            direction, decrement = self._direction(gradient)
            # Measuring the Hessian can cost many steps, so it waits until progress has been slow
            # for as long. At the end it shows that a slow run has arrived, and adds digits.
            is_due = step - last_measured >= len(point) // PASS
            is_slow = is_due and decrement > before / 100
            has_moved = _length(point - measured_at) > width / 100
            is_stale = has_moved and (self.measured is not None or len(point) < 4 * PASS)
            if is_slow or (decrement <= tolerance and is_stale):
                # After many steps, a sample of the rows may be what is slowing them.
                self.hessian = self.measured = stage.hessian(point, may_sample=step < 12)
                measured_at, last_measured = point, step
                direction, decrement = self._direction(gradient)
            # The predictions are rounded, which blurs both where the point is and its loss.
            rounding = 8 * EPS * _length(point)
            noise = rounding * self.typical.loss / self.typical.residual
            earlier = gradient
            moved, value, gradient = line_search(
                stage, point, direction, value, gradient, noise, C2
            )
            self._update(move := moved - point, gradient - earlier)
            stalls = stalls + 1 if (distance := _length(move)) <= rounding else 0
            if stalls > 3 or (moved is point and (stalls > 1 or decrement <= tolerance)):
                return decrement <= max(1e4 * tolerance, 100 * noise)
            if stage.is_smoothed:
                self.longest_step = max(100 * distance, width)
            point = moved
            self._record(stage, point, value, gradient)
            advance()
            if (before := decrement) <= tolerance:
                return True
        return False

    def _record(self, stage: ConvexObjective, point: Array, value: float, gradient: Array) -> None:
        self.value: float = value
        self.gradient = gradient
        if not self.points or point is not self.points[-1]:
            self.points.append(point)
            self.losses.append(math.nan if stage.is_smoothed else value)

    def _update(self, move: Array, change: Array) -> None:
        """Between measurements, learn from how a move changed the gradient, as BFGS does."""
        image = self.hessian @ move
        if min(seen := change @ move, expected := move @ image) > 0:
            if self.measured is None:  # Even the Hessian's size is then only a guess.
                self.hessian, image = self.hessian * (seen / expected), image * (seen / expected)
                expected = seen
            self.hessian = (
                self.hessian + np.outer(change, change / seen) - np.outer(image, image / expected)
            )

    def _direction(self, gradient: Array) -> tuple[Array, float]:
        """Newton's step, damped to stay finite where the loss is straight, and its decrement."""
        damping = _length(gradient) / self.longest_step
        damping += EPS * self.hessian.trace() + 1e-300
        direction = -np.linalg.solve(self.hessian + damping * np.eye(len(gradient)), gradient)
        return direction, -float(gradient @ direction)


def _length(vector: Array) -> float:
    return math.sqrt(vector @ vector)
