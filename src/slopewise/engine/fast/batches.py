"""Mini-batch descent on a linear model, with the loss and the optimiser fused into one loop."""

from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.descent import Plan
from slopewise.engine.fast.jit import Loop, compiled, records, settings_of
from slopewise.engine.optimizers import initial_state

AHEAD = 256  # Shuffled rows are scattered in memory, so this many are fetched together.


def descend_in_batches(
    loss: Any, rows: tuple[Any, ...], ridge: Array, fit_intercept: bool, start: Array, plan: Plan
) -> Array:
    """The compiled form of `descent.descend_in_batches`. `rows` is `X`, `y` and the weights."""
    plan.optimizer.direction(np.zeros(1), keys := initial_state())
    point, path, state = start.copy(), [start], records(list(keys), len(start))
    loop = _loop(type(loss).formula, type(plan.optimizer).direction)
    fixed = ridge, float(fit_intercept), settings_of(loss), settings_of(plan.optimizer)
    for order, rates in plan.batches(len(rows[0])):
        loop(*rows, order, plan.batch_size, rates, point, state, *fixed)
        path.append(point.copy())
        if not np.isfinite(point).all():
            break
    return np.array(path)


@cache
def _loop(formula: Loop, direction: Loop) -> Loop:
    def batches(
        X: Array,
        y: Array,
        weights: Array | None,
        order: Indices,
        batch_size: int,
        rates: Array,
        point: Array,
        state: Any,
        ridge: Array,
        bias: float,
        loss: Any,
        optimizer: Any,
    ) -> None:
        columns, count = X.shape[1], min(len(order), batch_size * len(rates))
        gradient, fetched = np.zeros(columns + 1), np.full((AHEAD, columns + 2), bias)
        for batch in range(len(rates)):
            first, end = batch * batch_size, min((batch + 1) * batch_size, count)
            for position in range(first, end):
                at = np.uint64(position % AHEAD)
                if not at:
                    for i in range(min(AHEAD, count - position)):
                        row = np.uint64(order[position + i])
                        for j in range(columns):
                            fetched[i, j] = X[row, j]
                        fetched[i, columns + 1] = y[row]
                prediction = 0.0
                for j in range(columns + 1):
                    prediction += fetched[at, j] * point[j]
                slope = formula(loss[0], prediction, fetched[at, columns + 1])[1]
                slope *= (1.0 if weights is None else weights[order[position]]) / (end - first)
                for j in range(columns + 1):
                    gradient[j] += slope * fetched[at, j]
            for j in range(columns + 1):
                penalised = gradient[j] + 2 * ridge[j] * point[j]
                point[j] -= rates[batch] * direction(optimizer[0], penalised, state[j])
                gradient[j] = 0.0

    return compiled(batches)
