"""`check_gradient`: a hand-written gradient against finite differences."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slopewise.api.result import Result
from slopewise.engine import differences
from slopewise.engine.arrays import EPS, Array, real_array
from slopewise.engine.differences import Mistake
from slopewise.errors import InputError
from slopewise.explain import accounts
from slopewise.explain.explanation import Explanation


@dataclass(frozen=True, eq=False, repr=False)
class GradientCheck(Result):
    """True if the gradient is right."""

    #: None, "wrong_sign", "constant_factor", "wrong_shape" or "wrong_components".
    mistake: Mistake | None
    claimed: Array
    measured: Array
    #: The claimed gradient over the true one, if that is the same in every component.
    factor: float | None = None
    #: The flat indices of the components that are off.
    components: tuple[int, ...] = ()

    @property
    def ok(self) -> bool:
        return self.mistake is None

    def __bool__(self) -> bool:
        return self.ok

    def _explanation(self, lang: str) -> Explanation:
        return accounts.of_check(
            self.mistake, self.claimed, self.measured, self.factor, self.components, lang
        )


def check_gradient(
    f: Callable[[Array], Any], grad: Callable[[Array], ArrayLike], at: ArrayLike
) -> GradientCheck:
    """Compare `grad(at)` with the slopes of `f` around `at`, and name the mistake if they differ.

    >>> check_gradient(lambda x: x @ x, lambda x: x, [1.0, 2.0]).factor
    0.5
    """
    point = real_array(at, "at")
    point = point.astype(np.float32 if point.dtype == np.float32 else np.float64)
    if not point.size:
        raise InputError("api.empty_point", name="at")
    value, claimed = real_array(f(point.copy()), "f"), real_array(grad(point.copy()), "grad")
    if value.size != 1:
        raise InputError("api.value_shape", shape=value.shape)
    if not (np.isfinite(value) and np.isfinite(point).all()):
        raise InputError("api.value_not_finite")

    def probe(nudged: Array) -> float:
        try:
            return float(real_array(f(nudged), "f").item())
        except (ArithmeticError, ValueError):  # A large nudge may leave the function's domain.
            return math.nan

    dtypes = [array.dtype for array in (point, value, claimed) if array.dtype.kind == "f"]
    precision = max(EPS, *(float(np.finfo(dtype).eps) for dtype in dtypes))
    fits = claimed.shape == point.shape or claimed.size == point.size == 1
    flat = claimed.ravel() if fits else np.full(point.size, np.nan)
    slopes = differences.measure(probe, point, precision, flat)
    measured = slopes.values.reshape(point.shape)
    if not fits:
        return GradientCheck(Mistake.WRONG_SHAPE, claimed, measured)
    if not np.isfinite(slopes.errors).all():
        raise InputError("api.value_not_finite")
    mistake, factor = differences.blame(slopes, flat)
    components = tuple(np.flatnonzero(slopes.disagree(flat)).tolist())
    return GradientCheck(mistake, claimed, measured, factor, components)
