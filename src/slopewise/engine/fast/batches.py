"""Mini-batch descent on a linear model, with the loss and the optimiser fused into one loop."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.descent import Plan
from slopewise.engine.fast.jit import Loop, compiled, records, settings_of
from slopewise.engine.fast.threads import run_all
from slopewise.engine.optimizers import initial_state

GATHERED = (
    1 << 19
)  # Shuffled rows are scattered in memory, so this many numbers are gathered first.


def descend_in_batches(
    loss: Any, rows: tuple[Any, ...], ridge: Array, fit_intercept: bool, start: Array, plan: Plan
) -> Array:
    """The compiled form of `descent.descend_in_batches`. `rows` is `X`, `y` and the weights."""
    X, y, weights = rows
    size = plan.batch_size or len(y)
    plan.optimizer.direction(np.zeros(1), keys := initial_state())
    point, path, state = start.copy(), [start], records(list(keys), len(start))
    loop = _loop(type(loss).formula, type(plan.optimizer).direction)
    fixed = (
        size,
        point,
        state,
        ridge,
        float(fit_intercept),
        settings_of(loss),
        settings_of(plan.optimizer),
    )
    together = 1 + GATHERED // (size * len(point))

    def gathering(order: Indices) -> list[Callable[[], Any]]:
        return [partial(_taken, each, order[: size * together]) for each in (weights, y, X)]

    for order, rates in plan.batches(len(y)):
        order = order[: size * len(rates)]
        gathered = [job() for job in gathering(order)]
        for first in range(0, len(rates), together):
            steps = partial(loop, *gathered, rates[first : first + together], *fixed)
            order = order[size * together :]
            # Another thread gathers the next rows meanwhile.
            _, *gathered = run_all([steps, *gathering(order)] if len(order) else [steps])
        path.append(point.copy())
        if not np.isfinite(point).all():
            break
    return np.array(path)


def _taken(values: Array | None, rows: Indices) -> Array | None:
    return None if values is None else values.take(rows, axis=0)


@cache
def _loop(formula: Loop, direction: Loop) -> Loop:
    def batches(
        weights: Array | None,
        y: Array,
        X: Array,
        rates: Array,
        batch_size: int,
        point: Array,
        state: Any,
        ridge: Array,
        bias: float,
        loss: Any,
        optimizer: Any,
    ) -> None:
        columns, gradient = np.uint64(X.shape[1]), np.zeros(len(point))
        for batch in range(len(rates)):
            first, end = batch * batch_size, min((batch + 1) * batch_size, len(y))
            for row in range(np.uint64(first), np.uint64(end)):
                prediction = point[-1]
                for j in range(columns):
                    prediction += X[row, j] * point[j]
                slope = formula(loss[0], prediction, y[row])[1]
                slope *= (1.0 if weights is None else weights[row]) * (1 / (end - first))
                for j in range(columns):
                    gradient[j] += slope * X[row, j]
                gradient[-1] += slope * bias
            rate = rates[batch]
            for j in range(len(point)):
                penalised = gradient[j] + 2 * ridge[j] * point[j]
                point[j] -= rate * direction(optimizer[0], penalised, state[j])
                gradient[j] = 0.0

    return compiled(batches)
