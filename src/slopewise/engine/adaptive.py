"""Descent that whitens by the loss's own curvature, measured again as the point moves.

It is Newton's method with a line search. A loss with a corner starts with the corner rounded
off widely, and the rounding narrows as the point closes in.
"""

import math
from dataclasses import dataclass

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import EPS, Array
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


def search(rows: Rows, start: Array, spread: float, baseline: float) -> Search:
    """Minimise whitened rows, given the size of a typical miss and the loss that it makes."""
    points, losses, width = [start], [rows.value_and_grad(start)[0]], spread
    hessian = np.eye(len(start)) * (rows.loss.curvature or baseline / spread**2)
    measured_at = np.full_like(start, math.inf)
    floor = max(1e-14, (100 * rows.loss.precision) ** 2) * baseline
    # No corner can be sharper than the rounding of the predictions themselves.
    resolution = 1e4 * rows.loss.precision * max(float(np.abs(rows.y).max()), spread)
    with np.errstate(all="ignore"), progress.task("search") as advance:
        while True:
            stage = rows.rounded(width)
            value, gradient = stage.value_and_grad(points[-1])
            typical_miss = spread * value / baseline
            is_last = stage.loss is rows.loss or width < max(SHARPEST * typical_miss, resolution)
            # The minimum of a rounded loss is only a waypoint, so it need not be found exactly.
            enough = floor if is_last else max(floor, 1e-6 * baseline * (width / spread) ** 2)
            nudge = max(width * rows.loss.precision ** (1 / 3), min(resolution, width) / 100)
            nudge = min(nudge, 1e-3 * min(stage.loss.settings, default=math.inf))
            before, settled = math.inf, False
            while not settled and len(points) <= MOST_STEPS:
                direction = _direction(hessian, gradient, spread)
                promise = -float(gradient @ direction)
                # Measuring costs as much as several steps, so it waits until progress slows.
                is_stale = np.linalg.norm(points[-1] - measured_at) > width / 100
                if promise > before / 100 or (
                    promise <= enough and (is_stale or before == math.inf)
                ):
                    hessian, measured_at = stage.hessian(points[-1], nudge), points[-1]
                    direction = _direction(hessian, gradient, spread)
                    promise = -float(gradient @ direction)
                settled, before = promise <= enough, promise
                point, value, gradient = _line_search(stage, points[-1], direction, value, gradient)
                if point is points[-1] and not settled:  # Rounding hides any further gain.
                    settled = promise <= 1e4 * enough
                    break
                points.append(point)
                losses.append(value if stage.loss is rows.loss else rows.value_and_grad(point)[0])
                advance()
            if is_last or len(points) > MOST_STEPS:
                return Search(
                    np.array(points), np.array(losses), bool(settled and is_last), hessian
                )
            width /= 10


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


def _direction(hessian: Array, gradient: Array, spread: float) -> Array:
    """Newton's direction, damped so that it stays finite where the loss is straight."""
    damping = 1e-3 * np.linalg.norm(gradient) / spread + EPS * hessian.trace() + 1e-300
    return -np.linalg.solve(hessian + damping * np.eye(len(gradient)), gradient)


def _line_search(
    rows: Rows, start: Array, direction: Array, value: float, gradient: Array
) -> tuple[Array, float, Array]:
    """Move along `direction` until the slope has almost gone. The slope is trusted over the
    value, which rounding blurs first."""
    best, first = (start, value, gradient), float(gradient @ direction)
    low, low_slope, high, high_slope, rate = 0.0, first, math.inf, math.inf, 1.0
    for attempt in range(60 if first < 0 else 0):
        point = start + rate * direction
        reached, gradient = rows.value_and_grad(point)
        slope = float(gradient @ direction)
        no_worse = reached <= value * (1 + 100 * rows.loss.precision)
        if no_worse and abs(slope) <= -0.1 * first:
            return point, reached, gradient
        if slope < 0 and no_worse:
            low, low_slope, best = rate, slope, (point, reached, gradient)
        else:
            high, high_slope = rate, slope
        if high == math.inf:
            rate *= min(first / (first - slope), 10) if slope > first else 10
        elif attempt % 2 or not 0 < high_slope < math.inf:
            rate = math.sqrt(low * high) if low else high / 10
        else:
            rate = low + (high - low) * low_slope / (low_slope - high_slope)
    return best
