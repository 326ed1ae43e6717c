"""Which rows are held out together. A row's fold depends only on its position and the seed."""

from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopewise.engine.arrays import Indices
from slopewise.engine.data import Data

FOLDS = 5
FEWEST_ROWS = 2 * FOLDS
_ORDERS = np.array(list(permutations(range(FOLDS))), np.int8)


def fold_of(start: int, rows: int, seed: int) -> Indices:
    """The folds of the rows from position `start` on.

    Each five consecutive rows go to the five folds in a random order. So the folds are of one
    size, each spans the whole of a sorted table, and none keeps step with the days of a week.
    """
    groups = np.arange(start // FOLDS, -(-(start + rows) // FOLDS), dtype=np.uint64)
    orders = (hashed(groups, seed) % np.uint64(len(_ORDERS))).astype(np.intp)
    return _ORDERS.take(orders, axis=0).ravel()[start % FOLDS :][:rows]


def hashed(positions: Indices, seed: int) -> NDArray[np.uint64]:
    """A random number for each position: that entry of the SplitMix64 sequence."""
    first = np.uint64((seed + 1) * 0xD1342543DE82EF95 % 2**64)
    bits: Any = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + first
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(31)))


def subset(data: Data, mask: Indices) -> Data:
    """Some of the rows, as a table of their own. There must be at least one."""
    rows = np.flatnonzero(mask)
    if data.X.flags.f_contiguous:  # `take` is twice as fast, but only along the array's layout.
        X = data.X.T.take(rows, axis=1).T
    else:
        X = data.X.take(rows, axis=0) if data.X.flags.c_contiguous else data.X[rows]
    kept = rows if data.kept is None else data.kept[rows]
    part = replace(data, X=X, y=data.y[rows], kept=kept, start=0)
    if data.weights is None:
        return part
    weights = data.weights[rows]
    total = data.mass * float(weights.sum() / data.weights.sum())
    return replace(part, weights=weights / weights.mean(), total_weight=total)
