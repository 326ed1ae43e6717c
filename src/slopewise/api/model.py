"""What every kind of fitted model does: predict, and write its file."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from operator import iadd
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

import numpy as np

from slopewise.api.files import write_atomically
from slopewise.api.inputs import Reading, is_dask, is_table
from slopewise.api.model_file import FORMAT_VERSION, ModelFile
from slopewise.engine.arrays import Array, real_array
from slopewise.engine.chunks import Chunks, InMemory
from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.tables import Encoding


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    #: Its name in a model file.
    kind: ClassVar[str]

    target: str
    #: The columns of an array of features, in order.
    inputs: tuple[str, ...]
    #: The labels of 0, 1 and so on, if the model predicts probabilities.
    classes: tuple[Any, ...] | None = None
    #: How a table becomes such an array, if the model was fitted to a table.
    encoding: "Encoding | None" = None

    @abstractmethod
    def evaluate(self, rows: Array) -> Array:
        """A value, or a row of values, for each row of inputs. A missing input is NaN."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """What this kind of model adds to its file."""

    @classmethod
    @abstractmethod
    def from_file(cls, file: ModelFile) -> Self: ...

    def headings(self) -> list[str]:
        """The name of each column of `evaluate`'s result."""
        return [f"probability_{self.classes[1]}" if self.classes else f"predicted_{self.target}"]

    def bounds(self, rows: Array, level: float) -> tuple[Array, Array]:
        """The low and high end of an interval around each prediction."""
        raise InputError("predict.no_interval")

    def far_outside(self, rows: Array) -> dict[str, np.ndarray[Any, np.dtype[np.bool_]]]:
        """For each input that has any, the rows that lie far outside the range that was fitted."""
        return {}

    def predict(self, X: Any, **reading: Unpack[Reading]) -> Array:
        """One prediction or probability for each row; NaN where a feature is missing."""
        parts = self.predict_pieces(X, **reading).reduce(lambda values: [values], iadd)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def predict_pieces(self, X: Any, **reading: Unpack[Reading]) -> Chunks[Array]:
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
        return InMemory(self._predict(X))

    def _predict(self, X: Any) -> Array:
        rows, size = real_array(X, "X"), len(self.inputs)
        if rows.ndim < 2 and size in (1, rows.size):  # The values of one feature, or one row.
            rows = rows.reshape(-1, size)
        if rows.ndim != 2 or rows.shape[1] != size:
            raise InputError("api.predict_shape", size=size, shape=rows.shape)
        with np.errstate(all="ignore"):
            return self.evaluate(rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "target": self.target,
            **self.parameters(),
            "inputs": list(self.inputs),
            "classes": self.classes and list(self.classes),
            "encoding": self.encoding and self.encoding.to_dict(),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, default=str) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(path, self.to_json().encode())
