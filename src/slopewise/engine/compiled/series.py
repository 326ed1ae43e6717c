"""`engine.elementary` for compiled loops.

The C library's exp and log1p take one number at a time. These series vectorise, and are accurate
to a few units in the last place.
"""

import math
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.polynomial import Chebyshev, Polynomial

from slopewise.engine.compiled.jit import IN_ORDER, Kernel
from slopewise.engine.elementary import exp_negative, log1p_unit

EXP = [1 / math.factorial(n) for n in range(20)]
ATANH = [2 / (2 * n + 1) for n in range(24)]
# The first part has so few digits that its multiples are exact, even in float32.
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469057e-4


def _shortened(series: list[float], terms: int, low: float, high: float, real: Any) -> Any:
    """The first terms of a power series, adjusted to stand in for the rest on this range."""
    rest = Polynomial([0.0] * terms + series[terms:]).convert([low, high], Chebyshev)
    adjustment = rest.truncate(terms).convert(kind=Polynomial).coef
    return tuple(map(real, np.add(series[:terms], adjustment)))


@intrinsic
def _polynomial(_: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule written out in full, since a loop inside a loop would not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *lower, total = cgutils.unpack_tuple(builder, arguments[0])
        for coefficient in reversed(lower):
            product = builder.fmul(total, arguments[1], flags=["contract"])
            total = builder.fadd(product, coefficient, flags=["contract"])
        return total

    return x(coefficients, x), generate


@overload(exp_negative, jit_options=IN_ORDER, strict=False)
def _exp_negative(x: Any) -> Kernel:
    is_single = x == numba.float32
    real, whole = (np.float32, np.int32) if is_single else (np.float64, np.int64)
    coefficients = _shortened(EXP, 7 if is_single else 12, -0.347, 0.347, real)
    digits, bias = np.finfo(real).nmant, np.finfo(real).maxexp - 1
    underflow = real(math.ceil((1 - bias) * math.log(2)))

    def series(x: Any) -> Any:
        doublings = np.rint((x if x > underflow else underflow) * real(1 / math.log(2)))
        rest = (x - doublings * real(LN2_HIGH)) - doublings * real(LN2_LOW)
        power_of_two = whole((np.int32(doublings) + bias) << digits).view(real)
        result = _polynomial(coefficients, rest) * power_of_two
        return real(0) if x < underflow else result

    return series


@overload(log1p_unit, jit_options=IN_ORDER, strict=False)
def _log1p_unit(x: Any) -> Kernel:
    real = np.float32 if x == numba.float32 else np.float64
    coefficients = _shortened(ATANH, 5 if x == numba.float32 else 11, 0, 1 / 9, real)

    def series(x: Any) -> Any:
        ratio = x / (real(2) + x)
        # As a float64 it makes the costs add up in float64, which narrow vectors need.
        return np.float64(ratio * _polynomial(coefficients, ratio * ratio))

    return series
