"""Data frames and dicts of columns. Among their categories, only their own nulls are missing."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.forking import has_polars
from slopewise.tables.infer.parser import ColumnParser, Vocabulary, parsers_for, spread
from slopewise.tables.limits import enforce
from slopewise.tables.names import Header
from slopewise.tables.options import ReadOptions
from slopewise.tables.table import Column, Kind, Table, of_matrix

POLARS_FROM = 200_000  # cells in a column of text; far fewer if Polars is loaded anyway


def read_columns(source: Mapping[Any, Any], options: ReadOptions) -> Table:
    arrays = [_as_array(name, values) for name, values in source.items()]
    header = _header([*source], rows := len(arrays[0]) if arrays else 0)
    columns = []
    for name, array, parser in zip(source, arrays, parsers_for(header, options), strict=True):
        if len(array) != rows:
            raise InputError("tables.uneven", column=str(name), found=len(array), expected=rows)
        columns.append(Column(array) if array.dtype.kind in "iuf" else _parsed(array, parser))
    return of_matrix(header, columns, missing=frozenset())


def read_frame(native: Any, options: ReadOptions) -> Table:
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
    header, dtypes = _header(frame.columns, len(frame)), frame.schema.dtypes()
    if all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
        matrix = frame.to_numpy()  # for one block of pandas, a view
        if matrix.dtype.kind in "iuf":
            matrix = matrix.astype(float, copy=False)
            return Table(header, [*map(Column, matrix.T)], matrix, missing=frozenset())
    columns, gaps = [], np.broadcast_to(np.nan, len(frame))
    parsers = parsers_for(header, options)
    for series, dtype, parser in zip(frame.iter_columns(), dtypes, parsers, strict=True):
        if dtype.is_numeric():
            # Arrow refuses to round an integer above 2⁵³, and NumPy does not.
            is_arrow = dtype.is_integer() and series.implementation.is_pyarrow()
            column = Column((series if is_arrow else series.cast(nw.Float64)).to_numpy())
        elif dtype.is_nested() or dtype == nw.Binary:
            column = Column(gaps, declared=Kind.OTHER)
        elif dtype.is_temporal() and not parser.text:
            column = Column(gaps, declared=Kind.DATE)
        elif dtype.is_temporal():
            column = _of_series(series, parser)._replace(words=None, declared=Kind.DATE)
        elif dtype in (nw.Categorical, nw.Enum):
            parser.text, parser.declared = Vocabulary(""), Kind.CATEGORY
            column = _of_series(series, parser)
        else:
            column = _of_series(series, parser, holds_objects=dtype == nw.Object)
        columns.append(column._replace(numbers=column.numbers.astype(float, copy=False)))
    return Table(header, columns, missing=frozenset())


def _of_series(series: Any, parser: ColumnParser, holds_objects: bool = False) -> Column:
    """Each different cell is parsed once, if the frame's library can say where it stands."""
    native = series.to_native()
    if series.implementation.is_pandas_like():
        with suppress(TypeError):  # Some objects cannot be hashed.
            positions, cells = native.factorize()
            return spread(_parsed(cells.tolist(), parser), positions)
    elif series.implementation.is_polars() and not holds_objects:
        return _parsed(native, parser)
    elif len(series) >= POLARS_FROM and series.implementation.is_pyarrow() and has_polars():
        return _parsed(series.to_polars(), parser)
    return _parsed(series.to_list(), parser)


def _parsed(cells: Any, parser: ColumnParser) -> Column:
    least = POLARS_FROM // 100 if sys.modules.get("polars") else POLARS_FROM
    if len(cells) < least or not has_polars():
        return parser.parse(_as_text(cells))
    import polars as pl

    from slopewise.tables.read.polars_text import parse_series

    series = cells if isinstance(cells, pl.Series) else pl.Series(_as_text(cells))
    return parse_series(series.cast(pl.String), parser)


def _as_text(cells: Any) -> list[str]:
    return [c if isinstance(c, str) else "" if _is_null(c) else str(c) for c in cells]


def _is_null(cell: object) -> bool:
    return cell is None or str(cell) in ("nan", "<NA>", "NaT")


def _as_array(name: object, values: Any) -> np.ndarray[Any, Any]:
    if hasattr(values, "filled"):  # a masked array, whose mask would be lost
        values = values.tolist()
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.ndim != 1:
        raise InputError("tables.not_a_column", column=str(name))
    if array.dtype == object and set(map(type, array)) <= {int, float, type(None)}:
        with suppress(OverflowError):
            return array.astype(float)
    return array


def _header(names: Sequence[object], rows: int) -> Header:
    if not names or not rows:
        raise InputError("tables.header_alone" if names else "tables.empty")
    enforce("columns", len(names))
    enforce("cells", rows * len(names))
    return Header([*map(str, names)])
