"""A linear model's loss and gradient over many rows, reading each row from memory once.

Rows are taken a tile at a time, so that they are still in the cache when their slopes are known.
Indices are unsigned, which spares the loops a test for negative ones.
"""

from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.fast.jit import Loop, compiled, settings_of
from slopewise.engine.fast.threads import map_blocks

SHARED, LARGEST = 1 << 18, 1 << 22  # The smallest block worth a thread, and the largest of all.
ROW_TILE, COLUMN_TILE = 16, 1024


def totals(loss: Any, X: Array, y: Array, weights: Array | None, point: Array) -> Array:
    """The summed cost, and then the summed gradient. `X` is in C or Fortran order."""
    loop = (_by_rows if X.flags.c_contiguous else _by_columns)(type(loss).formula)
    given = X, y, weights, settings_of(loss), point

    def run(rows: slice) -> Array:
        sums = np.zeros(len(point) + 1)
        sums[0], sums[-1] = loop(*given, rows.start, rows.stop, sums[1:])
        return sums

    if X.size < 2 * SHARED:
        return run(slice(0, len(y)))
    blocks = 2 * -(-X.size // (2 * LARGEST))
    return np.asarray(sum(map_blocks(run, len(y), -(-len(y) // blocks), fewest=2)))


@cache
def _by_rows(formula: Loop) -> Loop:
    def rows(
        X: Array,
        y: Array,
        weights: Array | None,
        settings: Any,
        point: Array,
        start: int,
        stop: int,
        gradient: Array,
    ) -> tuple[float, float]:
        # Memory serves four streams twice as fast as one, so a tile has rows from each quarter
        # of the table. Where two quarters overlap, the first gives those rows a slope of zero.
        quarter, columns = -((start - stop) // 4), np.uint64(X.shape[1])
        tops = np.full(5, stop, np.uint64)
        for k in range(4):
            tops[k] = min(start + k * quarter, stop - quarter)
        ta, tb, tc, td = tops[0], tops[1], tops[2], tops[3]
        tile, costs, slopes = np.zeros((4, ROW_TILE)), 0.0, 0.0
        for first in range(0, quarter, ROW_TILE):
            f, count = np.uint64(first), np.uint64(min(ROW_TILE, quarter - first))
            for i in range(count):
                a, b, c, d = ta + f + i, tb + f + i, tc + f + i, td + f + i
                pa = pb = pc = pd = point[-1]
                for j in range(columns):
                    pa += X[a, j] * point[j]
                    pb += X[b, j] * point[j]
                    pc += X[c, j] * point[j]
                    pd += X[d, j] * point[j]
                tile[0, i], tile[1, i], tile[2, i], tile[3, i] = pa, pb, pc, pd
            for k in range(4):
                top, end = tops[k] + f, tops[k + 1]
                for i in range(count):
                    cost, slope = formula(settings[0], tile[k, i], y[top + i])
                    share = (top + i < end) * (1.0 if weights is None else weights[top + i])
                    tile[k, i] = share * slope
                    costs += share * cost
                    slopes += share * slope
            for i in range(count):
                a, b, c, d = ta + f + i, tb + f + i, tc + f + i, td + f + i
                sa, sb, sc, sd = tile[0, i], tile[1, i], tile[2, i], tile[3, i]
                for j in range(columns):
                    gradient[j] += sa * X[a, j] + sb * X[b, j] + sc * X[c, j] + sd * X[d, j]
        return costs, slopes

    return compiled(rows)


@cache
def _by_columns(formula: Loop) -> Loop:
    def columns(
        X: Array,
        y: Array,
        weights: Array | None,
        settings: Any,
        point: Array,
        start: int,
        stop: int,
        gradient: Array,
    ) -> tuple[float, float]:
        width, tile, costs, slopes = X.shape[1], np.zeros(COLUMN_TILE), 0.0, 0.0
        fours = width - width % 4  # Four columns at a time spare passes over the tile.
        for first in range(start, stop, COLUMN_TILE):
            top, count = np.uint64(first), np.uint64(min(COLUMN_TILE, stop - first))
            tile[:] = point[-1]
            for j in range(0, fours, 4):
                for i in range(count):
                    tile[i] += (
                        point[j] * X[top + i, j]
                        + point[j + 1] * X[top + i, j + 1]
                        + point[j + 2] * X[top + i, j + 2]
                        + point[j + 3] * X[top + i, j + 3]
                    )
            for j in range(fours, width):
                for i in range(count):
                    tile[i] += point[j] * X[top + i, j]
            for i in range(count):
                cost, slope = formula(settings[0], tile[i], y[top + i])
                share = 1.0 if weights is None else weights[top + i]
                tile[i] = share * slope
                costs += share * cost
                slopes += share * slope
            for j in range(width):
                total = 0.0
                for i in range(count):
                    total += tile[i] * X[top + i, j]
                gradient[j] += total
        return costs, slopes

    return compiled(columns)
