"""What every loss can do, given the formula that it declares."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from slopewise.engine import drivers
from slopewise.engine.arrays import EPS, Array, checked_weights, real_array
from slopewise.errors import InputError

REDUCTIONS = ("mean", "sum", "none")
SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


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
    #: Whether Numba can compile `formula`.
    compiles: ClassVar[bool] = True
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
        return self._evaluate(predictions, targets, reduction, weights, None, True, False)[0]

    def grad(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str = "mean",
        weights: ArrayLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """The gradient with respect to the predictions."""
        return self._evaluate(predictions, targets, reduction, weights, out, False, True)[1]

    def value_and_grad(
        self,
        predictions: ArrayLike,
        targets: ArrayLike,
        reduction: str = "mean",
        weights: ArrayLike | None = None,
        out: Array | None = None,
    ) -> tuple[Any, Array]:
        """The loss and its gradient in one pass. The gradient goes into `out` if that is given."""
        return self._evaluate(predictions, targets, reduction, weights, out, True, True)

    @staticmethod
    def formula(prediction: Array, target: Array, /, *settings: Any) -> tuple[Array, Array]:
        """Return each element's cost and its slope. Must work on arrays and on single numbers."""
        raise NotImplementedError

    @cached_property
    def settings(self) -> tuple[float, ...]:
        return tuple(float(getattr(self, field.name)) for field in fields(self))

    def rounded(self, width: float) -> "tuple[Loss, float]":
        """A loss and a factor whose product is this loss with any corner rounded to `width`."""
        return self, 1.0

    def check_targets(self, targets: Array) -> None:
        if self.classifies and targets.size and not 0 <= targets.min() <= targets.max() <= 1:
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
        wants_value: bool,
        wants_slopes: bool,
    ) -> tuple[Any, Array]:
        p, t = real_array(predictions, "predictions"), real_array(targets, "targets")
        if p.shape != t.shape:
            raise InputError("engine.shapes_differ", predictions=p.shape, targets=t.shape)
        if reduction not in REDUCTIONS:
            known = list(REDUCTIONS)
            raise InputError("engine.unknown_name", name="reduction", value=reduction, known=known)
        if out is not None and not _can_hold(out, p.shape):
            raise InputError("engine.bad_out", shape=p.shape)
        w, total = (None, p.size) if weights is None else checked_weights(weights, p.shape)
        divisor = total if reduction == "mean" and total else 1
        each = wants_value and reduction == "none"
        # Like PyTorch, we answer float32 predictions with float32 arrays.
        dtype = SINGLE if p.dtype.kind == "f" and p.itemsize <= 4 else DOUBLE

        if p.size >= drivers.LARGE and self.compiles and drivers.worth_compiling(p.size):
            from slopewise.engine.compiled.elements import evaluate

            value, slopes = evaluate(self, p, t, w, divisor, dtype, each, wants_slopes, out)
        else:
            self.check_targets(t)
            costs, slopes = self._weighted(p, t, w)
            if each:
                value = costs.astype(dtype, copy=False)
            else:
                value = float(np.add.reduce(costs, None)) / divisor if wants_value else math.nan
            if wants_slopes:
                slopes = (slopes / divisor).astype(dtype if out is None else out.dtype, copy=False)
        if out is None or slopes is out:
            return value, slopes
        out[...] = slopes
        return value, out

    def _weighted(self, p: Array, t: Array, w: Array | None) -> tuple[Array, Array]:
        """The NumPy driver. It works in float64, where no integer wraps and no half overflows."""
        p, t = p.astype(DOUBLE, copy=False), t.astype(DOUBLE, copy=False)
        if w is None:
            return self.formula(p, t, *self.settings)
        costs, slopes = self.formula(np.where(w, p, 0), np.where(w, t, 0), *self.settings)
        return costs * w, slopes * w


def _can_hold(out: object, shape: tuple[int, ...]) -> bool:
    is_floats = isinstance(out, np.ndarray) and out.dtype.kind == "f"
    return is_floats and out.shape == shape and out.flags.writeable  # type: ignore[attr-defined]
