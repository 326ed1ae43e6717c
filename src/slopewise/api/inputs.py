"""From the data that a user passes, in any of its forms, to the engine's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from slopewise.engine.arrays import Array, real_array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.losses import Loss
from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.tables import Record

Names = str | Sequence[str] | None


class Reading(TypedDict, total=False):
    """Options that settle how an ambiguous file is read."""

    sep: str | None
    decimal: str | None
    header: bool | None
    encoding: str | None
    sheet: str | None


@dataclass(frozen=True, eq=False)
class Source:
    """The rows of a fit, and what is known of where they came from."""

    data: Data | ChunkedData
    target: str = "y"
    classes: tuple[Any, Any] | None = None
    dataset: "Record | None" = None
    #: The names of all the columns that an array passed to `predict` has, dropped ones included.
    inputs: tuple[str, ...] = ()

    def describe(self, lang: str) -> list[str]:
        return self.dataset.describe(lang) if self.dataset else []

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "rows_used": self.data.rows,
            "rows_dropped": self.dataset.rows_dropped if self.dataset else 0,
            "columns_left_out": list(self.dataset.left_out) if self.dataset else [],
        }


def is_table(value: object) -> bool:
    return isinstance(value, str | bytes | PathLike | dict) or any(
        hasattr(value, name) for name in ("columns", "names")
    )


def is_dask(value: object) -> bool:
    return hasattr(value, "__dask_graph__") and hasattr(value, "to_delayed")


def gather(
    X: Any,
    y: Any,
    target: str | None,
    features: Names,
    drop: Names,
    weights: Any,
    loss: Loss,
    reading: Reading,
) -> Source:
    for unknown in reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown!r}")
    if isinstance(y, str) and target is None:
        y, target = None, y
    if y is not None and target is not None:
        raise InputError("api.two_targets")
    dropped, classifies = listed(drop) or [], loss.classifies
    keep = not loss.quadratic  # Squared error needs the rows only once.
    if is_table(X):
        from slopewise.api.tabular import read_data
        from slopewise.tables.roles import Wishes

        wishes = Wishes(target, listed(features), None, classifies, dropped)
        dataset, data, dropped = read_data(X, y, weights, wishes, reading, keep)
        source = Source(data, dataset.target, dataset.classes, dataset, data.names)
    elif y is None or features is not None:
        raise InputError("api.no_targets" if y is None else "api.features_of_array")
    elif is_dask(X):
        from slopewise.api.partitioned import read_arrays

        data, classes = read_arrays(X, y, weights, classifies, keep)
        source = Source(data, classes=classes, inputs=data.names)
    else:
        y, classes = two_classes(y) if classifies else (y, None)
        data = Data.of(X, y, weights)
        source = Source(data, classes=classes, inputs=data.names)
    return replace(source, data=_without(data, dropped)) if dropped else source


def starting_point(start: Any, features: int, intercept: bool) -> Array:
    if start is None:
        return np.zeros(features + 1)
    params = real_array(start, "start").astype(np.float64)
    if not intercept and params.shape == (features,):
        params = np.append(params, 0.0)
    if params.shape != (features + 1,) or not (intercept or params[-1] == 0):
        raise InputError("api.start_shape", size=features + intercept, shape=np.shape(start))
    if not np.isfinite(params).all():
        raise InputError("engine.start_not_finite")
    return params


def listed(names: Names) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(names)


def _without(data: Data | ChunkedData, dropped: list[str]) -> Data | ChunkedData:
    for name in set(dropped) - set(data.names):
        raise InputError("engine.unknown_name", name="drop", value=name, known=list(data.names))
    return data.only([index for index, name in enumerate(data.names) if name not in dropped])


def two_classes(y: Any) -> tuple[Array, tuple[Any, Any] | None]:
    """Targets as 0 and 1, and the two labels that these stand for."""
    labels = np.asarray(y)
    if not labels.size or (labels != labels).any():  # `Data` names the row of a NaN.
        return np.where(labels != labels, np.nan, 0.0), None
    first = labels.flat[0]
    is_other = labels != first
    second = labels.flat[is_other.argmax()]
    if not is_other.any() or (is_other & (labels != second)).any():
        values = list(map(str, dict.fromkeys(labels.ravel().tolist())))
        raise InputError("api.not_two_classes", n=len(values), values=values)
    pair = np.array([first, second], labels.dtype).tolist()
    swap = str(first) > str(second) if labels.dtype.kind in "OU" else first > second
    return is_other ^ swap, (pair[1], pair[0]) if swap else (pair[0], pair[1])
