"""The one pipeline from a table's chunks to the rows of a fit. A table in memory is one chunk.

What a column is depends on all its cells. So a pass works with the plan that the cells seen
earlier suggest, and is made again only if the whole table leads to another plan. Categories are
no part of the plan: each chunk is summarised on its own, and the summaries are brought in line.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import add, attrgetter, itemgetter
from typing import Any, NamedTuple

from slopewise.engine.chunked_data import ChunkedData, ChunkSummary
from slopewise.engine.chunks import Chunks, merged
from slopewise.engine.data import Data
from slopewise.engine.inference.sketch import Sketch
from slopewise.engine.least_squares.summary import Summary
from slopewise.errors import InputError
from slopewise.tables.dataset import Conclusion, Dataset
from slopewise.tables.derived import expressions_in, with_derived
from slopewise.tables.infer.columns import TableProfile
from slopewise.tables.infer.plan import Plan
from slopewise.tables.infer.roles import Roles
from slopewise.tables.one_hot import Levels, change_of_levels
from slopewise.tables.options import ColumnOptions, Hints
from slopewise.tables.read import TableSource
from slopewise.tables.sifting import Rows, Tally, sift
from slopewise.tables.table import Table


class Study(NamedTuple):
    """What a pass has learnt. Where the plan did not suit a chunk, it has only the profile."""

    profile: TableProfile
    tally: Tally | None = None
    summary: Sketch | Summary | None = None  # on the categories that these chunks have

    def summary_on(self, levels: Levels) -> Any:
        if not (self.summary and self.tally) or levels == self.tally.levels:
            return self.summary
        return self.summary.transformed(*change_of_levels(self.tally.levels, levels))


def prepare(
    source: TableSource, options: ColumnOptions, keep: bool = False, seed: int = 0
) -> Dataset:
    """With `keep`, the rows of a large table are stored, so that later passes need not read it."""
    named = [*filter(None, [options.target]), *(options.features or ())]
    derived = expressions_in(map(str, named), source.header)
    widen = partial(with_derived, derived, options.missing)
    has_labels = options.classes in ("two", "any") or bool(options.categories)
    profile = partial(_profiled, has_labels or not source.is_whole)

    def settle(
        read: Callable[[Hints], Chunks[Table]], first: _Pass
    ) -> tuple[Plan, Study, Chunks[Rows] | None]:
        """Pass over the chunks until the plan stands. The rows come too, if they are at hand."""
        plan, profiled = first.plan, cache(lambda hints: read(hints).map(widen).map(profile))
        while True:
            this = replace(first, plan=plan)
            studied = profiled(plan.hints if plan else Hints()).map(this.study)
            is_stored = bool(plan and this.summarises and (keep or plan.roles.classes))
            studied = studied.persist() if is_stored else studied
            study = studied.reduce(itemgetter(0), this.merge)
            roles, gaps = Roles.of(study.profile, options), study.tally and study.tally.gaps
            plan = Plan.of(study.profile, roles, gaps if plan and roles == plan.roles else None)
            if study.tally and plan == this.plan:
                rows = studied.map(itemgetter(1))
                return plan, study, rows if is_stored or source.is_whole else None

    guess = None
    if not source.is_whole:
        with suppress(InputError):  # The first chunk only suggests a plan.
            guess = settle(source.first, _Pass(None))[0]
    seeded = None if source.partitions else seed
    plan, study, rows = settle(source.chunks, _Pass(guess, not source.is_whole, seeded))
    assert study.tally
    told = Conclusion(study.profile, plan, study.tally, options)
    rows = rows or source.chunks(plan.hints).map(widen).map(partial(_rows, plan, study.profile))

    names, counts = told.encoding.names, study.tally.row_counts
    chunks = rows.map(partial(Rows.encoded, levels=told.levels, names=names))
    row_counts = tuple(counts.get(n, 0) for n in range(source.partitions or len(counts)))
    summary = study.summary_on(told.levels)
    sketch = summary if isinstance(summary, Sketch) else None
    data: Data | ChunkedData
    if source.is_whole:
        [data] = chunks.reduce(lambda whole: [whole], add)
    else:
        totals = ChunkSummary(row_counts, sketch.summary if sketch else summary)
        data = ChunkedData.of(chunks, names, totals)
    return told.dataset(data, rows.map(attrgetter("places")), row_counts, sketch)


@dataclass
class _Pass:
    plan: Plan | None
    summarises: bool = False
    seed: int | None = None  # asks for folds, for which the chunks must come in order
    chunks: int = 0  # so far
    rows: int = 0

    def study(self, chunk: tuple[Table, TableProfile]) -> tuple[Study, Rows | None]:
        table, profile = chunk
        if not (self.plan and self.plan.roles.suit(profile)):
            return Study(profile), None
        number = table.part if isinstance(table.part, int) else self.chunks
        rows, tally = sift(table, self.plan, profile, number)
        summary: Sketch | Summary | None = None
        if self.summarises and self.plan.features and (data := rows.encoded(tally.levels)):
            if self.seed is None:
                summary = ChunkSummary.of(data).summary
            else:
                summary = Sketch.of(replace(data, start=self.rows), self.seed)
        self.chunks, self.rows = self.chunks + 1, self.rows + len(rows.y)
        return Study(profile, tally, summary), rows

    def merge(self, a: Study, b: Study) -> Study:
        profile = a.profile + b.profile
        if not (self.plan and a.tally and b.tally and self.plan.roles.suit(profile)):
            return Study(profile)
        levels = (tally := a.tally.merged(b.tally)).levels
        return Study(profile, tally, merged(add, a.summary_on(levels), b.summary_on(levels)))


def _profiled(with_values: bool, table: Table) -> tuple[Table, TableProfile]:
    return table, TableProfile.of(table, with_values)


def _rows(plan: Plan, profile: TableProfile, table: Table) -> Rows:
    return sift(table, plan, profile)[0]
