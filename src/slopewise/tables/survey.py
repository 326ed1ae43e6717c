"""All that must be known of a table's cells before its columns can be chosen."""

from dataclasses import dataclass, replace
from operator import add

import numpy as np

from slopewise.tables.columns import Profile
from slopewise.tables.table import Table


@dataclass(frozen=True, eq=False)
class Survey:
    """A table's names and notes, and the profile of each column."""

    heading: Table  # with no rows
    profiles: list[Profile]

    @classmethod
    def of(cls, table: Table, with_values: bool = True) -> "Survey":
        """The different numbers matter only in classes and beside words, which may come later."""
        with np.errstate(all="ignore"):  # a sum finds gaps without a temporary of the same size
            sums = [*table.numbers.sum(axis=0), *(column.sum() for column in table.apart)]
        finite = np.isfinite(sums)
        profiles = [Profile.of(table, i, each, with_values) for i, each in enumerate(finite)]
        no_rows = np.empty((0, len(finite)))
        return cls(
            Table(table.header, no_rows, notes=table.notes, decimals=table.decimals), profiles
        )

    def __add__(self, other: "Survey") -> "Survey":
        notes = self.heading.notes
        notes += tuple(note for note in other.heading.notes if note not in notes)
        profiles = list(map(add, self.profiles, other.profiles))
        return Survey(replace(self.heading, notes=notes), profiles)
