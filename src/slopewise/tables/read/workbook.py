"""Excel and OpenDocument workbooks."""

import io
import logging
import zipfile
from dataclasses import replace
from functools import partial
from typing import IO, Any

import fastexcel
import numpy as np
import polars as pl

from slopewise.errors import InputError
from slopewise.tables.infer.cells import shape
from slopewise.tables.infer.dialect import has_columns
from slopewise.tables.infer.header import MOST_TITLE_ROWS, find_layout
from slopewise.tables.infer.non_data_rows import NonDataRows
from slopewise.tables.infer.parser import parsers_for
from slopewise.tables.ledger import Note
from slopewise.tables.options import ReadOptions
from slopewise.tables.read.delimited import read_text
from slopewise.tables.read.polars_text import parse_series
from slopewise.tables.read.xlsx import Sheet, check_archive, describe_sheet, without_new_errors
from slopewise.tables.table import Kind, Table, of_matrix

HEAD_CELLS = 20_000


def read_workbook(file: IO[bytes], options: ReadOptions) -> Table:
    for library in ("calamine", "fastexcel"):  # They warn of each chart, and each empty column.
        logging.getLogger(library).setLevel(logging.ERROR)
    content = file.read()
    archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    if archive:
        check_archive(archive)
    try:
        return _read_book(fastexcel.read_excel(content), archive, options)
    except fastexcel.CalamineError:
        if not archive:
            raise
        return _read_book(fastexcel.read_excel(without_new_errors(archive)), archive, options)


def _read_book(
    book: fastexcel.ExcelReader, archive: zipfile.ZipFile | None, options: ReadOptions
) -> Table:
    name = _choose_sheet(book, options.sheet)
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    facts = describe_sheet(archive, name) if archive else Sheet()
    table = _read_sheet(load, facts, options)
    told = {"sheet": name, "sheets": book.sheet_names}
    return table.noting(*[Note("sheet", values=told)] * (len(book.sheet_names) > 1))


def _read_sheet(load: Any, facts: Sheet, options: ReadOptions) -> Table:
    sheet = load(dtypes="string")
    text: pl.DataFrame = sheet.to_polars()
    filled = [c for c in sheet.selected_columns if text[c.name].null_count() < text.height]
    if not filled:
        raise InputError("tables.empty")
    places = {column.absolute_index: i for i, column in enumerate(filled)}
    text = text.select(column.name for column in filled).fill_null("")
    if text.width == 1 and has_columns(text[:HEAD_CELLS, 0].to_list()):  # text, pasted unsplit
        content = "\n".join(text[:, 0]).encode()
        unsplit = replace(options, encoding="utf-8")
        [table] = read_text(io.BytesIO(content), unsplit, len(content), whole=True)
        return replace(table, unit="row")

    blank = text.select(pl.all_horizontal(pl.all().str.strip_chars() == "")).to_series().to_numpy()
    head = [*map(list, text.head(int(blank.argmin()) + 10 + HEAD_CELLS // text.width).rows())]
    merges = [(rows, [places[i] for i in span if i in places]) for rows, span in facts.merges]
    for rows, span in merges:  # A name over several columns is theirs too, unless it is a title.
        if span and rows.start < len(head) and len({*head[rows.start]} - {""}) > 1:
            head[rows.start][span[0] : span[-1] + 1] = [head[rows.start][span[0]]] * len(span)
    header, start, numeric, notes = find_layout(head, range(1, len(head) + 1), options)
    if blank[start:].all():
        raise InputError("tables.header_alone")

    stored, columns = _stored_numbers(load, text, options), []
    for i, parser in enumerate(parsers_for(header, options)):
        at = np.arange(text.height)
        for merged, span in merges:  # A merged cell stands beside each of its rows.
            if span == [i] and merged.start >= start:
                at[merged.start : merged.stop] = merged.start
        cells, values = text[:, i].gather(at[start:]), stored[:, i].gather(at[start:])
        column = parse_series(cells.set(values.is_not_null(), None), parser)
        numbers = np.where(values.is_not_null().to_numpy(), values.to_numpy(), column.numbers)
        labels = parse_series(cells, parser).text if parser.text else None
        is_hidden = any(filled[i].absolute_index in span for span in facts.hidden_columns)
        excluded = Kind.HIDDEN if is_hidden else None
        columns.append(column._replace(numbers=numbers, text=labels, excluded=excluded))
    lines = np.arange(start + 1, text.height + 1, dtype=np.int64)
    table = of_matrix(header, columns, lines=lines).with_blanks()
    if options.hints.keep_original:
        typed = load(skip_rows=start, schema_sample_rows=None).to_polars()[text.columns]
        table = table.with_originals(c.cast(pl.Int64) if _is_whole(c) else c for c in typed)
    for row, place in facts.uncomputed:
        if (
            start <= row < text.height
            and place in places
            and not table.columns[places[place]].fault
        ):
            fault = table.fault("tables.uncomputed", row - start, places[place])
            table.columns[places[place]] = table.columns[places[place]]._replace(fault=fault)
    hidden = [row + 1 for row in facts.hidden_rows if start <= row < text.height and not blank[row]]
    table = table.noting(*notes, *Note.about("hidden_rows", hidden))
    return NonDataRows(text.width, numeric, options.hints).cleared(table, None)


def _is_whole(column: pl.Series) -> bool:
    """A workbook stores every number as a float."""
    return column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() < 1e15)).all()


def _stored_numbers(load: Any, text: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """The cells that hold numbers, with the digits that reading them as text would round away."""
    is_number = text.select(pl.all().cast(pl.Float64, strict=False).is_not_null())
    has_commas = text.select(pl.any_horizontal(pl.all().str.contains(r"\d,\d").any())).item()
    if has_commas or options.decimal or options.hints.marks:
        # Asked for numbers, the library also parses text, such as 1.621. Asked for truths, not.
        truths = load(dtypes="boolean").to_polars()
        is_number = pl.DataFrame([each & truths[each.name].is_not_null() for each in is_number])
    numbers = load(dtypes="float").to_polars()
    return pl.DataFrame([numbers[each.name].set(~each, None) for each in is_number])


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
