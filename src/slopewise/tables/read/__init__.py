"""Sources to tables of cells, with a module for each format."""

import os
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from slopewise.engine.chunks import Chunks, InMemory
from slopewise.errors import InputError
from slopewise.tables.chunks import Stream
from slopewise.tables.names import Header
from slopewise.tables.options import Hints, ReadOptions
from slopewise.tables.read.frames import read_columns, read_frame
from slopewise.tables.read.source import File, Folder
from slopewise.tables.table import Table, within


def read_table(
    source: Any, options: ReadOptions | None = None, whole_up_to: int = sys.maxsize
) -> Table:
    """Read a path, "-" for standard input, a file's bytes, a data frame or a dict of columns.

    Of a file with more than `whole_up_to` bytes of text or numbers, only the first chunk is read.
    """
    options = options or ReadOptions()
    if isinstance(source, Table):
        return source.reread(options.hints) if source.reread and any(options.hints) else source
    if isinstance(source, str | os.PathLike | bytes | bytearray):
        source = File(source)
    if isinstance(source, File):
        with closing(source.tables(options, whole_up_to)) as tables:
            table = next(tables)
    else:
        table = (read_columns if isinstance(source, Mapping) else read_frame)(source, options)
    return replace(table, reread=partial(_reread, source, options))


def _reread(source: Any, options: ReadOptions, hints: Hints) -> Table:
    return read_table(source, replace(options, hints=hints))


class TableSource:
    """Any table, as chunks. One that fits in memory is a single chunk."""

    def __init__(self, source: Any, options: ReadOptions, **beside: Any) -> None:
        """`beside` holds arrays with a value for each row, which become the last columns."""
        self.options, self._first = options, dict[Hints, Chunks[Table]]()
        self.beside = {name: values for name, values in beside.items() if values is not None}
        self.partitions = 0  # of a Dask frame
        if hasattr(source, "__dask_graph__"):
            from slopewise.tables.read.partitions import Partitions

            source = Partitions.of(source, *self.beside.values())
            self.partitions = len(source)
        source = File(source) if isinstance(source, str | os.PathLike) else source
        # An array beside a file has a value for each row, so then the rows fit in memory.
        self.is_file = isinstance(source, File) and not self.beside
        self.source: Any = Folder(source.path) if self.is_file and source.is_folder else source
        self.header, self.is_whole = self.first(options.hints).reduce(_outline, max)

    @property
    def names(self) -> list[str]:
        return self.header.names

    def first(self, hints: Hints) -> Chunks[Table]:
        """The first chunk alone."""
        if hints not in self._first:
            self._first = {hints: self._read_first(replace(self.options, hints=hints))}
        return self._first[hints]

    def chunks(self, hints: Hints) -> Chunks[Table]:
        if self.is_whole:
            return self.first(hints)
        options, self._first = replace(self.options, hints=hints), {}
        if not self.partitions:
            return Stream(partial(self.source.tables, options))
        read = partial(_partition, options, [*self.beside])
        return self.source.map(read, range(self.partitions))  # type: ignore[no-any-return]

    def _read_first(self, options: ReadOptions) -> Chunks[Table]:
        if self.is_file:
            with closing(self.source.tables(options)) as tables:
                return InMemory(next(tables))
        if not self.partitions:
            return InMemory(_with(read_table(self.source, options), self.beside))
        for n in range(self.partitions):
            read = partial(_partition, options, [*self.beside])
            first: Chunks[Table] = self.source.only(n).map(read, [n]).persist()
            if first.reduce(bool, add):
                return first
        raise InputError("tables.header_alone")


def _outline(table: Table) -> tuple[Header, bool]:
    return table.header, table.is_whole


def _with(table: Table, columns: dict[str, Any]) -> Table:
    for role, column in columns.items():
        name = str(getattr(column, "name", None) or role)
        dtype = getattr(column, "dtype", None)
        is_numeric = isinstance(dtype, np.dtype) and dtype.kind in "iuf"
        if hasattr(column, "to_frame") and not is_numeric:
            other = read_table(column.to_frame())
        else:
            values = np.asarray(column)
            other = read_table({name: values[:, 0] if values.shape[1:] == (1,) else values})
        if role == "weights" and other.rows != table.rows:
            raise InputError("tables.bad_weights", rows=table.rows)
        table = table.beside(name, other.columns[0])
    return table


def _partition(
    options: ReadOptions, names: list[str], part: tuple[Any, ...], n: int
) -> Table | None:
    frame, *others = part
    if not len(frame):
        return None
    with within(n):
        table = _with(read_frame(frame, options), dict(zip(names, others, strict=True)))
    return replace(table, part=n, is_whole=False)
