"""The rows of a fit, with the record of each choice that led to them."""

from collections.abc import Sequence
from itertools import accumulate
from operator import add
from typing import Any, NamedTuple

from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.chunks import Chunks
from slopewise.engine.data import Data
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.inference.sketch import Sketch
from slopewise.errors import InputError
from slopewise.tables.encoding import Encoding, Feature
from slopewise.tables.infer.cells import MISSING_NUMBER, fold, number, spell
from slopewise.tables.infer.columns import ColumnProfile, TableProfile
from slopewise.tables.infer.gaps import MOST_LOST
from slopewise.tables.infer.notation import settle_marks
from slopewise.tables.ledger import Ledger, Note, Place
from slopewise.tables.one_hot import categories_of, order
from slopewise.tables.options import ColumnOptions
from slopewise.tables.sifting import GAP, Places, Plan, Tally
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
    heights: tuple[int, ...]  # the used rows of each chunk
    sketch: Sketch | None  # of a file that was read in chunks

    def locate(self, rows: Sequence[int]) -> list[Place]:
        """Where these used rows, in rising order, are in the source."""
        starts = [*accumulate(self.heights, initial=0)][:-1]
        return self.places.map(_among, starts, [rows] * len(starts)).reduce(list, add)


def _among(places: Places, start: int, rows: Sequence[int]) -> list[Place]:
    here = (row - start for row in rows if 0 <= row - start < len(places.lines))
    return [Place(int(places.lines[row]), places.unit, places.part) for row in here]


def conclude(
    table: TableProfile,
    plan: Plan,
    tally: Tally,
    options: ColumnOptions,
    inputs: dict[int, list[int]],
) -> tuple[Encoding, Ledger, list[Finding]]:
    """Settle the features and write the ledger, once the whole table has been counted."""
    names, roles = table.header.names, plan.roles
    numeric = plan.read_as_numbers(inputs)
    marks = settle_marks({names[i]: table.columns[i].notation for i in numeric})
    notes = [*table.ledger.notes, *_about_numbers(table, numeric, marks)]
    if options.target is None:
        notes.append(Note("target", (names[roles.target],)))
    if roles.classes and len(roles.classes) == 2 and roles.classes != ("0", "1"):
        pair = {"zero": roles.classes[0], "one": roles.classes[1]}
        notes.append(Note("classes", (names[roles.target],), pair))
    costly = _costly(plan, tally)
    notes += _about_rows(table, tally, [roles.target] * bool(tally.no_target) + costly)

    features, left_out = [], dict[str, list[str]]()
    for i, kind in roles.kinds.items():
        gaps: dict[str, Any] = {}
        if i in plan.gappy:
            gaps = {"gaps": tally.gaps.cost(i), "of": tally.gaps.rows}
            gaps["words"] = _gap_words(table.columns[i])
        if kind == Kind.NUMBER and gaps:
            notes.append(Note("left_out.gappy", (names[i],), gaps))
        elif kind == Kind.NUMBER:
            features.append(Feature(names[i]))
        elif kind == Kind.CATEGORY and len(categories := categories_of(tally.labels[i])) > 1:
            spellings = sorted(tally.labels[i].keys() - categories)
            gap = gaps["words"][0] if GAP in categories else None
            categories = sorted((each or gap or GAP for each in categories), key=order)
            features.append(Feature(names[i], categories, gap))
            notes += [Note("gap_category", (names[i],), gaps)] * (gap is not None)
            told = {"count": len(categories), "baseline": categories[0]}
            notes.append(
                Note("categories" if categories[0] else "blank_baseline", (names[i],), told)
            )
            notes += [Note("merged", (names[i],), {"spellings": spellings})] * bool(spellings)
        else:
            reason = Kind.CONSTANT if kind == Kind.CATEGORY else kind
            left_out.setdefault(reason.value, []).append(names[i])
    notes += [Note(f"left_out.{reason}", (*columns,)) for reason, columns in left_out.items()]
    ledger = Ledger(tuple(notes), tally.ledger.rows_used)
    if not features and ledger.left_out:
        raise InputError("tables.no_usable_feature", columns=[*ledger.left_out])
    if not features:
        raise InputError("tables.no_feature", column=names[roles.target])

    missing = None if options.missing is None else [*options.missing]
    encoding = Encoding(
        features, names[: len(names) - len(inputs)], names[roles.target], marks, missing
    )
    findings = [*_missing_codes(table, numeric, options), *_rows_lost(table, plan, tally, costly)]
    return encoding, ledger, findings


def _about_numbers(table: TableProfile, numeric: list[int], marks: dict[str, str]) -> list[Note]:
    notations = {table.header.names[i]: table.columns[i].notation for i in numeric}
    found = {
        "decimal_comma": [name for name, mark in marks.items() if mark == ","],
        "percent": [name for name, notation in notations.items() if "%" in notation.units],
    }
    notes = [Note(code, (*columns,)) for code, columns in found.items() if columns]
    for name, (_, proven, _, doubt, _) in notations.items():
        if doubt and not proven and ("," in doubt[0] or marks[name] == "," or doubt[1] == ";"):
            told = {"text": doubt[0], "value": spell(number(doubt[0], marks[name]) or 0)}
            notes.append(Note("assumed_mark", (name,), told))
    return notes


def _costly(plan: Plan, tally: Tally) -> list[int]:
    """The columns whose gaps cost rows that have a target, the gappiest first."""
    used = {*plan.roles.numeric, *plan.features} - plan.gappy
    costs = {i: tally.gaps.cost(i) for i in sorted(used)} if len(tally.gaps.counts) else {}
    return sorted(filter(costs.get, costs), key=lambda i: -costs[i])


def _about_rows(table: TableProfile, tally: Tally, costly: list[int]) -> list[Note]:
    names = [table.header.names[i] for i in costly]
    if not tally.ledger.rows_used:
        is_weightless = any(note.code == "zero_weight" for note in tally.ledger.notes)
        key = "engine.zero_weights" if is_weightless else "tables.no_usable_row"
        raise InputError(key, columns=names)
    words = [*dict.fromkeys(word for i in costly for word in _gap_words(table.columns[i]))]
    return [
        Note(note.code, (*names,), {"words": words}, note.lines, note.rows)
        if note.code == "dropped"
        else note
        for note in tally.ledger.notes
    ]


def _gap_words(column: ColumnProfile) -> list[str]:
    """What stood in the gaps of a column, the commonest first."""
    counts = column.gaps.copy()
    counts[GAP] = column.rows - column.numbers - column.words.total() - counts.total()
    if column.kind == Kind.NUMBER:
        counts.update({w: n for w, n in column.words.items() if fold(w) in MISSING_NUMBER})
    return sorted(+counts, key=lambda word: (-counts[word], word)) or [GAP]


def _missing_codes(
    table: TableProfile, numeric: list[int], options: ColumnOptions
) -> list[Finding]:
    found = {table.header.names[i]: table.columns[i].extremes.codes() for i in numeric}
    if not (found := {name: codes for name, codes in found.items() if codes}):
        return []
    codes = [*dict.fromkeys(spell(code) for each in found.values() for code in each)]
    cells = sum(sum(each.values()) for each in found.values())
    # A list of the user's own replaces the usual words, so it must keep those that the table has.
    usual = (w for column in table.columns if column.kind != Kind.NUMBER for w in column.gaps)
    remedy = {"missing": [*dict.fromkeys([*(options.missing or usual), *codes])]}
    return [
        Finding(
            Code.MISSING_CODE, "code", [*found], {"codes": codes, "cells": cells}, remedy, TOPIC
        )
    ]


def _rows_lost(table: TableProfile, plan: Plan, tally: Tally, costly: list[int]) -> list[Finding]:
    gaps, names = tally.gaps, [table.header.names[i] for i in costly]
    if (lost := gaps.cost(*costly)) <= MOST_LOST * gaps.rows:
        return []
    numbers, remedy = {"lost": lost, "rows": gaps.rows}, {}
    if costly[0] in plan.features and len(plan.features) > 1 and gaps.cost(*costly[1:]) < lost:
        numbers["kept"], remedy = gaps.rows - gaps.cost(*costly[1:]), {"drop": names[:1]}
    return [Finding(Code.ROWS_LOST, "column" if remedy else "gaps", names, numbers, remedy, TOPIC)]
