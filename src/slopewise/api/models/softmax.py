"""A linear score for each class, and the probabilities that they stand for."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from slopewise.api.model import Model
from slopewise.api.model_file import ModelFile, are_names
from slopewise.engine.arrays import Array
from slopewise.engine.models.cross_entropy import softmax


@dataclass(frozen=True)
class SoftmaxModel(Model):
    kind: ClassVar[str] = "softmax"

    #: The inputs that were not dropped.
    names: tuple[str, ...]
    #: A row for each class, and a column for each name.
    coef: Array = field(compare=False)
    intercept: Array = field(compare=False)

    @property
    def used(self) -> Collection[str]:
        return self.names

    def evaluate(self, rows: Array) -> Array:
        return softmax(self.coef @ self._used_columns(rows).T + self.intercept[:, None], axis=0).T

    def headings(self) -> list[str]:
        return [f"probability_{label}" for label in self.classes or ()]

    def parameters(self) -> dict[str, Any]:
        return {
            "coef": self.coef.tolist(),
            "intercept": self.intercept.tolist(),
            "dropped": [name for name in self.inputs if name not in self.names],
        }

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        shared, dropped = file.shared(), set(file.field("dropped", are_names))
        classes = len(file.field("classes", bool))
        names = tuple(name for name in shared["inputs"] if name not in dropped)
        coef, intercept = file.array("coef", classes, len(names)), file.array("intercept", classes)
        return cls(names, coef, intercept, ranges=file.ranges(len(names)), **shared)
