"""The rows of a chunk that a fit can use, and a count of the rest."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from slopewise.engine.data import Data
from slopewise.tables.infer.cells import NO_WORD, Floats, Lines, Mask, fold
from slopewise.tables.infer.columns import TableProfile, add_labels, as_labels, as_numbers
from slopewise.tables.infer.gaps import GapPatterns
from slopewise.tables.infer.roles import USED, Roles
from slopewise.tables.ledger import Ledger, Note, Part
from slopewise.tables.one_hot import Levels, design_matrix, positions_in
from slopewise.tables.options import Hints
from slopewise.tables.table import Categorical, Kind, Table

GAP = ""  # the label of a gap that serves as a category


class Plan(NamedTuple):
    """All that is decided before the rows are sifted."""

    roles: Roles
    #: The columns whose gaps cost no rows: a numeric one is left out, and in text they are labels.
    gappy: frozenset[int] = frozenset()
    hints: Hints = Hints()

    @property
    def features(self) -> list[int]:
        kinds = self.roles.kinds
        return [i for i in self.roles.of_kind(*USED) if i not in self.gappy or kinds[i] != USED[0]]

    def read_as_numbers(self, inputs: dict[int, list[int]]) -> list[int]:
        """The table's own columns whose numbers are used, be it through a derived one."""
        used = (i for i in self.roles.numeric if i not in self.gappy)
        return sorted({each for i in used for each in inputs.get(i, [i])})


class Tally(NamedTuple):
    """The counts that the last choices are made by. Those of a table's chunks add up."""

    ledger: Ledger
    gaps: GapPatterns
    no_target: int
    labels: dict[int, Counter[str]]  # of each categorical feature, in the rows that are used

    def merged(self, other: "Tally") -> "Tally":
        labels = {i: add_labels(counts, other.labels[i]) for i, counts in self.labels.items()}
        gaps, no_target = self.gaps.merged(other.gaps), self.no_target + other.no_target
        return Tally(self.ledger + other.ledger, gaps, no_target, labels)


class Places(NamedTuple):
    lines: Lines
    unit: str
    part: Part


class Rows(NamedTuple):
    """The used rows of a chunk, not yet one-hot encoded."""

    features: Floats | list[Floats | Categorical]  # one array, if it can be a view of the table
    y: Floats
    weights: Floats | None
    places: Places

    def encoded(self, levels: Levels, names: list[str] | None = None) -> Data | None:
        if not len(self.y):
            return None
        X = (
            design_matrix(self.features, levels)
            if isinstance(self.features, list)
            else self.features
        )
        return Data.of(X, self.y, self.weights, names)


def sift(table: Table, plan: Plan, profile: TableProfile) -> tuple[Rows, Tally]:
    """`profile` is of this chunk or of the whole table. It shows which columns have no gaps."""
    roles, cells, gaps = plan.roles, dict[int, Floats | Categorical](), dict[int, Mask]()
    for i in dict.fromkeys([*roles.numeric, *roles.of_kind(Kind.CATEGORY)]):
        if roles.kinds.get(i) == Kind.CATEGORY:
            codes, labels = found = as_labels(table, i)
            gap = (codes == NO_WORD) | found.where(lambda label: fold(label) in table.missing)
            cells[i] = (
                Categorical(np.where(gap, len(labels), codes), [*labels, GAP])
                if gap.any()
                else found
            )
            gaps[i] = gap
        elif profile.columns[i].numbers == profile.columns[i].rows:
            cells[i] = table.columns[i].numbers
        else:
            cells[i] = values = as_numbers(table, i).checked()
            gaps[i] = np.isnan(values)
    if roles.classes:
        positions = positions_in(roles.classes, as_labels(table, roles.target))
        cells[roles.target] = positions.astype(float)
        gaps[roles.target] = (positions == NO_WORD) | (positions == len(roles.classes))

    filled = np.ones(table.rows, bool) if table.blank is None else ~table.blank
    has_target = filled & ~gaps.pop(roles.target, np.False_)
    gaps = {i: gap for i, gap in gaps.items() if gap.any()}
    kept = has_target & ~np.any([gap for i, gap in gaps.items() if i not in plan.gappy], axis=0)
    notes = Note.about("dropped", table.lines_of(filled & ~kept))
    weights = None if roles.weights is None else np.asarray(cells[roles.weights])
    if weights is not None:
        if (negative := weights < 0).any():
            raise table.fault("tables.negative_weight", int(negative.argmax()), roles.weights or 0)
        notes += Note.about("zero_weight", table.lines_of(kept & (weights == 0)))
        kept &= weights != 0

    if table.part is not None:  # The lines of several parts would be mixed up.
        notes = [replace(note, lines=()) for note in notes]

    used = int(np.count_nonzero(kept))
    at, order = slice(None) if used == table.rows else kept, plan.features
    features = [
        c.take(at) if isinstance(c, Categorical) else c[at] for c in (cells[i] for i in order)
    ]
    counts = {
        i: c.counts() for i, c in zip(order, features, strict=True) if isinstance(c, Categorical)
    }
    tally = Tally(
        Ledger(tuple(notes), used),
        GapPatterns.of(gaps, len(table.columns), has_target),
        int(np.count_nonzero(filled & ~has_target)),
        counts,
    )
    view = _view(table, order) if used == table.rows and not counts else None
    y, places = (
        np.asarray(cells[roles.target])[at],
        Places(table.lines_of(kept), table.unit, table.part),
    )
    return Rows(
        features if view is None else view, y, None if weights is None else weights[at], places
    ), tally


def _view(table: Table, columns: list[int]) -> Floats | None:
    if table.matrix is None or not columns or any(table.columns[i].words for i in columns):
        return None
    span = slice(columns[0], columns[-1] + 1)
    return table.matrix[:, span] if columns == [*range(table.matrix.shape[1])[span]] else None
