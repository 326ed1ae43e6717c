"""A linear score for each class, and the probabilities that they stand for."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from slopewise.api.model import Model
from slopewise.api.model_file import ModelFile, are_names
from slopewise.api.models.linear import far_outside
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.models.cross_entropy import softmax


@dataclass(frozen=True)
class SoftmaxModel(Model):
    kind: ClassVar[str] = "softmax"

    #: The inputs that were not dropped.
    names: tuple[str, ...]
    #: A row for each class, and a column for each name.
    coef: Array = field(compare=False)
    intercept: Array = field(compare=False)
    #: For each name, its lowest fitted value; and under that the highest.
    ranges: Array | None = field(default=None, repr=False, compare=False)

    def evaluate(self, rows: Array) -> Array:
        return softmax(self.coef @ self._used(rows).T + self.intercept[:, None], axis=0).T

    def headings(self) -> list[str]:
        return [f"probability_{label}" for label in self.classes or ()]

    def far_outside(self, rows: Array) -> dict[str, Indices]:
        return {} if self.ranges is None else far_outside(self.ranges, self.names, self._used(rows))

    def parameters(self) -> dict[str, Any]:
        return {
            "coef": self.coef.tolist(),
            "intercept": self.intercept.tolist(),
            "dropped": [name for name in self.inputs if name not in self.names],
            "ranges": None if self.ranges is None else self.ranges.tolist(),
        }

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        shared, dropped = file.shared(), set(file.field("dropped", are_names))
        classes = len(file.field("classes", bool))
        names = tuple(name for name in shared["inputs"] if name not in dropped)
        coef, intercept = file.array("coef", classes, len(names)), file.array("intercept", classes)
        ranges = file.array("ranges", 2, len(names)) if file.has("ranges") else None
        return cls(names, coef, intercept, ranges, **shared)

    def _used(self, rows: Array) -> Array:
        has_all = len(self.names) == len(self.inputs)
        return rows if has_all else rows[:, np.isin(self.inputs, self.names)]
