"""A linear model's loss and gradient over many rows, reading each row from memory once."""

from functools import cache

import numpy as np
from numba.extending import register_jitable

from slopewise.engine.arrays import Array
from slopewise.engine.compiled.jit import REORDERED, THREAD, Kernel, kernel, next_ticket
from slopewise.engine.drivers import together
from slopewise.engine.loss import Loss

BLOCK_NUMBERS = 1 << 16  # A block stays in cache between the forward and the backward pass.
BLOCKS_PER_CHUNK = 2


def totals(loss: Loss, columns: Array, y: Array, weights: Array | None, point: Array) -> Array:
    """Return the summed loss and then the summed gradient. `columns` has one row a parameter."""
    block = min(2048, max(128, BLOCK_NUMBERS // len(columns) // 64 * 64))
    chunks = -(-len(y) // (block * BLOCKS_PER_CHUNK))
    sums = np.zeros((1 + chunks, 1 + len(columns)))  # The first row hands out the chunks.
    arguments = (sums, columns, y, weights, point, block, loss.settings)
    together(_kernel(loss.formula), columns.size // THREAD, *arguments)
    return np.asarray(np.add.reduce(sums[1:]))


# Both passes take four columns at a time: one stream alone cannot keep the memory busy.
@register_jitable(**REORDERED)  # type: ignore[untyped-decorator]
def _forward(columns: Array, point: Array, start: int, predictions: Array) -> None:
    predictions[:] = 0.0
    for j in range(0, len(point) - 3, 4):
        a, b, c, d = point[j], point[j + 1], point[j + 2], point[j + 3]
        for i in range(np.uint64(len(predictions))):
            row = start + i
            predictions[i] += a * columns[j, row] + b * columns[j + 1, row]
            predictions[i] += c * columns[j + 2, row] + d * columns[j + 3, row]
    for j in range(len(point) // 4 * 4, len(point)):
        a = point[j]
        for i in range(np.uint64(len(predictions))):
            predictions[i] += a * columns[j, start + i]


@register_jitable(**REORDERED)  # type: ignore[untyped-decorator]
def _backward(columns: Array, slopes: Array, start: int, gradient: Array) -> None:
    for j in range(0, len(columns) - 3, 4):
        a = b = c = d = 0.0
        for i in range(np.uint64(len(slopes))):
            row, slope = start + i, slopes[i]
            a, b = a + slope * columns[j, row], b + slope * columns[j + 1, row]
            c, d = c + slope * columns[j + 2, row], d + slope * columns[j + 3, row]
        for offset, total in enumerate((a, b, c, d)):
            gradient[j + offset] += total
    for j in range(len(columns) // 4 * 4, len(columns)):
        a = 0.0
        for i in range(np.uint64(len(slopes))):
            a += slopes[i] * columns[j, start + i]
        gradient[j] += a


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
        buffer = np.empty(block)
        chunk = next_ticket(sums)
        while chunk < len(sums) - 1:
            end = min((chunk + 1) * block * BLOCKS_PER_CHUNK, len(y))
            for first in range(chunk * block * BLOCKS_PER_CHUNK, end, block):
                # Unsigned indices spare the loops a test for negative ones.
                start, scratch = np.uint64(first), buffer[: min(block, end - first)]
                _forward(columns, point, start, scratch)
                total = 0.0
                for i in range(np.uint64(len(scratch))):  # Each prediction gives way to its slope.
                    cost, slope = formula(scratch[i], y[start + i], *settings)
                    weight = 1.0 if weights is None else weights[start + i]
                    total += weight * cost
                    scratch[i] = weight * slope
                sums[1 + chunk, 0] += total
                _backward(columns, scratch, start, sums[1 + chunk, 1:])
            chunk = next_ticket(sums)

    return kernel(rows)
