"""Scoring predictions on rows that the model has not seen."""

import math
from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.losses import Loss

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Tally:
    """Weighted totals over some rows. Those of several folds or chunks add up."""

    mass: float
    loss: float
    #: Of the squared residuals, or with classes the weight of the rows that were misclassified.
    error: float

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, loss: Loss, predictions: Array, y: Array, weights: Array | None = None) -> "Tally":
        errors = (predictions > 0) != y if loss.classifies else (predictions - y) ** 2
        costs = loss.formula(predictions, y)[0]
        if weights is None:
            return cls(len(y), float(costs.sum()), float(errors.sum()))
        return cls(float(weights.sum()), float(costs @ weights), float(errors @ weights))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.mass + other.mass, self.loss + other.loss, self.error + other.error)

    @property
    def mean_loss(self) -> float:
        return self.loss / self.mass

    def scores(self, classifies: bool, target_spread: float) -> Scores:
        """R² is measured against the targets' standard deviation, and is None if that is 0."""
        error = self.error / self.mass
        if classifies:
            return {"loss": self.mean_loss, "accuracy": 1 - error}
        r2 = 1 - error / target_spread**2 if target_spread else None
        return {"loss": self.mean_loss, "rmse": math.sqrt(error), "r2": r2}
