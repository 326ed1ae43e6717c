"""Rows that are not data: totals, footnotes and repeats of the header.

Fitted as data, a row of totals would swamp the rest. Each such row is made blank rather than
removed, so that predictions still line up with the rows of their file.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slopewise.tables.cells import (
    FOOTNOTE,
    NO_WORD,
    OVERFLOW,
    REMARK,
    STATISTIC,
    SUBTOTAL,
    TOTAL,
    Floats,
    Mask,
    Places,
    shape,
    tidy,
)
from slopewise.tables.table import Note, Table

CLOSING_ROWS = 50  # more than the totals and footnotes of any report
FEWEST_SUMMED = 5  # rows; fewer may add up to the next by chance
SUMMARY = f"{TOTAL}|{STATISTIC}"
PROSE = r"\S +\S+ +\S|[\u4e00-\u9fff]{6}"


def is_remark(row: Sequence[str], may_be_cut: bool = False) -> bool:
    """Whether cells that do not fill a row are a remark, and not a damaged row of data."""
    if re.match(FOOTNOTE, row[0]):
        return True
    if any(shape(cell) == "n" for cell in row):
        return False
    is_prose = len(row) == 1 and not may_be_cut and re.search(PROSE, row[0])
    return bool(is_prose or re.match(REMARK, row[0]))


class Asides:
    """Blanks such rows in the pieces of one table, which must come in order."""

    def __init__(self) -> None:
        self.lines: list[int] = []
        self._moments: Floats | float = 0.0  # of the earlier pieces
        self._met: set[tuple[int, str]] = set()  # summaries' labels that they have as categories

    def cleared(self, table: Table, is_last: bool = True) -> Table:
        if len(table.names) == 1:
            return table
        table = self._blanked(table, [*_headers(table), *_subtotals(table), *_footnotes(table)])
        if not table.before and table.filled > 2:
            first = int(_filled(table)[0])
            table = self._blanked(table, [first] * self._is_labelled(table, first, TOTAL))
        if not is_last:
            self._moments += _moments(table.numbers)
            self._met |= set(_labels(table, SUMMARY))
            return table
        table = self._blanked(table, self._closing(table))
        notes = [Note("asides", {"lines": [*map(str, sorted(self.lines))]})] if self.lines else []
        return replace(table, notes=(*table.notes, *notes))

    def _closing(self, table: Table) -> list[int]:
        """The summaries at the end, known by their labels or by their numbers."""
        rows, labelled = _filled(table)[2:][-CLOSING_ROWS:].tolist(), []
        while rows:
            if self._is_labelled(table, rows[-1], SUMMARY):
                labelled.append(rows[-1])
            elif not np.isnan(table.numbers[rows[-1]]).all():
                break
            rows.pop()
        if rows and self._is_sum(table, rows[-1]):
            return [rows[-1], *labelled]
        return labelled if len(labelled) != 1 or self._is_summary(table, labelled[0]) else []

    def _is_labelled(self, table: Table, row: int, pattern: str) -> bool:
        """Whether a row has such a label, which no other row has."""
        return any(
            codes[row] != NO_WORD
            and re.match(pattern, labels[codes[row]])
            and (i, labels[codes[row]]) not in self._met
            and np.count_nonzero(codes == codes[row]) == 1
            for i, (codes, labels) in table.words.items()
        )

    def _is_summary(self, table: Table, row: int) -> bool:
        """In a column of text, a lone Max or Average may be a name or a grade."""
        sums, counts = self._moments + _moments(table.numbers[:row])
        strays = (codes[row] != NO_WORD and counts[i] for i, (codes, _) in table.words.items())
        is_mean = _agree(table.numbers[row], sums / np.maximum(counts, 1), 0.01)
        return is_mean or any(strays) or self._is_labelled(table, row, TOTAL)

    def _is_sum(self, table: Table, row: int) -> bool:
        numbers, above = table.numbers[row], table.numbers[:row]
        # The next row of a doubling series is nearly the sum of those above, but not so far out.
        if not (abs(numbers) / 2.1 > np.fmax.reduce(abs(above[-1000:]), initial=0)).any():
            return False
        sums, counts = self._moments + _moments(above)
        return counts.max() >= FEWEST_SUMMED and _agree(numbers, sums, 0.001)

    def _blanked(self, table: Table, rows: list[int]) -> Table:
        if not rows:
            return table
        assert table.blank is not None
        assert table.lines is not None
        self.lines += set(table.lines[rows].tolist())
        table.numbers[rows], table.blank[rows] = np.nan, True
        for codes, _ in table.words.values():
            codes[rows] = NO_WORD
        words = {i: each.compact() for i, each in table.words.items()}
        return replace(table, words={i: each for i, each in words.items() if each.labels})


def _headers(table: Table) -> list[int]:
    """Joining files, or printing pages, repeats the header."""
    names = {i: name for i, name in enumerate(map(tidy, table.header or ())) if name}
    if not names or names.keys() - table.words.keys():
        return []
    same = [
        _has(table, i, name) for i, name in names.items() if OVERFLOW not in table.words[i].labels
    ]
    return _rows(np.all(same, axis=0)) if same else []


def _subtotals(table: Table) -> list[int]:
    """A label that most rows have says what the table is about, as in `sex: 合计`."""
    found = (_rows(_has(table, i, label)) for i, label in _labels(table, SUBTOTAL))
    return [row for rows in found if 2 * len(rows) <= table.filled for row in rows]


def _footnotes(table: Table) -> list[int]:
    """Remarks in the first column, which a spreadsheet has padded to the table's width."""
    first = min(table.words, default=None)
    if first is None or not all(map(table.unnamed, range(first))):
        return []
    codes, labels = table.words[first]
    is_numeric = 2 * np.count_nonzero(np.isnan(table.column(first))) <= table.rows
    named = [code for code, label in enumerate(labels) if re.match(FOOTNOTE, label)]
    # Among words, anything but a named footnote may be a category.
    found = [code for code, w in enumerate(labels) if is_remark([w])] if is_numeric else named
    rows = np.flatnonzero(np.isin(codes, found))
    is_bare = np.isnan(table.numbers[rows]).all(axis=1)
    # The year in `Source: Agency, 2024` may have landed in the second column.
    is_spilt = np.isin(codes[rows], named) & (is_numeric and first == 0)
    return [*rows[is_bare | is_spilt].tolist()]


def _labels(table: Table, pattern: str) -> list[tuple[int, str]]:
    labels = ((i, label) for i, words in table.words.items() for label in words.labels)
    return [(i, label) for i, label in labels if re.match(pattern, label)]


def _has(table: Table, column: int, label: str) -> Mask:
    codes, labels = table.words[column]
    return np.equal(codes, labels.index(label) if label in labels else len(labels))


def _filled(table: Table) -> Places:
    assert table.blank is not None
    return np.flatnonzero(~table.blank).astype(np.int64, copy=False)


def _rows(mask: Mask) -> list[int]:
    return [*np.flatnonzero(mask).tolist()]


def _moments(numbers: Floats) -> Floats:
    """Each column's sum, and its count of numbers."""
    with np.errstate(all="ignore"):
        sums, counts = numbers.sum(axis=0), np.full(numbers.shape[1], len(numbers))
        for i in np.flatnonzero(~np.isfinite(sums)):
            finite = numbers[:, i][np.isfinite(numbers[:, i])]
            sums[i], counts[i] = finite.sum(), len(finite)
    return np.array([sums, counts])


def _agree(numbers: Floats, expected: Floats, tolerance: float) -> bool:
    present = np.isfinite(numbers)
    return bool(present.any()) and np.allclose(numbers[present], expected[present], tolerance, 0)
