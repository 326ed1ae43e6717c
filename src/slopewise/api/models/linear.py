"""A weighted sum of the features, or with two classes the probability that it stands for."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from slopewise.api.model import Model
from slopewise.api.model_file import ModelFile, are_names, is_number
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.uncertainty import LEVELS, Uncertainty
from slopewise.engine.losses import probability
from slopewise.errors import InputError

MOST_WITH_INTERVALS = 500  # What a file needs for intervals grows with the square of this.


@dataclass(frozen=True)
class LinearModel(Model):
    kind: ClassVar[str] = "linear"

    #: By name. An input without a coefficient was dropped.
    coef: dict[str, float]
    intercept: float
    uncertainty: Uncertainty | Reason | None = field(default=None, repr=False, compare=False)

    @property
    def used(self) -> Collection[str]:
        return self.coef

    def evaluate(self, rows: Array) -> Array:
        return self._on_scale(self._sums(self._used_columns(rows)))

    def bounds(self, rows: Array, level: float) -> tuple[Array, Array]:
        """Where a new row's target will lie; with classes, where its true probability lies."""
        rows = self._used_columns(rows)
        sums, margin = self._sums(rows), required(self.uncertainty).margin(rows, level)
        return self._on_scale(sums - margin), self._on_scale(sums + margin)

    def parameters(self) -> dict[str, Any]:
        dropped = [name for name in self.inputs if name not in self.coef]
        stored = {"coef": self.coef, "intercept": self.intercept, "dropped": dropped}
        return stored | uncertainty_fields(self.uncertainty)

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        shared = file.shared()
        file.field("classes", lambda classes: classes is None or len(classes) == 2)
        used = set(shared["inputs"]) - set(file.field("dropped", are_names))
        coef, intercept = file.numbers("coef", used), float(file.field("intercept", is_number))
        uncertainty = read_uncertainty(file, len(coef))
        return cls(coef, intercept, uncertainty, ranges=file.ranges(len(coef)), **shared)

    @cached
    def _coef(self) -> Array:
        return np.array([self.coef[name] for name in self._used_inputs])

    def _sums(self, used: Array) -> Array:
        return used @ self._coef + self.intercept

    def _on_scale(self, sums: Array) -> Array:
        return sums if self.classes is None else probability(sums)


def required(found: Uncertainty | Reason | None) -> Uncertainty:
    if not isinstance(found, Uncertainty):
        raise InputError(f"trust.no_stderr.{found or 'not_saved'}", limit=MOST_WITH_INTERVALS)
    return found


def uncertainty_fields(found: Uncertainty | Reason | None) -> dict[str, Any]:
    if isinstance(found, Reason):
        return {"no_interval": found.value}
    if found is None or len(found.centre) > MOST_WITH_INTERVALS:
        return {}
    return {
        "centre": _listed(found.centre),
        "covariance_root": _listed(found.root),
        "dof": None if found.dof == math.inf else found.dof,
        "noise": found.noise,
        "noise_quantiles": _listed(found.noise_quantiles),
    }


def read_uncertainty(file: ModelFile, size: int) -> Uncertainty | Reason | None:
    if file.has("no_interval"):
        return Reason(
            file.field("no_interval", lambda why: why in list(Reason) and why != Reason.RARE_CLASS)
        )
    if not file.has("covariance_root"):
        return None
    return Uncertainty(
        file.array("centre", size),
        file.array("covariance_root", size + 1, size + 1),
        file.field("dof", lambda dof: dof is None or (is_number(dof) and dof >= 1)) or math.inf,
        float(file.field("noise", is_number)),
        file.array("noise_quantiles", len(LEVELS)) if file.has("noise_quantiles") else None,
    )


def _listed(values: Array | None) -> Any:
    return None if values is None else values.tolist()
