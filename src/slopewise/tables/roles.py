"""The part that each column plays in a fit, and the rows that this leaves."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.cells import MISSING_NUMBER, NO_WORD, Floats, Mask, fold
from slopewise.tables.columns import (
    Kind,
    Profile,
    add_labels,
    as_labels,
    as_numbers,
    categories_of,
    count_labels,
    positions_in,
    shorten,
)
from slopewise.tables.survey import Survey
from slopewise.tables.table import Table, Words


class Wishes(NamedTuple):
    """What the user says about the columns."""

    target: str | None = None
    features: Iterable[str] | None = None
    weights: str | None = None
    classes: bool = False  # whether the target's two values become 0 and 1
    drop: Iterable[str] = ()


@dataclass(frozen=True)
class Tally:
    """How many rows are used and dropped, where the gaps are, and the labels in the used rows."""

    used: int
    dropped: int = 0
    gaps: Counter[int] = field(default_factory=Counter)
    labels: dict[int, Counter[str]] = field(default_factory=dict)

    def __add__(self, other: "Tally") -> "Tally":
        gaps = self.gaps.copy()
        gaps.update(other.gaps)  # unlike +, this keeps the zeros, and so the order
        labels = {i: add_labels(counts, other.labels[i]) for i, counts in self.labels.items()}
        return Tally(self.used + other.used, self.dropped + other.dropped, gaps, labels)


class Sifted(NamedTuple):
    rows: Mask | None  # those without a gap; None if that is all
    y: Floats
    weights: Floats | None
    tally: Tally


@dataclass(frozen=True)
class Roles:
    target: int
    classes: tuple[str, str] | None  # the labels of 0 and 1
    weights: int | None
    kinds: dict[int, Kind]  # of the columns that might be features
    numeric: list[int]  # the columns in which a word is a fault

    @classmethod
    def of(cls, survey: Survey, wishes: Wishes) -> "Roles":
        table, profiles = survey.heading, survey.profiles
        weights = None if wishes.weights is None else table.require(wishes.weights)
        is_named = wishes.target is not None
        target = table.require(wishes.target) if is_named else _last_column(survey, weights)
        profile, name = profiles[target], table.names[target]
        is_number = _usable_kind(profile, name) == Kind.NUMBER or not wishes.classes
        classes = _classes(profile, name) if wishes.classes else None
        if not wishes.classes:
            _check_target(profile, name)
        if wishes.features is None:
            kinds = _judge(survey, skip={target, weights})
        else:
            kinds = _requested(survey, wishes.features, target)
        kinds |= {i: Kind.DROPPED for i in map(table.require, wishes.drop) if i in kinds}
        for i, kind in kinds.items():
            if kind == Kind.CATEGORY and len(_values(profiles[i].labels)) < 2:
                kinds[i] = Kind.CONSTANT
        numeric = [target] * is_number + ([] if weights is None else [weights])
        numeric += [i for i, kind in kinds.items() if kind == Kind.NUMBER]
        roles = cls(target, classes, weights, kinds, numeric)
        if fault := roles.fault(survey):
            raise fault
        return roles

    @property
    def categorical(self) -> list[int]:
        return [i for i, kind in self.kinds.items() if kind == Kind.CATEGORY]

    def fault(self, survey: Survey) -> InputError | None:
        return next(filter(None, (survey.profiles[i].fault for i in self.numeric)), None)

    def sift(self, table: Table, survey: Survey) -> Sifted:
        """Find the complete rows of a table, or of a piece of one, given its own survey."""
        y, weights = self._targets(table), None
        words = {i: as_labels(table, i) for i in self.categorical}
        gaps = {self.target: np.isnan(y)}
        for i, kind in self.kinds.items():
            if i in words:
                gaps[i] = words[i].codes == NO_WORD
            elif kind == Kind.NUMBER and survey.profiles[i].numbers < table.rows:
                gaps[i] = np.isnan(as_numbers(table, i))
        if self.weights is not None:
            weights = as_numbers(table, self.weights)
            if (negative := weights < 0).any():
                raise table.fault("tables.negative_weight", int(negative.argmax()), self.weights)
            gaps[self.weights] = np.isnan(weights)

        incomplete = np.zeros(table.rows, bool)
        for gap in gaps.values():
            incomplete |= gap
        rows = ~incomplete if incomplete.any() else None
        kept = slice(None) if rows is None else rows
        y, blank = y[kept], table.rows - table.filled  # a blank row has a gap in every column
        tally = Tally(
            used=len(y),
            dropped=table.filled - len(y),
            gaps=Counter({i: int(np.count_nonzero(gap)) - blank for i, gap in gaps.items()}),
            labels={i: count_labels(Words(w.codes[kept], w.labels)) for i, w in words.items()},
        )
        return Sifted(rows, y, None if weights is None else weights[kept], tally)

    def _targets(self, table: Table) -> Floats:
        if self.classes is None:
            return as_numbers(table, self.target)
        positions = positions_in(list(self.classes), as_labels(table, self.target))
        return np.array([0, 1, np.nan, np.nan])[positions]  # the only other label is a dash


def _is_padding(survey: Survey, column: int) -> bool:
    """A separator at the end of every line makes a column with no name and no values."""
    return survey.heading.unnamed(column) and survey.profiles[column].kind == Kind.EMPTY


def _last_column(survey: Survey, weights: int | None) -> int:
    columns = (i for i in reversed(range(len(survey.profiles))) if i != weights)
    return next((i for i in columns if not _is_margin(survey, i)), 0)


def _is_margin(survey: Survey, column: int) -> bool:
    """Padding, row labels and remarks beside a table are nobody's target."""
    profile = survey.profiles[column]
    if profile.words and not profile.numbers and profile.kind != Kind.NUMBER:
        values = len(_values(profile.words))
        if values == 1 or (values > 2 and 2 * profile.words.total() < profile.rows):
            return True
    return _is_padding(survey, column) or survey.heading.is_index(column)


def _judge(survey: Survey, skip: set[int | None]) -> dict[int, Kind]:
    return {
        i: Kind.INDEX if survey.heading.is_index(i) else profile.kind
        for i, profile in enumerate(survey.profiles)
        if i not in skip and not _is_padding(survey, i)
    }


def _requested(survey: Survey, features: Iterable[str], target: int) -> dict[int, Kind]:
    """Columns that the user names are used if they can be, and are otherwise an error."""
    table, kinds = survey.heading, {}
    for name in [features] if isinstance(features, str) else features:
        column = table.require(name)
        if column == target:
            raise InputError("tables.target_as_feature", column=table.names[column])
        kinds[column] = _usable_kind(survey.profiles[column], table.names[column])
    return kinds


def _usable_kind(profile: Profile, name: str) -> Kind:
    if profile.kind in (Kind.DATE, Kind.EMPTY, Kind.OTHER):
        raise InputError(f"tables.unusable.{profile.kind}", column=name)
    return Kind.NUMBER if profile.kind == Kind.NUMBER else Kind.CATEGORY


def _check_target(profile: Profile, name: str) -> None:
    if profile.kind != Kind.NUMBER and not profile.numbers:
        values = _values(profile.labels)
        key = "tables.two_valued_target" if len(values) == 2 else "tables.text_target"
        raise InputError(key, column=name, values=[*map(shorten, values)])
    if profile.fault:
        raise profile.fault


def _classes(profile: Profile, name: str) -> tuple[str, str]:
    labels = profile.labels
    if profile.kind == Kind.NUMBER:  # a stray word is named, and a dash is a gap, not a third class
        _check_target(profile, name)
        labels = Counter({w: n for w, n in labels.items() if fold(w) not in MISSING_NUMBER})
    values = _values(labels)
    if len(values) != 2:
        raise InputError("tables.not_two_classes", column=name, values=[*map(shorten, values)])
    return values[0], values[1]


def _values(labels: Counter[str]) -> list[str]:
    return categories_of(labels)[0]
