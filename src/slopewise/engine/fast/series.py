"""The functions of `elementary` as series, for compiled loops.

The C library's exp and log1p take one number at a time. These vectorise, and are accurate to a few
units in the last place.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

Function = Callable[[Any], Any]
Inliner = Callable[[Function], Function]

EXP = [1 / math.factorial(n) for n in range(20)]
ATANH = [2 / (2 * n + 1) for n in range(24)]
# The first part has so few digits that its multiples are exact, even in float32.
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469057e-4


def exp_negative(real: Any, inlined: Inliner) -> Function:
    whole, terms = (np.int32, 7) if real is np.float32 else (np.int64, 12)
    polynomial = _horner(_economised(EXP, terms, -0.347, 0.347).astype(real), inlined)
    digits, bias = np.finfo(real).nmant, np.finfo(real).maxexp - 1
    underflow = real(math.ceil((1 - bias) * math.log(2)))

    def series(x: Any) -> Any:
        exponent = np.rint((x if x > underflow else underflow) * real(1 / math.log(2)))
        rest = (x - exponent * real(LN2_HIGH)) - exponent * real(LN2_LOW)
        result = polynomial(rest) * whole((np.int32(exponent) + bias) << digits).view(real)
        return real(0) if x < underflow else result

    return series


def log1p_unit(real: Any, inlined: Inliner) -> Function:
    terms = 5 if real is np.float32 else 11
    polynomial = _horner(_economised(ATANH, terms, 0, 1 / 9).astype(real), inlined)

    def series(x: Any) -> Any:
        ratio = x / (real(2) + x)
        # As a float64 it makes the costs add up in float64, which narrow vectors need.
        return np.float64(ratio * polynomial(ratio * ratio))

    return series


def _economised(series: list[float], terms: int, low: float, high: float) -> Any:
    """The first terms of a power series, adjusted to stand in for the rest on this range."""
    rest = Polynomial([0.0] * terms + series[terms:]).convert([low, high], Chebyshev)
    return np.add(series[:terms], rest.truncate(terms).convert(kind=Polynomial).coef)


def _horner(coefficients: Sequence[Any], inlined: Inliner) -> Function:
    """Horner's rule as nested calls, since a loop inside a loop would not vectorise."""
    first = coefficients[0]
    if len(coefficients) == 1:
        return inlined(lambda _: first)
    rest = _horner(coefficients[1:], inlined)
    return inlined(lambda x: first + x * rest(x))
