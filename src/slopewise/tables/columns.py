"""What a column is as a whole, and its values as numbers or as categories."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopewise.caching import cached
from slopewise.errors import InputError
from slopewise.tables import cells
from slopewise.tables.cells import (
    MISSING_NUMBER,
    MOST_SPELLINGS,
    NO_WORD,
    OVERFLOW,
    SCHOOL_MARK,
    TRUTH,
    Floats,
    fold,
    spell,
)
from slopewise.tables.table import Table, Words

FEW_CATEGORIES = 100  # a column with more is encoded only on request
FEW_GRADES = 12
MANY_VALUES = 1001  # no judgement depends on how many more different numbers there are
_MONTH = "(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|"
_MONTH += "янв|фев|ма[рйя]|апр|ию[нл]|авг|сен|окт|ноя|дек)"
DATE = (
    r"(\w{3},? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d{4}[-/][01]\d$"
    rf"|\d\d?:\d\d|(\d+年)?\d+月\d|\d{{4}}年\d|\d\d?[- ]{_MONTH}|{_MONTH}\w*\.?[- ]\d)"
)


class Kind(StrEnum):
    """All but the first two are also the reasons for which a column is left out."""

    NUMBER = "number"
    CATEGORY = "category"
    NAMES = "names"
    DATE = "date"
    INDEX = "index"
    EMPTY = "empty"
    SPARSE = "sparse"
    CONSTANT = "constant"
    OTHER = "other"
    DROPPED = "dropped"


@dataclass(frozen=True, eq=False)
class Profile:
    """The counts that a column is judged by. Those of a table's pieces add up to the whole's."""

    rows: int  # that are not blank
    numbers: int
    values: Floats  # the different numbers, up to MANY_VALUES of them
    words: Counter[str]
    declared: str | None
    fault: InputError | None  # the first cell that would be wrong in a column of numbers

    @classmethod
    def of(cls, table: Table, column: int, finite: bool, with_values: bool) -> "Profile":
        numbers, words, fault = table.column(column), table.words.get(column), None
        if words or column in table.declared or not finite:
            try:
                as_numbers(table, column)
            except InputError as error:
                fault = error.with_traceback(None)  # which would hold on to the piece
        numbers = numbers if finite else numbers[~np.isnan(numbers)]
        values = np.empty(0)
        if with_values or words or column in table.declared:
            values = _distinct(numbers[: 2 * MANY_VALUES])
            values = values if len(values) == MANY_VALUES else _distinct(numbers)
        counts = count_labels(words) if words else Counter[str]()
        return cls(table.filled, len(numbers), values, counts, table.declared.get(column), fault)

    def __add__(self, other: "Profile") -> "Profile":
        is_full = len(self.values) == MANY_VALUES
        return Profile(
            self.rows + other.rows,
            self.numbers + other.numbers,
            self.values if is_full else _distinct(np.append(self.values, other.values)),
            add_labels(self.words, other.words),
            self.declared or other.declared,
            self.fault or other.fault,
        )

    @property
    def labels(self) -> Counter[str]:
        """Every different cell as a label, numbers too."""
        return self.words + Counter(map(spell, self.values))

    @cached
    def kind(self) -> Kind:
        if self.declared:
            return Kind(self.declared)
        if not self.words:
            return Kind.NUMBER if self.numbers else Kind.EMPTY
        counts = Counter[str]()
        for label, n in self.words.items():
            counts[fold(label)] += n
        strays = [n for w, n in counts.items() if w not in MISSING_NUMBER and w not in TRUTH]
        if not strays and (self.numbers or counts.keys() & TRUTH):
            return Kind.NUMBER
        if self.numbers and _are_strays(strays, self.numbers, len(self.values)):
            return Kind.NUMBER
        if 2 * sum(bool(re.match(DATE, word)) for word in counts) > len(counts):
            return Kind.DATE
        filled, values = counts.total() + self.numbers, len(self.values) + len(counts)
        if values > FEW_CATEGORIES or (2 * values > filled and (values > 5 or values == filled)):
            return Kind.NAMES
        return Kind.SPARSE if 2 * filled < self.rows else Kind.CATEGORY


def add_labels(first: Counter[str], second: Counter[str]) -> Counter[str]:
    """Add counts, without telling apart any more of what are clearly names or free text."""
    total = first.copy()
    for label, n in second.items():
        total[label if label in total or len(total) < MOST_SPELLINGS else OVERFLOW] += n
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


def as_numbers(table: Table, column: int) -> Floats:
    """The column's numbers, NaN where one is missing. Any other cell is an error."""
    numbers = table.column(column)
    if column in table.declared and table.declared[column] != Kind.CATEGORY:
        raise table.fault("tables.not_numeric", 0, column)
    if column in table.words:
        codes, labels = table.words[column]
        known = TRUTH | dict.fromkeys(MISSING_NUMBER, np.nan)
        if (numbers < 0).any():
            known |= {w: -float(w[0]) for w in labels if re.fullmatch(SCHOOL_MARK, w)}
        words = [fold(label) for label in labels]
        stray = np.array([word not in known for word in words] + [False])
        # The first fault of either sort.
        row = int((stray.take(codes) | np.isinf(numbers)).argmax())
        if stray[codes[row]]:
            text = labels[codes[row]]
            other_mark = cells.any_number(text) is not None
            key = "tables.other_decimal" if other_mark else "tables.stray"
            raise table.fault(key, row, column, text=shorten(text))
        meanings = np.array([known.get(word, np.nan) for word in words])
        numbers = np.where(codes == NO_WORD, numbers, meanings[codes])
    if (infinite := np.isinf(numbers)).any():
        raise table.fault("tables.infinite", int(infinite.argmax()), column)
    return numbers


def as_labels(table: Table, column: int) -> Words:
    """Every cell of the column as a label, numbers too."""
    numbers = table.column(column)
    codes, labels = table.words.get(column) or (np.full(table.rows, NO_WORD, np.int32), [])
    present = ~np.isnan(numbers)
    if not present.any():
        return Words(codes, labels)
    values, positions = np.unique(numbers[present], return_inverse=True)
    codes = codes.copy()
    codes[present] = len(labels) + np.minimum(positions, MOST_SPELLINGS)
    return Words(codes, labels + [spell(value) for value in values[: MOST_SPELLINGS + 1]])


def categories_of(labels: Words | Counter[str]) -> tuple[list[str], list[str]]:
    """The sorted categories, each in its commonest spelling, and the spellings merged into them."""
    counts = count_labels(labels) if isinstance(labels, Words) else labels
    spellings = [label for label, _ in counts.most_common()]
    chosen = {fold(label): label for label in reversed(spellings)}
    # Where letter case is all that tells short codes apart, as in AA, Aa and aa, it is the point.
    are_codes = len(chosen) == 1 and all(len(label) <= 2 and label.isalpha() for label in spellings)
    categories = spellings if are_codes else list(chosen.values())
    return sorted(categories, key=_order), sorted(set(spellings) - set(categories))


def positions_in(categories: list[str], words: Words) -> cells.Codes:
    """For each row, which category it has: NO_WORD if none, len(categories) if an unknown one."""
    exact = {label: i for i, label in enumerate(categories)}
    loose = {fold(label): i for label, i in exact.items()}
    found = [exact.get(label, loose.get(fold(label), len(exact))) for label in words.labels]
    return np.array([*found, NO_WORD], np.int32).take(words.codes)


def shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:59]}…"


def count_labels(words: Words) -> Counter[str]:
    return +Counter(dict(zip(words.labels, words.counts().tolist(), strict=True)))


def _order(label: str) -> tuple[bool, float, str, str]:
    """Numbers by size, then words; yes comes after no, whatever the alphabet says."""
    value = cells.number(label, ".")
    return fold(label) in ("да", "истина"), np.inf if value is None else value, fold(label), label
