"""The losses. Each formula is written once, for NumPy's arrays and Numba's scalars alike."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array, positive
from slopewise.engine.elementary import exp_negative, log1p_unit
from slopewise.engine.loss import Loss

HALF, ONE = np.float32(0.5), np.float32(1)  # In float64 they would widen float32 loops.


@dataclass(frozen=True)
class MSE(Loss):
    """Squared error, (p - t)², whose slope is 2 (p - t)."""

    name = "mse"
    curvature = 2.0
    quadratic = True

    @staticmethod
    def formula(prediction: Array, target: Array) -> tuple[Array, Array]:
        miss = prediction - target
        return miss * miss, miss + miss


@dataclass(frozen=True)
class HalfMSE(Loss):
    """Half the squared error, as in courses that write 1/2m. It doubles every rate limit."""

    name = "half_mse"
    curvature = 1.0
    quadratic = True

    @staticmethod
    def formula(prediction: Array, target: Array) -> tuple[Array, Array]:
        miss = prediction - target
        return miss * miss * HALF, miss


@dataclass(frozen=True)
class Huber(Loss):
    """Half the squared error up to a miss of `delta`, and a straight line beyond."""

    delta: float = 1.0

    name = "huber"
    curvature = 1.0

    def __post_init__(self) -> None:
        positive(self.delta, "delta")

    @staticmethod
    def formula(prediction: Array, target: Array, delta: float) -> tuple[Array, Array]:
        miss = prediction - target
        slope = np.minimum(np.maximum(miss, -delta), delta)
        return slope * (miss - slope * HALF), slope

    def rounded(self, width: float) -> tuple[Loss, float]:
        return (Huber(width), self.delta / width) if width > self.delta else (self, 1.0)


@dataclass(frozen=True)
class MAE(Loss):
    """Absolute error, |p - t|. Its slope at the corner is taken as 0."""

    name = "mae"

    @staticmethod
    def formula(prediction: Array, target: Array) -> tuple[Array, Array]:
        miss = prediction - target
        return np.abs(miss), np.sign(miss)

    def rounded(self, width: float) -> tuple[Loss, float]:
        return Huber(width), 1 / width


@dataclass(frozen=True)
class Logistic(Loss):
    """Cross-entropy on logits, log(1 + exp(p)) - p t, arranged so that nothing overflows."""

    name = "logistic"
    curvature = 0.25
    classifies = True
    measures_misses = False

    @staticmethod
    def formula(prediction: Array, target: Array) -> tuple[Array, Array]:
        odds = exp_negative(-np.abs(prediction))  # Of the less likely class.
        guess = (prediction >= 0) * ONE
        wrong, side = guess - target, ONE - guess - guess
        return prediction * wrong + log1p_unit(odds), wrong + side * odds / (ONE + odds)


def probability(logits: Array) -> Array:
    """The chance of class 1, which is also the logistic loss's slope when the class is 0."""
    return Logistic.formula(logits, np.zeros(1))[1]


mse, half_mse, huber, mae, logistic = MSE(), HalfMSE(), Huber(), MAE(), Logistic()
LOSSES: dict[str, Loss] = {loss.name: loss for loss in (mse, half_mse, mae, huber, logistic)}
