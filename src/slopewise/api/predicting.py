"""A model's predictions for new rows: one for each, with the reason for any that is empty."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from slopewise.api.inputs import Reading, is_dask, is_table, listed
from slopewise.engine.arrays import Array, Indices, real_array
from slopewise.engine.chunks import Chunks, InMemory
from slopewise.engine.fast.threads import limit_blas, map_blocks
from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.tables import Encoding, Ledger, Table

BLOCK = 1 << 19  # So few numbers that they stay in the cache while their range is checked.


class Predictor(Protocol):
    """What predicting needs of a `Model`."""

    @property
    def inputs(self) -> tuple[str, ...]: ...
    @property
    def classes(self) -> tuple[Any, ...] | None: ...
    @property
    def encoding(self) -> "Encoding | None": ...
    def evaluate(self, rows: Array) -> Array: ...
    def bounds(self, rows: Array, level: float) -> tuple[Array, Array]: ...
    def far_outside(self, rows: Array) -> dict[str, Any]: ...


class Remarks(NamedTuple):
    """What there is to say about some predictions. Those of a table's chunks add up."""

    ledger: "Ledger | None" = None
    fault: InputError | None = None  # of the first cell that could not be used

    def merged(self, other: "Remarks") -> "Remarks":
        ledger = self.ledger + other.ledger if self.ledger and other.ledger else None
        return Remarks(ledger or self.ledger or other.ledger, self.fault or other.fault)

    def checked(self) -> "Remarks":
        """A cell that cannot be used costs its own row, and is an error if no row is left."""
        if self.fault and self.ledger and not self.ledger.rows_used:
            raise self.fault
        return self


class Predictions(NamedTuple):
    values: Array  # with an interval, a row is the prediction, its low end and its high end
    remarks: Remarks = Remarks()
    table: "Table | None" = None  # only if the input is to be written out too
    residuals: Array | None = None


def predictions(
    model: Predictor, X: Any, reading: Reading, interval: float | None, with_input: bool = False
) -> Chunks[Predictions]:
    """They are made a chunk at a time if `X` is a large file or is partitioned."""
    if interval is not None and not 0 < interval < 1:
        raise InputError("predict.bad_interval", value=interval)
    if _is_labelled_row(X, model):
        X = X.to_dict()
    if isinstance(X, dict) and all(np.ndim(value) == 0 for value in X.values()):  # One row.
        X = {name: [value] for name, value in X.items()}
    if is_table(X):
        from slopewise.api.tabular import open_for

        missing = listed(reading.get("missing"))
        read = open_for(model.encoding, model.inputs, X, reading, missing, keep_original=with_input)
        return read[1].map(partial(_of_table, model, read[0], interval, with_input))
    if is_dask(X):
        from slopewise.tables.read.partitions import Partitions

        return Partitions.of(X).map(lambda part: _of_array(model, interval, *part))
    return InMemory(_of_array(model, interval, X))


def _is_labelled_row(X: Any, model: Predictor) -> bool:
    """Whether this is a pandas Series that holds one row, and not the values of one feature."""
    if not (model.encoding and hasattr(X, "to_frame") and hasattr(X, "index")) or is_dask(X):
        return False
    needed, labels = model.encoding.needed, X.index[:100_000]
    if len(needed) == 1:  # Columns and rows may both be numbered.
        return any(label == needed[0] for label in labels if isinstance(label, str))
    return any(isinstance(label, str) for label in labels) or {*needed} <= {*map(str, labels)}


def _of_array(model: Predictor, interval: float | None, X: Any) -> Predictions:
    rows, size = real_array(X, "X"), len(model.inputs)
    if rows.ndim < 2 and size in (1, rows.size):  # The values of one feature, or one row.
        rows = rows.reshape(-1, size)
    if rows.ndim != 2 or rows.shape[1] != size:
        raise InputError("api.predict_shape", size=size, shape=rows.shape)
    values, far = _evaluated(model, interval, rows)
    if not far:
        return Predictions(values)
    return Predictions(values, Remarks(_far({n: np.flatnonzero(m) for n, m in far.items()})))


def _of_table(
    model: Predictor, encoding: "Encoding", interval: float | None, with_input: bool, table: "Table"
) -> Predictions:
    from slopewise.tables import Ledger

    rows, gaps, fault = encoding.apply(table)
    values, is_far = _evaluated(model, interval, rows)
    first = values if values.ndim == 1 else values[:, 0]
    far = _far({name: table.lines_of(mask) for name, mask in is_far.items()}, table.unit)
    ledger = Ledger(table.ledger.notes, int(np.count_nonzero(~np.isnan(first)))) + gaps + far
    if not with_input:
        return Predictions(values, Remarks(ledger, fault))
    residuals = None
    targets = encoding.inputs(encoding.target) if encoding.target and not model.classes else []
    if targets and None not in map(table.header.find, targets):
        residuals = encoding.numbers(table, encoding.target).values - first
    return Predictions(values, Remarks(ledger, fault), table, residuals)


def _evaluated(
    model: Predictor, interval: float | None, rows: Array
) -> tuple[Array, dict[str, Indices]]:
    """The values, and for each input that has any, the rows far outside its fitted range."""
    far: dict[str, Indices] = {}

    def block(part: slice) -> Array:
        values = model.evaluate(rows[part])
        for name, is_far in model.far_outside(rows[part]).items():
            far.setdefault(name, np.zeros(len(rows), bool))[part] = is_far
        if interval is None:
            return values
        return np.column_stack([values, *model.bounds(rows[part], interval)])

    with limit_blas(rows.size):
        size = 64 * (1 + BLOCK // 64 // (1 + rows.shape[1]))
        values = np.concatenate(map_blocks(block, max(len(rows), 1), size, fewest=4))
    return values, {name: far[name] for name in model.inputs if name in far}


def _far(lines: dict[str, Any], unit: str = "row") -> "Ledger":
    from slopewise.tables import Ledger, Note

    return Ledger(
        tuple(n for name, at in lines.items() for n in Note.about("far", at, name, unit=unit))
    )
