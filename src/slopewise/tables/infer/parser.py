"""The text of a column's cells to numbers and words, chunk after chunk."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from unicodedata import normalize

import numpy as np

from slopewise.tables.infer.cells import NO_WORD, SAME_UNIT, UNIT, Codes, number, plain, tidy
from slopewise.tables.infer.non_data_rows import SUMMARY
from slopewise.tables.infer.notation import MONTH, Notation
from slopewise.tables.limits import MOST_LABELS, OVERFLOW, enforce
from slopewise.tables.names import Header
from slopewise.tables.options import ReadOptions
from slopewise.tables.table import Categorical, Column, Kind


class Vocabulary:
    """Gives each word of one column a code, the same in every chunk."""

    def __init__(self, heading: str) -> None:
        self.labels: dict[str, int] = {}
        self.spellings = {"": NO_WORD}
        self.code(heading)  # so that a repeat of the header is known among any number of names

    @property
    def is_full(self) -> bool:
        return len(self.spellings) >= MOST_LABELS

    def code(self, cell: str) -> int:
        if cell in self.spellings:
            return self.spellings[cell]
        # There is no use in telling any more names apart, but the label of a total is evidence.
        if self.is_full and (len(self.labels) > 2 * MOST_LABELS or not re.search(SUMMARY, cell)):
            return self.overflow()
        label = tidy(cell)
        self.spellings[cell] = self.labels.setdefault(label, len(self.labels)) if label else NO_WORD
        return self.spellings[cell]

    def overflow(self) -> int:
        return self.labels.setdefault(OVERFLOW, len(self.labels))

    def categorical(self, codes: Codes) -> Categorical | None:
        return Categorical(codes, [*self.labels]) if codes.max(initial=NO_WORD) > NO_WORD else None


class ColumnParser:
    def __init__(self, heading: str, sep: str, given: str | None, hint: str | None) -> None:
        self.sep, self.hint, self.notation = sep, hint, Notation(given)
        self.declared: Kind | None = None
        self.words = Vocabulary(heading)
        self.text: Vocabulary | None = None

    @property
    def mark(self) -> str:
        return self.notation.mark or "."

    def parse(self, cells: Sequence[str]) -> Column:
        self.judge(cells)
        text = _coded(cells, dict.fromkeys(cells), self.text) if self.text else None
        with suppress(ValueError):
            numbers = np.array(plain("\0".join(cells), self.mark).split("\0"), dtype=float)
            if len(numbers) == len(cells) and not np.isnan(numbers).any():
                return self.column(numbers, None, text)
        enforce("cell", max(map(len, cells), default=0))
        values = {cell: number(cell, self.mark) for cell in dict.fromkeys(cells)}
        amounts = "\n".join(cell for cell, value in values.items() if value is not None)
        self.add_units(re.findall(UNIT, normalize("NFKC", amounts)))
        words = _coded(cells, [cell for cell, value in values.items() if value is None], self.words)
        return self.column(np.array([values[cell] for cell in cells], dtype=float), words, text)

    def judge(self, cells: Sequence[str]) -> None:
        """Choose the decimal mark, as soon as any cell has one."""
        if self.notation.mark is None:
            self.notation = self.notation.merged(Notation.of(cells, self.sep, self.hint))
            is_month = all(map(MONTH.fullmatch, filter(None, cells)))
            if is_month and any(cell.startswith("0") for cell in cells):
                self.declared = Kind.DATE

    def add_units(self, units: Iterable[str]) -> None:
        known = frozenset(SAME_UNIT.get(unit, unit) for unit in set(units))
        self.notation = self.notation.merged(Notation(units=known))

    def column(
        self, numbers: np.ndarray, words: Categorical | None, text: Categorical | None
    ) -> Column:
        return Column(numbers, words, text, self.notation, self.declared)


def parsers_for(header: Header, options: ReadOptions, sep: str = "") -> list[ColumnParser]:
    """`sep` is empty for a source that has no separator."""
    hints = {header.find(name): mark for name, mark in options.hints.marks}
    parsers = [
        ColumnParser(cell, sep or "\t", options.decimal, hints.get(i))
        for i, cell in enumerate(header.cells)
    ]
    for i in map(header.find, options.hints.labels):
        if i is not None:
            parsers[i].text = Vocabulary("")
    return parsers


def spread(column: Column, at: Codes) -> Column:
    """A column, from its different cells and each row's position among them (-1 for a gap)."""
    words, text = (
        each and Categorical(np.append(each.codes, np.int32(NO_WORD)).take(at), each.labels)
        for each in (column.words, column.text)
    )
    is_text = np.isnan(column.numbers).all()
    numbers = np.broadcast_to(np.nan, len(at)) if is_text else np.append(column.numbers, np.nan)[at]
    return column._replace(numbers=numbers, words=words, text=text)


def _coded(cells: Sequence[str], words: Iterable[str], known: Vocabulary) -> Categorical | None:
    codes = {cell: known.code(cell) for cell in words}
    return known.categorical(np.array([codes.get(cell, NO_WORD) for cell in cells], np.int32))
