"""A bounded number of a table's rows, which merges from chunk to chunk."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.data import Data
from slopewise.engine.inference.folds import hashed

MOST_ROWS = 10_000
MOST_NUMBERS = 1_000_000


@dataclass(frozen=True, eq=False)
class Sample:
    """The `limit` rows with the lowest keys, in the table's order."""

    positions: Indices
    keys: Array
    table: Array  # The columns [X, y].
    weights: Array | None  # As the caller gave them.
    limit: int

    @classmethod
    def at_random(cls, chunk: Data) -> "Sample":
        """All the rows of a small table. The choice does not depend on where chunks begin."""
        positions = np.arange(chunk.start, chunk.start + chunk.rows, dtype=np.uint64)
        limit = min(MOST_ROWS, MOST_NUMBERS // (len(chunk.names) + 1))
        # A late chunk supplies about its share of the lowest keys so far, and never twice that.
        share = min(limit, 100 + 2 * limit * chunk.rows // (chunk.start + chunk.rows))
        return replace(cls.of(chunk, hashed(positions, -1).astype(np.float64), share), limit=limit)

    @classmethod
    def of(cls, chunk: Data, keys: Array, limit: int) -> "Sample":
        rows, weights = _lowest(keys, limit), chunk.weights
        table = np.column_stack([chunk.X[rows], chunk.y[rows]])
        weights = None if weights is None else weights[rows] * (chunk.mass / weights.sum())
        return cls(rows.astype(np.int64) + chunk.start, keys[rows], table, weights, limit)

    def __add__(self, other: "Sample") -> "Sample":
        return self.union(other, min(self.limit, other.limit))

    def union(self, other: "Sample", limit: int) -> "Sample":
        positions, rows = np.unique(np.append(self.positions, other.positions), return_index=True)
        keys = np.append(self.keys, other.keys)[rows]
        kept = _lowest(keys, limit)
        table, weights = np.vstack([self.table, other.table])[rows[kept]], None
        if self.weights is not None and other.weights is not None:
            weights = np.append(self.weights, other.weights)[rows[kept]]
        return Sample(positions[kept], keys[kept], table, weights, limit)

    def transformed(self, matrix: Array, shift: Array) -> "Sample":
        return replace(self, table=self.table @ matrix + shift)

    def residuals(self, params: Array) -> Array:
        return np.asarray(self.table @ np.append(params[:-1], -1.0) + params[-1])

    def data(self, names: tuple[str, ...]) -> Data:
        return Data.of(self.table[:, :-1], self.table[:, -1], self.weights, names)


def _lowest(keys: Array, limit: int) -> Indices:
    if len(keys) <= limit:
        return np.arange(len(keys))
    return np.sort(np.argpartition(keys, limit)[:limit])
