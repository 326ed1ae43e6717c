"""A fitted model, and its file."""

import json
from dataclasses import dataclass
from functools import partial
from operator import iadd
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from slopewise.api.files import write_atomically
from slopewise.api.inputs import Reading, is_dask, is_table
from slopewise.engine.arrays import Array, real_array
from slopewise.engine.losses import probability
from slopewise.engine.pieces import Pieces, Whole
from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.tables import Encoding

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Model:
    coef: dict[str, float]
    intercept: float
    target: str
    #: The columns of an array of features, in order. Those without a coefficient were dropped.
    inputs: tuple[str, ...]
    #: The labels of 0 and 1, if the model predicts the probability of the second.
    classes: tuple[Any, Any] | None
    #: How a table becomes such an array, if the model was fitted to a table.
    encoding: "Encoding | None"

    def predict(self, X: Any, **reading: Unpack[Reading]) -> Array:
        """One prediction or probability for each row; NaN where a feature is missing."""
        parts = self.predict_pieces(X, **reading).fold(lambda values: [values], iadd)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def predict_pieces(self, X: Any, **reading: Unpack[Reading]) -> Pieces[Array]:
        """The predictions, made a piece at a time if `X` is a large file or is partitioned."""
        if isinstance(X, dict) and all(v is None or np.isscalar(v) for v in X.values()):  # One row.
            X = {name: [value] for name, value in X.items()}
        if is_table(X):
            from slopewise.api.tabular import encode, open_tables

            features = partial(encode, encoding=self.encoding, inputs=self.inputs)
            return open_tables(X, reading)[0].map(features).map(self._predict)
        if is_dask(X):
            from slopewise.tables.cluster import Partitions

            return Partitions.of(X).map(lambda part: self._predict(*part))
        return Whole(self._predict(X))

    def _predict(self, X: Any) -> Array:
        rows, size = real_array(X, "X"), len(self.inputs)
        if rows.ndim < 2 and size in (1, rows.size):  # The values of one feature, or one row.
            rows = rows.reshape(-1, size)
        if rows.ndim != 2 or rows.shape[1] != size:
            raise InputError("api.predict_shape", size=size, shape=rows.shape)
        if len(self.coef) < size:
            rows = rows[:, [name in self.coef for name in self.inputs]]
        coef = np.array([self.coef[name] for name in self.inputs if name in self.coef])
        with np.errstate(all="ignore"):
            predictions: Array = rows @ coef + self.intercept
            return predictions if self.classes is None else probability(predictions)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "target": self.target,
            "coef": self.coef,
            "intercept": self.intercept,
            "inputs": list(self.inputs),
            "dropped": [name for name in self.inputs if name not in self.coef],
            "classes": self.classes and list(self.classes),
            "encoding": self.encoding and self.encoding.to_dict(),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, default=str) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(path, self.to_json().encode())


def load(path: str | PathLike[str]) -> Model:
    """Open a model that `run.save` or `slopewise fit --save` wrote."""
    try:
        stored = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError("api.cannot_read", path=str(path), reason=error.strerror) from None
    except (ValueError, RecursionError):
        raise InputError("api.model_not_json", path=str(path)) from None

    def field(name: str, is_valid: Any) -> Any:
        if not (isinstance(stored, dict) and name in stored and is_valid(stored[name])):
            raise InputError("api.model_damaged", path=str(path), field=name)
        return stored[name]

    version = field("format_version", lambda value: type(value) is int and value >= 1)
    if version > FORMAT_VERSION:
        raise InputError("api.model_newer", path=str(path), version=version, known=FORMAT_VERSION)
    encoding = field("encoding", lambda value: value is None or isinstance(value, dict))
    if encoding is not None:
        from slopewise.tables import Encoding

        encoding = Encoding.from_dict(encoding)
    inputs = field("inputs", lambda v: _are_names(v) and (not encoding or v == [*encoding.names]))
    used = set(inputs) - set(field("dropped", _are_names))
    coef = field("coef", lambda value: isinstance(value, dict) and value.keys() == used)
    field("coef", lambda value: all(map(_is_number, value.values())))
    classes = field("classes", lambda v: v is None or (isinstance(v, list) and len(v) == 2))
    return Model(
        {name: float(value) for name, value in coef.items()},
        float(field("intercept", _is_number)),
        field("target", lambda value: isinstance(value, str)),
        tuple(inputs),
        classes and tuple(classes),
        encoding,
    )


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308


def _are_names(value: Any) -> bool:
    is_text = isinstance(value, list) and all(isinstance(name, str) for name in value)
    return is_text and len(set(value)) == len(value)
