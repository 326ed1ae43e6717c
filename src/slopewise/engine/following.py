"""The descent loop."""

import math
from collections.abc import Callable

import numpy as np

from slopewise.engine import batches, progress
from slopewise.engine.arrays import Array
from slopewise.engine.bowl import Bowl
from slopewise.engine.descent import Plan, Trace
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import LinearOptimizer

ValueAndGrad = Callable[[Array], tuple[float, Array]]


@np.errstate(all="ignore")  # Divergence is an outcome, so overflow is no cause for a warning.
def follow(problem: LinearProblem, plan: Plan) -> Trace:
    """Carry out a plan on a problem."""
    plan.check_size(len(problem.start))
    scaling = problem.geometry.scaling(plan.scale)
    objective = problem.objective(plan.scale, plan.steps // plan.every)
    start = scaling.point(problem.start)
    if plan.batch_size:
        points = batches.descend(problem, start, plan)
        losses = objective.values(points)
    elif isinstance(objective, Bowl) and (leapt := _leap(objective, start, plan)) is not None:
        points, losses = leapt, objective.values(leapt)
    else:
        points, losses = descend(objective.value_and_grad, start, plan)
    return Trace.until_overflow(plan, scaling.params(points), losses)


def descend(value_and_grad: ValueAndGrad, start: Array, plan: Plan) -> tuple[Array, Array]:
    """Return the points and the losses of a run, which ends early at a loss that is not finite."""
    formula, settings = plan.optimizer.formula, plan.optimizer.settings
    points, losses = np.empty((plan.steps + 1, len(start))), np.empty(plan.steps + 1)
    point, velocity, square = start, np.zeros_like(start), np.zeros_like(start)
    rates = plan.rates(0, plan.steps)
    with progress.task("descend", plan.steps) as advance:
        for step in range(plan.steps + 1):
            loss, gradient = value_and_grad(point)
            points[step], losses[step] = point, loss
            if step == plan.steps or not math.isfinite(loss):
                break
            direction, velocity, square = formula(gradient, velocity, square, step + 1, *settings)
            point = point - rates[step] * direction
            advance()
    return points[: step + 1], losses[: step + 1]


def _leap(bowl: Bowl, start: Array, plan: Plan) -> Array | None:
    """The points that `descend` would visit, found many at a time; None where that cannot be done.

    On a bowl, a linear optimiser's step multiplies the row (*point, *velocity, 1) by a fixed
    matrix. One product with that matrix's 32nd power therefore takes 32 entries 32 steps on.
    """
    size, optimizer = len(start), plan.optimizer
    worthwhile = size <= 100 and plan.steps >= max(32, size)
    if not (worthwhile and plan.is_steady and isinstance(optimizer, LinearOptimizer)):
        return None
    # The matrix is what the optimiser's own formula does to the rows of the identity.
    matrix = np.eye(2 * size + 1)
    gradient = matrix[:, [*range(size), -1]] @ bowl.affine_gradient()
    velocity = matrix[:, size:-1]
    direction, velocity, _ = optimizer.formula(gradient, velocity, velocity, 1, *optimizer.settings)
    matrix[:, :size] -= plan.rates(0, 1) * direction
    matrix[:, size:-1] = velocity

    states = np.concatenate([start, np.zeros(size), [1.0]])[None]
    while len(states) < max(32, math.isqrt(4 * plan.steps)):
        states, matrix = np.concatenate([states, states @ matrix]), matrix @ matrix
    points = np.empty((-(-(plan.steps + 1) // len(states)), len(states), size))
    for block in points:
        block[:], states = states[:, :size], states @ matrix
    # A power can overflow before the point does, and then only stepping finds where the run ends.
    return points.reshape(-1, size)[: plan.steps + 1] if np.isfinite(states).all() else None
