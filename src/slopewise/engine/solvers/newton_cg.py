"""Newton's method for many parameters: conjugate gradients find each step without the Hessian."""

import math
from collections.abc import Callable

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import Array
from slopewise.engine.objective import Objective
from slopewise.engine.solvers.line_search import line_search
from slopewise.engine.solvers.newton import Solution

MOST_STEPS, MOST_PRODUCTS = 200, 250
LONGEST_STEP = 1000  # It applies where the loss is straight.

Operator = Callable[[Array], Array]
#: From a point, and whether a sample of the rows will do, to the product with the Hessian there
#: and a preconditioner, which roughly undoes that product.
Operators = Callable[[Array, bool], tuple[Operator, Operator]]


@np.errstate(all="ignore")
def minimize(
    objective: Objective, operators: Operators, start: Array, tolerance: float, floor: float
) -> Solution:
    """Step until the Newton decrement is within `tolerance`, or the loss is below `floor`.

    The objective is convex, and in coordinates where its curvature is at most about 1.
    """
    value, gradient = objective.value_and_grad(start)
    points, losses, decrement, may_sample = [start], [value], math.inf, True
    with progress.task("search") as advance:
        while decrement > tolerance and value >= floor and len(points) <= MOST_STEPS:
            times, precondition = operators(points[-1], may_sample)
            direction = _conjugate_gradients(times, precondition, -gradient, value, tolerance)
            # The true decrement is at least the gradient's square, however rough the step.
            before, decrement = decrement, float(max(-gradient @ direction, gradient @ gradient))
            may_sample &= decrement < before / 2  # A sample that lacks a rare kind of row is slow.
            point, value, gradient = line_search(
                objective, points[-1], direction, value, gradient, c2=0.3
            )
            if point is points[-1]:
                break
            points.append(point)
            losses.append(value)
            advance()
    return Solution(np.array(points), np.array(losses), decrement <= 1e4 * tolerance)


def _conjugate_gradients(
    times: Operator, precondition: Operator, wanted: Array, value: float, tolerance: float
) -> Array:
    """Solve `H step = wanted`: roughly far from the minimum, and ever more closely near it."""
    step, residual = np.zeros_like(wanted), wanted
    direction, damping = precondition(residual), np.linalg.norm(wanted) / LONGEST_STEP
    size = float(residual @ direction)
    enough = max(size * min(0.1, math.sqrt(abs(size) / (value or 1))), tolerance / 100)
    for _ in range(MOST_PRODUCTS):
        change = times(direction) + damping * direction
        if not (curvature := float(direction @ change)) > 0:
            return step if step.any() else direction
        step, residual = step + size / curvature * direction, residual - size / curvature * change
        preconditioned = precondition(residual)
        before, size = size, float(residual @ preconditioned)
        if size <= enough:
            break
        direction = preconditioned + size / before * direction
    return step
