"""A linear model's loss and gradient over many rows, reading each row from memory once."""

from functools import cache

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.compiled.jit import Kernel, kernel, next_ticket
from slopewise.engine.drivers import together
from slopewise.engine.loss import Loss

BLOCK_NUMBERS = 1 << 15  # A block stays in cache between the forward and the backward pass.
BLOCKS_PER_CHUNK = 4


def totals(loss: Loss, columns: Array, y: Array, weights: Array | None, point: Array) -> Array:
    """Return the summed loss and then the summed gradient. `columns` has one row a parameter."""
    block = max(64, BLOCK_NUMBERS // len(columns) // 64 * 64)
    chunks = -(-len(y) // (block * BLOCKS_PER_CHUNK))
    sums = np.zeros((1 + chunks, 1 + len(columns)))  # The first row hands out the chunks.
    arguments = (sums, columns, y, weights, point, block, loss.settings)
    together(_kernel(loss.formula), chunks // 2, *arguments)
    return np.asarray(sums[1:].sum(axis=0))


@cache
def _kernel(formula: Kernel) -> Kernel:
    def rows(
        sums: Array,
        columns: Array,
        y: Array,
        weights: Array | None,
        point: Array,
        block: int,
        settings: tuple[float, ...],
    ) -> None:
        scratch = np.empty(block)
        chunk = next_ticket(sums)
        while chunk < len(sums) - 1:
            end = min((chunk + 1) * block * BLOCKS_PER_CHUNK, len(y))
            for first in range(chunk * block * BLOCKS_PER_CHUNK, end, block):
                start, size = np.uint64(first), np.uint64(min(block, end - first))
                scratch[:] = 0.0
                for j in range(len(point)):
                    parameter = point[j]
                    for i in range(size):
                        scratch[i] += parameter * columns[j, start + i]
                total = 0.0
                for i in range(size):  # Each prediction gives way to its slope.
                    cost, slope = formula(scratch[i], y[start + i], *settings)
                    weight = 1.0 if weights is None else weights[start + i]
                    total += weight * cost
                    scratch[i] = weight * slope
                sums[1 + chunk, 0] += total
                for j in range(len(point)):
                    total = 0.0
                    for i in range(size):
                        total += scratch[i] * columns[j, start + i]
                    sums[1 + chunk, 1 + j] += total
            chunk = next_ticket(sums)

    return kernel(rows)
