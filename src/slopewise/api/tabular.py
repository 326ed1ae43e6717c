"""Files and data frames, for fitting and for predicting. Arrays never load this."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slopewise.api.inputs import Reading
from slopewise.engine.arrays import Array
from slopewise.errors import InputError
from slopewise.tables import Dataset, Encoding, ReadOptions, prepare, read_table
from slopewise.tables.columns import as_numbers


def read_dataset(
    source: Any,
    y: Any,
    target: str | None,
    features: list[str] | None,
    drop: list[str],
    weights: Any,
    classifies: bool,
    reading: Reading,
) -> tuple[Dataset, list[str]]:
    """Return the dataset, and the names in `drop` that are single categories of a column."""
    table = read_table(source, ReadOptions(**reading))
    columns = [name for name in drop if table.find(name) is not None or "=" not in name]
    if y is not None:
        values = np.asarray(y)
        values = values[:, 0] if values.shape[1:] == (1,) else values
        table = table.beside(read_table({getattr(y, "name", None) or "y": values}))
        target = table.names[-1]
    dataset = prepare(table, target, features, weights, classes=classifies, drop=columns)
    return dataset, [name for name in drop if name not in columns]


def encode(
    source: Any, encoding: Encoding | None, inputs: Sequence[str], reading: Reading
) -> Array:
    """A table as the array that a model takes. A model of arrays takes its columns in order."""
    table = read_table(source, ReadOptions(**reading))
    if encoding:
        return encoding.apply(table)
    if len(table.names) != len(inputs):
        shape = table.rows, len(table.names)
        raise InputError("api.predict_shape", size=len(inputs), shape=shape)
    return np.column_stack([as_numbers(table, column) for column in range(len(inputs))])
