"""What one pass keeps of the rows, so that judging a fit need not read a large file again."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.chunks import merged
from slopewise.engine.data import Data
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.inference.folds import FOLDS, fold_of, subset
from slopewise.engine.inference.sample import Sample
from slopewise.engine.least_squares.summary import Summary, summarize
from slopewise.engine.linalg import column_ranges

#: A summary for each fold, or None where the fold has no row yet.
FoldSummaries = tuple[Summary | None, ...]


@dataclass(frozen=True, eq=False)
class Sketch:
    seed: int
    folds: FoldSummaries
    sample: Sample
    ranges: Array  # The lowest value of each of the columns [X, y], and under it the highest.

    @classmethod
    def of(cls, chunk: Data, seed: int) -> "Sketch":
        """`chunk.start` must be the number of rows before the chunk."""
        return cls(seed, fold_summaries(chunk, seed), Sample.at_random(chunk), ranges_of(chunk))

    def __add__(self, other: "Sketch") -> "Sketch":
        folds = tuple(map(partial(merged, add), self.folds, other.folds))
        ranges = column_ranges(np.vstack([self.ranges, other.ranges]))
        return Sketch(self.seed, folds, self.sample + other.sample, ranges)

    @cached
    def summary(self) -> Summary:
        return reduce(add, filter(None, self.folds))

    def transformed(self, matrix: Array, shift: Array) -> "Sketch":
        """The sketch of the columns `[X, y] @ matrix + shift`.

        The range of a column that combines several others may come out too wide.
        """
        folds = tuple(each and each.transformed(matrix, shift) for each in self.folds)
        ranges = self.ranges @ matrix.clip(min=0) + self.ranges[::-1] @ matrix.clip(max=0) + shift
        return Sketch(self.seed, folds, self.sample.transformed(matrix, shift), ranges)

    def only(self, features: list[int]) -> "Sketch":
        kept = [*features, -1]
        folds = tuple(each and each.only(features) for each in self.folds)
        sample = replace(self.sample, table=self.sample.table[:, kept])
        return Sketch(self.seed, folds, sample, self.ranges[:, kept])


def fold_summaries(chunk: Data, seed: int) -> FoldSummaries:
    folds = fold_of(chunk.start, chunk.rows, seed)
    masks = (folds == fold for fold in range(FOLDS))
    with limit_blas(chunk.size):
        return tuple(summarize(subset(chunk, mask)) if mask.any() else None for mask in masks)


def ranges_of(chunk: Data) -> Array:
    return np.column_stack([column_ranges(chunk.X), column_ranges(chunk.y[:, None])])
