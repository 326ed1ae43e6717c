"""Parquet files."""

import io
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import IO
from zoneinfo import available_timezones

import polars as pl

from slopewise.engine import progress
from slopewise.errors import InputError
from slopewise.tables.chunks import IN_MEMORY
from slopewise.tables.limits import enforce
from slopewise.tables.options import ReadOptions
from slopewise.tables.read.frames import read_frame
from slopewise.tables.table import Kind, Table

CHUNK_CELLS = 1_500_000

_zones = cache(available_timezones)


def read_parquet(file: IO[bytes], options: ReadOptions, whole_up_to: int) -> Iterator[Table]:
    """The table in chunks, unless its numbers take no more than `whole_up_to` bytes."""
    size = file.seek(0, io.SEEK_END)  # This also empties the buffer, which Polars cannot see.
    file.seek(0)
    # Polars reads a file on disk by itself, and only the parts that it needs. A spooled
    # temporary file keeps the real one in its documented `_file`.
    source = io.BytesIO(file.read()) if size <= IN_MEMORY else getattr(file, "_file", file)
    # pandas saves time zones such as +05:30. Without this, Polars refuses the whole file.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    pandas = json.loads(pl.read_parquet_metadata(source).get("pandas", "{}"))
    source.seek(0)
    scan, index = pl.scan_parquet(source), pandas.get("index_columns", [])
    try:
        rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    except pl.exceptions.DuplicateError:
        raise InputError("tables.repeated_names") from None
    is_whole = 8 * rows * width <= whole_up_to
    height = rows if is_whole else max(CHUNK_CELLS // width, 100)
    enforce("cells", height * width)
    with progress.task("read", rows) as advance:
        for before in range(0, rows or 1, height or 1):  # Polars's batches hold whole row groups.
            stored = scan.slice(before, height).collect()
            frame = pl.DataFrame({column.name: _printable(column) for column in stored})
            table = read_frame(frame, options)
            for i, name in enumerate(frame.columns):
                if name in index:
                    table.columns[i] = table.columns[i]._replace(excluded=Kind.INDEX)
            advance(table.rows)
            table = table.with_originals(frame if options.hints.keep_original else ())
            yield replace(table, is_whole=is_whole, before=before)


def _printable(column: pl.Series) -> pl.Series:
    """Polars can print neither another library's extension type nor an unknown time zone."""
    if isinstance(column.dtype, getattr(pl, "BaseExtension", ())):  # Older versions have none.
        column = column.ext.storage()
    zone = getattr(column.dtype, "time_zone", None)
    return column.dt.convert_time_zone("UTC") if zone and zone not in _zones() else column
