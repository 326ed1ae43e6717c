"""Rows that are not in memory: their summary, and a way to pass over them again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.chunks import Chunks, merged
from slopewise.engine.data import Data
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.least_squares.summary import Summary, summarize
from slopewise.errors import InputError

MOST_GATHERED = 250_000_000  # Numbers: 2 GB.


@dataclass(frozen=True)
class ChunkSummary:
    """What one pass learns of some chunks: how many rows each has, and the summary of them all."""

    row_counts: tuple[int, ...]
    summary: Summary | None

    @classmethod
    def of(cls, chunk: Data | None) -> "ChunkSummary":
        if chunk is None:
            return cls((0,), None)
        with limit_blas(chunk.size):
            return cls((chunk.rows,), summarize(chunk))

    def __add__(self, other: "ChunkSummary") -> "ChunkSummary":
        return ChunkSummary(
            self.row_counts + other.row_counts, merged(add, self.summary, other.summary)
        )


@dataclass(frozen=True, eq=False)
class ChunkedData:
    """Stands in for `Data`. Its weights have mean 1 over all the chunks together."""

    chunks: Chunks[Data]
    names: tuple[str, ...]
    rows: int
    summary: Summary

    @classmethod
    def of(cls, chunks: Chunks[Data], names: Sequence[str], totals: ChunkSummary) -> "ChunkedData":
        if totals.summary is None:
            raise InputError("engine.zero_weights")
        *starts, rows = accumulate(totals.row_counts, initial=0)
        placed = chunks.map(partial(_placed, mean_weight=totals.summary.mass / rows), starts)
        return cls(placed, tuple(names), rows, totals.summary)

    @property
    def size(self) -> int:
        return self.rows * len(self.names)

    def take(self, rows: Indices) -> list[Array]:
        """These rows, in rising order, of the features and the targets."""
        found = self.chunks.reduce(partial(_taken, rows), add)
        return [np.concatenate(parts) for parts in zip(*found, strict=True)]

    def only(self, columns: list[int]) -> "ChunkedData":
        chunks = self.chunks.map(partial(Data.only, columns=columns))
        names = tuple(self.names[column] for column in columns)
        return ChunkedData(chunks, names, self.rows, self.summary.only(columns))

    @cached
    def in_memory(self) -> Data:
        """All the rows in memory, as mini-batches need them: each is drawn from the whole table."""
        if not self.chunks.local:
            raise InputError("large.batches_on_cluster")
        if self.size > MOST_GATHERED:
            raise InputError("large.batches_too_large", size=self.size, limit=MOST_GATHERED)
        X, (y, weights) = np.empty((self.rows, len(self.names))), np.empty((2, self.rows))

        def fill(chunk: Data) -> bool:
            rows = slice(chunk.start, chunk.start + chunk.rows)
            X[rows], y[rows] = chunk.X, chunk.y
            if chunk.weights is not None:
                weights[rows] = chunk.weights
            return chunk.weights is not None

        return Data(X, y, weights if self.chunks.reduce(fill, max) else None, self.names)


def _placed(chunk: Data, start: int, mean_weight: float) -> Data:
    share = chunk.mass / chunk.rows / mean_weight
    weights = None if chunk.weights is None else chunk.weights * share
    return replace(chunk, weights=weights, start=start)


def _taken(rows: Indices, chunk: Data) -> list[list[Array]]:
    first, end = rows.searchsorted([chunk.start, chunk.start + chunk.rows])
    return [chunk.take(rows[first:end] - chunk.start)]
