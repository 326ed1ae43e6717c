"""Descent that whitens by the loss's own curvature, measured again as the point moves.

It is Newton's method with a line search. A loss with a corner starts with the corner rounded
off widely, and the rounding narrows as the point closes in.
"""

import math
from dataclasses import dataclass

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.progress import Advance
from slopewise.engine.rows import Rows

MOST_STEPS = 1000
SHARPEST = 1e-9  # The narrowest rounding, as a share of the loss's typical miss.


@dataclass(frozen=True, eq=False)
class Search:
    """The points visited, whether the last is the minimum, and the curvature around it."""

    points: Array
    losses: Array
    settled: bool
    hessian: Array


@dataclass(frozen=True)
class Yardstick:
    """The sizes against which a search measures itself, so that units do not matter."""

    miss: float  # A miss that matters.
    loss: float  # The loss of such a miss.
    prediction: float  # A typical prediction.


@np.errstate(all="ignore")
def search(rows: Rows, start: Array, typical: Yardstick, first: Array | None) -> Search:
    """Minimise whitened rows, going by way of `first` if that is a step down."""
    precision = rows.loss.precision
    floor = max(1e-14, (100 * precision) ** 2) * typical.loss
    # No corner can be sharper than the rounding of the predictions themselves.
    resolution = precision**0.75 * typical.prediction
    hessian = np.eye(len(start)) * (rows.loss.curvature or typical.loss / typical.miss**2)
    walk, width = _Walk(rows, start, hessian, typical), typical.miss / 4
    if first is not None:
        walk.try_point(first)
    minima: list[Array] = []
    with progress.task("search") as advance:
        while True:
            stage = rows.rounded(width)
            # The minimum of a rounded loss is only a waypoint, so it need not be found exactly.
            rough = 1e-6 * typical.loss * (width / typical.miss) ** 2
            enough = floor if stage.loss is rows.loss else max(floor, rough)
            nudge = max(
                width * precision ** (1 / 3), min(100 * precision * typical.prediction, width / 100)
            )
            # As the rounding narrows, the minimum moves along a line: exactly so in the end.
            guess = minima[-1] + (minima[-1] - minima[-2]) / 10 if len(minima) > 1 else None
            settled = walk.settle(stage, guess, width, nudge, enough, advance)
            minima.append(walk.points[-1])
            sharpest = SHARPEST * typical.miss * min(walk.losses[-1] / typical.loss, 1)
            is_last = stage.loss is rows.loss or width < max(sharpest, resolution)
            if is_last or len(walk.points) > MOST_STEPS:
                path = np.array(walk.points), np.array(walk.losses)
                return Search(*path, bool(settled and is_last), walk.hessian)
            width /= 10


class _Walk:
    """The points so far, and the curvature as it was last measured."""

    def __init__(self, rows: Rows, start: Array, hessian: Array, typical: Yardstick) -> None:
        self.rows, self.hessian, self.typical = rows, hessian, typical
        value, self.gradient = rows.value_and_grad(start)
        self.points, self.losses = [start], [value]
        self.reach = 1000 * typical.miss  # How far a step goes where the loss is straight.

    def try_point(self, point: Array) -> None:
        value, gradient = self.rows.value_and_grad(point)
        if value < self.losses[-1]:
            self._arrive(self.rows, point, value, gradient)

    def _arrive(self, stage: Rows, point: Array, value: float, gradient: Array) -> None:
        """Record a point with the true loss's value and gradient, which a rounded stage lacks."""
        if stage.loss is not self.rows.loss:
            value, gradient = self.rows.value_and_grad(point)
        self.points.append(point)
        self.losses.append(value)
        self.gradient = gradient

    def settle(
        self,
        stage: Rows,
        guess: Array | None,
        width: float,
        nudge: float,
        enough: float,
        advance: Advance,
    ) -> bool:
        """Step until the next step promises no more than `enough`; False if it never does."""
        point, is_true = self.points[-1], stage.loss is self.rows.loss
        value, gradient = (
            (self.losses[-1], self.gradient) if is_true else stage.value_and_grad(point)
        )
        if guess is not None and (guessed := stage.value_and_grad(guess))[0] < value:
            point, (value, gradient) = guess, guessed
            self._arrive(stage, point, value, gradient)
        before, measured_at, stalls = math.inf, np.full_like(point, math.inf), 0
        for step in range(MOST_STEPS + 1 - len(self.points)):
            direction, promise = self._direction(gradient)
            # Measuring costs as much as several steps, so it waits until progress slows or ends.
            is_stale = np.linalg.norm(point - measured_at) > width / 100
            if promise > before / 100 or (promise <= enough and is_stale):
                # After many steps, a sample of the rows may be what is slowing them.
                self.hessian, measured_at = stage.hessian(point, nudge, may_sample=step < 12), point
                direction, promise = self._direction(gradient)
            # The predictions are rounded, which blurs both where the point is and its loss.
            blur = 8 * EPS * float(np.linalg.norm(point))
            noise = blur * self.typical.loss / self.typical.miss
            earlier = gradient
            moved, value, gradient = _line_search(stage, point, direction, value, gradient, noise)
            if not np.isfinite(measured_at).any():
                self._rescale(moved - point, gradient - earlier)
            stalls = stalls + 1 if np.linalg.norm(moved - point) <= blur else 0
            if stalls > 3 or (moved is point and (stalls > 1 or promise <= enough)):
                return promise <= max(1e4 * enough, 100 * noise)
            if not is_true:
                self.reach = max(100 * float(np.linalg.norm(moved - point)), width)
            point = moved
            self._arrive(stage, point, value, gradient)
            advance()
            if (before := promise) <= enough:
                return True
        return False

    def _rescale(self, move: Array, change: Array) -> None:
        """Until the curvature is measured, take its size from how a move changed the gradient."""
        if min(seen := change @ move, expected := move @ self.hessian @ move) > 0:
            self.hessian = self.hessian * (seen / expected)

    def _direction(self, gradient: Array) -> tuple[Array, float]:
        """Newton's direction, damped to stay finite where the loss is straight, and its slope."""
        damping = np.linalg.norm(gradient) / self.reach
        damping += EPS * self.hessian.trace() + 1e-300
        direction = -np.linalg.solve(self.hessian + damping * np.eye(len(gradient)), gradient)
        return direction, -float(gradient @ direction)


def escape(rows: Rows, found: Search) -> Array | None:
    """A direction in which the loss falls for ever, if the search was running off along one."""
    curvatures, axes = np.linalg.eigh(found.hessian)
    flat = axes[:, curvatures < 1e-9]
    direction = flat @ (found.points[-1] @ flat)
    length = float(np.linalg.norm(direction))
    if rows.ridge.any() or length < 1e-6:
        return None
    far = 1e15  # Far enough that any row on the wrong side dominates the loss.
    rise = rows.value_and_grad(far / length * direction)[0] / far
    return direction if rise < 1e-10 else None


def _line_search(
    rows: Rows, start: Array, direction: Array, value: float, gradient: Array, noise: float
) -> tuple[Array, float, Array]:
    """Move along `direction` until the slope has almost gone. The slope is trusted over the
    value, which rounding blurs first."""
    best, first = (start, value, gradient), float(gradient @ direction)
    low, low_slope, high, high_slope, rate = 0.0, first, math.inf, math.inf, 1.0
    for attempt in range(60 if first < 0 else 0):
        point = start + rate * direction
        if (np.abs((min(high, 2 * rate) - low) * direction) <= EPS * np.abs(point)).all():
            break  # What is left to search is lost in the point's rounding.
        reached, gradient = rows.value_and_grad(point)
        slope = float(gradient @ direction)
        no_worse = reached <= value + noise + 100 * rows.loss.precision * abs(value)
        if no_worse and abs(slope) <= -0.1 * first:
            return point, reached, gradient
        rise, run = slope - low_slope, rate - low
        if slope < 0 and no_worse:
            low, low_slope, best = rate, slope, (point, reached, gradient)
        else:
            high, high_slope = rate, slope
        if high == math.inf:
            rate = min(rate - slope * run / rise, 10 * rate) if rise > 0 else 10 * rate
        elif attempt % 2 or not 0 < high_slope < math.inf:
            rate = math.sqrt(low * high) if low else high / 10
        else:
            rate = low + (high - low) * low_slope / (low_slope - high_slope)
    return best
