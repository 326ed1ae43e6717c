"""A loss and its gradient over large arrays, in one pass."""

import math
from functools import cache
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.compiled.jit import Kernel, kernel, next_ticket
from slopewise.engine.drivers import together
from slopewise.engine.loss import DOUBLE, SINGLE, Loss

CHUNK = 1 << 16  # What a thread takes at a time.
BLOCK = 1 << 10  # Short enough for a float32 sum to stay accurate.
CHUNKS_PER_THREAD = 3  # Waking a thread for less than this costs more than it saves.


def evaluate(
    loss: Loss,
    p: Array,
    t: Array,
    w: Array | None,
    divisor: float,
    dtype: np.dtype[Any],
    each: bool,
    wants_slopes: bool,
    out: Array | None,
) -> tuple[Any, Any]:
    """Return the total (or each cost) and the slopes, both over `divisor`, as `dtype`."""
    loss.check_targets(t)
    order: Any = "F" if p.flags.fnc else "C"
    working = SINGLE if dtype == SINGLE and np.can_cast(t.dtype, SINGLE) else DOUBLE
    while True:
        costs = np.empty(p.shape, working, order) if each else None
        slopes = out if _is_free(out, working, order, p, t, w) else None
        if wants_slopes and slopes is None:
            slopes = np.empty(p.shape, working, order)
        totals = np.zeros(1 + -(-p.size // CHUNK))  # The first entry hands out the chunks.
        together(
            _kernel(loss.formula),
            p.size // (CHUNK * CHUNKS_PER_THREAD),
            totals,
            p.astype(working, order, copy=False).ravel(order),
            t.astype(working, order, copy=False).ravel(order),
            None if w is None else w.astype(_floats(w), order, copy=False).ravel(order),
            None if costs is None else costs.ravel(order),
            None if slopes is None else slopes.ravel(order),
            1 / divisor,
            tuple(map(working.type, loss.settings)),
        )
        total = sum(totals.tolist()[1:])
        if working == DOUBLE or 1e-25 < total < math.inf:
            break
        working = DOUBLE  # The squares may have left float32's range.
    if slopes is not None and out is None:
        slopes = slopes.astype(dtype, copy=False)
    return (total / divisor if costs is None else costs.astype(dtype, copy=False)), slopes


def _floats(array: Array) -> np.dtype[Any]:
    return SINGLE if array.dtype == SINGLE else DOUBLE


def _is_free(out: Array | None, dtype: np.dtype[Any], order: Any, *inputs: Array | None) -> bool:
    """Whether the kernel can write straight into `out`."""
    if out is None or out.dtype != dtype or not out.flags[order]:
        return False
    return not any(np.may_share_memory(out, array) for array in inputs if array is not None)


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
                    block += real(cost)
                    if costs is not None:
                        costs[i] = cost
                    if slopes is not None:
                        slopes[i] = slope * real(scale)
                total += block
            totals[1 + chunk] = total
            chunk = next_ticket(totals)

    return kernel(elements)
