"""A formula with its fitted parameters. A stored one is read like a typed one, and never run."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from slopewise.api.model import Model
from slopewise.api.model_file import ModelFile
from slopewise.api.models.linear import read_uncertainty, required, uncertainty_fields
from slopewise.engine.arrays import Array
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.uncertainty import Uncertainty
from slopewise.engine.losses import probability
from slopewise.formula import Expression, parse


@dataclass(frozen=True)
class FormulaModel(Model):
    kind: ClassVar[str] = "formula"

    #: The right side. With classes it gives the log-odds.
    formula: Expression
    coef: dict[str, float]
    uncertainty: Uncertainty | Reason | None = field(default=None, repr=False, compare=False)

    @property
    def used(self) -> Collection[str]:
        return self.formula.names

    def evaluate(self, rows: Array) -> Array:
        return self._on_scale(self.formula(self._values(rows)))

    def bounds(self, rows: Array, level: float) -> tuple[Array, Array]:
        """From the formula's linear approximation in its parameters."""
        value, slopes = self.formula.value_and_derivatives(self._values(rows), list(self.coef))
        margin = required(self.uncertainty).margin(np.transpose(slopes), level)
        return self._on_scale(value - margin), self._on_scale(value + margin)

    def parameters(self) -> dict[str, Any]:
        stored = {"formula": self.formula.text, "coef": self.coef}
        return stored | uncertainty_fields(self.uncertainty)

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        shared = file.shared()
        inputs = shared["inputs"]
        file.field("classes", lambda classes: classes is None or len(classes) == 2)
        formula = parse(file.field("formula", lambda text: isinstance(text, str)), inputs)
        names = [name for name in formula.names if name not in inputs]
        file.field("formula", lambda _: 0 < len(names) < len(formula.names))
        stored = file.numbers("coef", names)
        coef = {name: stored[name] for name in names}
        ranges = file.ranges(len(formula.names) - len(names))
        return cls(formula, coef, read_uncertainty(file, len(coef)), ranges=ranges, **shared)

    def _values(self, rows: Array) -> dict[str, Any]:
        return dict(zip(self.inputs, rows.T, strict=True)) | self.coef

    def _on_scale(self, values: Array) -> Array:
        values = np.where(np.isfinite(values), values, np.nan)
        return values if self.classes is None else probability(values)
