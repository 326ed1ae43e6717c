"""L-BFGS: a quasi-Newton method, which learns the curvature from how the gradient changes."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.objective import Objective
from slopewise.engine.optimizers import Solver
from slopewise.engine.solvers.line_search import line_search

MEMORY = 20
STALL = 3  # It stops after this many steps in a row that gain less than rounding.


@dataclass(frozen=True)
class LBFGS(Solver):
    """Limited-memory BFGS with a line search."""


@np.errstate(all="ignore")
def minimize(
    objective: Objective, start: Array, most: int, diagonal: Array
) -> tuple[list[Array], list[float]]:
    """The points visited and their values. `diagonal` is a guess at the Hessian's."""
    value, gradient = objective.value_and_grad(start)
    points, values = [start], [value]
    pairs: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
    stalls = 0
    while len(points) <= most and stalls < STALL:
        direction = -_times_inverse_hessian(gradient, pairs, diagonal)
        point, value, reached = line_search(
            objective, points[-1], direction, value, gradient, 0, 0.7
        )
        if point is points[-1]:
            break
        move, change, gradient = point - points[-1], reached - gradient, reached
        if (curvature := float(move @ change)) > 0:
            pairs.append((move, change, curvature))
        # A minimum of zero leaves no rounding to stop at, so the whole gain counts too.
        rounding = objective.precision * (abs(value) + objective.precision * (values[0] - value))
        stalls = stalls + 1 if values[-1] - value <= rounding else 0
        points.append(point)
        values.append(value)
    return points, values


def _times_inverse_hessian(
    gradient: Array, pairs: deque[tuple[Array, Array, float]], diagonal: Array
) -> Array:
    """The two-loop recursion, over moves and the changes that they made in the gradient."""
    vector, weights = gradient.copy(), []
    for move, change, curvature in reversed(pairs):
        weights.append(move @ vector / curvature)
        vector -= weights[-1] * change
    vector /= diagonal
    if pairs:
        _, change, curvature = pairs[-1]
        vector *= curvature / (change @ (change / diagonal))
    for (move, change, curvature), weight in zip(pairs, reversed(weights), strict=True):
        vector += (weight - change @ vector / curvature) * move
    return vector
