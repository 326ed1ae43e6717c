"""The rows of a fit, with the record of each choice that led to them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from operator import add
from typing import Any, NamedTuple

from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.chunks import Chunks
from slopewise.engine.data import Data
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.inference.sketch import Sketch
from slopewise.errors import InputError
from slopewise.tables.features import Encoding, Feature
from slopewise.tables.infer.cells import number, spell
from slopewise.tables.infer.columns import TableProfile
from slopewise.tables.infer.gaps import MOST_LOST
from slopewise.tables.infer.notation import settle_marks
from slopewise.tables.infer.plan import Plan
from slopewise.tables.ledger import Ledger, Note, Place, TableError
from slopewise.tables.one_hot import GAP, categories_of, order
from slopewise.tables.options import ColumnOptions
from slopewise.tables.sifting import Places, Tally
from slopewise.tables.table import Kind

TOPIC = "tables.finding"


class Dataset(NamedTuple):
    encoding: Encoding
    classes: tuple[str, ...] | None  # the labels of 0, 1 and so on
    weights: str | None  # the name of their column
    ledger: Ledger
    findings: list[Finding]
    data: Data | ChunkedData  # It may hold views of the table, so treat it as read-only.
    places: Chunks[Places]
    row_counts: tuple[int, ...]  # the used rows of each chunk
    sketch: Sketch | None  # of a file that was read in chunks

    def locate(self, rows: Sequence[int]) -> list[Place]:
        """Where these used rows, in rising order, are in the source."""
        starts = [*accumulate(self.row_counts, initial=0)][:-1]
        return self.places.map(_among, starts, [rows] * len(starts)).reduce(list, add)


def _among(places: Places, start: int, rows: Sequence[int]) -> list[Place]:
    here = (row - start for row in rows if 0 <= row - start < len(places.lines))
    return [Place(int(places.lines[row]), places.unit, places.part) for row in here]


class Conclusion:
    """The features, the ledger and the findings, once the whole table has been counted."""

    def __init__(self, table: TableProfile, plan: Plan, tally: Tally, options: ColumnOptions):
        self.table, self.plan, self.tally, self.options = table, plan, tally, options
        self.names, self.roles = table.header.names, plan.roles
        self.marks = settle_marks(plan.notations(table))
        used = sorted({*plan.roles.numeric, *plan.features} - plan.gappy)
        #: The columns whose gaps cost rows that have a target, the gappiest first.
        self.costly = sorted(filter(tally.gaps.cost, used), key=tally.gaps.cost, reverse=True)
        self.features = {i: found for i in plan.features if (found := self._feature(i))}
        # A column that proves constant has one category, and so no feature.
        self.levels = [
            self.features[i].levels if i in self.features else [GAP] for i in plan.features
        ]
        notes = *self._about_numbers(), *self._about_rows(), *self._about_columns()
        self.ledger = Ledger((*table.ledger.notes, *notes), tally.ledger.rows_used)
        target = self.names[self.roles.target]
        if not self.features:
            why = [note for note in notes if note.code.startswith("left_out")]
            key = "tables.no_usable_feature" if why else "tables.no_feature"
            raise TableError(key, column=target, notes=why)
        own = [name for name, c in zip(self.names, table.columns, strict=True) if not c.inputs]
        missing = None if options.missing is None else [*options.missing]
        self.encoding = Encoding([*self.features.values()], own, target, self.marks, missing)

    def dataset(self, *rows: Any) -> Dataset:
        weights = None if self.roles.weights is None else self.names[self.roles.weights]
        findings = [*self._missing_codes(), *self._rows_lost()]
        return Dataset(self.encoding, self.roles.classes, weights, self.ledger, findings, *rows)

    def _feature(self, i: int) -> Feature | None:
        if (counts := self.tally.labels[i]) is None:
            return Feature(self.names[i])
        if (column := self.table.columns[i]).is_constant:
            return None
        gap = column.gap_words[0] if GAP in counts else None
        categories = sorted((each or gap or GAP for each in categories_of(counts)), key=order)
        return Feature(self.names[i], categories, gap) if len(categories) > 1 else None

    def _about_numbers(self) -> Iterator[Note]:
        notations = self.plan.notations(self.table)
        if commas := tuple(name for name, mark in self.marks.items() if mark == ","):
            yield Note("decimal_comma", commas)
        if percents := tuple(name for name, each in notations.items() if "%" in each.units):
            yield Note("percent", percents)
        for name, (_, proven, _, doubt, _) in notations.items():
            if doubt and not proven and ("," in doubt[0] + self.marks[name] or doubt[1] == ";"):
                value = spell(number(doubt[0], self.marks[name]) or 0)
                yield Note("assumed_mark", (name,), {"text": doubt[0], "value": value})

    def _about_rows(self) -> Iterator[Note]:
        target, classes, ledger = self.roles.target, self.roles.classes, self.tally.ledger
        if self.options.target is None:
            yield Note("target", (self.names[target],))
        if classes and len(classes) == 2 and classes != ("0", "1"):
            yield Note("classes", (self.names[target],), {"zero": classes[0], "one": classes[1]})
        columns = self.table.columns
        gappy = [target] * (self.tally.gaps.rows < columns[target].rows) + self.costly
        # The gaps of a derived column are those of its inputs.
        own = dict.fromkeys(each for i in gappy for each in columns[i].inputs or [i])
        gappy = [i for i in own if i in gappy or columns[i].numbers < columns[i].rows]
        names = tuple(self.names[i] for i in gappy)
        words = [*dict.fromkeys(word for i in gappy for word in columns[i].gap_words)]
        for note in ledger.notes:
            if note.code == "dropped":
                note = replace(note, columns=names, values={"words": words})
            elif not ledger.rows_used:
                raise InputError("engine.zero_weights")
            yield note
        if not ledger.rows_used:
            raise InputError("tables.no_usable_row", columns=[*names])

    def _about_columns(self) -> Iterator[Note]:
        left_out, gaps = dict[Kind, tuple[str, ...]](), self.tally.gaps
        for i, kind in self.roles.kinds.items():
            column, feature = (self.names[i],), self.features.get(i)
            gave_way = feature.gap is not None if feature else kind == Kind.NUMBER
            if i in self.plan.gappy and gave_way:
                told = {"gaps": gaps.cost(i), "of": gaps.rows}
                code = "gap_category" if feature else "left_out.gappy"
                yield Note(code, column, {**told, "words": self.table.columns[i].gap_words})
            if feature and (categories := feature.categories):
                code = "categories" if categories[0] else "blank_baseline"
                yield Note(code, column, {"count": len(categories), "baseline": categories[0]})
                if spellings := sorted({*(self.tally.labels[i] or ())} - {GAP, *categories}):
                    yield Note("merged", column, {"spellings": spellings})
            elif not feature and kind != Kind.NUMBER:
                reason = Kind.CONSTANT if kind == Kind.CATEGORY else kind
                left_out[reason] = left_out.get(reason, ()) + column
        yield from (Note(f"left_out.{reason}", columns) for reason, columns in left_out.items())

    def _missing_codes(self) -> Iterator[Finding]:
        columns = self.table.columns
        found = {self.names[i]: columns[i].extremes.codes() for i in self.plan.measured(self.table)}
        if found := {name: counts for name, counts in found.items() if counts}:
            codes = [*dict.fromkeys(spell(code) for each in found.values() for code in each)]
            numbers = {"codes": codes, "cells": sum(sum(each.values()) for each in found.values())}
            # The user's list replaces the usual words, so it must keep those that the table has.
            usual = (word for each in columns if each.kind != Kind.NUMBER for word in each.gaps)
            remedy = {"missing": [*dict.fromkeys([*(self.options.missing or usual), *codes])]}
            yield Finding(Code.MISSING_CODE, "code", [*found], numbers, remedy, TOPIC)

    def _rows_lost(self) -> Iterator[Finding]:
        gaps, names = self.tally.gaps, [self.names[i] for i in self.costly]
        if (lost := gaps.cost(*self.costly)) > MOST_LOST * gaps.rows:
            worst, *others = self.costly
            numbers, remedy = {"lost": lost, "rows": gaps.rows}, {}
            if worst in self.features and len(self.features) > 1 and gaps.cost(*others) < lost:
                numbers["kept"], remedy = gaps.rows - gaps.cost(*others), {"drop": names[:1]}
            cause = "column" if remedy else "gaps"
            yield Finding(Code.ROWS_LOST, cause, names, numbers, remedy, TOPIC)
