"""Turning what users pass into arrays and numbers that the engine can trust."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slopewise.errors import InputError

Array = NDArray[np.float64]
Indices = NDArray[Any]  # Positions, or a mask.
T = TypeVar("T")

EPS = float(np.finfo(np.float64).eps)


def are_numbers(values: Any) -> bool:
    """False for labels that are text. Whatever else is amiss is for `real_array` to say."""
    if getattr(getattr(values, "dtype", None), "kind", None) in [*"biuf"]:
        return True
    if hasattr(values, "dask"):
        return False
    try:
        real_array(values, "y")
    except InputError:
        return not any(isinstance(each, str) for each in np.asarray(values, object).flat)
    return True


def real_array(values: ArrayLike, name: str) -> Array:
    """View `values` as an array of real numbers, keeping their dtype."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError("engine.not_an_array", name=name) from None
    if array.dtype.kind not in "fiub":
        raise InputError("engine.not_real", name=name, dtype=str(array.dtype))
    if type(values) is not np.ndarray and hasattr(values, "_mask"):  # asarray drops a mask.
        return np.ma.filled(np.ma.asarray(values, np.float64), np.nan)
    return array


def total_within(values: Array, most: float) -> float:
    """The total of values that all lie between 0 and `most`; otherwise NaN."""
    if values.size and not 0 <= values.min() <= values.max() <= most:
        return math.nan
    return float(values.sum(dtype=np.float64))


def checked_weights(
    weights: ArrayLike,
    shape: tuple[int, ...],
    add_up: Callable[[Array, float], float] = total_within,
) -> tuple[Array, float]:
    """Return valid weights of this shape, and their total."""
    array = real_array(weights, "weights")
    if array.shape != shape:
        raise InputError("engine.weights_shape", weights=array.shape, targets=shape)
    if not (total := add_up(array, math.inf)) < math.inf:
        culprit = int(np.argmin(np.isfinite(array) & (array >= 0)))
        raise InputError("engine.bad_weight", index=culprit, value=float(array.flat[culprit]))
    if array.size and total == 0:
        raise InputError("engine.zero_weights")
    return array, total


def positive(value: object, name: str, *, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 < number < math.inf or (or_zero and number == 0)):
        key = "engine.negative" if or_zero else "engine.not_positive"
        raise InputError(key, name=name, value=str(value))
    return number


def fraction(value: object, name: str) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < 1):
        raise InputError("engine.not_a_fraction", name=name, value=str(value))
    return float(value)


def count(value: Any, name: str, least: int = 1) -> int:
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not (whole and value >= least):
        raise InputError("engine.not_a_count", name=name, value=str(value), least=least)
    return int(value)


def named(choice: object, known: Mapping[str, T], name: str) -> T:
    """Look up an option's value by name, listing the known names on a miss."""
    if not isinstance(choice, str) or choice.lower() not in known:
        raise InputError("engine.unknown_name", name=name, value=str(choice), known=list(known))
    return known[choice.lower()]
