"""Which gaps cost their rows, and which columns give way so that enough rows remain."""

from collections.abc import Collection, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slopewise.tables.infer.cells import Mask

MOST_LOST = 0.25  # of the rows that have a target


class GapPatterns(NamedTuple):
    """Among the rows that have a target, each set of columns that some lack, and how many do."""

    rows: int
    bits: NDArray[np.uint8]  # a row for each pattern, and a bit for each column
    counts: NDArray[np.intp]

    @classmethod
    def of(cls, gaps: dict[int, Mask], width: int, has_target: Mask) -> "GapPatterns":
        rows = has_target & reduce(or_, gaps.values(), np.zeros_like(has_target))
        bits = np.zeros((np.count_nonzero(rows), 8 * (width // 64 + 1)), np.uint8)
        for i, gap in gaps.items():
            bits[:, i // 8] |= gap[rows].view(np.uint8) << i % 8
        counts = np.empty(0, np.intp)
        if len(bits):
            keys = bits.view(np.uint64 if bits.shape[1] == 8 else f"V{bits.shape[1]}")
            patterns, counts = np.unique(keys, return_counts=True)
            bits = patterns.view(np.uint8).reshape(len(counts), -1)
        return cls(int(np.count_nonzero(has_target)), bits, counts)

    def merged(self, other: "GapPatterns") -> "GapPatterns":
        bits, counts = np.vstack([self.bits, other.bits]), np.append(self.counts, other.counts)
        return GapPatterns(self.rows + other.rows, bits, counts)

    def lacking(self, *columns: int) -> Mask:
        patterns = np.zeros(len(self.counts), bool)
        for i in columns:
            patterns |= (self.bits[:, i // 8] >> i % 8 & 1).view(bool)
        return patterns

    def cost(self, *columns: int) -> int:
        """How many rows lack a value in any of these columns."""
        return int(self.counts @ self.lacking(*columns)) if len(self.counts) else 0

    def giving_way(self, free: Sequence[int], fixed: Collection[int]) -> list[int]:
        """The fewest of the gappiest free columns whose gaps must be kept from costing rows."""
        lost, chosen = self.lacking(*fixed), list[int]()
        for i in sorted(free, key=self.cost) if len(self.counts) else ():
            more = lost | self.lacking(i)
            is_bearable = not chosen and self.counts @ more <= MOST_LOST * self.rows
            if is_bearable or (more == lost).all():
                lost = more
            else:
                chosen.append(i)
        return chosen
