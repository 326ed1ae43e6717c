"""What a column is as a whole, and its values as numbers or as categories."""

import re
from collections import Counter
from enum import StrEnum

import numpy as np

from slopewise.tables import cells
from slopewise.tables.cells import MISSING_NUMBER, NO_WORD, TRUTH, Floats, fold, spell
from slopewise.tables.table import Table, Words

FEW_CATEGORIES = 100  # a column with more is encoded only on request
FEW_GRADES = 12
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


def kind_of(table: Table, column: int) -> Kind:
    if column in table.declared:
        return Kind(table.declared[column])
    numbers = table.numbers[:, column]
    if column not in table.words:
        return Kind.EMPTY if np.isnan(numbers[0]) and np.isnan(numbers).all() else Kind.NUMBER
    counts = Counter[str]()
    for label, n in _count(table.words[column]).items():
        counts[fold(label)] += n
    numbers = numbers[~np.isnan(numbers)]
    strays = [n for word, n in counts.items() if word not in MISSING_NUMBER and word not in TRUTH]
    if not strays and (len(numbers) or counts.keys() & TRUTH):
        return Kind.NUMBER
    values = len(np.unique(numbers)) if len(numbers) else 0  # the call imports numpy.ma
    if len(numbers) and _are_strays(strays, len(numbers), values):
        return Kind.NUMBER
    if 2 * sum(bool(re.match(DATE, word)) for word in counts) > len(counts):
        return Kind.DATE
    filled, values = counts.total() + len(numbers), values + len(counts)
    if values > FEW_CATEGORIES or (2 * values > filled and (values > 5 or values == filled)):
        return Kind.NAMES
    rows = table.rows - (0 if table.blank is None else int(table.blank.sum()))
    return Kind.SPARSE if 2 * filled < rows else Kind.CATEGORY


def _are_strays(words: list[int], numbers: int, values: int) -> bool:
    """Whether words, each seen so many times, are slips among numbers of so many values."""
    share = sum(words) / (sum(words) + numbers)
    grades = values + len(words) <= FEW_GRADES and min(words) >= 3 and share >= 0.05  # 1, 2, 3+
    codes = len(words) > 20 and share >= 0.1  # 113803, PC 17599
    return not grades and not codes and (share <= 0.5 or values > 2 * len(words))


def as_numbers(table: Table, column: int) -> Floats:
    """The column's numbers, NaN where one is missing. Any other cell is an error."""
    numbers = table.numbers[:, column]
    if column in table.declared and table.declared[column] != Kind.CATEGORY:
        raise table.fault("tables.not_numeric", 0, column)
    if column in table.words:
        codes, labels = table.words[column]
        words = [fold(label) for label in labels]
        stray = np.array([w not in TRUTH and w not in MISSING_NUMBER for w in words] + [False])
        if stray[codes].any():
            row = int(stray[codes].argmax())
            text = labels[codes[row]]
            other_mark = any(cells.number(text, mark) is not None for mark in ".,")
            key = "tables.other_decimal" if other_mark else "tables.stray"
            raise table.fault(key, row, column, text=shorten(text))
        meanings = np.array([TRUTH.get(word, np.nan) for word in words])
        numbers = np.where(codes == NO_WORD, numbers, meanings[codes])
    if (infinite := np.isinf(numbers)).any():
        raise table.fault("tables.infinite", int(infinite.argmax()), column)
    return numbers


def as_labels(table: Table, column: int) -> Words:
    """Every cell of the column as a label, numbers too."""
    numbers = table.numbers[:, column]
    codes, labels = table.words.get(column) or (np.full(table.rows, NO_WORD, np.int32), [])
    present = ~np.isnan(numbers)
    if not present.any():
        return Words(codes, labels)
    values, positions = np.unique(numbers[present], return_inverse=True)
    codes = codes.copy()
    codes[present] = len(labels) + np.minimum(positions, cells.MOST_SPELLINGS)
    return Words(codes, labels + [spell(value) for value in values[: cells.MOST_SPELLINGS + 1]])


def categories_of(words: Words) -> tuple[list[str], list[str]]:
    """The sorted categories, each in its commonest spelling, and the spellings merged into them."""
    spellings = [label for label, _ in _count(words).most_common()]
    chosen = {fold(label): label for label in reversed(spellings)}
    # Where letter case is the only difference, as in AA, Aa and aa, it is the point.
    categories = spellings if len(chosen) == 1 else list(chosen.values())
    return sorted(categories, key=_order), sorted(set(spellings) - set(categories))


def positions_in(categories: list[str], words: Words) -> cells.Codes:
    """For each row, which category it has: NO_WORD if none, len(categories) if an unknown one."""
    exact = {label: i for i, label in enumerate(categories)}
    loose = {fold(label): i for label, i in exact.items()}
    found = [exact.get(label, loose.get(fold(label), len(exact))) for label in words.labels]
    return np.array([*found, NO_WORD], np.int32)[words.codes]


def shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:59]}…"


def _count(words: Words) -> Counter[str]:
    counts = np.bincount(words.codes + 1, minlength=len(words.labels) + 1)[1:]
    return +Counter(dict(zip(words.labels, counts.tolist(), strict=True)))


def _order(label: str) -> tuple[bool, float, str, str]:
    """Numbers by size, then words; yes comes after no, whatever the alphabet says."""
    value = cells.number(label, ".")
    return fold(label) in ("да", "истина"), np.inf if value is None else value, fold(label), label
