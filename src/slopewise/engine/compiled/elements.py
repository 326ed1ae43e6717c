"""A loss and its gradient over large arrays, in one pass."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.compiled.jit import THREAD, Kernel, kernel, next_ticket
from slopewise.engine.drivers import map_blocks, together
from slopewise.engine.loss import Loss

CHUNK = 1 << 16  # What a thread takes at a time.
BLOCK = 1 << 8  # Short enough for a float32 sum to stay accurate.


def evaluate(
    dtype: np.dtype[Any],
    loss: Loss,
    p: Array,
    t: Array,
    w: Array | None,
    scale: float,
    each: bool,
    wants_slopes: bool,
    out: Array | None,
) -> tuple[float, Any, Any]:
    """The compiled form of `loss._numpy_driver`. It fills `out` directly where it can."""
    if p.flags.fnc:  # Transposed, Fortran order is C order.
        turned = w if w is None else w.T, scale, each, wants_slopes, out if out is None else out.T
        total, costs, slopes = evaluate(dtype, loss, p.T, t.T, *turned)
        return total, costs.T if each else None, slopes.T if wants_slopes else None

    costs = np.empty(p.shape, dtype) if each else None
    slopes = out if out is not None and _is_free(out, dtype, p, t, w) else None
    if wants_slopes and slopes is None:
        slopes = np.empty(p.shape, dtype)
    arrays = (p, t, w, costs, slopes)
    is_ready = p.dtype is dtype is t.dtype and p.flags.c_contiguous and t.flags.c_contiguous
    if is_ready and (w is None or _is_ready(w, dtype)):
        return _run(loss, scale, arrays), costs, slopes

    def convert_and_run(rows: slice) -> float:
        """Other types and strides are converted a piece at a time, which stays in cache."""
        pieces = [a if a is None else np.ascontiguousarray(a[rows], dtype) for a in arrays]
        return _run(loss, scale, pieces)

    rows_a_piece = max(1, 2 * CHUNK * len(p) // p.size)
    return sum(map_blocks(convert_and_run, len(p), rows_a_piece, 3)), costs, slopes


def _run(loss: Loss, scale: float, arrays: Sequence[Any]) -> float:
    if arrays[0].ndim != 1:
        arrays = [array if array is None else array.ravel() for array in arrays]
    size, settings = len(arrays[0]), loss.settings
    settings = settings and tuple(map(arrays[0].dtype.type, settings))
    totals = np.zeros(1 + -(-size // CHUNK))  # The first entry hands out the chunks.
    together(_kernel(loss.formula), size // THREAD, totals, *arrays, scale, settings)
    return float(sum(totals.tolist()[1:]))


def _is_ready(array: Array, dtype: np.dtype[Any]) -> bool:
    return array.dtype is dtype and array.flags.c_contiguous


def _is_free(out: Array, dtype: np.dtype[Any], *inputs: Array | None) -> bool:
    """Whether the kernel can write straight into `out`."""
    for array in inputs:
        if array is not None and np.may_share_memory(out, array):
            return False
    return _is_ready(out, dtype)


@cache
def _kernel(formula: Kernel) -> Kernel:
    def elements(
        totals: Array,
        predictions: Array,
        targets: Array,
        weights: Array | None,
        costs: Array | None,
        slopes: Array | None,
        scale: float,
        settings: tuple[float, ...],
    ) -> None:
        real = predictions.dtype.type
        chunk = next_ticket(totals)
        while chunk < len(totals) - 1:
            end = min((chunk + 1) * CHUNK, len(predictions))
            total = 0.0
            for first in range(chunk * CHUNK, end, BLOCK):
                block = real(0)
                # Unsigned indices spare the loop a test for negative ones.
                for i in range(np.uint64(first), np.uint64(min(first + BLOCK, end))):
                    cost, slope = formula(predictions[i], targets[i], *settings)
                    if weights is not None:
                        cost = cost * weights[i] if weights[i] else real(0)
                        slope = slope * weights[i] if weights[i] else real(0)
                    block += cost
                    if costs is not None:
                        costs[i] = cost
                    if slopes is not None:
                        slopes[i] = slope * real(scale)
                total += block
            totals[1 + chunk] = total
            chunk = next_ticket(totals)

    return kernel(elements)
