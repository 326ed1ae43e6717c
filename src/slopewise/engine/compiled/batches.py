"""Mini-batch updates, with the loss and the optimiser fused into one loop."""

from functools import cache

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.compiled.jit import Kernel, kernel
from slopewise.engine.compiled.memory import prefetch

AHEAD = 32  # Shuffled rows are scattered in memory, so each is asked for this many rows early.


@cache
def updates(loss: Kernel, optimizer: Kernel) -> Kernel:
    """The compiled form of `engine.batches.updates`, for these two formulas."""

    def batches(
        design: Array,
        y: Array,
        weights: Array | None,
        ridge: Array,
        order: Array,
        batch_size: int,
        rates: Array,
        done: int,
        state: Array,
        loss_settings: tuple[float, ...],
        optimizer_settings: tuple[float, ...],
    ) -> None:
        point, velocity, square = state[0], state[1], state[2]
        size = len(point)
        gradient = np.zeros(size)
        for batch in range(len(rates)):
            first, end = batch * batch_size, min((batch + 1) * batch_size, len(order))
            for position in range(first, end):
                coming = order[min(position + AHEAD, len(order) - 1)]
                for j in range(0, min(size, 64) + 7, 8):
                    prefetch(design, coming * size + j)
                prefetch(y, coming)
                row = np.uint64(order[position])
                prediction = 0.0
                for j in range(size):
                    prediction += design[row, j] * point[j]
                slope = loss(prediction, y[row], *loss_settings)[1] * (1 / (end - first))
                if weights is not None:
                    slope *= weights[row]
                for j in range(size):
                    gradient[j] += slope * design[row, j]
            rate, step = rates[batch], done + batch + 1
            for j in range(size):
                whole = gradient[j] + 2 * ridge[j] * point[j]
                direction, velocity[j], square[j] = optimizer(
                    whole, velocity[j], square[j], step, *optimizer_settings
                )
                point[j] -= rate * direction
                gradient[j] = 0.0

    return kernel(batches)
