"""Descent on mini-batches. Each epoch visits the rows in a fresh order drawn from the seed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.descent import Plan
from slopewise.engine.design import row_by_row
from slopewise.engine.fast.threads import can_compile, worth_compiling
from slopewise.engine.models.linear import LinearProblem

Formula = Callable[..., tuple[Array, ...]]


def descend(problem: LinearProblem, start: Array, plan: Plan) -> Array:
    """Return the start and the point after each `plan.every` steps."""
    assert plan.batch_size
    data, loss = problem.data.in_memory, problem.loss
    optimizer, size = plan.optimizer, plan.batch_size
    scaling = problem.geometry.scaling(plan.scale)
    rows = (row_by_row(scaling, data.X), data.y, data.weights, scaling.ridge(problem.l2))
    update: Callable[..., None] = partial(updates, loss.formula, optimizer.formula)
    is_long = worth_compiling(size * len(start), plan.steps, overhead=2e-5)
    is_ours = loss.compiles and can_compile(optimizer.formula)
    if is_ours and (is_long or worth_compiling(data.X.size)):
        from slopewise.engine.compiled import batches

        update = batches.updates(loss.formula, optimizer.formula)

    state = np.array([start, np.zeros_like(start), np.zeros_like(start)])
    points, random, order = [start], np.random.default_rng(plan.seed), np.arange(0)
    with progress.task("descend", plan.steps) as advance:
        for done in range(0, plan.steps, plan.every):
            order = order if len(order) else random.permutation(len(data.y))
            rates = plan.rates(done, plan.every)
            update(*rows, order, size, rates, done, state, loss.settings, optimizer.settings)
            order = order[plan.every * size :]
            points.append(state[0].copy())
            if not np.isfinite(state[0]).all():
                break
            advance(plan.every)
    return np.array(points)


def updates(
    loss: Formula,
    optimizer: Formula,
    design: Array,
    y: Array,
    weights: Array | None,
    ridge: Array,
    order: Indices,
    batch_size: int,
    rates: Array,
    done: int,
    state: Array,
    loss_settings: tuple[float, ...],
    optimizer_settings: tuple[float, ...],
) -> None:
    """Make one update for each rate. `state` holds the point and the optimiser's memory.

    Weights have mean 1 over the whole table, so a batch's gradient is right on average.
    """
    point, velocity, square = state
    for batch, rate in enumerate(rates):
        rows = order[batch * batch_size : (batch + 1) * batch_size]
        block = design[rows]
        slopes = loss(block @ point, y[rows], *loss_settings)[1]
        if weights is not None:
            slopes = slopes * weights[rows]
        gradient = slopes @ block / len(rows) + 2 * ridge * point
        direction, velocity, square = optimizer(
            gradient, velocity, square, done + batch + 1, *optimizer_settings
        )
        point = point - rate * direction
    state[:] = point, velocity, square
