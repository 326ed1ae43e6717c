"""Compiling a kernel around formulas, and the machine instructions that kernels need."""

import inspect
import marshal
import math
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload, register_jitable

from slopewise.engine.elementary import exp_negative, log1p_unit

Kernel = Callable[..., Any]

# Sums may be reordered, so that they vectorise. No flag here assumes that NaN is absent.
REORDER = {"reassoc", "contract"}
IN_ORDER: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}


@cache
def _register(formula: Kernel) -> None:
    register_jitable(**IN_ORDER)(formula)


def kernel(loop: Kernel) -> Kernel:
    """Compile a loop that calls formulas from its closure, and cache it on disk."""
    formulas = list(inspect.getclosurevars(loop).nonlocals.values())
    for formula in formulas:
        _register(formula)
    # Numba notices changes to the loop's own file only, so the formulas go into the cache's name.
    code = [(f.__qualname__, f.__code__.co_code, repr(f.__code__.co_consts)) for f in formulas]
    loop.__qualname__ = f"{loop.__name__}_{zlib.crc32(marshal.dumps(code, 2)):x}"
    compiled: Any = numba.njit(nogil=True, fastmath=REORDER, error_model="numpy")(loop)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles afresh.
        compiled.enable_caching()
    return cast(Kernel, compiled)


@intrinsic  # type: ignore[untyped-decorator]
def next_ticket(_: Any, tickets: Any) -> Any:
    """Atomically take the next number from the first eight bytes of an array of zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        counter = builder.bitcast(data, ir.IntType(64).as_pointer())
        return builder.atomic_rmw("add", counter, ir.IntType(64)(1), "monotonic")

    return numba.int64(tickets), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading the element at a flat index, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return numba.void(array, numba.intp), generate


# The C library's exp and log1p take one number at a time. These series vectorise, and are
# accurate to a few units in the last place of a float64.
EXP_SERIES = tuple(1 / math.factorial(n) for n in reversed(range(14)))
ATANH_SERIES = tuple(1 / (2 * n + 1) for n in reversed(range(17)))
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


@register_jitable(**IN_ORDER)  # type: ignore[untyped-decorator]
def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for index in range(len(coefficients)):
        total = total * x + coefficients[index]
    return total


@overload(exp_negative, jit_options=IN_ORDER, strict=False)  # type: ignore[untyped-decorator]
def _exp_negative(x: Any) -> Kernel:
    def series(x: float) -> Any:
        halvings = np.rint(max(x, -708.0) * (1 / math.log(2)))
        rest = (x - halvings * LN2_HIGH) - halvings * LN2_LOW
        power_of_two = np.int64((np.int64(np.int32(halvings)) + 1023) << 52).view(np.float64)
        result = _horner(EXP_SERIES, rest) * power_of_two
        return 0.0 if x < -708.0 else result

    return series


@overload(log1p_unit, jit_options=IN_ORDER, strict=False)  # type: ignore[untyped-decorator]
def _log1p_unit(x: Any) -> Kernel:
    def series(x: float) -> Any:
        ratio = x / (2 + x)
        return 2 * ratio * _horner(ATANH_SERIES, ratio * ratio)

    return series
