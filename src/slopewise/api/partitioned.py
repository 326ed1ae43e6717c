"""Dask arrays, as rows that stay on their cluster."""

from functools import partial
from operator import add
from typing import Any

import numpy as np

from slopewise.api.classes import MOST_CLASSES, class_codes, gaps_in
from slopewise.engine.chunked_data import ChunkedData, ChunkSummary
from slopewise.engine.data import Data, as_columns, default_names
from slopewise.errors import InputError
from slopewise.tables.read.partitions import Partitions
from slopewise.tables.table import within

Classes = tuple[Any, ...] | None
Part = tuple[Any, Any, Any]  # of X, y and the weights


def read_arrays(
    X: Any, y: Any, weights: Any, wanted: str, keep: bool
) -> tuple[ChunkedData, Classes]:
    """The rows, and the labels that 0, 1 and so on stand for."""
    parts, classes = Partitions.of(X, y, weights), None
    parts = parts.persist() if keep or wanted != "none" else parts
    if wanted != "none":
        classes = class_codes(parts.reduce(_labels, _more_labels), wanted == "two")[1]
    names = default_names(X.shape[1] if X.ndim == 2 else 1)
    studied = parts.map(partial(_study, names, classes), range(len(parts)))
    totals = studied.reduce(lambda each: each, add)
    if totals.summary is None and weights is None:
        raise InputError("engine.no_rows")
    return ChunkedData.of(parts.map(partial(_rows, names, classes)), names, totals), classes


def _labels(part: Part) -> np.ndarray:
    labels = np.asarray(part[1]).ravel()
    return np.unique(labels[~gaps_in(labels)])[: MOST_CLASSES + 1]


def _more_labels(first: Any, second: Any) -> Any:
    return np.union1d(first, second)[: MOST_CLASSES + 1]


def _rows(names: tuple[str, ...], classes: Classes, part: Part) -> Data | None:
    X, y, weights = part
    if classes:
        labels = np.asarray(y)
        y, known = np.full(labels.shape, np.nan), ~gaps_in(labels)
        y[known] = sum(code * (labels[known] == label) for code, label in enumerate(classes))
    return Data.chunk(as_columns(X), y, weights, names)


def _study(names: tuple[str, ...], classes: Classes, part: Part, number: int) -> ChunkSummary:
    with within(number):
        return ChunkSummary.of(_rows(names, classes, part))
