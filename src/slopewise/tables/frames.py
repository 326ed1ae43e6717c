"""Data frames and dicts of columns."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.cells import Codes, Floats, Vocabulary, read_cells, spread
from slopewise.tables.decimals import find_decimals
from slopewise.tables.layout import ReadOptions
from slopewise.tables.limits import enforce
from slopewise.tables.optional import has_polars
from slopewise.tables.table import Table, Words

POLARS_FROM = 200_000  # cells in a column of text; far fewer if Polars is loaded anyway
SAMPLE = 1_000  # cells that a decimal mark is judged by


def read_columns(columns: Mapping[Any, Any], options: ReadOptions) -> Table:
    arrays = {name: _as_array(name, values) for name, values in columns.items()}
    rows = len(next(iter(arrays.values()), ()))
    for name, array in arrays.items():
        if len(array) != rows:
            raise InputError("tables.uneven", column=str(name), found=len(array), expected=rows)
    table = _no_columns(list(arrays), rows)
    for array in arrays.values():
        if array.dtype.kind in "iuf":
            table.apart.append(array)
        else:
            _add_text(table, array, options)
    return table.packed()


def read_frame(native: Any, options: ReadOptions, decimals: Mapping[int, str] = {}) -> Table:
    """`decimals` holds the marks that an earlier piece of the same table has settled."""
    import narwhals.stable.v2 as nw
    from narwhals.exceptions import DuplicateError

    try:
        frame = nw.from_native(native)
    except TypeError:
        raise InputError("tables.not_a_table", kind=type(native).__name__) from None
    except DuplicateError:
        raise InputError("tables.repeated_names") from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    dtypes = frame.schema.dtypes()
    table = _no_columns(frame.columns, len(frame))
    table.decimals.update(decimals)
    if all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
        matrix = frame.to_numpy()  # for one block of pandas, a view
        if matrix.dtype.kind in "iuf":
            return Table(table.header, matrix.astype(float, copy=False))
    for i, (series, dtype) in enumerate(zip(frame.iter_columns(), dtypes, strict=True)):
        if dtype.is_numeric():
            table.apart.append(series.cast(nw.Float64).to_numpy())
        elif dtype.is_temporal() or dtype.is_nested() or dtype == nw.Binary:
            table.apart.append(np.broadcast_to(np.nan, table.rows))
            table.declared[i] = "date" if dtype.is_temporal() else "other"
        else:
            if dtype in (nw.Categorical, nw.Enum):
                table.declared[i] = "category"
            cells, positions = _different_cells(series, dtype == nw.Object)
            _add_text(table, cells, options, positions)
    return table


def _different_cells(series: Any, holds_objects: bool) -> tuple[Any, Codes | None]:
    """A column's cells, each only once if its library can say where it stands (-1 for a gap)."""
    native = series.to_native()
    if series.implementation.is_pandas_like():
        with suppress(TypeError):  # Some objects cannot be hashed.
            positions, cells = native.factorize()
            return cells.tolist(), positions
    elif series.implementation.is_polars() and not holds_objects:
        return native, None
    elif len(series) >= POLARS_FROM and series.implementation.is_pyarrow() and has_polars():
        return series.to_polars(), None
    return series.to_list(), None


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


def _no_columns(names: Sequence[object], rows: int) -> Table:
    """A table of this size, whose columns are yet to be added."""
    if not names or not rows:
        raise InputError("tables.header_alone" if names else "tables.empty")
    enforce("columns", len(names))
    enforce("cells", rows * len(names))
    return Table([str(name) for name in names], np.empty((rows, 0)))


def _add_text(table: Table, cells: Any, options: ReadOptions, at: Codes | None = None) -> None:
    """Add a column: these cells, or those at some positions among them."""
    column, vocabulary = len(table.apart), Vocabulary()
    decimal = table.decimals.get(column)
    if decimal is None:
        sample = _as_text(cells[:SAMPLE])
        [decimal] = find_decimals({table.names[column]: sample}, options.decimal, ",")
        if any(mark in "".join(sample) for mark in ".,"):
            table.decimals[column] = decimal
    numbers, codes = _read(cells, decimal, vocabulary)
    if at is not None:
        numbers, codes = spread(numbers, codes, at)
    table.apart.append(numbers)
    if codes is not None:
        table.words[column] = Words(codes, list(vocabulary.labels))


def _read(cells: Any, decimal: str, vocabulary: Vocabulary) -> tuple[Floats, Codes | None]:
    least = POLARS_FROM // 100 if sys.modules.get("polars") else POLARS_FROM
    if len(cells) < least or not has_polars():
        return read_cells(_as_text(cells), decimal, vocabulary)
    import polars as pl

    from slopewise.tables.fast import read_series

    series = cells if isinstance(cells, pl.Series) else pl.Series(_as_text(cells))
    return read_series(series.cast(pl.String), decimal, vocabulary)


def _as_text(cells: Any) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]
