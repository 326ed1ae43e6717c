"""What every kind of fitted model does: predict, and write its file."""

import json
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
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
from slopewise.engine.arrays import Array
from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.tables import Encoding

WARNED = "empty.unknown_category", "empty.not_a_number", "far"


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
        raise InputError("trust.no_stderr.loss")

    def far_outside(self, rows: Array) -> dict[str, np.ndarray[Any, np.dtype[np.bool_]]]:
        """For each input that has any, the rows that lie far outside the range that was fitted."""
        return {}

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
            "inputs": list(self.inputs),
            "classes": self.classes and list(self.classes),
            "encoding": self.encoding and self.encoding.to_dict(),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, default=str) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(path, self.to_json().encode())


def _warn_caller(message: str) -> None:
    """Point at the user's own line, be it through a run, a model or an estimator."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    depth = sum(1 for _ in takewhile(lambda name: name.startswith("slopewise."), modules))
    warnings.warn(message, stacklevel=depth + 1)
