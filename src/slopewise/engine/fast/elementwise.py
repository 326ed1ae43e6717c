"""A loss and its gradient over large arrays, in one pass."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.fast.jit import Loop, compiled, settings_of
from slopewise.engine.fast.threads import map_blocks

RUN = 256  # So few elements that their sum stays accurate in float32.
CONVERTED = 1 << 16  # Other types and strides are converted in blocks that stay in the cache.
HEAD_START = 3 << 17  # The elements that the caller gets through while another thread wakes.
LARGEST = 1 << 21
SHARED = 1_200_000  # On fewer, a thread saves less than waking it costs.


def totals(
    loss: Any,
    dtype: np.dtype[Any],
    p: Array,
    t: Array,
    w: Array | None,
    scale: float,
    each: bool,
    wants_slopes: bool,
    out: Array | None,
) -> tuple[float, Any, Any]:
    """The total cost, each cost and the slopes times `scale`, which go into `out` if they can."""
    if p.flags.fnc:  # Transposed, Fortran order is C order.
        rest = w if w is None else w.T, scale, each, wants_slopes, out if out is None else out.T
        total, costs, slopes = totals(loss, dtype, p.T, t.T, *rest)
        return total, costs.T if each else None, slopes.T if wants_slopes else None
    costs = np.empty(p.shape, dtype) if each else None
    slopes = out if out is not None and _is_free(out, dtype, (p, t, w)) else None
    if wants_slopes and slopes is None:
        slopes = np.empty(p.shape, dtype)
    loop, settings = _loss_loop(type(loss).formula), settings_of(loss, dtype)
    return _total(loop, dtype, (p, t, w, costs, slopes), settings, scale), costs, slopes


def total_within(values: Array, most: float) -> float:
    """The compiled form of `arrays.total_within`."""
    dtype = values.dtype if values.dtype == np.float32 else np.dtype(np.float64)
    return _total(_range_loop, dtype, [values.T if values.flags.fnc else values], most)


def _total(loop: Loop, dtype: np.dtype[Any], arrays: Sequence[Any], *rest: object) -> float:
    """Add up what a loop returns for each block of these arrays, of which some may be None."""
    size = arrays[0].size
    if all(array is None or _is_ready(array, dtype) for array in arrays):
        if arrays[0].ndim != 1:
            arrays = [array if array is None else array.reshape(-1) for array in arrays]
        if size < SHARED:
            return float(loop(*arrays, *rest))
        block, convert = min((size + HEAD_START) // 2, LARGEST), False
    else:
        arrays = [array if array is None else np.atleast_1d(array) for array in arrays]
        block, convert = max(1, CONVERTED * len(arrays[0]) // max(size, 1)), True

    def run(rows: slice) -> Any:
        parts = [a if a is None else a[rows] for a in arrays]
        if convert:
            parts = [a if a is None else np.ascontiguousarray(a, dtype).ravel() for a in parts]
        return loop(*parts, *rest)

    return float(sum(map_blocks(run, len(arrays[0]), block, fewest=2)))


def _is_ready(array: Array, dtype: np.dtype[Any]) -> bool:
    return array.dtype == dtype and array.flags.c_contiguous


def _is_free(out: Array, dtype: np.dtype[Any], inputs: Sequence[Array | None]) -> bool:
    """Whether the loop can write straight into `out`."""
    overlaps = any(np.may_share_memory(out, array) for array in inputs if array is not None)
    return type(out) is np.ndarray and _is_ready(out, dtype) and not overlaps


@cache
def _loss_loop(formula: Loop) -> Loop:
    def elements(
        predictions: Array,
        targets: Array,
        weights: Array | None,
        costs: Array | None,
        slopes: Array | None,
        settings: Any,
        scale: float,
    ) -> float:
        real, size, total = predictions.dtype.type, len(predictions), 0.0
        for first in range(0, size, RUN):
            run = real(0)
            # Unsigned indices spare the loop a test for negative ones.
            for i in range(np.uint64(first), np.uint64(min(first + RUN, size))):
                cost, slope = formula(settings[0], predictions[i], targets[i])
                if weights is not None:
                    cost = cost * weights[i] if weights[i] else real(0)
                    slope = slope * weights[i] if weights[i] else real(0)
                run += cost
                if costs is not None:
                    costs[i] = cost
                if slopes is not None:
                    slopes[i] = slope * real(scale)
            total += run
        return total

    return compiled(elements)


@compiled
def _range_loop(values: Array, most: float) -> float:
    total, within, limit = 0.0, True, values.dtype.type(most)
    for i in range(len(values)):
        total += values[i]
        within &= (values[i] >= 0) & (values[i] <= limit)
    return total if within else math.nan
