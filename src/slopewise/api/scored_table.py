"""`predict --out`: the input's own columns, with the predictions beside them."""

from collections.abc import Callable
from functools import partial
from operator import add
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from slopewise.api.export import headings
from slopewise.api.files import replacing
from slopewise.api.model import Model
from slopewise.api.predicting import Predictions, Remarks, predictions
from slopewise.engine.chunks import Chunks
from slopewise.errors import InputError
from slopewise.tables.infer.cells import MISSING_NUMBER, fold
from slopewise.tables.names import distinct

SHEET_ROWS, SHEET_COLUMNS, SHEET_TEXT = 1_048_575, 16_384, 32_767  # below the header
#: A number that would lose something as one: a leading zero or plus, a unit, or a 16th digit.
KEPT_AS_TEXT = r"^\s*(\+|-?0\d|-?\d{16,}\s*$)|[^-+\d\s.,eE]"
FORMULA = r"^([=@\t\r]|[-+].*[^\d\s.,eE%+-])"


def write_scored(
    model: Model, X: Any, path: Path, interval: float | None, **reading: Any
) -> Remarks:
    """Nothing is written until every row has been read."""
    if (suffix := path.suffix.lower()) not in WRITERS:
        raise InputError("predict.out_format", path=str(path), known=[*WRITERS])
    made = predictions(model, X, reading, interval, with_input=True)  # type: ignore[arg-type]
    chunks = made.map(partial(_scored, headings(model, interval is not None))).persist()
    remarks = chunks.reduce(lambda chunk: chunk.remarks, Remarks.merged).checked()
    with replacing(path) as file:
        try:
            WRITERS[suffix](chunks, file)
        except InputError:
            raise
        except (pl.exceptions.PanicException, OverflowError, ValueError):  # Years end at 9999.
            raise InputError("predict.far_date") from None
    return remarks


class _Scored(NamedTuple):
    cells: pl.DataFrame
    numbers: pl.DataFrame  # the values of each column of text that holds only numbers
    remarks: Remarks


def _scored(added: list[str], chunk: Predictions) -> _Scored:
    table, values = chunk.table, [*chunk.values.reshape(len(chunk.values), -1).T]
    assert table
    if chunk.residuals is not None:
        added, values = [*added, "residual"], [*values, chunk.residuals]
    names = distinct([*table.names, *added])
    columns = [pl.concat(map(_as_series, each.original)) for each in table.columns]
    columns += [pl.Series(each, nan_to_null=True) for each in values]
    cells = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    numbers = []
    for text, column in zip(cells, table.columns, strict=False):
        is_numeric = not column.words or {*map(fold, column.words.counts())} <= MISSING_NUMBER
        if text.dtype == pl.String and table.unit == "line" and is_numeric and not column.text:
            is_plain = ~np.isnan(column.numbers)
            if not (text.filter(is_plain).str.contains(KEPT_AS_TEXT).any() or column.declared):
                is_whole = not text.filter(is_plain).str.contains(r"[^-\d\s]").any()
                found = pl.Series(text.name, column.numbers, nan_to_null=True)
                numbers.append(found.cast(pl.Int64) if is_whole else found)
    return _Scored(cells, pl.DataFrame(numbers), chunk.remarks)


def _as_series(cells: pl.Series | tuple[str, ...]) -> pl.Series:
    return pl.Series(cells, dtype=pl.String) if isinstance(cells, tuple) else cells


def _each_typed(chunks: Chunks[_Scored], write: Callable[[pl.DataFrame], object]) -> None:
    """A column of a text file is written as numbers if it is one in every chunk."""
    typed = chunks.reduce(lambda chunk: {*chunk.numbers.columns}, set.intersection)
    chunks.reduce(lambda c: write(c.cells.with_columns(c.numbers.select(typed))), lambda *_: None)


def _write_csv(chunks: Chunks[_Scored], file: IO[bytes]) -> None:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    file.write("\ufeff".encode())  # Or Excel takes the file for a Windows encoding.
    first = [True]

    def write(chunk: _Scored) -> None:
        cells = pl.DataFrame([_for_csv(column) for column in chunk.cells])
        cells = cells.with_columns(pl.col(pl.String).replace("", None).str.replace(FORMULA, "'$0"))
        cells.columns = pl.Series(cells.columns).str.replace(FORMULA, "'$0").to_list()
        cells.write_csv(file, include_header=bool(first and first.pop()))

    chunks.reduce(write, lambda *_: None)


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _write_parquet(chunks: Chunks[_Scored], file: IO[bytes]) -> None:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:  # so that the table need not fit in memory
        parts: list[Path] = []

        def write(frame: pl.DataFrame) -> None:
            parts.append(Path(folder, f"{len(parts)}.arrow"))
            frame.write_ipc(parts[-1])

        _each_typed(chunks, write)
        pl.concat(map(pl.scan_ipc, parts), how="vertical_relaxed").sink_parquet(file)


def _write_xlsx(chunks: Chunks[_Scored], file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    rows = chunks.reduce(lambda chunk: chunk.cells.height, add)
    if rows > SHEET_ROWS or chunks.reduce(lambda chunk: chunk.cells.width, max) > SHEET_COLUMNS:
        raise InputError("predict.sheet_full", rows=SHEET_ROWS, columns=SHEET_COLUMNS)
    settings = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with Workbook(file, settings | {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet, written = book.add_worksheet(), 0

        def write_text(_: object, row: int, column: int, text: str, style: object = None) -> int:
            if len(text) > SHEET_TEXT:
                raise InputError("predict.cell_full", line=str(row + 1), limit=SHEET_TEXT)
            return int(sheet.write_string(row, column, text)) if text else 0

        def write(frame: pl.DataFrame) -> None:
            nonlocal written
            for row in [frame.columns] * (not written) + frame.rows():
                sheet.write_row(written, 0, [_for_sheet(cell) for cell in row])
                written += 1

        sheet.add_write_handler(str, write_text)  # Otherwise =1+1 would become a formula.
        sheet.freeze_panes(1, 0)
        _each_typed(chunks, write)


def _for_sheet(cell: object) -> object:
    is_long = isinstance(cell, int) and abs(cell) >= 10**15  # A sheet keeps 15 digits.
    return str(cell) if is_long or isinstance(cell, list | dict | bytes) else cell


WRITERS = {".xlsx": _write_xlsx, ".csv": _write_csv, ".parquet": _write_parquet}
