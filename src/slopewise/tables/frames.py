"""Data frames and dicts of columns."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.cells import Codes, Floats, Vocabulary, read_cells
from slopewise.tables.layout import ReadOptions, find_decimals
from slopewise.tables.limits import enforce
from slopewise.tables.table import Table, Words

POLARS_FROM = 200_000  # cells in a column of text; far fewer if Polars is loaded anyway
SAMPLE = 1_000  # cells that a decimal mark is judged by


def read_columns(columns: Mapping[Any, Any], options: ReadOptions) -> Table:
    arrays = {name: _as_array(name, values) for name, values in columns.items()}
    lengths = {str(name): len(array) for name, array in arrays.items()}
    rows = next(iter(lengths.values()), 0)
    for name, length in lengths.items():
        if length != rows:
            raise InputError("tables.uneven", column=name, found=length, expected=rows)
    table = _blank_table(list(arrays), rows)
    for i, array in enumerate(arrays.values()):
        if array.dtype.kind in "iuf":
            table.numbers[:, i] = array
        else:
            _fill_text(table, i, array, options)
    return table


def read_frame(native: Any, options: ReadOptions, decimals: Mapping[int, str] = {}) -> Table:
    """`decimals` holds the marks that an earlier piece of the same table has settled."""
    import narwhals as nw

    try:
        frame = nw.from_native(native)
    except TypeError:
        raise InputError("tables.not_a_table", kind=type(native).__name__) from None
    except nw.exceptions.DuplicateError:
        raise InputError("tables.repeated_names") from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    dtypes = frame.schema.dtypes()
    table = _blank_table(frame.columns, len(frame))
    table.decimals.update(decimals)
    if all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
        matrix = frame.to_numpy()  # for one block of pandas, a view
        if matrix.dtype.kind in "iuf":
            return Table(table.header, matrix.astype(float, copy=False))
    for i, (series, dtype) in enumerate(zip(frame.iter_columns(), dtypes, strict=True)):
        if dtype.is_numeric():
            table.numbers[:, i] = series.cast(nw.Float64).to_numpy()
        elif dtype.is_temporal() or dtype.is_nested() or dtype == nw.Binary:
            table.numbers[:, i] = np.nan
            table.declared[i] = "date" if dtype.is_temporal() else "other"
        else:
            if dtype in (nw.Categorical, nw.Enum):
                table.declared[i] = "category"
            _fill_text(table, i, _cells_of(series), options)
    return table


def _cells_of(series: Any) -> Any:
    """A long column of text as a Polars series, where that needs no loop over its cells."""
    import narwhals as nw

    if series.implementation.is_polars():
        return series.to_list() if series.dtype == nw.Object else series.to_native()
    if len(series) >= POLARS_FROM and series.dtype in (nw.String, nw.Categorical):
        with suppress(ImportError, TypeError, ValueError):  # No PyArrow, or not text after all.
            return series.to_polars()
    return series.to_list()


def _as_array(name: object, values: Any) -> np.ndarray[Any, Any]:
    if hasattr(values, "filled"):  # a masked array, whose mask would be lost
        values = values.tolist()
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.ndim != 1:
        raise InputError("tables.not_a_column", column=str(name))
    if array.dtype == object and set(map(type, array)) <= {int, float}:
        with suppress(OverflowError):
            return array.astype(float)
    return array


def _blank_table(names: Sequence[object], rows: int) -> Table:
    if not names or not rows:
        raise InputError("tables.header_alone" if names else "tables.empty")
    enforce("columns", len(names))
    enforce("cells", rows * len(names))
    return Table([str(name) for name in names], np.empty((rows, len(names)), order="F"))


def _fill_text(table: Table, column: int, values: Any, options: ReadOptions) -> None:
    vocabulary = Vocabulary()
    decimal = table.decimals.get(column)
    if decimal is None:
        sample = _as_text(values[:SAMPLE])
        [decimal] = find_decimals({table.names[column]: sample}, options.decimal, ",")
        if any(mark in "".join(sample) for mark in ".,"):
            table.decimals[column] = decimal
    table.numbers[:, column], codes = _read(values, decimal, vocabulary)
    if codes is not None:
        table.words[column] = Words(codes, list(vocabulary.labels))


def _read(values: Any, decimal: str, vocabulary: Vocabulary) -> tuple[Floats, Codes | None]:
    least = POLARS_FROM // 100 if sys.modules.get("polars") else POLARS_FROM
    if len(values) < least or not find_spec("polars"):
        return read_cells(_as_text(values), decimal, vocabulary)
    import polars as pl

    from slopewise.tables.fast import read_series

    series = values if isinstance(values, pl.Series) else pl.Series(_as_text(values))
    return read_series(series.cast(pl.String), decimal, vocabulary)


def _as_text(values: Any) -> list[str]:
    return ["" if value is None else str(value) for value in values]
