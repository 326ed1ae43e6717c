"""A linear model's loss and gradient over many rows, reading each row from memory once."""

from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.fast.jit import Loop, compiled, settings_of
from slopewise.engine.fast.threads import map_blocks

TILE = 64  # So few rows that they are still in the cache when their slopes are known.
SHARED, LARGEST = 1 << 18, 1 << 21  # The smallest block worth a thread, and the largest of all.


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
        # Unsigned indices spare the loops a test for negative ones.
        u, last, columns = np.uint64, len(y) - 1, np.uint64(X.shape[1])
        gradient, tile = np.zeros(len(point) + 1), np.zeros(TILE + 3)
        total = total_slope = 0.0
        for first in range(0, len(y), TILE):
            count = min(TILE, len(y) - first)
            # Four rows at a time keep the processor busy, however short they are.
            for i in range(0, count, 4):
                a, b = u(first + i), u(min(first + i + 1, last))
                c, d = u(min(first + i + 2, last)), u(min(first + i + 3, last))
                pa = pb = pc = pd = point[-1]
                for j in range(columns):
                    pa += X[a, j] * point[j]
                    pb += X[b, j] * point[j]
                    pc += X[c, j] * point[j]
                    pd += X[d, j] * point[j]
                tile[i], tile[i + 1], tile[i + 2], tile[i + 3] = pa, pb, pc, pd
            for i in range(u(count)):  # Each prediction gives way to its slope.
                cost, slope = formula(settings[0], tile[i], y[u(first) + i])
                weight = 1.0 if weights is None else weights[u(first) + i]
                total += weight * cost
                total_slope += weight * slope
                tile[i] = weight * slope
            tile[count] = tile[count + 1] = tile[count + 2] = 0.0
            for i in range(0, count, 4):
                a, b = u(first + i), u(min(first + i + 1, last))
                c, d = u(min(first + i + 2, last)), u(min(first + i + 3, last))
                sa, sb, sc, sd = tile[i], tile[i + 1], tile[i + 2], tile[i + 3]
                for j in range(columns):
                    gradient[j + u(1)] += sa * X[a, j] + sb * X[b, j] + sc * X[c, j] + sd * X[d, j]
        gradient[0], gradient[-1] = total, total_slope
        return gradient

    return compiled(rows)
