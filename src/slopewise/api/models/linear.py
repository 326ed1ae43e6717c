"""A weighted sum of the features, or with two classes the probability that it stands for."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from slopewise.api.model import Model
from slopewise.api.model_file import ModelFile, are_names, is_number
from slopewise.engine.arrays import Array
from slopewise.engine.losses import probability


@dataclass(frozen=True)
class LinearModel(Model):
    kind: ClassVar[str] = "linear"

    #: By name. An input without a coefficient was dropped.
    coef: dict[str, float]
    intercept: float

    def evaluate(self, rows: Array) -> Array:
        if len(self.coef) < len(self.inputs):
            rows = rows[:, [name in self.coef for name in self.inputs]]
        coef = np.array([self.coef[name] for name in self.inputs if name in self.coef])
        predictions: Array = rows @ coef + self.intercept
        return predictions if self.classes is None else probability(predictions)

    def parameters(self) -> dict[str, Any]:
        dropped = [name for name in self.inputs if name not in self.coef]
        return {"coef": self.coef, "intercept": self.intercept, "dropped": dropped}

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        shared = file.shared()
        file.field("classes", lambda classes: classes is None or len(classes) == 2)
        used = set(shared["inputs"]) - set(file.field("dropped", are_names))
        coef = file.numbers("coef", used)
        return cls(coef, float(file.field("intercept", is_number)), **shared)
