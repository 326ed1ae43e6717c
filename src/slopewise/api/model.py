"""What every kind of fitted model does: predict, and write its file."""

import json
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import reduce
from inspect import currentframe
from itertools import takewhile
from operator import iadd
from os import PathLike
from traceback import walk_stack
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

import numpy as np

from slopewise.api.files import write_atomically
from slopewise.api.inputs import Reading
from slopewise.api.model_file import FORMAT_VERSION, ModelFile
from slopewise.api.predicting import Remarks, predictions
from slopewise.caching import cached
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.linalg import column_ranges
from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.tables import Encoding

WARNED = "empty.unknown_category", "empty.not_a_number", "far"
FAR = 1.0  # A value is far outside a range if it lies beyond it by this many times its width.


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
    #: For each input that it uses, the lowest fitted value; and under that the highest.
    ranges: Array | None = field(default=None, repr=False, compare=False)

    @property
    @abstractmethod
    def used(self) -> Collection[str]:
        """The inputs that its predictions depend on."""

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
        raise InputError("trust.no_stderr.loss")

    def far_outside(self, rows: Array) -> dict[str, Indices]:
        """For each input that has any, the rows that lie far outside the range that was fitted."""
        if self.ranges is None:
            return {}
        low, high = self.ranges + FAR * (self.ranges - self.ranges[::-1])
        lowest, highest = column_ranges(rows := self._used_columns(rows))
        doubtful = np.flatnonzero(~((lowest >= low) & (highest <= high)))  # A gap makes them NaN.
        is_far = ((j, (rows[:, j] < low[j]) | (rows[:, j] > high[j])) for j in doubtful)
        return {self._used_inputs[j]: mask for j, mask in is_far if mask.any()}

    def predict(self, X: Any, interval: float | None = None, **reading: Unpack[Reading]) -> Array:
        """One prediction or probability for each row; NaN where a feature is missing or unknown.

        With an `interval` such as 0.95, the columns are the prediction, its low and its high end.
        """
        chunks = predictions(self, X, reading, interval).reduce(lambda chunk: [chunk], iadd)
        ledger = reduce(Remarks.merged, (chunk.remarks for chunk in chunks)).checked().ledger
        if told := [n.describe() for n in (ledger.notes if ledger else ()) if n.code in WARNED]:
            _warn_caller("\n".join(told))
        return chunks[0].values if len(chunks) == 1 else np.concatenate([c.values for c in chunks])

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "target": self.target,
            **self.parameters(),
            "ranges": None if self.ranges is None else self.ranges.tolist(),
            "inputs": list(self.inputs),
            "classes": self.classes and list(self.classes),
            "encoding": self.encoding and self.encoding.to_dict(),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, default=str) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(path, self.to_json().encode())

    @cached
    def _used_inputs(self) -> list[str]:
        return list(filter(set(self.used).__contains__, self.inputs))

    def _used_columns(self, rows: Array) -> Array:
        has_all = len(self._used_inputs) == len(self.inputs)
        return rows if has_all else rows[:, np.isin(self.inputs, self._used_inputs)]


def _warn_caller(message: str) -> None:
    """Point at the user's own line, be it through a run, a model or an estimator."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    depth = sum(1 for _ in takewhile(lambda name: name.startswith("slopewise."), modules))
    warnings.warn(message, stacklevel=depth + 1)
