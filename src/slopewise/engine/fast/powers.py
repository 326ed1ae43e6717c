"""Descent on a quadratic by matrix powers.

There a linear optimiser's step multiplies the row (*point, *velocity, 1) by a fixed matrix. One
product with that matrix's 32nd power therefore takes 32 entries of the path 32 steps on.
"""

import math

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, update
from slopewise.engine.optimizers import LinearOptimizer

FEWEST_STEPS = 8
MOST_PARAMETERS = 100


def applies(plan: Plan, parameters: int) -> bool:
    is_worthwhile = parameters <= MOST_PARAMETERS and plan.steps >= max(FEWEST_STEPS, parameters)
    return is_worthwhile and plan.is_steady and isinstance(plan.optimizer, LinearOptimizer)


def path(affine_gradient: Array, start: Array, plan: Plan) -> Array | None:
    """The points that `descend` would visit, given the matrix from (*point, 1) to the gradient.

    None if a power overflows. That can happen before the point does, and then only stepping finds
    where the run ends.
    """
    assert plan.lr
    size = len(start)
    # The matrix is what one update does to the rows of the identity.
    matrix = np.eye(2 * size + 1)
    gradient = matrix[:, [*range(size), -1]] @ affine_gradient
    state = {"velocity": matrix[:, size:-1]}
    matrix[:, :size] = update(matrix[:, :size], gradient, plan.lr, plan.optimizer, state)
    matrix[:, size:-1] = state["velocity"]

    rows = np.concatenate([start, np.zeros(size), [1.0]])[None]
    while len(rows) < math.isqrt(4 * plan.steps):
        rows, matrix = np.concatenate([rows, rows @ matrix]), matrix @ matrix
    points = np.empty((-(-(plan.steps + 1) // len(rows)), len(rows), size))
    for block in points:
        block[:], rows = rows[:, :size], rows @ matrix
    return points.reshape(-1, size)[: plan.steps + 1] if np.isfinite(rows).all() else None
