"""Excel and OpenDocument workbooks."""

import io
import logging
import zipfile
from dataclasses import replace
from functools import partial
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from slopewise.errors import InputError
from slopewise.tables.asides import Asides
from slopewise.tables.cells import Vocabulary, shape
from slopewise.tables.fast import read_series
from slopewise.tables.layout import MOST_TITLE_ROWS, ReadOptions, find_layout
from slopewise.tables.separator import has_columns
from slopewise.tables.table import Note, Table, Words
from slopewise.tables.text import read_text
from slopewise.tables.xlsx import check_archive, merged_cells

HEAD_CELLS = 20_000

Merges = list[tuple[str | None, slice]]  # A column's label, if it has any value, and rows.


def read_workbook(file: IO[bytes], options: ReadOptions) -> Table:
    logging.getLogger("calamine").setLevel(logging.ERROR)  # It warns of each sheet that is a chart.
    archive = zipfile.ZipFile(file) if file.read(2) == b"PK" else None
    if archive:
        check_archive(archive)
    file.seek(0)
    book = fastexcel.read_excel(file.read())
    name = _choose_sheet(book, options.sheet)
    # Read as text, a number is rounded; read as a number, text is lost. So read both.
    text, exact = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
        for dtype in ("string", "float")
    )
    labels = {column.absolute_index: column.name for column in text.selected_columns}
    merges = [(labels.get(i), rows) for i, rows in merged_cells(archive, name)] if archive else []
    notes = [Note("sheet", {"sheet": name, "sheets": book.sheet_names})]
    notes = notes if len(book.sheet_names) > 1 else []
    return _read_sheet(text.to_polars(), exact.to_polars(), merges, options, notes)


def _read_sheet(
    text: pl.DataFrame, exact: pl.DataFrame, merges: Merges, options: ReadOptions, notes: list[Note]
) -> Table:
    filled = [series.name for series in text if series.null_count() < len(series)]
    if not filled:
        raise InputError("tables.empty")
    text, exact = text.select(filled).fill_null(""), exact.select(filled)
    if text.width == 1 and has_columns(text[:HEAD_CELLS, 0].to_list()):  # text, pasted unsplit
        content = "\n".join(text[:, 0]).encode()
        unsplit = replace(options, encoding="utf-8")
        [table] = read_text(io.BytesIO(content), unsplit, len(content), whole=True)
        return replace(table, unit="row", notes=(*notes, *table.notes))
    blank = text.select(pl.all_horizontal(pl.all().str.strip_chars() == "")).to_series().to_numpy()
    head = text.head(int(blank.argmin()) + 10 + HEAD_CELLS // text.width)
    layout = find_layout(head.rows(), options)
    start = layout.start
    if blank[start:].all():
        raise InputError("tables.header_alone")
    if merges := [(column, rows) for column, rows in merges if rows.start >= start]:
        text, exact = _filled_down(text, merges), _filled_down(exact, merges)
    numbers, words = np.empty((text.height - start, text.width), order="F"), {}
    for i, (cells, values) in enumerate(zip(text[start:], exact[start:], strict=True)):
        stored = cells.cast(pl.Float64, strict=False).is_not_null() & values.is_not_null()
        vocabulary = Vocabulary()
        typed, codes = read_series(cells.set(stored, None), layout.decimals[i], vocabulary)
        numbers[:, i] = np.where(stored.to_numpy(), values.to_numpy(), typed)
        if codes is not None:
            words[i] = Words(codes, list(vocabulary.labels))
    lines = np.arange(start + 1, text.height + 1, dtype=np.int64)
    table = Table(layout.header, numbers, words, blank=blank[start:].copy(), lines=lines)
    return Asides().cleared(replace(table, notes=(*notes, *layout.notes)))


def _filled_down(frame: pl.DataFrame, merges: Merges) -> pl.DataFrame:
    """A merged cell stands beside each of its rows, but only the first stores its value."""
    sources = {column: np.arange(frame.height) for column, _ in merges if column in frame.columns}
    for column, rows in merges:
        if column in sources:
            sources[column][rows] = rows.start
    return frame.with_columns(frame[str(column)].gather(rows) for column, rows in sources.items())


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is None:
        return names[0] if len(names) == 1 else max(names, key=partial(_promise, book))
    by_number = {str(n): name for n, name in enumerate(names, 1)}
    known = by_number | {name.casefold().strip(): name for name in names}
    if (key := str(wanted).casefold().strip()) not in known:
        raise InputError("tables.no_sheet", sheet=str(wanted), sheets=names)
    return known[key]


def _promise(book: fastexcel.ExcelReader, name: str) -> tuple[bool, bool, bool]:
    """A table has rows and columns, which a cover lacks, and numbers, which a legend lacks."""
    sheet = book.load_sheet(name, header_row=None, n_rows=2 * MOST_TITLE_ROWS, dtypes="string")
    counts = [sum(shape(cell) == "n" for cell in cells.drop_nulls()) for cells in sheet.to_polars()]
    is_table = min(sheet.total_height, sheet.width) > 1
    has_numbers = 2 * max(counts, default=0) >= min(sheet.height, 20)
    return sheet.visible == "visible", is_table, has_numbers
