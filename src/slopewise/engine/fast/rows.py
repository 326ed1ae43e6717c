"""A linear model's loss and gradient over many rows, reading each row from memory once."""

from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.fast.jit import Loop, compiled, settings_of
from slopewise.engine.fast.threads import map_blocks

TILE = 32  # So few rows that they are still in the cache when their slopes are known.
SHARED, LARGEST = 1 << 18, 1 << 22  # The smallest block worth a thread, and the largest of all.


def totals(loss: Any, X: Array, y: Array, weights: Array | None, point: Array) -> Array:
    """The summed cost, and then the summed gradient."""
    loop, settings = _loop(type(loss).formula), settings_of(loss)
    if X.size < 2 * SHARED:
        return np.asarray(loop(X, y, weights, point, settings))

    def run(rows: slice) -> Any:
        return loop(X[rows], y[rows], None if weights is None else weights[rows], point, settings)

    blocks = 2 * -(-X.size // (2 * LARGEST))
    return np.asarray(np.add.reduce(map_blocks(run, len(y), -(-len(y) // blocks), fewest=2)))


@cache
def _loop(formula: Loop) -> Loop:
    def rows(X: Array, y: Array, weights: Array | None, point: Array, settings: Any) -> Array:
        # Each tile takes rows from all four quarters of the table. Memory serves four streams
        # twice as fast as one, and four rows at a time keep the processor busy.
        quarter, columns = -(-len(y) // 4), np.uint64(X.shape[1])
        at = np.zeros(TILE, np.uint64)  # Unsigned indices spare a test for negative ones.
        tile, targets, shares = np.zeros(TILE), np.zeros(TILE), np.zeros(TILE)
        sums, total, total_slope = np.zeros(len(point) + 1), 0.0, 0.0
        for first in range(0, quarter, TILE // 4):
            for i in range(TILE):
                row = first + i // 4 + i % 4 * quarter
                is_row = first + i // 4 < quarter and row < len(y)
                at[i] = row if is_row else 0
                targets[i] = y[at[i]]
                shares[i] = is_row * (1.0 if weights is None else weights[at[i]])
            for i in range(0, len(tile), 4):
                a, b, c, d = at[i], at[i + 1], at[i + 2], at[i + 3]
                pa = pb = pc = pd = point[-1]
                for j in range(columns):
                    pa += X[a, j] * point[j]
                    pb += X[b, j] * point[j]
                    pc += X[c, j] * point[j]
                    pd += X[d, j] * point[j]
                tile[i], tile[i + 1], tile[i + 2], tile[i + 3] = pa, pb, pc, pd
            for i in range(len(tile)):  # Each prediction gives way to its slope.
                cost, slope = formula(settings[0], tile[i], targets[i])
                tile[i] = shares[i] * slope
                total += shares[i] * cost
                total_slope += shares[i] * slope
            for i in range(0, len(tile), 4):
                a, b, c, d = at[i], at[i + 1], at[i + 2], at[i + 3]
                sa, sb, sc, sd = tile[i], tile[i + 1], tile[i + 2], tile[i + 3]
                for j in range(columns):
                    sums[j + np.uint64(1)] += (
                        sa * X[a, j] + sb * X[b, j] + sc * X[c, j] + sd * X[d, j]
                    )
        sums[0], sums[-1] = total, total_slope
        return sums

    return compiled(rows)
