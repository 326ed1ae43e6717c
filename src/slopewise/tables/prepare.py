"""The one pipeline from a table's chunks to the rows of a fit. A table in memory is one chunk.

What a column is depends on all its cells. So a pass works with the plan that the cells seen
earlier suggest, and is made again only if the whole table leads to another plan. Categories are
no part of the plan: each chunk is summarised on its own, and the summaries are brought in line.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from slopewise.engine.chunked_data import ChunkedData, ChunkSummary
from slopewise.engine.chunks import Chunks, merged
from slopewise.engine.data import Data
from slopewise.engine.inference.sketch import Sketch
from slopewise.engine.least_squares.summary import Summary
from slopewise.errors import InputError
from slopewise.formula import Expression
from slopewise.tables.dataset import Dataset, conclude
from slopewise.tables.derived import derive, expressions_in
from slopewise.tables.infer.columns import TableProfile, as_numbers
from slopewise.tables.infer.notation import customary, settle_marks
from slopewise.tables.infer.roles import USED, Roles
from slopewise.tables.one_hot import Levels, categories_of, change_of_levels
from slopewise.tables.options import ColumnOptions, Hints
from slopewise.tables.read import TableSource
from slopewise.tables.sifting import GAP, Plan, Rows, Tally, sift
from slopewise.tables.table import Column, Kind, Table

Profiled = tuple[Table, TableProfile]


class Moments(NamedTuple):
    """The summary of some chunks, on the categories that they have."""

    heights: dict[int, int]  # the used rows of each, by its number
    levels: Levels
    summary: Sketch | Summary | None

    def on(self, levels: Levels) -> Any:
        if self.summary is None or levels == self.levels:
            return self.summary
        return self.summary.transformed(*change_of_levels(self.levels, levels))


class Study(NamedTuple):
    """What a pass has learnt. Where the plan did not suit a chunk, the later parts are None."""

    profile: TableProfile
    tally: Tally | None = None
    moments: Moments | None = None


def prepare(
    source: TableSource, options: ColumnOptions, keep: bool = False, seed: int = 0
) -> Dataset:
    """With `keep`, the rows of a large table are stored, so that later passes need not read it."""
    named = [*filter(None, [options.target]), *(options.features or ())]
    derived = expressions_in(map(str, named), source.header)
    made_of = [[*map(source.header.require, each.names)] for each in derived.values()]
    inputs = dict(enumerate(made_of, len(source.names)))
    revise = partial(_revised, options, inputs)
    widen = partial(_widened, options.missing, derived)
    has_labels = options.classes in ("two", "any") or bool(options.categories)
    profile = partial(_profiled, has_labels or not source.is_whole)

    plan = None
    if not source.is_whole:
        with suppress(InputError):  # The first chunk only suggests a plan.
            plan, *_ = _settle(lambda h: source.first(h).map(widen).map(profile), None, revise)
    plan, study, studied = _settle(
        lambda hints: source.chunks(hints).map(widen).map(profile),
        plan,
        revise,
        lambda plan: _Pass(plan, not source.is_whole, None if source.partitions else seed),
        keep,
    )
    assert study.tally
    encoding, ledger, findings = conclude(study.profile, plan, study.tally, options, inputs)
    names, found = (
        study.profile.header.names,
        {each.column: each.levels for each in encoding.features},
    )
    levels = [found.get(names[i], [GAP]) for i in plan.features]  # A constant one gets no column.

    rows: Chunks[Rows] = studied.map(itemgetter(1))
    if not (source.is_whole or keep or plan.roles.classes):
        rows = source.chunks(plan.hints).map(widen).map(partial(_sifted, plan, study.profile))
    chunks = rows.map(partial(Rows.encoded, levels=levels, names=encoding.names))
    if study.moments:
        counted, summary = study.moments.heights, study.moments.on(levels)
        heights = tuple(counted.get(n, 0) for n in range(source.partitions or len(counted)))
        sketch = summary if isinstance(summary, Sketch) else None
        totals = ChunkSummary(heights, sketch.summary if sketch else summary)
        data: Data | ChunkedData = ChunkedData.of(chunks, encoding.names, totals)
    else:
        data, heights, sketch = (
            chunks.reduce(lambda whole: whole, lambda whole, _: whole),
            (0,),
            None,
        )
    weights = None if plan.roles.weights is None else names[plan.roles.weights]
    told = encoding, plan.roles.classes, weights, ledger, findings
    return Dataset(*told, data, rows.map(attrgetter("places")), heights, sketch)


class _Pass:
    """Studies each chunk by one plan."""

    def __init__(
        self, plan: Plan | None, summarises: bool = False, seed: int | None = None
    ) -> None:
        """A seed asks for folds, for which the chunks must come in order."""
        self.plan, self.summarises, self.seed, self.start = plan, summarises, seed, 0
        self.number = 0

    def __call__(self, chunk: Profiled) -> tuple[Study, Rows | None]:
        table, profile = chunk
        if not (self.plan and self.plan.roles.suit(profile)):
            return Study(profile), None
        rows, tally = sift(table, self.plan, profile)
        if not self.summarises or not self.plan.features:
            return Study(profile, tally), rows
        data = rows.encoded(levels := _levels(self.plan, tally))
        summary = self._summary(data) if data else None
        number = table.part if isinstance(table.part, int) else self.number
        self.number += 1
        return Study(profile, tally, Moments({number: len(rows.y)}, levels, summary)), rows

    def _summary(self, data: Data) -> Sketch | Summary | None:
        if self.seed is None:
            return ChunkSummary.of(data).summary
        data, self.start = replace(data, start=self.start), self.start + data.rows
        return Sketch.of(data, self.seed)

    def merge(self, a: Study, b: Study) -> Study:
        profile = a.profile + b.profile
        if not (self.plan and a.tally and b.tally and self.plan.roles.suit(profile)):
            return Study(profile)
        tally = a.tally.merged(b.tally)
        if not (a.moments and b.moments):
            return Study(profile, tally)
        levels = _levels(self.plan, tally)
        summary = merged(lambda x, y: x + y, a.moments.on(levels), b.moments.on(levels))
        return Study(
            profile, tally, Moments(a.moments.heights | b.moments.heights, levels, summary)
        )


def _settle(
    read: Callable[[Hints], Chunks[Profiled]],
    plan: Plan | None,
    revise: Callable[[Study, Plan | None], Plan],
    begin: Callable[[Plan | None], _Pass] = _Pass,
    keep: bool = False,
) -> tuple[Plan, Study, Chunks[tuple[Study, Rows | None]]]:
    """Pass over the chunks until the plan stands."""
    read = cache(read)  # so that a table in memory is profiled once
    while True:
        studied = read(plan.hints if plan else Hints()).map(study_of := begin(plan))
        if plan and (keep or (plan.roles.classes and study_of.summarises)):
            studied = studied.persist()
        study = studied.reduce(itemgetter(0), study_of.merge)
        if (revised := revise(study, plan)) == plan:
            return revised, study, studied
        plan = revised


def _revised(
    options: ColumnOptions, inputs: dict[int, list[int]], study: Study, plan: Plan | None
) -> Plan:
    profile = study.profile
    columns, names = profile.columns, profile.header.names
    roles = Roles.of(profile, options, inputs)
    text = roles.of_kind(Kind.CATEGORY)
    labels = tuple(names[i] for i in text if columns[i].numbers or columns[i].declared == Kind.DATE)
    if not (plan and study.tally and plan.roles == roles):
        return Plan(roles, hints=Hints(plan.hints.marks if plan else (), labels))

    used, gaps = roles.of_kind(*USED), study.tally.gaps
    gappy = {
        i for i in text if len(categories_of(columns[i].labels)) < 2 and gaps.cost(i)
    }  # yes or blank
    fixed = [i for i in roles.numeric if i not in used or i in roles.named]
    chosen = gaps.giving_way([i for i in used if i not in {*fixed, *gappy}], fixed)
    if not Plan(roles, frozenset(chosen)).features and chosen:  # The last feature must stay.
        chosen = gaps.giving_way(chosen[1:], [*fixed, chosen[0]])
    plan = Plan(roles, frozenset([*gappy, *chosen]))

    notations = {names[i]: columns[i].notation for i in plan.read_as_numbers(inputs)}
    doubts = {name: each.doubt[1] for name, each in notations.items() if each.doubt}
    marks = settle_marks(notations)
    unusual = tuple((n, marks[n]) for n, sep in doubts.items() if marks[n] != customary(sep))
    return plan._replace(hints=Hints(unusual, labels))


def _widened(missing: Sequence[str] | None, derived: dict[str, Expression], table: Table) -> Table:
    """The table with the user's marks of a gap, and with its derived columns."""
    table = table.with_missing(missing)
    for name, expression in derived.items():
        parts = {part: as_numbers(table, table.header.require(part)) for part in expression.names}
        values, _, fault = derive(expression, parts, table)
        table = table.beside(name, Column(values, fault=fault))
    return table


def _profiled(with_values: bool, table: Table) -> Profiled:
    return table, TableProfile.of(table, with_values)


def _sifted(plan: Plan, profile: TableProfile, table: Table) -> Rows:
    return sift(table, plan, profile)[0]


def _levels(plan: Plan, tally: Tally) -> Levels:
    return [sorted(tally.labels[i]) if i in tally.labels else None for i in plan.features]
