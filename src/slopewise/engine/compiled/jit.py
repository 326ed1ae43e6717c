"""Compiling a kernel around formulas."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Kernel = Callable[..., Any]
F = TypeVar("F", bound=Kernel)

# Sums may be reordered, so that they vectorise. No flag here assumes that NaN is absent.
REORDERED: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
IN_ORDER: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}

_ENGINE = zlib.crc32(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
)


def jitable(function: F) -> F:
    """Let compiled loops call a function. Python still can."""
    return cast(F, register_jitable(forceinline=True, **REORDERED)(function))


@cache
def _register(formula: Kernel) -> None:
    register_jitable(**IN_ORDER)(formula)


def kernel(loop: Kernel) -> Kernel:
    """Compile a loop that calls formulas from its closure, and cache it on disk."""
    formulas = list(inspect.getclosurevars(loop).nonlocals.values())
    for formula in formulas:
        _register(formula)
    # Numba notices changes to the loop's own file only. So that an upgrade leaves no stale code,
    # the whole engine goes into the cache's name.
    names = " ".join(formula.__qualname__ for formula in formulas)
    loop.__qualname__ = f"{loop.__name__}_{zlib.crc32(names.encode(), _ENGINE):x}"
    compiled: Any = numba.njit(nogil=True, **REORDERED)(loop)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles afresh.
        compiled.enable_caching()
    return cast(Kernel, compiled)


def data_of(context: Any, builder: Any, kind: Any, array: Any, element: Any = None) -> Any:
    """For intrinsics: the pointer to an array's memory, or to it as another type of element."""
    data = context.make_array(kind)(context, builder, array).data
    return data if element is None else builder.bitcast(data, element.as_pointer())
