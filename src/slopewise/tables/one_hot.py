"""Labels to categories, and categories to columns of 0 and 1."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from slopewise.tables.infer.cells import NO_WORD, Codes, Floats, any_number, fold, number
from slopewise.tables.limits import enforce
from slopewise.tables.table import Categorical

GAP = ""  # the label of a gap that serves as a category

#: For each feature, its categories with the baseline first; None for a column of numbers.
Levels = Sequence[Sequence[str] | None]


def categories_of(counts: Counter[str]) -> list[str]:
    """The sorted categories, each in its commonest spelling."""
    spellings = sorted(counts, key=lambda label: (-counts[label], label))
    chosen = {_key(label): label for label in reversed(spellings)}
    return sorted(spellings if _case_matters(spellings) else chosen.values(), key=order)


def order(label: str) -> tuple[bool, bool, float, str, str]:
    """The gap, numbers by size, then words; yes comes after no, whatever the alphabet says."""
    value = number(label, ".")
    is_yes = fold(label) in ("да", "истина")
    return bool(label), is_yes, np.inf if value is None else value, fold(label), label


def _key(label: str) -> str:
    return re.sub(r"^(-?\d+)\.0$", r"\1", fold(label))


def _case_matters(labels: list[str]) -> bool:
    """It does in genotypes, and in codes that nothing else tells apart."""
    labels = [label for label in labels if label]
    if all(re.fullmatch(r"(?:([a-z])\1)+", label.lower()) for label in labels):
        return True
    is_code = (len(w) <= 2 or w not in (w.lower(), w.upper(), w.title()) for w in labels)
    return len({*map(fold, labels)}) == 1 and all(map(str.isalpha, labels)) and any(is_code)


def positions_in(categories: Sequence[str], column: Categorical) -> Codes:
    """For each row, which category it has: NO_WORD if none, len(categories) if an unknown one."""
    exact = {label: i for i, label in enumerate(categories)}
    loose = {_key(label): i for label, i in exact.items()}
    by_value = {v: i for label, i in exact.items() if (v := any_number(label)) is not None}

    def position(label: str) -> int:
        found = exact.get(label, loose.get(_key(label)))
        if found is None and by_value and (value := any_number(label)) is not None:
            found = by_value.get(value)
        return len(categories) if found is None else found

    return np.array([*map(position, column.labels), NO_WORD], np.int32).take(column.codes)


def design_matrix(columns: Sequence[Floats | Categorical], levels: Levels) -> Floats:
    """Numbers as they are, and a column for each category but the first. No category gives NaN."""
    rows = len(columns[0].codes if isinstance(columns[0], Categorical) else columns[0])
    enforce("cells", rows * (width := sum(map(_width, levels))))
    matrix = np.empty((rows, width), order="F")
    outputs = iter(matrix.T)
    for column, categories in zip(columns, levels, strict=True):
        if not isinstance(column, Categorical):
            next(outputs)[:] = column
            continue
        assert categories is not None
        positions = positions_in(categories, column)
        gaps = np.flatnonzero((positions == NO_WORD) | (positions == len(categories)))
        for position, output in zip(range(1, len(categories)), outputs, strict=False):
            output[:], output[gaps] = positions == position, np.nan
    return matrix


def change_of_levels(old: Levels, new: Levels) -> tuple[Floats, Floats]:
    """The matrix and shift that take the columns [X, y] from one set of categories to another."""
    matrix = np.zeros((sum(map(_width, old)) + 1, sum(map(_width, new)) + 1))
    shift, row, column = np.zeros(matrix.shape[1]), 0, 0
    for before, after in zip([*old, None], [*new, None], strict=True):
        rows, columns = slice(row, row + _width(before)), slice(column, column + _width(after))
        row, column = rows.stop, columns.stop
        if before is None or after is None:
            matrix[rows, columns] = 1
        elif before and len(after) > 1:
            labels = Categorical(np.arange(len(before), dtype=np.int32), [*before])
            indicators = design_matrix([labels], [after])
            matrix[rows, columns], shift[columns] = indicators[1:] - indicators[0], indicators[0]
    return matrix, shift


def _width(categories: Sequence[str] | None) -> int:
    return 1 if categories is None else max(len(categories) - 1, 0)
