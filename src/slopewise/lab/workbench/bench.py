"""A table on the workbench: its columns, and what the last fit has already learnt about them."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from slopewise.api.inputs import listed
from slopewise.api.model import Model
from slopewise.api.options import DEFAULT_STEPS
from slopewise.engine.descent import Trace
from slopewise.errors import InputError
from slopewise.lab.workbench.columns import Column, columns_of
from slopewise.lab.workbench.limits import enforce
from slopewise.tables import (
    ColumnOptions,
    Encoding,
    Ledger,
    ReadOptions,
    Table,
    TableSource,
    prepare,
)

if TYPE_CHECKING:
    from slopewise.lab.workbench.fitting import Study

Options = dict[str, Any]

#: The options of `fit` that change what the columns are.
MARKS = ("missing", "categories")
OVERHEAD = 400_000  # Bytes that do not grow with the rows, such as the last contours.


@dataclass(eq=False)
class Bench:
    table: Table
    #: The name that a command would give the file; None for data that came from Python.
    file: str | None
    #: The options of `fit` to begin with. Those that the page has no control for stay as they are.
    options: Options = field(default_factory=dict)
    #: How the file was read. Only the lines that repeat a run need it.
    reading: Options = field(default_factory=dict)
    #: If the table is only the part of the user's data that a run used: how that was read.
    origin: Ledger | None = None
    origin_encoding: Encoding | None = None
    #: The bytes of an uploaded file, which its table keeps for another reading.
    upload: int = 0

    def __post_init__(self) -> None:
        enforce("features", len(self.table.names))
        missing, labelled = (listed(self.options.get(name)) for name in MARKS)
        self.columns = columns_of(self.table.with_missing(missing), labelled or ())
        self.width = sum(column.width for column in self.columns)
        enforce("features", self.width)
        weights = self.options.get("weights")
        self.offered = [column for column in self.columns if column.name != weights]
        self.targets = [column for column in self.offered if column.width]
        self.target = self._usual_target()
        #: What can be left out, with the column that it is from: each column, then each category.
        self.parts = [(each.name, each.name) for each in self.columns]
        self.parts += [(f"{c.name}={k}", c.name) for c in self.columns for k in c.categories]
        #: What the last linear fit has learnt, unless another fit is using it.
        self.idle: list[Study] = []
        self._marked: Bench | None = None
        self._usual: tuple[Options, list[str]] = {}, []

    @property
    def cells(self) -> int:
        return self.table.rows * max(self.width, len(self.columns))

    @property
    def _room(self) -> int:
        """The numbers set aside for the last run: enough for one of the usual length, at least."""
        return max(self.cells, _run_size(DEFAULT_STEPS + 1, self.width))

    def has_room_for(self, trace: Trace) -> bool:
        return _run_size(*trace.path.shape) <= self._room

    @property
    def memory(self) -> int:
        """About the most bytes that it holds: its cells and words, and its last fit."""
        labels = [label for each in self.table.columns if each.words for label in each.words.labels]
        fit = OVERHEAD + 8 * (self.cells + self._room + 3 * self.table.rows + 12 * self.width**2)
        return (
            fit
            + self.upload
            + 12 * self.table.rows * len(self.table.names)
            + sum(80 + 2 * len(each) for each in labels)
        )

    def marked(self, marks: Options) -> "Bench":
        """The same table, with these words as gaps and these columns as categories."""
        for bench in (self, self._marked):
            if bench and all(bench.options.get(name) == marks[name] for name in MARKS):
                return bench
        self._marked = bench = replace(self, options=self.options | marks)
        return bench

    def usual_features(self, options: Options) -> list[str]:
        """The columns that the reader uses when none is named, which depends on their gaps."""
        asked: Options = {name: options.get(name) for name in ("target", "drop", *MARKS)}
        known, features = self._usual
        if known != asked:
            drop = [name for name in asked["drop"] if name in self.table.names]
            parts = None, drop, options.get("weights"), asked["categories"] or (), asked["missing"]
            choice = ColumnOptions(asked["target"], *parts, classes="if_text")
            encoding = prepare(TableSource(self.table, ReadOptions()), choice).encoding
            self._usual = asked, (features := [each.column for each in encoding.features])
        return features

    def call(self, options: Options) -> tuple[str | None, Options]:
        """The file and the options with which `fit` repeats a run on the user's own data."""
        options = options | self.reading
        if self.origin is None or options["formula"]:
            return self.file, options
        others = (options["target"], options.get("weights"), *options["drop"])
        features = options["features"] or [n for n in self.table.names if n not in others]
        drop = [name for name in options["drop"] if name not in self.table.names]
        # Leaving out a column with gaps would bring back rows of the file that are not here.
        has_more = self.origin.rows_dropped and len(drop) < len(options["drop"])
        return None if has_more else self.file, options | {"features": features, "drop": drop}

    def for_own_data(self, model: Model) -> Model:
        """A model for the user's own tables, which lack the derived columns that are here."""
        if not (first := self.origin_encoding) or not model.encoding:
            return model
        gaps = {feature.column: feature.gap for feature in first.features}
        features = [each._replace(gap=gaps.get(each.column)) for each in model.encoding.features]
        encoding = replace(first, features=features, target=model.encoding.target)
        return replace(model, encoding=encoding)

    def _usual_target(self) -> Column:
        if not self.targets:
            faults = (column.fault for column in self.columns if column.fault)
            raise next(faults, InputError("lab_workbench.no_numbers", columns=self.table.names))
        asked = [each for each in self.columns if each.name == self.options.get("target")]
        varying = [each for each in self.targets if not each.is_constant]
        return (asked or varying or self.targets)[-1]


def _run_size(points: int, parameters: int) -> int:
    """A diagnosed run holds its path in two scalings, and a few numbers for each step."""
    return points * (2 * parameters + 4)
