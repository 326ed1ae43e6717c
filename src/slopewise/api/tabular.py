"""Files and data frames, for fitting and for predicting. Arrays never load this."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from slopewise.api.inputs import Reading, is_dask
from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.chunks import Chunks, InMemory
from slopewise.engine.data import Data
from slopewise.errors import InputError
from slopewise.tables import Encoding, ReadOptions, Record, Table, prepare, read_table
from slopewise.tables.columns import as_numbers
from slopewise.tables.frames import read_frame
from slopewise.tables.roles import Wishes
from slopewise.tables.source import File, open_files
from slopewise.tables.stream import Stream
from slopewise.tables.survey import Survey
from slopewise.tables.table import within


def read_data(
    source: Any, y: Any, weights: Any, wishes: Wishes, reading: Reading, keep: bool
) -> tuple[Record, Data | ChunkedData, list[str]]:
    """Return the record, the rows, and the names to drop that are single categories of a column.

    With `keep`, rows that come in pieces are stored for more passes.
    """
    if isinstance(weights, str):
        weights, wishes = None, wishes._replace(weights=weights)
    tables, first = open_tables(source, reading, y, weights)
    heading = first.heading if isinstance(first, Survey) else first
    drop = heading.rejoined(wishes.drop)
    columns = [name for name in drop if heading.find(name) is not None or "=" not in name]
    categories = [name for name in drop if name not in columns]
    features = wishes.features and heading.rejoined(wishes.features)
    wishes = wishes._replace(features=features, drop=columns)
    if y is not None:
        wishes = wishes._replace(target=heading.names[-1])
    if isinstance(first, Survey):
        from slopewise.tables.passes import prepare_pieces

        if weights is not None:  # They have become a column, before that of y.
            wishes = wishes._replace(weights=heading.names[-1 if y is None else -2])
        return *prepare_pieces(tables, first, wishes, keep), categories
    target, features, column, classes, _ = wishes
    weights = column if weights is None else weights
    dataset = prepare(first, target, features, weights, classes=classes, drop=columns)
    return dataset, Data.of(dataset.X, dataset.y, dataset.weights, dataset.names), categories


def open_tables(
    source: Any, reading: Reading, y: Any = None, weights: Any = None
) -> tuple[Chunks[Table], Table | Survey]:
    """The pieces of a table; and the table if it is in memory, or else its first piece's survey."""
    options = ReadOptions(**reading)
    if is_dask(source):
        return _partitions(source, y, weights, options)
    # An array beside a file has a value for each row, so then the rows fit in memory.
    if y is None and weights is None and (files := open_files(source, options)):
        with closing(files.tables()) as tables:
            table = next(tables)
        if not (isinstance(files, File) and table.is_whole):
            return Stream(files.tables), Survey.of(table)
    else:
        table = _beside(read_table(source, options), y, "y")
    return InMemory(table), table


def encode(table: Table, encoding: Encoding | None, inputs: Sequence[str]) -> Array:
    """A table as the array that a model takes. A model of arrays takes its columns in order."""
    if encoding:
        return encoding.apply(table)
    if len(table.names) != len(inputs):
        shape = table.rows, len(table.names)
        raise InputError("api.predict_shape", size=len(inputs), shape=shape)
    return np.column_stack([as_numbers(table, column) for column in range(len(inputs))])


def _beside(table: Table, column: Any, name: str) -> Table:
    if column is None:
        return table
    values = np.asarray(column)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    return table.beside(read_table({getattr(column, "name", None) or name: values}))


def _partitions(
    frame: Any, y: Any, weights: Any, options: ReadOptions
) -> tuple[Chunks[Table], Survey]:
    from slopewise.tables.cluster import Partitions

    parts = Partitions.of(frame, y, weights)
    numbers = range(len(parts))
    for number in numbers:  # The first partition with any rows settles the decimal marks.
        tables = parts.only(number).map(partial(_partition, options, None), [number])
        if first := tables.reduce(Survey.of, add):
            return parts.map(partial(_partition, options, first.heading), numbers), first
    raise InputError("tables.header_alone")


def _partition(
    options: ReadOptions, heading: Table | None, part: tuple[Any, Any, Any], number: int
) -> Table | None:
    frame, y, weights = part
    if not len(frame):
        return heading
    decimals = heading.decimals if heading else {}
    with within(number):
        table = _beside(read_frame(frame, options, decimals), weights, "weights")
        table = _beside(table, y, "y")
    return replace(table, part=number)
