"""A model's features, and the stored recipe that makes them from a table's columns."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from slopewise.caching import cached
from slopewise.engine.linalg import are_finite
from slopewise.errors import InputError
from slopewise.tables.derived import derive, expressions_in
from slopewise.tables.infer.cells import NO_WORD, Floats, Mask, fold, shorten
from slopewise.tables.infer.columns import Numbers, as_labels, as_numbers
from slopewise.tables.infer.notation import Notation, settle_marks, witnessed
from slopewise.tables.ledger import Ledger, Note
from slopewise.tables.names import Header, distinct
from slopewise.tables.one_hot import GAP, design_matrix, positions_in
from slopewise.tables.options import Hints
from slopewise.tables.table import Categorical, Table

VERSION = 2


class Feature(NamedTuple):
    column: str  # or an expression of columns
    categories: list[str] | None = None  # the baseline first; None for numbers
    gap: str | None = None  # the category of a missing value, if it has one

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={c}" for c in (self.categories or [])[1:]] or [self.column]

    @property
    def levels(self) -> list[str] | None:
        """The categories as the sifted rows have them, where a gap has no label."""
        return self.categories and [GAP if each == self.gap else each for each in self.categories]


class Encoded(NamedTuple):
    X: Floats  # NaN where a cell is missing or cannot be used
    ledger: Ledger
    fault: InputError | None  # of the first cell that cannot be used


@dataclass(frozen=True)
class Encoding:
    features: list[Feature]
    # The columns of the fitted table and its target, by which a file with no header is matched.
    columns: list[str]
    target: str
    marks: dict[str, str] = field(default_factory=dict)  # decimal marks, by column
    missing: list[str] | None = None  # as the user gave them

    @property
    def names(self) -> list[str]:
        return distinct([name for feature in self.features for name in feature.names])

    @property
    def sources(self) -> list[str]:
        return [feature.column for feature in self.features for _ in feature.names]

    def inputs(self, *names: str) -> list[str]:
        """The table's own columns behind these columns or expressions."""
        derived = expressions_in(names, self._header)
        parts = (part for n in names for part in (derived[n].names if n in derived else [n]))
        return [*dict.fromkeys(self.columns[self._header.require(part)] for part in parts)]

    @cached
    def needed(self) -> list[str]:
        """The table's own columns behind all the features."""
        return self.inputs(*(feature.column for feature in self.features))

    @cached
    def _header(self) -> Header:
        return Header(self.columns)

    @cached
    def hints(self) -> Hints:
        """How to read a table that is to be predicted."""
        labelled = [feature for feature in self.features if feature.categories]
        known = frozenset(fold(each) for f in labelled for each in f.categories or () if each)
        labels = tuple(feature.column for feature in labelled)
        return Hints(tuple(self.marks.items()), labels, tuple(self.needed), known)

    def hints_for(self, table: Table) -> Hints:
        """The same, corrected by a first look at the table."""
        hints, header, used = self.hints, self.matched(table).header, self.notations(table)
        at = {name: header.require(name) for name in hints.needed}
        marks = settle_marks(used, self.marks)
        if not table.is_whole and len(shown := witnessed(used)) == 1:
            marks = dict.fromkeys(used, min(shown)) | marks  # A column's first mark may come later.
        if not table.header.is_absent and all(used[n].mark == marks[n] for n in marks):
            return hints
        own = {name: table.names[i] for name, i in at.items()}
        own_marks = tuple((own[name], mark) for name, mark in marks.items())
        return hints._replace(marks=own_marks, labels=tuple(own[name] for name in hints.labels))

    def notations(self, table: Table) -> dict[str, Notation]:
        """How a new table writes the numbers that the model needs."""
        header, labels = self.matched(table).header, self.hints.labels
        numeric = (name for name in self.needed if name not in labels)
        return {name: table.columns[header.require(name)].notation for name in numeric}

    def confirmed(self, first: dict[str, Notation], chunk: Table) -> Table:
        """The chunk, unless it has a unit or a doubtful mark that the first did not foretell."""
        used = self.notations(chunk)
        marks = settle_marks({name: first[name].merged(used[name]) for name in used}, self.marks)
        for name, each in used.items():
            if each.doubt and each.mark != marks[name]:
                raise InputError("tables.ambiguous_decimal", column=name, text=each.doubt[0])
        return chunk

    def matched(self, table: Table) -> Table:
        """A new table under the names that the model knows."""
        needed = self.needed
        if table.header.is_absent:
            targets = self.inputs(self.target) if self.target else []
            for order in (self.columns, [c for c in self.columns if c not in targets], needed):
                if len(order) == len(table.names):
                    return replace(table, header=Header(order))
            raise InputError("tables.cannot_match", found=len(table.names), columns=needed)
        if absent := [name for name in needed if table.header.find(name) is None]:
            raise InputError("tables.absent", columns=absent, present=table.names)
        return table

    def numbers(self, table: Table, name: str) -> Numbers:
        """A column of a matched table, or an expression of its columns."""
        if name in self.columns:
            return as_numbers(table, table.header.require(name))
        return derive(expressions_in([name], self._header)[name], table)

    def apply(self, table: Table) -> Encoded:
        """One row of features for each row of a matched table, and the reason for each gap."""
        if (view := self._view(table)) is not None and are_finite(view):
            return Encoded(view, Ledger(), None)
        columns, notes, faults = list[Floats | Categorical](), [], []
        for name, categories, gap in self.features:
            if categories is None:
                values, wrong, fault = self.numbers(table, name)
                columns.append(values)
                is_gap, code = np.isnan(values), "empty.not_a_number"
            else:
                labels, wrong, fault = _known(table, table.header.require(name), categories, gap)
                columns.append(labels)
                is_gap, code = labels.codes == NO_WORD, "empty.unknown_category"
            if wrong is not None and fault:
                faults.append(fault)
                told = {"text": fault.values["text"]} if categories else {}
                notes += Note.about(code, table.lines_of(wrong), name, unit=table.unit, **told)
                is_gap &= ~wrong
            if is_gap.any():
                lines = table.lines_of(is_gap & table.is_filled)
                notes += Note.about("empty.missing", lines, name, unit=table.unit)
        X = design_matrix(columns, [feature.categories for feature in self.features])
        ledger = Ledger(tuple(replace(note, part=table.part) for note in notes))
        return Encoded(X, ledger, next(iter(faults), None))

    def _view(self, table: Table) -> Floats | None:
        if self.features != [*map(Feature, self.needed)]:  # Some are categories or expressions.
            return None
        return table.view([*map(table.header.require, self.needed)])

    def to_dict(self) -> dict[str, Any]:
        features = [feature._asdict() for feature in self.features]
        return {"version": VERSION, **asdict(self), "features": features}

    @classmethod
    def from_dict(cls, stored: Any) -> "Encoding":
        if isinstance(stored, dict) and stored.get("version") == 1:
            stored = stored | {"version": VERSION, "marks": {}, "missing": None}
        match stored:
            case {"version": int(version)} if version > VERSION:
                raise InputError("tables.newer_encoding")
            case {
                "version": 2,
                "features": [_, *_] as entries,
                "columns": columns,
                "target": str(target),
                "marks": dict(marks),
                "missing": missing,
            } if _are_names(columns) and (missing is None or _are_names(missing)):
                features = [_stored_feature(entry, columns) for entry in entries]
                names = [target, *(feature.column for feature in features)]
                is_sound = _are_names(names) and all(mark in (".", ",") for mark in marks.values())
                with suppress(InputError):
                    if is_sound and {*names} <= {*columns, *expressions_in(names, Header(columns))}:
                        return cls(features, columns, target, marks, missing)
        raise InputError("tables.damaged_encoding")


def _known(
    table: Table, i: int, categories: list[str], gap: str | None
) -> tuple[Categorical, Mask | None, InputError | None]:
    """A column in the model's categories, and the rows that have an unknown one."""
    labels = as_labels(table, i)
    codes = positions_in(categories, labels)
    unknown = codes == len(categories)
    is_gap = (codes == NO_WORD) | (unknown & labels.where(lambda w: fold(w) in table.missing))
    codes[unknown], unknown = NO_WORD, unknown & ~is_gap
    if gap is not None:
        codes[is_gap & table.is_filled] = categories.index(gap)
    if not unknown.any():
        return Categorical(codes, categories), None, None
    row = int(unknown.argmax())
    text = shorten(labels.labels[labels.codes[row]])
    fault = table.fault("tables.unknown_category", row, i, text=text, known=categories)
    return Categorical(codes, categories), unknown, fault


def _stored_feature(entry: Any, columns: list[str]) -> Feature:
    match entry:
        case {"column": str(column), "categories": None}:
            return Feature(column)
        case {"column": str(column), "categories": [_, _, *_] as names} if _are_names(names):
            if column in columns and entry.get("gap") in (None, *names):
                return Feature(column, list(names), entry.get("gap"))
    raise InputError("tables.damaged_encoding")


def _are_names(names: Any) -> bool:
    texts = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return texts and len(set(names)) == len(names)
