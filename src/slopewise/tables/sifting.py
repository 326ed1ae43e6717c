"""The rows of a chunk that a fit can use, and a count of the rest."""

from collections import Counter
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from slopewise.engine.data import Data
from slopewise.tables.infer.cells import NO_WORD, Floats, Lines, Mask, fold
from slopewise.tables.infer.columns import TableProfile, add_labels, as_labels, as_numbers
from slopewise.tables.infer.gaps import GapPatterns
from slopewise.tables.infer.plan import Plan
from slopewise.tables.infer.roles import Roles
from slopewise.tables.ledger import Ledger, Note, Part
from slopewise.tables.one_hot import GAP, Levels, design_matrix, positions_in
from slopewise.tables.table import Categorical, Kind, Table


class Tally(NamedTuple):
    """The counts that the last choices are made by. Those of a table's chunks add up."""

    ledger: Ledger
    gaps: GapPatterns
    labels: dict[int, Counter[str] | None]  # of each feature in the used rows, if it has labels
    row_counts: dict[int, int]  # the used rows of each chunk, by its number

    @property
    def levels(self) -> Levels:
        return [None if counts is None else sorted(counts) for counts in self.labels.values()]

    def merged(self, other: "Tally") -> "Tally":
        pairs = ((i, mine, other.labels[i]) for i, mine in self.labels.items())
        return Tally(
            self.ledger + other.ledger,
            self.gaps.merged(other.gaps),
            {i: a if a is None or b is None else add_labels(a, b) for i, a, b in pairs},
            self.row_counts | other.row_counts,
        )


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
        is_encoded = not isinstance(self.features, list)
        X: Any = self.features if is_encoded else design_matrix([*self.features], levels)
        return Data.of(X, self.y, self.weights, names)


def sift(table: Table, plan: Plan, profile: TableProfile, number: int = 0) -> tuple[Rows, Tally]:
    """`profile` is of this chunk or of the whole table. It shows which columns have no gaps."""
    roles, order = plan.roles, plan.features
    cells, gaps = _cells(table, roles, profile)
    filled = table.is_filled
    has_target = filled & ~gaps.pop(roles.target) if roles.target in gaps else filled
    kept = reduce(and_, (~gap for i, gap in gaps.items() if i not in plan.gappy), has_target)
    notes = Note.about("dropped", table.lines_of(filled & ~kept))
    if roles.weights is not None:
        if (negative := cells[roles.weights] < 0).any():
            raise table.fault("tables.negative_weight", int(negative.argmax()), roles.weights)
        notes += Note.about("zero_weight", table.lines_of(kept & (cells[roles.weights] == 0)))
        kept = kept & (cells[roles.weights] != 0)
    if table.part is not None:  # The lines of several parts would be mixed up.
        notes = [replace(note, lines=()) for note in notes]

    used, view = int(np.count_nonzero(kept)), None
    if used < table.rows:
        rows_kept = np.flatnonzero(kept)
        cells = {i: column.take(rows_kept) for i, column in cells.items()}
    labels = {i: cells[i].counts() if isinstance(cells[i], Categorical) else None for i in order}
    if used == table.rows and not any(labels.values()):
        view = table.view(order)
    features = [cells[i] for i in order] if view is None else view
    places = Places(table.lines_of(kept), table.unit, table.part)
    rows = Rows(features, cells[roles.target], cells.get(roles.weights), places)
    patterns = GapPatterns.of(gaps, len(table.columns), has_target)
    return rows, Tally(Ledger((*notes,), used), patterns, labels, {number: used})


def _cells(
    table: Table, roles: Roles, profile: TableProfile
) -> tuple[dict[int | None, Any], dict[int, Mask]]:
    """Each column that has a role, as numbers or labels, and the gaps of those that have any."""
    cells, gaps = dict[int | None, Any](), dict[int, Mask]()
    for i in roles.numeric:
        if profile.columns[i].numbers == profile.columns[i].rows:
            cells[i] = table.columns[i].numbers
        else:
            cells[i] = as_numbers(table, i).checked()
            gaps[i] = np.isnan(cells[i])
    for i in roles.of_kind(Kind.CATEGORY):
        codes, labels = cells[i] = as_labels(table, i)
        gaps[i] = (codes == NO_WORD) | cells[i].where(lambda label: fold(label) in table.missing)
        if gaps[i].any():
            cells[i] = Categorical(np.where(gaps[i], len(labels), codes), [*labels, GAP])
    if roles.classes:
        codes = positions_in(roles.classes, as_labels(table, roles.target))
        cells[roles.target] = codes.astype(float)
        gaps[roles.target] = (codes == NO_WORD) | (codes == len(roles.classes))
    return cells, {i: gap for i, gap in gaps.items() if gap.any()}
