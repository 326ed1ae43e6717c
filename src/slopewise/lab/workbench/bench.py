"""A table on the workbench: its columns, and what the last fit has already learnt about them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slopewise.api import Landscape, analyze
from slopewise.engine.arrays import Array
from slopewise.errors import InputError
from slopewise.lab.workbench.limits import enforce
from slopewise.tables import Kind, Ledger, Table
from slopewise.tables.infer.cells import TRUTH, fold
from slopewise.tables.infer.columns import ColumnProfile, TableProfile
from slopewise.tables.one_hot import categories_of

Options = dict[str, Any]

#: The options of `fit` that shape the loss. The others only say how to descend it.
SHAPING = ("target", "features", "drop", "weights", "loss", "l2", "intercept", "start")
ROWS_PLOTTED = 400


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    is_two_valued: bool = False
    is_constant: bool = False
    #: Why a column of numbers cannot be used as it is.
    fault: InputError | None = None

    @classmethod
    def of(cls, name: str, profile: ColumnProfile) -> "Column":
        if profile.kind is Kind.CATEGORY:
            categories = categories_of(profile.labels)
            return cls(name, profile.kind, tuple(categories), len(categories) == 2)
        if profile.kind is not Kind.NUMBER:
            return cls(name, profile.kind)
        if profile.fault:
            return cls(name, profile.kind, fault=profile.fault)
        truths = {TRUTH[word] for word in map(fold, profile.words) if word in TRUTH}
        values = len({*profile.values.tolist(), *truths})
        return cls(name, profile.kind, (), values == 2, values == 1)

    @property
    def is_numeric(self) -> bool:
        return self.kind is Kind.NUMBER and not self.fault

    @property
    def width(self) -> int:
        """The number of features that it makes."""
        return len(self.categories) - 1 if self.categories else int(self.is_numeric)


@dataclass(frozen=True, eq=False)
class Study:
    """A loss on a table, with a fair sample of its rows to plot."""

    land: Landscape
    X: Array
    y: Array


@dataclass(eq=False)
class Bench:
    table: Table
    #: The name that a command would give the file; None for data that came from Python.
    file: str | None
    #: The options of `fit` to begin with. Those that the page has no control for stay as they are.
    options: Options = field(default_factory=dict)
    #: If the table is only the part of the user's data that a run used: how that was read.
    origin: Ledger | None = None

    def __post_init__(self) -> None:
        enforce("features", len(self.table.names))
        profiles = TableProfile.of(self.table)
        self.columns = [
            Column.of(name, profiles.columns[i])
            if (kind := profiles.kind(i)) == profiles.columns[i].kind
            else Column(name, kind)
            for i, name in enumerate(self.table.names)
        ]
        self.width = sum(column.width for column in self.columns)
        enforce("features", self.width)
        weights = self.options.get("weights")
        self.offered = [column for column in self.columns if column.name != weights]
        self.targets = [each for each in self.offered if each.is_numeric or each.is_two_valued]
        #: The constant columns at the end, one of which would otherwise have been the target.
        self.passed_over: list[str] = []
        if "target" not in self.options:
            self._choose_target()
        #: What can be left out, with the column that it is from: each column, then each category.
        self.parts = [(each.name, each.name) for each in self.columns]
        self.parts += [(f"{c.name}={k}", c.name) for c in self.columns for k in c.categories]
        self._idle: list[tuple[list[Any], Study]] = []

    @property
    def cells(self) -> int:
        return self.table.rows * max(self.width, len(self.columns))

    @property
    def memory(self) -> int:
        """About the most bytes that it holds: its cells, a fit's copy of them, and its words."""
        labels = [label for each in self.table.columns if each.words for label in each.words.labels]
        fit = 8 * (self.cells + 3 * self.table.rows + 12 * self.width**2)
        return (
            fit
            + 12 * self.table.rows * len(self.table.names)
            + sum(80 + 2 * len(each) for each in labels)
        )

    @contextmanager
    def studied(self, options: Mapping[str, Any]) -> Iterator[Study]:
        """Lend out the study for these options, which is made only if they are new.

        While it is on loan another caller makes its own, so that neither waits for the other.
        """
        shaping = {name: options[name] for name in SHAPING if name in options}
        key = [*shaping.items()]
        try:
            known, study = self._idle.pop()
        except IndexError:
            known, study = [], None
        if study is None or known != key:
            study = _study(analyze(self.table, **shaping))
        try:
            yield study
        finally:
            self._idle = [(key, study)]

    def call(self, options: Options) -> tuple[str | None, Options]:
        """The file and the options with which `fit` repeats a run on the user's own data."""
        if self.origin is None:
            return self.file, options
        others = (options["target"], options.get("weights"), *options["drop"])
        features = [name for name in self.table.names if name not in others]
        drop = [name for name in options["drop"] if name not in self.table.names]
        # Leaving out a column with gaps would bring back rows of the file that are not here.
        has_more = self.origin.rows_dropped and len(drop) < len(options["drop"])
        return None if has_more else self.file, options | {"features": features, "drop": drop}

    def _choose_target(self) -> None:
        if not any(column.is_numeric for column in self.targets):
            faults = (column.fault for column in self.columns if column.fault)
            raise next(faults, InputError("lab_workbench.no_numbers", columns=self.table.names))
        target = next((c for c in reversed(self.targets) if not c.is_constant), self.targets[-1])
        self.passed_over = [each.name for each in self.targets[self.targets.index(target) + 1 :]]
        self.options["target"] = target.name


def _study(land: Landscape) -> Study:
    data = land.source.data
    # Every so-manyth row could fall in step with a table that is sorted or seasonal.
    rows = np.random.default_rng(0).choice(data.rows, min(data.rows, ROWS_PLOTTED), replace=False)
    return Study(land, *data.take(np.sort(rows)))
