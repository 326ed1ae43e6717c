"""Dask arrays, as rows that stay on their cluster."""

from functools import partial
from operator import add
from typing import Any

import numpy as np

from slopewise.api.inputs import two_classes
from slopewise.engine.chunked_data import ChunkedData, ChunkSummary
from slopewise.engine.data import Data, as_columns, default_names
from slopewise.errors import InputError
from slopewise.tables.cluster import Partitions
from slopewise.tables.table import within

MOST_LABELS = 20  # Enough to show that a target is not two classes.


def read_arrays(
    X: Any, y: Any, weights: Any, classifies: bool, keep: bool
) -> tuple[ChunkedData, tuple[Any, Any] | None]:
    """The rows, and the two labels that 0 and 1 stand for."""
    parts, classes = Partitions.of(X, y, weights), None
    parts = parts.persist() if keep else parts
    if classifies:
        classes = two_classes(parts.reduce(_labels, _more_labels))[1]
    names = default_names(X.shape[1] if X.ndim == 2 else 1)
    studied = parts.map(partial(_study, names, classes), range(len(parts)))
    digest = studied.reduce(lambda each: each, add)
    if digest.summary is None and weights is None:
        raise InputError("engine.no_rows")
    pieces = parts.map(partial(_rows, names, classes))
    return ChunkedData.of(pieces, names, digest), classes


def _labels(part: tuple[Any, Any, Any]) -> np.ndarray[Any, Any]:
    labels = np.asarray(part[1]).ravel()
    return np.unique(labels[labels == labels])[:MOST_LABELS]


def _more_labels(first: Any, second: Any) -> Any:
    return np.union1d(first, second)[:MOST_LABELS]


def _rows(
    names: tuple[str, ...], classes: tuple[Any, Any] | None, part: tuple[Any, Any, Any]
) -> Data | None:
    X, y, weights = part
    if classes:
        y = np.where((y := np.asarray(y)) != y, np.nan, y == classes[1])
    return Data.chunk(as_columns(X), y, weights, names)


def _study(
    names: tuple[str, ...], classes: tuple[Any, Any] | None, part: tuple[Any, Any, Any], number: int
) -> ChunkSummary:
    with within(number):
        return ChunkSummary.of(_rows(names, classes, part))
