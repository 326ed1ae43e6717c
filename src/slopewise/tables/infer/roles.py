"""The part that each column plays in a fit."""

from collections import Counter
from typing import NamedTuple

from slopewise.errors import InputError
from slopewise.tables.infer.cells import MISSING_NUMBER, fold, shorten
from slopewise.tables.infer.columns import FEW_CATEGORIES, ColumnProfile, TableProfile
from slopewise.tables.ledger import TableError
from slopewise.tables.limits import LIMITS, enforce
from slopewise.tables.one_hot import categories_of
from slopewise.tables.options import Classes, ColumnOptions
from slopewise.tables.table import Kind

USED = Kind.NUMBER, Kind.CATEGORY


class Roles(NamedTuple):
    target: int
    classes: tuple[str, ...] | None  # the labels of 0, 1 and so on
    weights: int | None
    kinds: dict[int, Kind]  # of every other column; the features come in their order
    named: frozenset[int]  # the features that the user has asked for

    @classmethod
    def of(cls, table: TableProfile, options: ColumnOptions) -> "Roles":
        header, columns = table.header, table.columns
        weights = None if options.weights is None else header.require(options.weights)
        dropped, labelled = ({*map(header.require, n)} for n in (options.drop, options.categories))
        others = [i for i, column in enumerate(columns) if i != weights and not column.inputs]
        if options.target is None:
            target = next((i for i in others[::-1] if i not in dropped and _is_target(table, i)), 0)
        else:
            target = header.require(options.target)
        classes = _classes(columns[target], header.names[target], options.classes)

        named = [*dict.fromkeys(map(header.require, options.features or ()))]
        if target in named:
            raise InputError("tables.target_as_feature", column=header.names[target])
        kinds = {i: _named_kind(columns[i], header.names[i], options.numeric) for i in named}
        taken = {target, *named, *(i for each in named for i in columns[each].inputs)}
        for i in others:
            if i not in taken and not _is_padding(table, i):
                kinds[i] = table.kind(i) if options.features is None else Kind.NOT_NAMED
        for i, kind in kinds.items():
            if i in dropped:
                kinds[i] = Kind.DROPPED
            elif i in columns[target].inputs and i not in named:
                kinds[i] = Kind.IN_TARGET
            elif i in labelled and kind != Kind.NOT_NAMED:
                kinds[i] = Kind.CATEGORY
        roles = cls(target, classes, weights, kinds, frozenset([*named, *labelled]))
        if fault := roles.fault(table):
            raise fault
        for i in roles.of_kind(Kind.CATEGORY):
            enforce("categories", columns[i].variety, column=header.names[i])
        return roles

    def of_kind(self, *kinds: Kind) -> list[int]:
        return [i for i, kind in self.kinds.items() if kind in kinds]

    @property
    def numeric(self) -> list[int]:
        """The columns in which a word is a fault."""
        weights = [] if self.weights is None else [self.weights]
        return [self.target] * (not self.classes) + weights + self.of_kind(Kind.NUMBER)

    def fault(self, table: TableProfile) -> InputError | None:
        for i in self.numeric:
            if fault := table.columns[i].fault:
                has_few = i in self.kinds and table.columns[i].variety <= FEW_CATEGORIES
                if fault.key == "tables.stray" and has_few:
                    return TableError("tables.stray_or_category", **fault.values)
                return fault
        return None

    def suit(self, table: TableProfile) -> bool:
        """Whether they may yet hold for the whole of a table, given part of it."""
        for i in self.of_kind(Kind.CATEGORY):
            is_asked = i in self.named or table.columns[i].declared
            if table.columns[i].variety > (LIMITS["categories"] if is_asked else FEW_CATEGORIES):
                return False
        return not self.fault(table)


def _is_padding(table: TableProfile, i: int) -> bool:
    """A separator at the end of every line makes a column with no name and no values."""
    return table.columns[i].kind == Kind.EMPTY and table.header.is_unnamed(i)


def _is_target(table: TableProfile, i: int) -> bool:
    """Padding, row labels, dates, hidden columns and remarks beside a table are nobody's target."""
    column, kind = table.columns[i], table.kind(i)
    if kind in (Kind.CATEGORY, Kind.NAMES) and not column.numbers:
        values = len(categories_of(column.words))
        return values == 2 or (values > 2 and 2 * column.words.total() >= column.rows)
    is_label = kind in (Kind.INDEX, Kind.IDENTIFIER, Kind.HIDDEN, Kind.DATE)
    return not is_label and not _is_padding(table, i)


def _named_kind(column: ColumnProfile, name: str, must_be_number: bool = False) -> Kind:
    if column.kind in (Kind.EMPTY, Kind.OTHER):
        raise InputError(f"tables.unusable.{column.kind}", column=name)
    return Kind.NUMBER if must_be_number or column.kind == Kind.NUMBER else Kind.CATEGORY


def _classes(column: ColumnProfile, name: str, wanted: Classes) -> tuple[str, ...] | None:
    is_number = _named_kind(column, name) == Kind.NUMBER
    if column.kind == Kind.DATE:
        raise InputError("tables.unusable.date", column=name)
    if wanted == "if_text" and column.kind == Kind.CATEGORY:
        wanted = "any"
    if wanted in ("none", "if_text") and (is_number or column.numbers):
        return None
    labels = column.labels
    if is_number:  # A stray word is named, and a dash is a gap, not another class.
        if column.fault:
            raise column.fault
        labels = Counter({w: n for w, n in labels.items() if fold(w) not in MISSING_NUMBER})
    classes = categories_of(labels)
    told = {"column": name, "values": [*map(shorten, classes)]}
    if wanted == "if_text" and len(classes) == 2:
        return tuple(classes)
    if wanted in ("none", "if_text"):
        key = "tables.two_valued_target" if len(classes) == 2 else "tables.text_target"
        raise InputError(key, **told)
    if wanted == "two" and len(classes) != 2:
        raise InputError("tables.not_two_classes", **told)
    if not 2 <= len(classes) <= FEW_CATEGORIES:
        raise InputError("tables.not_classes", **told, limit=FEW_CATEGORIES)
    return tuple(classes)
