"""What every loss can do, given the formula that it declares."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from slopewise.caching import cached
from slopewise.engine.arrays import (
    EPS,
    Array,
    Totaller,
    checked_weights,
    positive,
    real_array,
    total_of,
    total_within,
)
from slopewise.engine.elementary import exp_negative, log1p_unit
from slopewise.engine.fast import threads as drivers
from slopewise.errors import InputError

REDUCTIONS = ("mean", "sum", "none")
SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)

_Driver = Callable[..., tuple[float, Array, Array]]
_Drivers = tuple[_Driver, _Driver, Totaller]  # For float32, for float64, and to check a range.


@dataclass(frozen=True)
class Loss:
    """A cost for each prediction, reduced to one number.

    A subclass declares `formula` and the facts below. Its fields are the formula's settings.
    """

    name: ClassVar[str]
    #: The largest second derivative in the prediction; None if there is no such bound.
    curvature: ClassVar[float | None] = None
    #: Whether the second derivative always equals `curvature`, so that the bowl is exact.
    quadratic: ClassVar[bool] = False
    #: Whether predictions are logits and targets lie between 0 and 1.
    classifies: ClassVar[bool] = False
    #: Whether the cost depends on the miss alone, so that predictions are in the target's units.
    measures_misses: ClassVar[bool] = True
    #: The relative rounding error of `formula`.
    precision: ClassVar[float] = EPS

    def __call__(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str = "mean",
        weights: ArrayLike | None = None,
    ) -> Any:
        """The loss: a float, or with `reduction="none"` an array with each element's cost."""
        return self._evaluate(predictions, targets, reduction, weights, None, False)[0]

    def grad(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str = "mean",
        weights: ArrayLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """The gradient with respect to the predictions."""
        return self._evaluate(predictions, targets, reduction, weights, out, True)[1]

    def value_and_grad(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str = "mean",
        weights: ArrayLike | None = None,
        out: Array | None = None,
    ) -> tuple[Any, Array]:
        """The loss and its gradient in one pass. The gradient goes into `out` if that is given."""
        return self._evaluate(predictions, targets, reduction, weights, out, True)

    @staticmethod
    def formula(prediction: Array, target: Array, /, *settings: Any) -> tuple[Array, Array]:
        """Return each element's cost and its slope. Must work on arrays and on single numbers."""
        raise NotImplementedError

    @cached
    def settings(self) -> tuple[float, ...]:
        return tuple(float(getattr(self, field.name)) for field in fields(self))

    @cached
    def compiles(self) -> bool:
        return drivers.can_compile(self.formula)

    def rounded(self, width: float) -> "tuple[Loss, float]":
        """A loss and a factor whose product is this loss with any corner rounded to `width`."""
        return self, 1.0

    def check_targets(self, targets: Array, add_up: Totaller = total_within) -> None:
        if self.classifies and math.isnan(add_up(targets, 1.0)):
            outside = targets[(targets < 0) | (targets > 1)]
            if outside.size:
                raise InputError("engine.not_a_class", loss=self.name, value=float(outside[0]))

    def _evaluate(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str,
        weights: ArrayLike | None,
        out: Array | None,
        wants_slopes: bool,
    ) -> tuple[Any, Array]:
        # A call can take as little as ten microseconds, so nothing here is looked up twice.
        p, t = real_array(predictions, "predictions"), real_array(targets, "targets")
        shape, size = p.shape, p.size
        if shape != t.shape:
            raise InputError("engine.shapes_differ", predictions=shape, targets=t.shape)
        if reduction not in REDUCTIONS:
            known = list(REDUCTIONS)
            raise InputError("engine.unknown_name", name="reduction", value=reduction, known=known)
        if out is not None and not _can_hold(out, shape):
            raise InputError("engine.bad_out", shape=shape)
        is_large = size >= drivers.LARGE and self.compiles and drivers.worth_compiling(size)
        in_single, in_double, add_up = _compiled_drivers() if is_large else _NUMPY_DRIVERS
        if self.classifies:
            self.check_targets(t, add_up)
        w, mass = (None, size) if weights is None else checked_weights(weights, shape, add_up)
        divisor = mass if reduction == "mean" and mass else 1
        each, scale = reduction == "none", 1 / divisor

        total = 0.0
        if p.dtype is SINGLE is t.dtype:
            total, costs, slopes = in_single(SINGLE, self, p, t, w, scale, each, wants_slopes, out)
        if not 1e-25 < total < math.inf:  # Not tried in float32, or the squares left its range.
            total, costs, slopes = in_double(DOUBLE, self, p, t, w, scale, each, wants_slopes, out)
            if p.dtype.char in "ef":  # Like PyTorch, we answer float32 with float32 arrays.
                costs = costs.astype(SINGLE) if each else costs
                slopes = slopes.astype(SINGLE) if wants_slopes and out is None else slopes

        if out is not None and slopes is not out:
            out[...], slopes = slopes, out
        return costs if each else total / divisor, slopes


def _numpy_driver(
    dtype: np.dtype[Any],
    loss: Loss,
    p: Array,
    t: Array,
    w: Array | None,
    scale: float,
    each: bool,
    wants_slopes: bool,
    out: Array | None,
) -> tuple[float, Array, Array]:
    """Return the total cost, each cost, and the slopes times `scale`, computed in `dtype`."""
    if p.dtype is not dtype or t.dtype is not dtype:
        p, t = p.astype(dtype), t.astype(dtype)
    if w is None:
        costs, slopes = loss.formula(p, t, *loss.settings)
    else:  # Without weight, even a NaN must count for nothing.
        costs, slopes = loss.formula(np.where(w, p, 0), np.where(w, t, 0), *loss.settings)
        costs *= w
        slopes *= w
    if wants_slopes:
        slopes *= scale
    return total_of(costs), costs, slopes


# Overflow in float32 is no news to the user, since the work is then done again in float64.
_NUMPY_DRIVERS: _Drivers = np.errstate(all="ignore")(_numpy_driver), _numpy_driver, total_within


@cache
def _compiled_drivers() -> _Drivers:
    from slopewise.engine.compiled import elements

    return elements.evaluate, elements.evaluate, elements.total_within


def _can_hold(out: object, shape: tuple[int, ...]) -> bool:
    is_floats = isinstance(out, np.ndarray) and out.dtype.kind == "f"
    return is_floats and out.shape == shape and out.flags.writeable  # type: ignore[attr-defined]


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
