"""From a cost for each element to one number: the checks, the weights and the reductions."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slopewise.engine.arrays import Array, checked_weights, real_array, total_within
from slopewise.engine.fast.compiling import fastest
from slopewise.errors import InputError

REDUCTIONS = ("mean", "sum", "none")
SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
SAVING = 1e-9  # The seconds that a compiled loop saves on each element.


def evaluate(
    loss: Any,
    predictions: ArrayLike,
    targets: ArrayLike,
    reduction: str,
    weights: ArrayLike | None,
    out: Array | None,
    wants_slopes: bool,
) -> tuple[Any, Array]:
    """A `Loss`'s value, and its gradient if that is wanted."""
    p, t = real_array(predictions, "predictions"), real_array(targets, "targets")
    if p.shape != t.shape:
        raise InputError("engine.shapes_differ", predictions=p.shape, targets=t.shape)
    if reduction not in REDUCTIONS:
        known = list(REDUCTIONS)
        raise InputError("engine.unknown_name", name="reduction", value=reduction, known=known)
    if out is not None and not _can_hold(out, p.shape):
        raise InputError("engine.bad_out", shape=p.shape)
    if loss.classifies:
        check_classes(loss.name, t)
    w, mass = (
        (None, p.size) if weights is None else checked_weights(weights, p.shape, _total_within)
    )
    divisor, each = mass if reduction == "mean" and mass else 1, reduction == "none"

    for dtype in (SINGLE, DOUBLE) if p.dtype == t.dtype == SINGLE else (DOUBLE,):
        given = loss, dtype, p, t, w, 1 / divisor, each, wants_slopes, out
        total, costs, slopes = fastest(_compiled, _totals, given, (type(loss),), p.size * SAVING)
        if 1e-25 < total < math.inf:  # Otherwise the squares may have left the range of float32.
            break
    if p.dtype.char in "ef":  # Like PyTorch, we answer float32 with float32 arrays.
        costs = costs.astype(SINGLE, copy=False) if each else costs
        slopes = slopes.astype(SINGLE, copy=False) if wants_slopes and out is None else slopes
    if out is not None and slopes is not out:
        out[...], slopes = slopes, out
    return costs if each else total / divisor, slopes


def check_classes(name: str, targets: Array) -> None:
    if math.isnan(_total_within(targets, 1.0)):
        for value in targets[(targets < 0) | (targets > 1)][:1]:
            raise InputError("engine.not_a_class", loss=name, value=float(value))


@np.errstate(all="ignore")
def _totals(
    loss: Any,
    dtype: np.dtype[Any],
    p: Array,
    t: Array,
    w: Array | None,
    scale: float,
    _each: bool,
    wants_slopes: bool,
    _out: Array | None,
) -> tuple[float, Array, Array]:
    """The total cost, each cost, and the slopes times `scale`, computed in `dtype`."""
    costs, slopes = loss.formula(np.asarray(p, dtype), np.asarray(t, dtype))
    if w is not None:  # Without weight, even a NaN must count for nothing.
        costs, slopes = np.where(w, costs * w, 0), np.where(w, slopes * w, 0)
    return float(np.add.reduce(costs, None)), costs, slopes * scale if wants_slopes else slopes


def _compiled(*given: Any) -> tuple[float, Array, Array]:
    import slopewise.engine.fast.elementwise as fast

    return fast.totals(*given)


def _total_within(values: Array, most: float) -> float:
    def compiled(*given: Any) -> float:
        import slopewise.engine.fast.elementwise as fast

        return fast.total_within(*given)

    return fastest(compiled, total_within, (values, most), (), values.size * SAVING / 4)


def _can_hold(out: object, shape: tuple[int, ...]) -> bool:
    is_floats = isinstance(out, np.ndarray) and out.dtype.kind == "f"
    return is_floats and out.shape == shape and out.flags.writeable  # type: ignore[attr-defined]
