"""Newton's method for many parameters: conjugate gradients find each step without the Hessian."""

import math
from typing import Protocol

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import Array
from slopewise.engine.objective import Objective
from slopewise.engine.solvers.line_search import line_search
from slopewise.engine.solvers.newton import Solution

MOST_STEPS, MOST_PRODUCTS = 200, 250


class HessianOperator(Protocol):
    """The Hessian at one point, as what it does to a vector."""

    def times(self, vector: Array) -> Array: ...

    def precondition(self, vector: Array) -> Array:
        """Roughly undo `times`."""


class LargeObjective(Objective):
    """A convex objective, in coordinates where its curvature is at most about 1."""

    def curvature(self, point: Array, *, may_sample: bool) -> HessianOperator:
        raise NotImplementedError


@np.errstate(all="ignore")
def minimize(objective: LargeObjective, start: Array, tolerance: float, floor: float) -> Solution:
    """Step until the Newton decrement is within `tolerance`, or the loss is below `floor`."""
    value, gradient = objective.value_and_grad(start)
    points, losses, decrement, may_sample = [start], [value], math.inf, True
    with progress.task("search") as advance:
        while decrement > tolerance and value >= floor and len(points) <= MOST_STEPS:
            curvature = objective.curvature(points[-1], may_sample=may_sample)
            direction = _conjugate_gradients(curvature, -gradient, value, tolerance)
            before, decrement = decrement, -float(gradient @ direction)
            may_sample &= decrement < before / 2  # A sample that lacks a rare kind of row is slow.
            point, value, gradient = line_search(
                objective, points[-1], direction, value, gradient, flatter=0.3
            )
            if point is points[-1]:
                break
            points.append(point)
            losses.append(value)
            advance()
    return Solution(np.array(points), np.array(losses), decrement <= 1e4 * tolerance)


def _conjugate_gradients(
    curvature: HessianOperator, wanted: Array, value: float, tolerance: float
) -> Array:
    """Solve `H step = wanted`: roughly far from the minimum, and ever more closely near it."""
    step, residual = np.zeros_like(wanted), wanted
    direction = curvature.precondition(residual)
    size = float(residual @ direction)
    enough = max(size * min(0.1, math.sqrt(abs(size) / (value or 1))), tolerance / 100)
    for _ in range(MOST_PRODUCTS):
        change = curvature.times(direction)
        if not (bend := float(direction @ change)) > 0:
            return step if step.any() else direction
        step, residual = step + size / bend * direction, residual - size / bend * change
        preconditioned = curvature.precondition(residual)
        before, size = size, float(residual @ preconditioned)
        if size <= enough:
            break
        direction = preconditioned + size / before * direction
    return step
