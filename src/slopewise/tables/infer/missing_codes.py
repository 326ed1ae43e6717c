"""Numbers such as -999 that stand for a gap. They lie at an end of a column, far from the rest."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from slopewise.tables.infer.cells import Floats, spell

CODE = re.compile(r"-9+(\.\d+)?|-\d{3,}|99+(\.9+)?")


class Extremes(NamedTuple):
    suspects: Counter[float]  # the ends that look like codes, and how often each occurs
    low: float  # of the other numbers
    high: float

    @classmethod
    def of(cls, numbers: Floats, low: float, high: float) -> "Extremes":
        if not (ends := {float(end) for end in (low, high) if CODE.fullmatch(spell(end))}):
            return cls(Counter(), low, high)
        counts = Counter({end: int(np.count_nonzero(numbers == end)) for end in ends})
        rest = numbers[~np.isin(numbers, [*ends])]
        return cls(counts, rest.min(initial=np.inf), rest.max(initial=-np.inf))

    @property
    def range(self) -> tuple[float, float]:
        return min([self.low, *self.suspects]), max([self.high, *self.suspects])

    def merged(self, other: "Extremes") -> "Extremes":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Extremes(self.suspects + other.suspects, low, high)

    def codes(self) -> dict[float, int]:
        """The ends that repeat, and lie far from the rest or below a column of positives."""
        inner = self.suspects.keys() - {*self.range}  # These were ends only of their own chunks.
        low, high = float(min([self.low, *inner])), float(max([self.high, *inner]))
        reach = 2 * (high - low)
        return {
            value: count
            for value, count in sorted(self.suspects.items())
            if count > 1 and reach > 0
            if not low - reach <= value <= high + reach or (value <= -99 and low >= 0)
        }
