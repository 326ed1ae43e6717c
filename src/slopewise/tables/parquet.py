"""Parquet files."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import polars as pl

from slopewise.engine import progress
from slopewise.tables.frames import read_frame
from slopewise.tables.layout import ReadOptions
from slopewise.tables.limits import enforce
from slopewise.tables.stream import IN_MEMORY
from slopewise.tables.table import Table

PIECE_CELLS = 1_500_000


def read_parquet(file: IO[bytes], options: ReadOptions, whole_up_to: int) -> Iterator[Table]:
    """The table in pieces, unless its numbers take no more than `whole_up_to` bytes."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    # Polars reads a file on disk by itself, and only the parts that it needs. A spooled
    # temporary file keeps the real one in its documented `_file`.
    scan = pl.scan_parquet(file.read() if size <= IN_MEMORY else getattr(file, "_file", file))
    rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    if 8 * rows * width <= whole_up_to or not rows:
        enforce("cells", rows * width)
        yield read_frame(scan.collect(), options).packed()
        return
    height, decimals = max(PIECE_CELLS // width, 100), dict[int, str]()
    with progress.task("read", rows) as advance:
        for before in range(0, rows, height):  # Polars's own batches hold whole row groups
            table = read_frame(scan.slice(before, height).collect(), options, decimals)
            decimals = table.decimals
            advance(table.rows)
            yield replace(table, is_whole=False, before=before)
