"""Compiling a loop around the formulas that NumPy also runs. Importing this loads Numba."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable

from slopewise.engine.fast import elementary, series

Loop = Callable[..., Any]

if numba.config.DISABLE_JIT:
    raise ImportError("Numba is switched off.")

# Sums may be reordered, so that they vectorise. No flag here assumes that NaN is absent.
REORDERED: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
IN_ORDER: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}

_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_ENGINE = zlib.crc32(b"".join(map(Path.read_bytes, _SOURCES)))


@cache
def inlined(formula: Loop) -> Loop:
    """Let compiled loops call this function."""
    return cast(Loop, register_jitable(**IN_ORDER)(formula))


def compiled(loop: Loop) -> Loop:
    """Compile a loop that calls formulas from its closure, and cache it on disk."""
    formulas = [inlined(each) for each in inspect.getclosurevars(loop).nonlocals.values()]
    # Numba notices changes to the loop's own file only. So that an upgrade leaves no stale code,
    # the whole engine goes into the cache's name.
    names = " ".join(formula.__qualname__ for formula in formulas)
    loop.__qualname__ = f"{loop.__name__}_{zlib.crc32(names.encode(), _ENGINE):x}"
    try:
        return cast(Loop, numba.njit(nogil=True, cache=True, **REORDERED)(loop))
    except RuntimeError as error:  # There is no folder to write to.
        raise OSError from error


def records(names: list[str], size: int, dtype: Any = np.float64) -> Any:
    """Zeroed records. Compiled code reads one by attribute or by key, like an object or a dict."""
    return np.zeros(size, [(name, dtype) for name in names or ["unused"]])


@lru_cache(maxsize=64)
def settings_of(owner: object, dtype: Any = np.float64) -> Any:
    """An array whose one record stands in for a loss or an optimiser as its formula's `self`."""
    settings = records(list(vars(owner)), 1, dtype)
    for name, value in vars(owner).items():
        settings[name] = value
    return settings


@overload(elementary.exp_negative, jit_options=IN_ORDER, strict=False)  # type: ignore[untyped-decorator]
def _exp_negative(x: Any) -> Loop:
    return series.exp_negative(np.dtype(str(x)).type, inlined)


@overload(elementary.log1p_unit, jit_options=IN_ORDER, strict=False)  # type: ignore[untyped-decorator]
def _log1p_unit(x: Any) -> Loop:
    return series.log1p_unit(np.dtype(str(x)).type, inlined)
