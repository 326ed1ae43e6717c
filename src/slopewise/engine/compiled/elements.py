"""A loss and its gradient over large arrays, in one pass."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array, Indices, until_line
from slopewise.engine.compiled import crew
from slopewise.engine.compiled.jit import Kernel, jitable, kernel
from slopewise.engine.compiled.memory import stream
from slopewise.engine.fast.threads import map_blocks
from slopewise.engine.losses import DOUBLE, SINGLE, Loss

PIECE = 1 << 16  # What is converted at a time.
BLOCK = 1 << 8  # Short enough for a float32 sum to stay accurate.
UNCACHED = 1 << 24  # A gradient of more bytes than this will not stay in the caches anyway.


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
    if p.ndim > 1 and p.flags.fnc:  # Transposed, Fortran order is C order.
        turned = w if w is None else w.T, scale, each, wants_slopes, out if out is None else out.T
        total, costs, slopes = evaluate(dtype, loss, p.T, t.T, *turned)
        return total, costs.T if each else None, slopes.T if wants_slopes else None

    costs = np.empty(p.shape, dtype) if each else None
    slopes = out if out is not None and _is_free(out, dtype, p, t, w) else None
    # Fresh memory is in the caches already, since the system has just cleared it.
    streams = slopes is not None and slopes.nbytes > UNCACHED and slopes.flags.aligned
    if wants_slopes and slopes is None:
        slopes = np.empty(p.shape, dtype)
    settings = loss.settings and tuple(map(dtype.type, loss.settings))
    total = _total(dtype, loss.formula, settings, scale, p, t, w, costs, slopes, streams)
    return total, costs, slopes


def total_within(values: Array, most: float) -> float:
    """The compiled form of `arrays.total_within`."""
    values, total = values.T if values.flags.fnc else values, math.inf
    if values.dtype is SINGLE:
        total = _total(SINGLE, _within, (SINGLE.type(most),), 1.0, values, values)
    return _total(DOUBLE, _within, (most,), 1.0, values, values) if total == math.inf else total


def _within(value: float, _: float, most: float) -> tuple[Any, Any]:
    return value if 0 <= value <= most else np.float32(np.nan), value


def _total(
    dtype: np.dtype[Any],
    formula: Kernel,
    settings: tuple[Any, ...],
    scale: float,
    p: Array,
    t: Array,
    w: Array | None = None,
    costs: Array | None = None,
    slopes: Array | None = None,
    streams: bool = False,
) -> float:
    """Add up a formula's costs, and fill in `costs` and `slopes`, which are contiguous.

    With `streams`, each block of slopes goes by way of a relay, and from there past the caches.
    """
    loop = _kernel(formula)
    is_ready = p.dtype is dtype is t.dtype and p.flags.c_contiguous and t.flags.c_contiguous
    if not (is_ready and (w is None or _is_ready(w, dtype))):
        return _in_pieces(dtype, loop, (p, t, w, costs, slopes), None, scale, settings)
    if p.ndim > 1:
        p, t, w, costs, slopes = map(_flat, (p, t, w, costs, slopes))
    if not streams:
        return float(crew.call(loop, p.size, p, t, w, costs, slopes, None, scale, settings))
    arrays, head = (p, t, w, costs, slopes), until_line(slopes)
    total = 0.0
    for part in slice(head), slice(head, None):  # The head is shorter than a block.
        parts: list[Any] = [array if array is None else array[part] for array in arrays]
        size = len(parts[0])
        relay = np.empty((size // _span(size) + 1, BLOCK), dtype)
        total += crew.call(loop, size, *parts, relay, scale, settings)
    return total


def _in_pieces(dtype: np.dtype[Any], loop: Kernel, arrays: Sequence[Any], *rest: object) -> float:
    """Other types and strides are converted a piece at a time, which stays in cache."""

    def convert_and_run(rows: slice) -> Any:
        pieces = [a if a is None else np.ascontiguousarray(a[rows], dtype).ravel() for a in arrays]
        return crew.call(loop, 0, *pieces, *rest)  # The threads have a piece each already.

    rows, size = len(arrays[0]), arrays[0].size
    return float(sum(map_blocks(convert_and_run, rows, max(1, PIECE * rows // size), 4)))


def _flat(array: Array | None) -> Any:
    return array if array is None else array.ravel()


def _is_ready(array: Array, dtype: np.dtype[Any]) -> bool:
    return array.dtype is dtype and array.flags.c_contiguous


def _is_free(out: Array, dtype: np.dtype[Any], *inputs: Array | None) -> bool:
    """Whether the kernel can write straight into `out`."""
    for array in inputs:
        # Two arrays that each own their memory cannot overlap, which is far quicker to see.
        is_apart = array is None or (array.base is None and out.base is None and array is not out)
        if not is_apart and np.may_share_memory(out, array):
            return False
    return type(out) is np.ndarray and _is_ready(out, dtype)


@cache
def _kernel(formula: Kernel) -> Kernel:
    def elements(board: Indices, is_shared: bool, *arguments: Any) -> float:
        span = _span(len(arguments[0]))
        totals = np.empty(-(-len(arguments[0]) // span))
        crew.share(board, is_shared, _chunk, len(totals), (formula, totals, span, *arguments))
        return float(totals.sum())

    return kernel(elements)


@jitable
def _span(size: int) -> int:
    """What a thread takes at a time: about a 24th, within limits that keep the overhead small."""
    return BLOCK * min(max(size // (24 * BLOCK), 32), 1024)


@jitable
def _chunk(
    chunk: int,
    formula: Kernel,
    totals: Array,
    span: int,
    predictions: Array,
    targets: Array,
    weights: Array | None,
    costs: Array | None,
    slopes: Array | None,
    relay: Array | None,
    scale: float,
    settings: tuple[float, ...],
) -> None:
    real = predictions.dtype.type
    end, total = min((chunk + 1) * span, len(predictions)), 0.0
    for first in range(chunk * span, end, BLOCK):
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
            if relay is not None:
                relay[chunk, i - np.uint64(first)] = slope * real(scale)
            elif slopes is not None:
                slopes[i] = slope * real(scale)
        if relay is not None:
            stream(relay[chunk], slopes[first:end])  # type: ignore[index]
        total += block
    totals[chunk] = total
