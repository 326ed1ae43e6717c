"""How well a model predicts some rows."""

import math
from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.data import Data
from slopewise.engine.least_squares.summary import Summary
from slopewise.engine.losses import Loss
from slopewise.engine.models.cross_entropy import Softmax, class_scores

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
        """For softmax, the predictions have a row of scores for each class."""
        if isinstance(loss, Softmax):
            costs, errors = loss.costs(predictions, y), predictions.argmax(axis=0) != y
        else:
            costs = loss.formula(predictions, y)[0]
            errors = (predictions > 0) != y if loss.classifies else (predictions - y) ** 2
        if weights is None:
            return cls(len(y), float(costs.sum()), float(errors.sum()))
        return cls(float(weights.sum()), float(costs @ weights), float(errors @ weights))

    @classmethod
    @np.errstate(all="ignore")
    def of_rows(
        cls, loss: Loss, params: Array, chunk: Data, rows: Indices | slice = slice(None)
    ) -> "Tally":
        """That of a linear model."""
        scores = class_scores(params.reshape(-1, len(chunk.names) + 1), chunk.X[rows])
        weights = None if chunk.weights is None else chunk.weights[rows]
        return cls.of(loss, scores if len(scores) > 1 else scores[0], chunk.y[rows], weights)

    @classmethod
    def of_summary(cls, loss: Loss, params: Array, summary: Summary) -> "Tally":
        """The same for a quadratic loss, which needs no rows."""
        return cls.of_squares(loss, summary.mass, summary.mass * summary.squared_error(params))

    @classmethod
    def of_squares(cls, loss: Loss, mass: float, error: float) -> "Tally":
        return cls(mass, error * (loss.curvature or 2.0) / 2, error)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.mass + other.mass, self.loss + other.loss, self.error + other.error)

    @property
    def mean_loss(self) -> float:
        return self.loss / self.mass

    def scores(self, classifies: bool, target_spread: float) -> Scores:
        """R² is measured against the targets' standard deviation, and is None if that is 0."""
        if classifies:
            return {"accuracy": (self.mass - self.error) / self.mass}
        error = self.error / self.mass
        r2 = 1 - error / target_spread**2 if target_spread else None
        return {"rmse": math.sqrt(error), "r2": r2}


@dataclass(frozen=True)
class HeldOut:
    """How a model does on rows that it has not seen, and how the best constant does on them."""

    model: Tally
    constant: Tally
    rows: int
    classifies: bool
    target_spread: float

    @property
    def scores(self) -> Scores:
        scores = self.model.scores(self.classifies, self.target_spread)
        return {"loss": self.model.mean_loss, **scores}
