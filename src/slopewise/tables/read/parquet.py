"""Parquet files."""

import io
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import polars as pl

from slopewise.engine import progress
from slopewise.tables.chunks import IN_MEMORY
from slopewise.tables.limits import enforce
from slopewise.tables.options import ReadOptions
from slopewise.tables.read.frames import read_frame
from slopewise.tables.table import Kind, Table

CHUNK_CELLS = 1_500_000


def read_parquet(file: IO[bytes], options: ReadOptions, whole_up_to: int) -> Iterator[Table]:
    """The table in chunks, unless its numbers take no more than `whole_up_to` bytes."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    # Polars reads a file on disk by itself, and only the parts that it needs. A spooled
    # temporary file keeps the real one in its documented `_file`.
    source = io.BytesIO(file.read()) if size <= IN_MEMORY else getattr(file, "_file", file)
    pandas = json.loads(pl.read_parquet_metadata(source).get("pandas", "{}"))
    source.seek(0)
    scan, index = pl.scan_parquet(source), pandas.get("index_columns", [])
    rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    is_whole = 8 * rows * width <= whole_up_to
    height = rows if is_whole else max(CHUNK_CELLS // width, 100)
    enforce("cells", height * width)
    with progress.task("read", rows) as advance:
        for before in range(0, rows or 1, height or 1):  # Polars's batches hold whole row groups.
            frame = scan.slice(before, height).collect()
            table = read_frame(frame, options)
            for i, name in enumerate(frame.columns):
                if name in index:
                    table.columns[i] = table.columns[i]._replace(excluded=Kind.INDEX)
            advance(table.rows)
            table = table.with_originals(frame if options.hints.keep_original else ())
            yield replace(table, is_whole=is_whole, before=before)
