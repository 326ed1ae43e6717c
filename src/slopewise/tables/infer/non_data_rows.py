"""Rows that are not data: totals, remarks and repeats of the header.

A row is a total only if its numbers prove it. Such a row is made blank rather than removed, so
that the rest still line up with an array of targets or weights.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache, reduce
from math import comb, log10
from typing import Any, NamedTuple

import numpy as np

from slopewise.tables.infer.cells import NO_WORD, Floats, shape, tidy
from slopewise.tables.ledger import Note
from slopewise.tables.limits import MOST_LABELS
from slopewise.tables.options import Hints
from slopewise.tables.table import Table

NEARBY = 50  # rows; every chunk but the last has more, and the last has the closing ones
TOTAL = r"(?i:total|\bsum(me?|a)?\b|gesamt|итог|всего|сумма|[小合总]\s*计|总和|汇总)"
STATISTIC = (
    r"(?i:^\s*(?:average|mean|median|min(?:imum)?|max(?:imum)?|sd|st\.? ?dev|std|count"
    r"|среднее(?: значение)?|медиана|минимум|максимум"
    r"|平均值?|均值|中位数|最[大小]值|标准差)[\s.:：]*$)"
)
SUMMARY = f"{TOTAL}|{STATISTIC}"
FOOTNOTE = (
    r"(?i:\s*([*†]+ ?[^\W\d]"
    r"|((data )?sources?|notes?|источники?|примечани[ея]|注|(数据|资料)?来源)[:：]))"
)
REMARK = r"\s*([*†#]|```|[(（]\d+ \w|\d+[)）]|[(（]?[^\W\d][^:：]*(: |：))|[-=+ ]{3,}$"
PROSE = r"\S +\S+ +\S|[\u4e00-\u9fff]{6}"

# Evidence is counted in decimal digits that would have to agree by chance.
PROOF = 3.0
LABEL = 2.0  # what a word such as Total is worth, and twice that once it has been right
OUTSIZED = 2.0  # and a number five times any of its terms

# Each chunk of a column of names has the same thousands of labels.
_is_summary, _is_total, _is_footnote = (
    lru_cache(4 * MOST_LABELS)(re.compile(each).search) for each in (SUMMARY, TOTAL, f"^{FOOTNOTE}")
)


def is_remark(row: Sequence[str], may_be_cut: bool = False) -> bool:
    """Whether cells that do not fill a row are a remark, and not a damaged row of data."""
    if re.match(FOOTNOTE, row[0]):
        return True
    if any(shape(cell) == "n" for cell in row):
        return False
    is_prose = len(row) == 1 and not may_be_cut and re.search(PROSE, row[0])
    return bool(is_prose or re.match(REMARK, row[0]))


class Sums(NamedTuple):
    """Of each column, over some rows."""

    total: Floats
    count_: Floats
    largest: Floats  # in magnitude

    @classmethod
    def of(cls, rows: Floats) -> "Sums":
        total, count = rows.sum(axis=0), np.full(rows.shape[1], float(len(rows)))
        for i in np.flatnonzero(~np.isfinite(total)):
            finite = rows[:, i][np.isfinite(rows[:, i])]
            total[i], count[i] = finite.sum(), len(finite)
        extremes = np.fmax.reduce(rows, initial=0), -np.fmin.reduce(rows, initial=0)
        return cls(total, count, np.maximum(*extremes))

    def plus(self, other: "Sums") -> "Sums":
        largest = np.maximum(self.largest, other.largest)
        return Sums(self.total + other.total, self.count_ + other.count_, largest)

    def at(self, index: Any) -> "Sums":
        """Some of a stack of sums."""
        return Sums(self.total[index], self.count_[index], self.largest[index])

    def are_in(self, row: Floats, label: float = 0) -> bool:
        """Whether a row holds these sums, given the evidence of its label.

        Its other columns may hold means or ratios.
        """
        error, ratio = abs(row - self.total) / abs(row), abs(row) / self.largest
        is_outsized = ratio >= 5
        # The terms may have been rounded, and a large total may count rows that are not shown.
        agree = error <= np.where(is_outsized & bool(label), 0.2, 0.001)
        if not label:  # Each term of a doubling series is the sum of those before.
            agree &= (ratio > 1.05) & (abs(ratio - 2) > 0.01) & (self.count_ > 1)
            agree &= (abs(ratio - 1.5) > 0.002) | (self.count_ > 3)  # So is 3h in 0, h, 2h, 3h.
        digits: dict[float, float] = {}  # Proportional columns agree together, and count once.
        for i in np.flatnonzero(agree).tolist():
            written = log10(int(f"{abs(row[i]):.14e}".split("e")[0].replace(".", "").rstrip("0")))
            written = max(written, log10(abs(row[i]))) if label else written
            key = round(ratio[i], 3) if ratio[i] > 1 else -i
            digits[key] = min(digits.get(key, 15), written, -np.log10(error[i]))
        if not digits:
            return False
        columns, agreeing = int(np.count_nonzero(abs(row) > 0)), int(agree.sum())
        evidence = sum(digits.values()) - log10(comb(columns, agreeing))
        evidence += OUTSIZED if is_outsized[agree].any() else -(2 * agreeing < columns)
        rows = self.count_[agree].max()  # A few agree more easily.
        return bool(evidence + label - (2 * (rows < 2) if label else max(5 - rows, 0)) >= PROOF)


class NonDataRows:
    """Blanks such rows in the chunks of one table, which must come in order."""

    def __init__(
        self,
        width: int,
        numeric: Collection[int],
        hints: Hints,
        reread: Callable[[], Iterable[Floats]] = tuple,
    ) -> None:
        """`reread` gives the numbers of all the chunks, if there are several."""
        self.is_off = bool(hints.needed) or width == 1  # When predicting, any row could be data.
        self.reread = reread
        self.numeric = {*numeric}  # the columns that hold numbers, by the first rows
        #: The sums since each recent group began, the latest first. The last are of all the rows.
        self.spans = Sums(*np.zeros((3, 1, width)))
        self.follows_total = False
        self.record = Counter[str]()  # for each word such as Total: times proven, less times not
        self.seen = Counter[str]()

    @np.errstate(all="ignore")
    def cleared(self, table: Table, following: Table | None) -> Table:
        if self.is_off:
            return table
        if not table.before and self._begins_with_total(table, following):
            table = _blanked(table, "totals", [0])
        table = _blanked(table, "repeated_header", _headers(table))
        table = _blanked(table, "remarks", self._remarks(table))
        summaries = _labels(table, _is_summary)
        self.seen.update(summaries.values())
        if following is None:
            table = _blanked(table, "totals", self._statistics(table, summaries))
        totals, doubtful = self._totals(table, following)
        notes = Note.about("unproven_total", table.lines_of(doubtful))
        return _blanked(table, "totals", totals).noting(*notes)

    def _begins_with_total(self, table: Table, following: Table | None) -> bool:
        """Whether the first row sums all the others.

        A large file has to be read through to tell, so the row must first outweigh the next ones.
        """
        if not np.isnan(first := table.matrix[0]).any():  # A label or a gap must set it apart.
            return False
        sizes = abs(_below(table, 0, following))
        outweighs = abs(first) > 0.999 * np.nansum(sizes, axis=0)
        outweighs &= (sizes > 0).sum(axis=0) >= NEARBY / 5  # Any value outweighs zeros.
        if len(sizes) == NEARBY and not outweighs.any():
            return False
        chunks = iter(self.reread() if following else [table.matrix])
        sums = Sums.of(next(chunks)[1:])
        return reduce(Sums.plus, map(Sums.of, chunks), sums).are_in(first)

    def _remarks(self, table: Table) -> Sequence[int]:
        """Remarks in the first column, which a spreadsheet has padded to the table's width."""
        first = next((i for i, column in enumerate(table.columns) if column.words), None)
        if first is None or not all(map(table.header.is_unnamed, range(first))):
            return []
        words, is_numeric = table.columns[first].words, first in self.numeric
        assert words
        is_footnote = words.where(_is_footnote)
        # Among words, anything but a named footnote may be a category.
        rows = np.flatnonzero(words.where(lambda w: is_remark([w])) if is_numeric else is_footnote)
        is_bare = np.isnan(table.matrix[rows]).all(axis=1)
        # The year in `Source: Agency, 2024` may have landed in the second column.
        return [*rows[is_bare | (is_footnote[rows] & (is_numeric and first == 0))]]

    def _statistics(self, table: Table, labels: dict[int, str]) -> list[int]:
        """Closing rows such as Min and Max. A lone Max or Average may be a name or a grade."""
        closing = []
        for row in range(table.rows)[: -NEARBY - 1 : -1]:
            if row in labels and self.seen[labels[row]] == 1:
                closing.append(row)
            elif not np.isnan(table.matrix[row]).all():
                break
        rows = [row for row in closing if re.search(STATISTIC, labels[row])]
        if len(closing) == len(rows) == 1 and not self._is_misplaced(table, rows[0]):
            total, count, _ = self.spans.at(-1).plus(Sums.of(table.matrix[: rows[0]]))
            differs = abs(table.matrix[rows[0]] - total / count) > 0.01 * abs(total / count)
            return [] if differs.any() else rows
        return rows

    def _is_misplaced(self, table: Table, row: int, pattern: str = SUMMARY) -> bool:
        """Whether a row has its label in a column of numbers, as no row of data can."""
        columns = (column.words for i, column in enumerate(table.columns) if i in self.numeric)
        labels = (w.labels[w.codes[row]] for w in columns if w and w.codes[row] != NO_WORD)
        return any(shape(label) == "w" and re.search(pattern, label) for label in labels)

    def _totals(self, table: Table, following: Table | None) -> tuple[list[int], list[int]]:
        """The rows that are totals, and those that are only labelled so."""
        numbers, labels = table.matrix, _labels(table, _is_total)
        last = None if following else _last_with_numbers(numbers)
        totals, doubtful, start = list[int](), [], 0
        for row in sorted({*labels, *filter(None, [last])}):
            found = _is_total(labels.get(row, ""))
            word = found[0].casefold() if found else ""
            is_misplaced = bool(word) and self._is_misplaced(table, row)
            if self.record[word] < -2 and row != last and not is_misplaced:  # It is in a name.
                continue
            totals += self._unlabelled(numbers, start, row)
            is_labelled = bool(word) and self.record[word] >= 0
            worth = LABEL * (is_labelled or self._is_misplaced(table, row, ""))
            worth *= 2 if self.record[word] > 0 else 1
            is_total = is_misplaced or self._closes_group(numbers[row], worth)
            is_total = is_total or (is_labelled and _heads(table, row, following, labels, worth))
            self._pass(numbers[row], is_total, ends_group=True)
            totals += [row] * is_total
            doubtful += [row] * (is_labelled and not is_total)
            self.record[word] += 1 if is_total else -1
            start = row + 1
        return totals + self._unlabelled(numbers, start, len(numbers)), doubtful

    def _unlabelled(self, numbers: Floats, start: int, stop: int) -> list[int]:
        """Search windows that grow with the group for a row that equals its running sum."""
        totals = list[int]()
        while start < stop:
            size = 64 + 3 * int(self.spans.count_[0].max())
            window = numbers[start : min(start + size, stop)]
            sums = Sums.of(window)
            row = 0 if self.follows_total else self._candidate(window, sums)
            if row is None:
                self.spans = self.spans.plus(sums)
                start += len(window)
                continue
            self.spans = self.spans.plus(Sums.of(window[:row]))
            # Inside a table, a total has a label or an empty cell to set it apart.
            is_total = np.isnan(window[row]).any() and self._closes_group(window[row])
            self._pass(window[row], bool(is_total), ends_group=bool(is_total))
            totals += [start + row] * bool(is_total)
            start += row + 1
        return totals

    def _candidate(self, window: Floats, sums: Sums) -> int | None:
        group = self.spans.at(0)
        columns = sums.largest > 1.05 * group.largest  # A total outgrows its terms.
        if not columns.any() or sums.count_.min() == len(window):
            return None
        values = np.nan_to_num(window[:, columns], posinf=0, neginf=0)
        above = group.total[columns] + values.cumsum(axis=0) - values
        largest = np.maximum.accumulate(np.vstack([group.largest[columns], abs(values[:-1])]))
        hits = (abs(values - above) <= 0.001 * abs(values)) & (abs(values) > 1.05 * largest)
        return next(iter(np.flatnonzero(hits.any(axis=1)).tolist()), None)

    def _closes_group(self, row: Floats, label: float = 0) -> bool:
        """Whether a row sums its own group, several groups, or all of them."""
        near = np.flatnonzero((abs(self.spans.total - row) <= 0.2 * abs(row)).any(axis=1))
        return any(self.spans.at(i).are_in(row, label) for i in near)

    def _pass(self, row: Floats, is_total: bool, ends_group: bool) -> None:
        self.follows_total = is_total or (self.follows_total and bool(np.isnan(row).all()))
        if not is_total:
            self.spans = self.spans.plus(Sums.of(row[None]))
        if ends_group:
            self.spans = self.spans.at([0, *range(len(self.spans.total) - 1)[:NEARBY], -1])
            for each in self.spans:
                each[0] = 0


def _heads(
    table: Table, row: int, following: Table | None, labels: Collection[int], label: float
) -> bool:
    """Whether a row sums those below it, up to the next such label, or outweighs a long run."""
    ends = [n for n in range(NEARBY) if row + 1 + n in labels]
    if following and (rest := table.rows - row - 1) < NEARBY:
        ends += [rest + n for n in _labels(following, _is_total)]
    below = _below(table, row, following)[: min(ends, default=NEARBY)]
    sums, cells = Sums.of(below), table.matrix[row]
    outweighs = len(below) == NEARBY and ((cells >= sums.total) & (cells >= 5 * sums.largest)).any()
    return bool(outweighs) or sums.are_in(cells, label)


def _below(table: Table, row: int, following: Table | None) -> Floats:
    """The numbers of the next rows, wherever the chunks were cut."""
    later = [following.matrix[:NEARBY]] if following else []
    return np.vstack([table.matrix[row + 1 :][:NEARBY], *later])[:NEARBY]


def _last_with_numbers(numbers: Floats) -> int | None:
    rows = range(len(numbers))[: -NEARBY - 1 : -1]
    return next((row for row in rows if not np.isnan(numbers[row]).all()), None)


def _labels(table: Table, is_chosen: Callable[[str], object]) -> dict[int, str]:
    """The rows that have such a label."""
    found: dict[int, str] = {}
    for words in filter(None, (column.words for column in table.columns)):
        rows = np.flatnonzero(words.where(is_chosen))
        found |= {row: words.labels[words.codes[row]] for row in rows.tolist()}
    return found


def _headers(table: Table) -> Sequence[int]:
    """Joining files, or printing pages, repeats the header."""
    has_name = []
    for name, column in zip(map(tidy, table.header.cells), table.columns, strict=True):
        if name and not column.words:
            return []
        if name and column.words:
            has_name.append(column.words.where(name.__eq__))
    return [*np.flatnonzero(np.all(has_name, axis=0))] if has_name else []


def _blanked(table: Table, code: str, rows: Sequence[int]) -> Table:
    if not rows:
        return table
    assert table.blank is not None
    table.matrix[rows], table.blank[rows] = np.nan, True
    for column in table.columns:
        for words in filter(None, (column.words, column.text)):
            words.codes[rows] = NO_WORD
    return table.noting(*Note.about(code, table.lines_of(sorted(rows))))
