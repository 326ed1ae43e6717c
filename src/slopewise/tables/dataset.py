"""Choosing the target, the features and the rows of a fit, with a record of each choice."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from slopewise.errors import InputError
from slopewise.tables.cells import NO_WORD, Floats, Mask
from slopewise.tables.columns import (
    Kind,
    as_labels,
    as_numbers,
    categories_of,
    kind_of,
    positions_in,
    shorten,
)
from slopewise.tables.encoding import Encoding, Feature, all_finite
from slopewise.tables.limits import enforce
from slopewise.tables.table import Note, Table, Words
from slopewise.words import say


@dataclass(frozen=True, eq=False)
class Dataset:
    """The arrays of a fit. They may be views of the table, so treat them as read-only."""

    X: Floats
    y: Floats
    weights: Floats | None
    encoding: Encoding
    target_defaulted: bool
    classes: tuple[str, str] | None  # the labels of 0 and 1
    rows_dropped: int
    left_out: dict[str, str]
    notes: list[Note] = field(repr=False)

    @property
    def names(self) -> list[str]:
        return self.encoding.names

    @property
    def sources(self) -> list[str]:
        return self.encoding.sources

    @property
    def target(self) -> str:
        return self.encoding.target

    @property
    def rows_used(self) -> int:
        return len(self.y)

    def describe(self, lang: str = "en") -> list[str]:
        return [say(f"tables.note.{key}", lang, **values) for key, values in self.notes]


def prepare(
    table: Table,
    target: str | None = None,
    features: Iterable[str] | None = None,
    weights: str | ArrayLike | None = None,
    *,
    classes: bool = False,
    drop: Iterable[str] = (),
) -> Dataset:
    """Make the arrays of a fit. With `classes`, the target's two values become 0 and 1."""
    names, notes = table.names, list(table.notes)
    weight_column = table.require(weights) if isinstance(weights, str) else None
    target_column = _last_column(table, weight_column) if target is None else table.require(target)
    if target is None:
        notes.append(Note("target", {"column": names[target_column]}))
    y, labels = _classes(table, target_column) if classes else (_target(table, target_column), None)
    if labels and labels != ("0", "1"):
        notes.append(Note("classes", {"zero": labels[0], "one": labels[1]}))
    w = None if weights is None else _weights(table, weight_column, weights)

    if features is None:
        kinds = _judge(table, skip={target_column, weight_column})
    else:
        kinds = _requested(table, features, target_column)
    kinds |= {i: Kind.DROPPED for i in map(table.require, drop) if i in kinds}
    words = {i: as_labels(table, i) for i, kind in kinds.items() if kind == Kind.CATEGORY}
    for i, column in list(words.items()):
        if len(_values(column)) < 2:
            kinds[i] = Kind.CONSTANT
            del words[i]

    gaps = {names[target_column]: np.isnan(y)}
    finite = all_finite(table.numbers)
    for i, kind in kinds.items():
        if kind == Kind.CATEGORY:
            gaps[names[i]] = words[i].codes == NO_WORD
        elif kind == Kind.NUMBER and not finite[i]:
            gaps[names[i]] = np.isnan(as_numbers(table, i))
    if w is not None and weight_column is not None:
        gaps[names[weight_column]] = np.isnan(w)
    rows, dropped = _complete_rows(table, gaps, notes)
    kept = slice(None) if rows is None else rows

    chosen = {}
    for i, kind in kinds.items():
        if kind == Kind.NUMBER:
            chosen[i] = Feature(names[i])
        elif kind == Kind.CATEGORY:
            categories, merged = categories_of(Words(words[i].codes[kept], words[i].labels))
            enforce("categories", len(categories), column=names[i])
            if len(categories) < 2:
                kinds[i] = Kind.CONSTANT
                continue
            chosen[i] = Feature(names[i], categories)
            told = {"column": names[i], "n": len(categories), "baseline": categories[0]}
            notes.append(Note("categories", told))
            if merged:
                notes.append(Note("merged", {"column": names[i], "spellings": merged}))

    left_out = {names[i]: kind.value for i, kind in kinds.items() if i not in chosen}
    if not chosen:
        if left_out:
            raise InputError("tables.no_usable_feature", columns=list(left_out))
        raise InputError("tables.no_feature", column=names[target_column])
    for reason in dict.fromkeys(left_out.values()):
        columns = [name for name in left_out if left_out[name] == reason]
        notes.append(Note(f"left_out.{reason}", {"columns": columns}))
    encoding = Encoding(list(chosen.values()), names, names[target_column])
    return Dataset(
        X=encoding.encode(table, list(chosen), rows),
        y=y[kept],
        weights=None if w is None else w[kept],
        encoding=encoding,
        target_defaulted=target is None,
        classes=labels,
        rows_dropped=dropped,
        left_out=left_out,
        notes=notes,
    )


def _is_padding(table: Table, column: int) -> bool:
    """A separator at the end of every line makes a column with no name and no values."""
    return table.unnamed(column) and kind_of(table, column) == Kind.EMPTY


def _last_column(table: Table, weight_column: int | None) -> int:
    columns = (i for i in reversed(range(len(table.names))) if i != weight_column)
    return next((i for i in columns if not _is_padding(table, i) and not table.is_index(i)), 0)


def _judge(table: Table, skip: set[int | None]) -> dict[int, Kind]:
    columns = (i for i in range(len(table.names)) if i not in skip and not _is_padding(table, i))
    return {i: Kind.INDEX if table.is_index(i) else kind_of(table, i) for i in columns}


def _requested(table: Table, features: Iterable[str], target_column: int) -> dict[int, Kind]:
    """Columns that the user names are used if they can be, and are otherwise an error."""
    kinds = {}
    for name in [features] if isinstance(features, str) else features:
        column = table.require(name)
        if column == target_column:
            raise InputError("tables.target_as_feature", column=table.names[column])
        kinds[column] = _usable_kind(table, column)
    return kinds


def _usable_kind(table: Table, column: int) -> Kind:
    kind = kind_of(table, column)
    if kind in (Kind.DATE, Kind.EMPTY, Kind.OTHER):
        raise InputError(f"tables.unusable.{kind}", column=table.names[column])
    return kind if kind == Kind.NUMBER else Kind.CATEGORY


def _target(table: Table, column: int) -> Floats:
    kind, name = _usable_kind(table, column), table.names[column]
    if kind == Kind.NUMBER or not np.isnan(table.numbers[:, column]).all():
        return as_numbers(table, column)
    values = _values(as_labels(table, column))
    key = "tables.two_valued_target" if len(values) == 2 else "tables.text_target"
    raise InputError(key, column=name, values=[shorten(value) for value in values])


def _classes(table: Table, column: int) -> tuple[Floats, tuple[str, str]]:
    kind, name = _usable_kind(table, column), table.names[column]
    words = as_labels(table, column)
    if kind == Kind.NUMBER:  # a stray word is named, and a dash is a gap, not a third class
        gaps = np.isnan(as_numbers(table, column))
        words = Words(np.where(gaps, np.int32(NO_WORD), words.codes), words.labels)
    values = _values(words)
    if len(values) != 2:
        raise InputError("tables.not_two_classes", column=name, values=[*map(shorten, values)])
    positions = positions_in(values, words)
    return np.where(positions == NO_WORD, np.nan, positions), (values[0], values[1])


def _values(words: Words) -> list[str]:
    return categories_of(words)[0]


def _weights(table: Table, column: int | None, given: ArrayLike) -> Floats:
    if column is not None:
        weights = as_numbers(table, column)
        if (weights < 0).any():
            raise table.fault("tables.negative_weight", int((weights < 0).argmax()), column)
        return weights
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError("tables.bad_weights", rows=table.rows) from None
    if weights.shape != (table.rows,):
        raise InputError("tables.bad_weights", rows=table.rows)
    return weights


def _complete_rows(
    table: Table, gaps: dict[str, Mask], notes: list[Note]
) -> tuple[Mask | None, int]:
    """The rows without a gap (None if that is all), and how many that held data were dropped."""
    incomplete = np.zeros(table.rows, bool)
    for gap in gaps.values():
        incomplete |= gap
    if not incomplete.any():
        return None, 0
    filled = np.ones(table.rows, bool) if table.blank is None else ~table.blank
    counts = {name: np.count_nonzero(gap & filled) for name, gap in gaps.items()}
    columns = sorted((name for name in counts if counts[name]), key=lambda name: -counts[name])
    if incomplete.all():
        raise InputError("tables.no_usable_row", columns=columns)
    if dropped := int(np.count_nonzero(incomplete & filled)):
        notes.append(Note("dropped", {"n": dropped, "columns": columns}))
    return ~incomplete, dropped
