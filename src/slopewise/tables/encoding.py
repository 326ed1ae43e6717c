"""The lasting recipe that turns a table's columns into a model's features."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from slopewise.caching import cached
from slopewise.errors import InputError
from slopewise.tables.cells import NO_WORD, Codes, Floats, Mask, fold
from slopewise.tables.columns import as_labels, as_numbers, positions_in, shorten
from slopewise.tables.limits import enforce
from slopewise.tables.table import Table, Words, distinct

VERSION = 1


class Feature(NamedTuple):
    column: str
    categories: list[str] | None = None  # the baseline first; None for a column of numbers


@dataclass(frozen=True)
class Encoding:
    features: list[Feature]
    # The columns of the fitted table and its target, by which a file with no header is matched.
    columns: list[str]
    target: str

    @cached
    def names(self) -> list[str]:
        return distinct([name for name, _ in self._outputs()])

    @cached
    def sources(self) -> list[str]:
        return [column for _, column in self._outputs()]

    def apply(self, table: Table) -> Floats:
        """One row of features for each row of the table, NaN where a cell is missing."""
        table = self._with_first_row(table)
        columns = self._locate(table)
        for feature, column in zip(self.features, columns, strict=True):
            if feature.categories is None:
                as_numbers(table, column)  # refuses what a fit's survey would have
        return self._encode(table, columns, None)

    def of_fitted(self, table: Table, rows: Mask | None) -> Floats:
        """The features of some rows of the table that this was made for."""
        return self._encode(table, [table.require(f.column) for f in self.features], rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "features": [{"column": c, "categories": k and list(k)} for c, k in self.features],
            "columns": list(self.columns),
            "target": self.target,
        }

    @classmethod
    def from_dict(cls, stored: Any) -> "Encoding":
        match stored:
            case {"version": int(version)} if version > VERSION:
                raise InputError("tables.newer_encoding")
            case {"version": 1, "features": [*entries], "columns": columns, "target": str(target)}:
                features = [_stored_feature(entry) for entry in entries]
                used = [target, *(feature.column for feature in features)]
                if features and _are_names(columns) and _are_names(used) and {*used} <= {*columns}:
                    return cls(features, list(columns), target)
        raise InputError("tables.damaged_encoding")

    def _encode(self, table: Table, columns: list[int], rows: Mask | None) -> Floats:
        """The features of some rows, taken from the columns at these positions."""
        is_plain = not any(f.categories for f in self.features) and not table.words.keys() & columns
        adjacent = range(table.numbers.shape[1])[columns[0] : columns[-1] + 1]
        if is_plain and rows is None and columns == [*adjacent]:
            return table.numbers[:, adjacent.start : adjacent.stop]
        kept = slice(None) if rows is None else rows
        height = table.rows if rows is None else int(np.count_nonzero(rows))
        enforce("cells", height * len(self.names))
        matrix = np.empty((height, len(self.names)), order="F")
        outputs = iter(matrix.T)
        for (_, categories), i in zip(self.features, columns, strict=True):
            if categories is None:
                numbers = as_numbers(table, i) if i in table.words else table.column(i)
                next(outputs)[:] = numbers[kept]
                continue
            positions = _positions(table, i, categories, kept)
            gaps = np.flatnonzero(positions == NO_WORD)
            for position, output in zip(range(1, len(categories)), outputs, strict=False):
                output[:], output[gaps] = positions == position, np.nan
        return matrix

    def _outputs(self) -> list[tuple[str, str]]:
        return [
            (name, column)
            for column, categories in self.features
            for name in ([f"{column}={c}" for c in categories[1:]] if categories else [column])
        ]

    def _locate(self, table: Table) -> list[int]:
        needed = [feature.column for feature in self.features]
        if table.header is None:
            width = len(table.names)
            for order in (self.columns, [c for c in self.columns if c != self.target], needed):
                if len(order) == width:
                    positions = {name: i for i, name in enumerate(order)}
                    return [positions[name] for name in needed]
            raise InputError("tables.cannot_match", found=width, columns=needed)
        found = [table.find(name) for name in needed]
        if absent := [name for name, i in zip(needed, found, strict=True) if i is None]:
            raise InputError("tables.absent", columns=absent, present=table.names)
        return [i for i in found if i is not None]

    def _with_first_row(self, table: Table) -> Table:
        """A file of words alone seems to have a header, until its names prove to be categories."""
        known = {fold(c) for feature in self.features for c in feature.categories or ()}
        header = table.header or ()
        if table.lines is None or not header or not all(fold(name) in known for name in header):
            return table
        if any(table.find(feature.column) is not None for feature in self.features):
            return table
        if table.before:
            return replace(table, header=None)
        words = {}
        for i, name in enumerate(header):
            codes, labels = as_labels(table, i)
            words[i] = Words(np.insert(codes, 0, len(labels)), [*labels, name])
        numbers = np.full((table.rows + 1, len(header)), np.nan)
        lines = np.insert(table.lines, 0, table.lines[0] - 1)
        return replace(table, header=None, numbers=numbers, words=words, lines=lines, blank=None)


def _positions(table: Table, column: int, categories: list[str], kept: Mask | slice) -> Codes:
    words = as_labels(table, column)
    positions = positions_in(categories, words)[kept]
    if (unknown := positions == len(categories)).any():
        row = int(np.arange(table.rows)[kept][unknown.argmax()])
        text = shorten(words.labels[words.codes[row]])
        raise table.fault("tables.unknown_category", row, column, text=text, known=categories)
    return positions


def _stored_feature(entry: Any) -> Feature:
    match entry:
        case {"column": str(column), "categories": None}:
            return Feature(column)
        case {"column": str(column), "categories": [_, _, *_] as names} if _are_names(names):
            return Feature(column, list(names))
    raise InputError("tables.damaged_encoding")


def _are_names(names: Any) -> bool:
    texts = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return texts and len(set(names)) == len(names)
