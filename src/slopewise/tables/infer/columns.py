"""What a column is as a whole, and its values as numbers or as labels."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from operator import add
from typing import NamedTuple

import numpy as np

from slopewise.caching import cached
from slopewise.engine.data import SMALLEST
from slopewise.errors import InputError
from slopewise.tables.infer import cells
from slopewise.tables.infer.cells import MISSING_NUMBER, NO_WORD, TRUTH, Floats, Mask, fold, spell
from slopewise.tables.infer.missing_codes import Extremes
from slopewise.tables.infer.notation import Notation
from slopewise.tables.ledger import Ledger
from slopewise.tables.limits import MOST_LABELS, OVERFLOW
from slopewise.tables.names import Header
from slopewise.tables.one_hot import categories_of
from slopewise.tables.table import Categorical, Kind, Table

FEW_CATEGORIES = 100  # a column with more is encoded only on request
FEW_GRADES = 12
LARGEST = 1 / SMALLEST  # A fit has to square its numbers.
MANY_VALUES = 1001  # no judgement depends on how many more different numbers there are
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?|oct"
    r"|(sept|nov|dec)(ember)?|october|(янв|фев|апр|сен|окт|ноя|дек)(\w*[рл][ья]|[ртб])?"
    r"|мар(та?)?|ма[йя]|ию[нл][ья]?|авг(уста?)?)"
)
DATE = (
    r"(\w{3},? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d{4}[-/][01]\d$"
    rf"|\d\d?:\d\d|(\d+年)?\d+月\d|\d{{4}}年\d|\d\d?[- ]{_MONTH}\b|{_MONTH}\.?[- ]\d)"
)
INDEX = r"rownames|Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__"
KEY = r"(?i:(^|[\W_])(p?id|№|ид)($|[\W_])|编号|学号|工号)|[a-z\u4e00-\u9fff]I[dD]$"
COUNTER = r"(?i:(^|[\W_])(s?no|nr|num|номер|п/п)\.?$|^(#|index|idx|order|obs|row(number)?|序号)$)"
TIME = r"(?i)day|week|month|year|period|trial|step|epoch|дня|недел|месяц|года"
KEY_OR_COUNTER = re.compile(f"{KEY}|{COUNTER}")


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """The counts that a column is judged by. Those of a table's chunks add up to the whole's."""

    rows: int  # that are not blank
    numbers: int
    values: Floats  # the different numbers, up to MANY_VALUES of them
    extremes: Extremes
    words: Counter[str]
    gaps: Counter[str]  # the words that mean a gap even among text
    notation: Notation
    declared: Kind | None
    excluded: Kind | None
    fault: InputError | None  # the first cell that would be wrong in a column of numbers
    inputs: tuple[int, ...]

    @classmethod
    def of(
        cls, table: Table, i: int, rows: int, ends: tuple[float, float], with_values: bool
    ) -> "ColumnProfile":
        numbers, words, _, notation, declared, excluded, fault, inputs, _ = table.columns[i]
        counts = words.counts() if words else Counter[str]()
        is_plain = -LARGEST < ends[0] <= ends[1] < LARGEST  # and so has no gap either
        if not fault and (counts or declared or not is_plain):
            fault = as_numbers(table, i, LARGEST).fault
        if not is_plain:
            numbers = numbers[~np.isnan(numbers)]
            ends = numbers.min(initial=np.inf), numbers.max(initial=-np.inf)
        values = np.empty(0)
        if with_values or counts or declared or KEY_OR_COUNTER.search(table.names[i]):
            values = _distinct(numbers[: 2 * MANY_VALUES])
            values = values if len(values) == MANY_VALUES else _distinct(numbers)
        gaps = Counter({w: counts.pop(w) for w in [*counts] if fold(w) in table.missing})
        found = values, Extremes.of(numbers, *ends), counts, gaps
        return cls(rows, len(numbers), *found, notation, declared, excluded, fault, inputs)

    def __add__(self, other: "ColumnProfile") -> "ColumnProfile":
        is_full = len(self.values) == MANY_VALUES
        return ColumnProfile(
            self.rows + other.rows,
            self.numbers + other.numbers,
            self.values if is_full else _distinct(np.append(self.values, other.values)),
            self.extremes.merged(other.extremes),
            add_labels(self.words, other.words),
            self.gaps + other.gaps,
            self.notation.merged(other.notation),
            self.declared or other.declared,
            self.excluded or other.excluded,
            self.fault or other.fault,
            self.inputs,
        )

    @property
    def labels(self) -> Counter[str]:
        """Every different cell as a label, numbers too."""
        return self.words + Counter(map(spell, self.values))

    @property
    def needs_text(self) -> bool:
        """Whether it has to be read again to serve as labels."""
        return bool(self.numbers) or self.declared == Kind.DATE

    @property
    def gap_words(self) -> list[str]:
        """What stood in its gaps, the commonest first. An empty cell has no word."""
        counts = self.gaps.copy()
        counts[""] = self.rows - self.numbers - self.words.total() - counts.total()
        if self.kind == Kind.NUMBER:
            counts.update({w: n for w, n in self.words.items() if fold(w) in MISSING_NUMBER})
        return sorted(+counts, key=lambda word: (-counts[word], word)) or [""]

    @property
    def is_constant(self) -> bool:
        """As labels. A column that says yes or nothing is not, unless nothing is a rare slip."""
        gaps = self.rows - self.numbers - self.words.total()
        return len(categories_of(self.labels)) < 2 and (gaps < 2 or 20 * gaps < self.rows)

    @cached
    def variety(self) -> int:
        return len(self.values) + len({*map(fold, self.words)})

    @cached
    def kind(self) -> Kind:
        if self.declared:
            return self.declared
        if not self.words:
            return Kind.NUMBER if self.numbers or self.fault else Kind.EMPTY
        counts = Counter[str]()
        for label, n in self.words.items():
            counts[fold(label)] += n
        strays = [n for w, n in counts.items() if w not in MISSING_NUMBER and w not in TRUTH]
        if not strays and (self.numbers or len(counts.keys() & TRUTH) > 1):
            return Kind.NUMBER
        if self.numbers and _are_strays(strays, self.numbers, len(self.values)):
            return Kind.NUMBER
        if 2 * sum(bool(re.match(DATE, word)) for word in counts) > len(counts):
            return Kind.DATE
        filled, values = counts.total() + self.numbers, self.variety
        if values > FEW_CATEGORIES or (2 * values > filled and (values > 5 or values == filled)):
            return Kind.NAMES
        return Kind.CATEGORY

    def identifies(self, name: str) -> bool:
        """Whether it numbers the rows. The name alone proves nothing: NO is also a gas."""
        values = self.values
        if len(values) < 3 or self.words or (values != values.round()).any():
            return False
        if re.search(TIME, name):  # `Week No` counts time, which is worth fitting.
            return False
        is_distinct = len(values) >= min(0.9 * self.numbers, MANY_VALUES)
        if re.search(KEY, name):
            return is_distinct or len(values) > FEW_CATEGORIES
        low, high = self.extremes.range
        is_dense = self.numbers <= high - low + 1 <= 1.5 * self.numbers
        return bool(re.search(COUNTER, name)) and is_distinct and is_dense


@dataclass(frozen=True, eq=False)
class TableProfile:
    header: Header
    columns: list[ColumnProfile]
    ledger: Ledger  # of the reading

    @classmethod
    def of(cls, table: Table, with_values: bool = True) -> "TableProfile":
        """The different numbers matter only in classes, in keys and beside words."""
        ends = np.c_[table.matrix.min(axis=0), table.matrix.max(axis=0)].tolist()
        ends += [(each.numbers.min(), each.numbers.max()) for each in table.columns[len(ends) :]]
        rows = int(np.count_nonzero(table.is_filled))
        columns = [ColumnProfile.of(table, i, rows, e, with_values) for i, e in enumerate(ends)]
        return cls(table.header, columns, table.ledger)

    def __add__(self, other: "TableProfile") -> "TableProfile":
        columns = list(map(add, self.columns, other.columns))
        return replace(self, columns=columns, ledger=self.ledger + other.ledger)

    def kind(self, i: int) -> Kind:
        """What a column is taken for unless the user names it."""
        column, name = self.columns[i], self.header.names[i]
        is_first = i == 0 and self.header.is_unnamed(0) and not self.header.is_absent
        if is_first or re.fullmatch(INDEX, name):  # as pandas and R write their row labels
            return Kind.INDEX
        return column.excluded or (Kind.IDENTIFIER if column.identifies(name) else column.kind)


def add_labels(first: Counter[str], second: Counter[str]) -> Counter[str]:
    """Add counts, without telling apart any more of what are clearly names or free text."""
    total = first.copy()
    for label, n in second.items():
        total[label if label in total or len(total) < MOST_LABELS else OVERFLOW] += n
    return total


def _distinct(numbers: Floats) -> Floats:
    ordered = np.sort(numbers)  # np.unique would import numpy.ma
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])[:MANY_VALUES].copy()


def _are_strays(words: list[int], numbers: int, values: int) -> bool:
    """Whether words, each seen so many times, are slips among numbers of so many values."""
    share = sum(words) / (sum(words) + numbers)
    grades = values + len(words) <= FEW_GRADES and min(words) >= 3 and share >= 0.05  # 1, 2, 3+
    codes = len(words) > 20 and share >= 0.1  # 113803, PC 17599
    return not grades and not codes and (share <= 0.5 or values > 2 * len(words))


class Numbers(NamedTuple):
    values: Floats  # NaN where a cell is missing or wrong
    wrong: Mask | None = None
    fault: InputError | None = None  # of the first wrong cell

    def checked(self) -> Floats:
        if self.fault:
            raise self.fault
        return self.values


def as_numbers(table: Table, i: int, limit: float = np.inf) -> Numbers:
    column = table.columns[i]
    numbers = column.numbers
    if column.fault or column.declared in (Kind.DATE, Kind.OTHER):
        fault = column.fault or table.fault("tables.not_numeric", 0, i)
        return Numbers(np.full(table.rows, np.nan), np.ones(table.rows, bool), fault)
    if words := column.words:
        known = TRUTH | dict.fromkeys(MISSING_NUMBER | table.missing, np.nan)
        if (numbers < 0).any():
            known |= {w: -float(w[0]) for w in words.labels if re.fullmatch(cells.SCHOOL_MARK, w)}
        meanings = np.array([*(known.get(fold(label), np.inf) for label in words.labels), np.nan])
        numbers = np.where(words.codes == NO_WORD, numbers, meanings.take(words.codes))
    if not (wrong := abs(numbers) >= limit).any():
        return Numbers(numbers)
    row, key, text = int(wrong.argmax()), "infinite", ""
    if words and words.codes[row] != NO_WORD:
        text = words.labels[words.codes[row]]
        key = "stray" if cells.any_number(text) is None else "other_decimal"
    fault = table.fault(f"tables.{key}", row, i, text=cells.shorten(text))
    return Numbers(np.where(wrong, np.nan, numbers), wrong, fault)


def as_labels(table: Table, i: int) -> Categorical:
    """Every cell of a column as a label, numbers too."""
    column = table.columns[i]
    if column.text:
        return column.text
    codes, labels = column.words or (np.full(table.rows, NO_WORD, np.int32), [])
    if not (present := ~np.isnan(column.numbers)).any():
        return Categorical(codes, labels)
    values, positions = np.unique(column.numbers[present], return_inverse=True)
    codes = codes.copy()
    codes[present] = len(labels) + np.minimum(positions, MOST_LABELS)
    return Categorical(codes, labels + [spell(value) for value in values[: MOST_LABELS + 1]])
