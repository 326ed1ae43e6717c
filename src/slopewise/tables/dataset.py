"""The features of a fit, with a record of each choice that led to them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from slopewise.errors import InputError
from slopewise.tables.cells import Floats
from slopewise.tables.columns import Kind, categories_of
from slopewise.tables.encoding import Encoding, Feature
from slopewise.tables.limits import enforce
from slopewise.tables.roles import Roles, Tally, Wishes
from slopewise.tables.survey import Survey
from slopewise.tables.table import Note, Table
from slopewise.words import say


@dataclass(frozen=True, eq=False)
class Record:
    """What was made of a table."""

    encoding: Encoding
    target_defaulted: bool
    classes: tuple[str, str] | None  # the labels of 0 and 1
    rows_used: int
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

    def describe(self, lang: str = "en") -> list[str]:
        return [say(f"tables.note.{key}", lang, **values) for key, values in self.notes]


@dataclass(frozen=True, eq=False)
class Dataset(Record):
    """The arrays of a fit. They may be views of the table, so treat them as read-only."""

    X: Floats
    y: Floats
    weights: Floats | None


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
    column = weights if isinstance(weights, str) else None
    survey = Survey.of(table, with_values=classes)
    roles = Roles.of(survey, Wishes(target, features, column, classes, drop))
    rows, y, w, tally = roles.sift(table, survey)
    if weights is not None and column is None:
        w = _given_weights(weights, table.rows)[slice(None) if rows is None else rows]
    record = conclude(survey, roles, tally, target is None)
    return Dataset(**vars(record), X=record.encoding.of_fitted(table, rows), y=y, weights=w)


def conclude(survey: Survey, roles: Roles, tally: Tally, target_defaulted: bool) -> Record:
    """Settle the features, once the whole table has been counted."""
    names, notes = survey.heading.names, list(survey.heading.notes)
    if target_defaulted:
        notes.append(Note("target", {"column": names[roles.target]}))
    if roles.classes and roles.classes != ("0", "1"):
        notes.append(Note("classes", {"zero": roles.classes[0], "one": roles.classes[1]}))
    gaps = sorted(+tally.gaps, key=lambda i: (-tally.gaps[i], i != roles.target, i))
    if not tally.used:
        raise InputError("tables.no_usable_row", columns=[names[i] for i in gaps])
    if tally.dropped:
        notes.append(Note("dropped", {"n": tally.dropped, "columns": [names[i] for i in gaps]}))

    features, left_out = [], {}
    for i, kind in roles.kinds.items():
        categories, merged = categories_of(tally.labels[i]) if i in tally.labels else ([], [])
        enforce("categories", len(categories), column=names[i])
        if kind == Kind.NUMBER:
            features.append(Feature(names[i]))
        elif len(categories) > 1:
            features.append(Feature(names[i], categories))
            told = {"column": names[i], "n": len(categories), "baseline": categories[0]}
            notes.append(Note("categories", told))
            if merged:
                notes.append(Note("merged", {"column": names[i], "spellings": merged}))
        else:
            left_out[names[i]] = (Kind.CONSTANT if kind == Kind.CATEGORY else kind).value

    if not features:
        if left_out:
            raise InputError("tables.no_usable_feature", columns=list(left_out))
        raise InputError("tables.no_feature", column=names[roles.target])
    for reason in dict.fromkeys(left_out.values()):
        columns = [name for name in left_out if left_out[name] == reason]
        notes.append(Note(f"left_out.{reason}", {"columns": columns}))
    encoding = Encoding(features, names, names[roles.target])
    counts = tally.used, tally.dropped
    return Record(encoding, target_defaulted, roles.classes, *counts, left_out, notes)


def _given_weights(given: ArrayLike, rows: int) -> Floats:
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError("tables.bad_weights", rows=rows) from None
    if weights.shape != (rows,):
        raise InputError("tables.bad_weights", rows=rows)
    return weights
