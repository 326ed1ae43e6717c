"""`engine.elementary` for compiled loops.

The C library's exp and log1p take one number at a time. These series vectorise, and are accurate
to a few units in the last place of a float64.
"""

import math
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, overload

from slopewise.engine.compiled.jit import IN_ORDER, Kernel
from slopewise.engine.elementary import exp_negative, log1p_unit

EXP = tuple(1 / math.factorial(n) for n in range(14))
ATANH = tuple(1 / (2 * n + 1) for n in range(17))
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
ONE_OVER_LN2 = 1 / math.log(2)
UNDERFLOW = -708.0


@intrinsic  # type: ignore[untyped-decorator]
def _polynomial(_: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule written out in full, since a loop inside a loop would not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *lower, total = cgutils.unpack_tuple(builder, arguments[0])
        for coefficient in reversed(lower):
            product = builder.fmul(total, arguments[1], flags=["contract"])
            total = builder.fadd(product, coefficient, flags=["contract"])
        return total

    return numba.float64(coefficients, numba.float64), generate


@overload(exp_negative, jit_options=IN_ORDER, strict=False)  # type: ignore[untyped-decorator]
def _exp_negative(x: Any) -> Kernel:
    def series(x: float) -> Any:
        doublings = np.rint((x if x > UNDERFLOW else UNDERFLOW) * ONE_OVER_LN2)
        rest = (x - doublings * LN2_HIGH) - doublings * LN2_LOW
        power_of_two = np.int64((np.int32(doublings) + 1023) << 52).view(np.float64)
        result = _polynomial(EXP, rest) * power_of_two
        return 0.0 if x < UNDERFLOW else result

    return series


@overload(log1p_unit, jit_options=IN_ORDER, strict=False)  # type: ignore[untyped-decorator]
def _log1p_unit(x: Any) -> Kernel:
    def series(x: float) -> Any:
        ratio = x / (2 + x)
        return 2 * ratio * _polynomial(ATANH, ratio * ratio)

    return series
