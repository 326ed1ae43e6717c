"""The losses: each cost beside its derivative."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from slopewise.engine.arrays import EPS, Array, positive
from slopewise.engine.fast.elementary import exp_negative, log1p_unit
from slopewise.engine.reduction import evaluate

HALF, ONE = np.float32(0.5), np.float32(1)  # In float64 they would widen float32 loops.


@dataclass(frozen=True)
class Loss:
    """A cost for each prediction, reduced to one number.

    A subclass defines `formula`, and any of the facts below that hold. Its fields are settings.
    """

    name: ClassVar[str]
    #: The largest second derivative in the prediction; None if there is no such bound.
    curvature: ClassVar[float | None] = None
    #: Whether the cost is `curvature / 2` times the squared residual.
    quadratic: ClassVar[bool] = False
    #: Whether predictions are logits and targets lie between 0 and 1.
    classifies: ClassVar[bool] = False
    #: Whether the cost depends on the residual alone, so that predictions have the target's units.
    residual_based: ClassVar[bool] = True
    #: The relative rounding error of `formula`.
    precision: ClassVar[float] = EPS

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        """Return each element's cost, and its slope: the derivative in the prediction."""
        raise NotImplementedError

    def __call__(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str = "mean",
        weights: ArrayLike | None = None,
    ) -> Any:
        """The loss: a float, or with `reduction="none"` an array with each element's cost."""
        return evaluate(self, predictions, targets, reduction, weights, None, False)[0]

    def grad(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str = "mean",
        weights: ArrayLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """The gradient with respect to the predictions."""
        return evaluate(self, predictions, targets, reduction, weights, out, True)[1]

    def value_and_grad(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str = "mean",
        weights: ArrayLike | None = None,
        out: Array | None = None,
    ) -> tuple[Any, Array]:
        """The loss and its gradient in one pass. The gradient goes into `out` if that is given."""
        return evaluate(self, predictions, targets, reduction, weights, out, True)

    def smoothed(self, width: float) -> "tuple[Loss, float]":
        """A loss and a factor whose product is this loss, with no corner sharper than `width`.

        Newton's method needs that. At a corner, the slope turns long before the residual has
        grown to `width`.
        """
        if not self.residual_based:
            return self, 1.0
        with np.errstate(all="ignore"):
            slopes = self.formula(width * np.array([-1, -0.1, 0.1, 1]), np.zeros(4))[1]
        has_corner = slopes[2] - slopes[1] > (slopes[3] - slopes[0]) / 2 > 0
        return Smoothed(self, width) if has_corner else self, 1.0


@dataclass(frozen=True)
class MSE(Loss):
    """Squared error, (p - t)², whose slope is 2 (p - t)."""

    curvature = 2.0
    quadratic = True

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        residual = prediction - target
        return residual * residual, residual + residual


@dataclass(frozen=True)
class HalfMSE(Loss):
    """Half the squared error, as in courses that write 1/2m. It doubles every rate limit."""

    name = "half_mse"
    curvature = 1.0
    quadratic = True

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        residual = prediction - target
        return residual * residual * HALF, residual


@dataclass(frozen=True)
class Huber(Loss):
    """Half the squared error up to a residual of `delta`, and a straight line beyond."""

    delta: float = 1.0

    curvature = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", positive(self.delta, "delta"))

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        residual = prediction - target
        slope = np.minimum(np.maximum(residual, -self.delta), self.delta)
        return slope * (residual - slope * HALF), slope

    def smoothed(self, width: float) -> tuple[Loss, float]:
        return (Huber(width), self.delta / width) if width > self.delta else (self, 1.0)


@dataclass(frozen=True)
class MAE(Loss):
    """Absolute error, |p - t|. Its slope at the corner is taken as 0."""

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        residual = prediction - target
        return np.abs(residual), np.sign(residual)

    def smoothed(self, width: float) -> tuple[Loss, float]:
        return Huber(width), 1 / width


@dataclass(frozen=True)
class Logistic(Loss):
    """Cross-entropy on logits, log(1 + exp(p)) - p t, arranged so that nothing overflows."""

    curvature = 0.25
    classifies = True
    residual_based = False

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        odds = exp_negative(-np.abs(prediction))  # Of the less likely class.
        likelier = (prediction >= 0) * ONE
        error, sign = likelier - target, ONE - likelier - likelier
        return prediction * error + log1p_unit(odds), error + sign * odds / (ONE + odds)


@dataclass(frozen=True)
class Smoothed(Loss):
    """`loss`, with a parabola in its place for residuals smaller than `width`."""

    loss: Loss
    width: float

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        costs, slopes = self.loss.formula(prediction, target)
        (cost, _), (low, high) = self.loss.formula(np.array([-self.width, self.width]), np.zeros(2))
        along = prediction - target + self.width
        inner = low + (high - low) * along / (2 * self.width)
        is_near = (along > 0) & (along < 2 * self.width)
        costs = np.where(is_near, cost + (low + inner) / 2 * along, costs)
        return costs, np.where(is_near, inner, slopes)


def probability(logits: Array) -> Array:
    """The chance of class 1, which is also the logistic loss's slope when the class is 0."""
    return logistic.formula(logits, np.zeros(1))[1]


mse, half_mse, huber, mae, logistic = MSE(), HalfMSE(), Huber(), MAE(), Logistic()
LOSSES: dict[str, Loss] = {loss.name: loss for loss in (mse, half_mse, mae, huber, logistic)}
