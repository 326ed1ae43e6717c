"""Mini-batch descent on a linear model, with the loss and the optimiser fused into one loop."""

from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.descent import Plan
from slopewise.engine.fast.jit import Loop, compiled, records, settings_of
from slopewise.engine.optimizers import initial_state

AHEAD = 512  # Shuffled rows are scattered in memory, so this many are fetched together.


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
    ) -> float:
        columns, count = np.uint64(X.shape[1]), min(len(order), batch_size * len(rates))
        gradient, fetched = np.zeros(len(point)), 0.0
        for batch in range(len(rates)):
            first, end = batch * batch_size, min((batch + 1) * batch_size, count)
            for position in range(first, end):
                if position % AHEAD == 0:  # Reading one number of a cache line fetches it all.
                    for coming in order[position : min(position + AHEAD, count)]:
                        fetched += y[coming] + (X[coming, -1] if columns else 0.0)
                        for j in range(0, X.shape[1], 8):
                            fetched += X[coming, j]
                row, prediction = np.uint64(order[position]), point[-1]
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
        return fetched  # Otherwise the compiler would drop the reads.

    return compiled(batches)
