"""A linear model's loss and gradient over many rows, reading each row from memory once."""

from functools import cache

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.compiled import crew
from slopewise.engine.compiled.jit import Kernel, jitable, kernel
from slopewise.engine.compiled.lanes import LANES, add_product, load, splat, store
from slopewise.engine.loss import Loss
from slopewise.engine.rows import TILE


def totals(loss: Loss, tiles: Array, y: Array, weights: Array | None, point: Array) -> Array:
    """Return the summed loss and then the summed gradient."""
    loop = _kernel(loss.formula)
    sums: Array = crew.call(loop, tiles.size, tiles, y, weights, point, loss.settings)
    return sums


@cache
def _kernel(formula: Kernel) -> Kernel:
    def rows(
        board: Indices,
        is_shared: bool,
        tiles: Array,
        y: Array,
        weights: Array | None,
        point: Array,
        settings: tuple[float, ...],
    ) -> Array:
        span = max(16, min(len(tiles) // 16, 8192 // len(point)))  # Tiles in a chunk.
        chunks, width = -(-len(tiles) // span), TILE + LANES * len(point)
        spare = np.empty(chunks * width + LANES)
        # A vector that lies across two cache lines is slow.
        memory = spare[-spare.ctypes.data // 8 % LANES :][: chunks * width].reshape(chunks, width)
        arguments = formula, memory, span, tiles, y, weights, point, settings
        crew.share(board, is_shared, _chunk, chunks, arguments)
        sums = np.zeros(1 + len(point))
        for chunk in range(chunks):
            for j in range(len(sums)):
                sums[j] += memory[chunk, j]
        return sums

    return kernel(rows)


@jitable
def _chunk(
    chunk: int,
    formula: Kernel,
    memory: Array,
    span: int,
    tiles: Array,
    y: Array,
    weights: Array | None,
    point: Array,
    settings: tuple[float, ...],
) -> None:
    """Work in this chunk's row of `memory`, and leave the sums at its beginning."""
    scratch, gradient, total = memory[chunk, :TILE], memory[chunk, TILE:], 0.0
    gradient[:] = 0.0
    for tile in range(chunk * span, min((chunk + 1) * span, len(tiles))):
        _forward(tiles, tile, point, scratch)
        first = np.uint64(tile * TILE)  # Unsigned indices spare the loop a test for negative ones.
        for i in range(np.uint64(min(TILE, len(y) - tile * TILE))):
            cost, slope = formula(scratch[i], y[first + i], *settings)
            weight = 1.0 if weights is None else weights[first + i]
            total += weight * cost
            scratch[i] = weight * slope  # Each prediction gives way to its slope.
        _backward(tiles, tile, scratch, gradient)
    memory[chunk, 0] = total
    for j in range(len(point)):
        memory[chunk, 1 + j] = gradient[j * LANES : (j + 1) * LANES].sum()


@jitable
def _forward(tiles: Array, tile: int, point: Array, predictions: Array) -> None:
    a = b = c = d = splat(0.0)
    for j in range(len(point)):
        factor, at = splat(point[j]), 4 * (tile * len(point) + j)
        a = add_product(a, factor, load(tiles, at))
        b = add_product(b, factor, load(tiles, at + 1))
        c = add_product(c, factor, load(tiles, at + 2))
        d = add_product(d, factor, load(tiles, at + 3))
    store(predictions, 0, a)
    store(predictions, 1, b)
    store(predictions, 2, c)
    store(predictions, 3, d)


@jitable
def _backward(tiles: Array, tile: int, slopes: Array, gradient: Array) -> None:
    """Add to the gradient, each of whose entries is spread over a vector's lanes."""
    parts = load(slopes, 0), load(slopes, 1), load(slopes, 2), load(slopes, 3)
    for j in range(tiles.shape[1]):
        total, at = load(gradient, j), 4 * (tile * tiles.shape[1] + j)
        for part in range(4):
            total = add_product(total, parts[part], load(tiles, at + part))
        store(gradient, j, total)
