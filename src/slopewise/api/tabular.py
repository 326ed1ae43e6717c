"""Files and data frames, for fitting and for predicting. Arrays never load this."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from operator import add, itemgetter, or_
from typing import Any

import numpy as np

from slopewise.engine.chunked_data import ChunkedData, ChunkSummary
from slopewise.engine.chunks import Chunks
from slopewise.engine.data import Data
from slopewise.errors import InputError
from slopewise.tables import (
    ColumnOptions,
    Dataset,
    Encoding,
    Ledger,
    Note,
    ReadOptions,
    Table,
    TableSource,
    prepare,
)
from slopewise.tables.features import Feature
from slopewise.tables.infer.columns import as_labels
from slopewise.tables.one_hot import positions_in
from slopewise.tables.options import Hints
from slopewise.tables.sifting import Places

Reading = Mapping[str, Any]


def opened(X: Any, reading: Reading, hints: Hints = Hints(), **beside: Any) -> TableSource:  # noqa: B008
    if isinstance(X, TableSource):
        if all(values is None for values in beside.values()):
            return X
        X = X.source
    given: dict[str, Any] = {k: v for k, v in reading.items() if k not in ("missing", "categories")}
    return TableSource(X, ReadOptions(**given, hints=hints), **beside)


@contextmanager
def _in_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError("tables.no_memory") from None


@_in_memory()
def read_data(
    X: Any, y: Any, weights: Any, options: ColumnOptions, reading: Reading, keep: bool, seed: int
) -> tuple[Dataset, list[str]]:
    """The rows, and the names to drop that are single categories, such as `town=Omsk`."""
    if isinstance(weights, str):
        weights, options = None, options._replace(weights=weights)
    source = opened(X, reading, weights=weights, y=y)
    header, names = source.header, source.names
    if y is not None:
        options = options._replace(target=names[-1])
    if weights is not None:
        options = options._replace(weights=names[-1 if y is None else -2])
    drop = header.rejoined(options.drop)
    categories = [name for name in drop if "=" in name and header.find(name) is None]
    options = options._replace(
        features=options.features and header.rejoined(options.features),
        drop=[name for name in drop if name not in categories],
        categories=header.rejoined(options.categories),
    )
    return prepare(source, options, keep, seed), categories


def open_for(
    encoding: Encoding | None,
    inputs: Sequence[str],
    X: Any,
    reading: Reading,
    missing: list[str] | None = None,
    **changes: Any,
) -> tuple[Encoding, Chunks[Table]]:
    """A new table's chunks under a model's names. A model of arrays takes the columns in order."""
    hints = encoding.hints if encoding else Hints(needed=tuple(inputs))
    source = opened(X, reading, hints := hints._replace(**changes))
    if encoding is None:
        if len(source.names) != len(inputs):
            shape = source.first(hints).reduce(lambda table: table.rows, add), len(source.names)
            raise InputError("api.predict_shape", size=len(inputs), shape=shape)
        encoding = Encoding([*map(Feature, source.names)], source.names, "")
    first = source.first(hints)
    found = first.reduce(encoding.hints_for, max)
    hints = hints._replace(marks=found.marks, labels=found.labels)
    missing = encoding.missing if missing is None else missing
    tables = source.chunks(hints).map(partial(Table.with_missing, words=missing))
    if not source.is_whole:
        tables = tables.map(partial(encoding.confirmed, first.reduce(encoding.notations, or_)))
    return encoding, tables.map(encoding.matched)


def targets_in(table: Table, encoding: Encoding, classes: Sequence[Any] | None) -> np.ndarray:
    """A matched table's targets. A gap or an unknown class is NaN."""
    if classes is None:
        return encoding.numbers(table, encoding.target).checked()
    labels = as_labels(table, table.header.require(encoding.target))
    codes = positions_in([*map(str, classes)], labels)
    return np.where((codes >= 0) & (codes < len(classes)), codes, np.nan)


def read_alike(fitted: Dataset, X: Any, reading: Reading, missing: list[str] | None) -> Dataset:
    encoding, tables = open_for(fitted.encoding, (), X, reading, missing, needed=())
    rows = tables.map(partial(_alike, encoding, fitted.classes, fitted.weights)).persist()
    ledger = rows.reduce(itemgetter(1), add)
    if not ledger.rows_used:
        raise InputError("tables.no_usable_row", columns=[f.column for f in encoding.features])
    chunks = rows.map(itemgetter(0))
    totals = rows.reduce(lambda each: ChunkSummary.of(each[0]), add)
    data = ChunkedData.of(chunks, encoding.names, totals)
    found = {"data": data, "places": rows.map(itemgetter(2)), "row_counts": totals.row_counts}
    return fitted._replace(ledger=ledger, findings=[], sketch=None, **found)


def _alike(
    encoding: Encoding, classes: Sequence[Any] | None, weights: str | None, table: Table
) -> tuple[Data | None, Ledger, Places]:
    X, y = encoding.apply(table).X, targets_in(table, encoding, classes)
    has_weights = weights is not None and table.header.find(weights) is not None
    w = encoding.numbers(table, weights).checked() if weights and has_weights else None
    kept = ~np.isnan(X.sum(axis=1) + y) & (True if w is None else w > 0)
    dropped = table.lines_of(~kept & table.is_filled)
    ledger = Ledger((*table.ledger.notes, *Note.about("unusable", dropped)), int(kept.sum()))
    data = Data.chunk(X[kept], y[kept], None if w is None else w[kept], encoding.names)
    return data, ledger, Places(table.lines_of(kept), table.unit, table.part)
