"""A linear model's loss and gradient over many rows, reading each row from memory once.

Rows are taken a tile at a time: so few that the processor fetches the next tile while it still
works on this one. A copy holds each tile column by column. The user's own array holds it row by
row, without a column for the bias.
"""

from functools import cache

import numpy as np

from slopewise.engine.arrays import Array, Indices, aligned_empty, until_line
from slopewise.engine.compiled import crew
from slopewise.engine.compiled.jit import Kernel, jitable, kernel
from slopewise.engine.compiled.lanes import LANES, add_product, load, splat, store, total_of
from slopewise.engine.compiled.memory import prefetch
from slopewise.engine.design import TILE, Design
from slopewise.engine.losses import Loss

FEWEST_CHUNKS = 16  # So that threads finish together.
LARGEST_CHUNK = 1 << 18  # Numbers. A helper that loses its core then holds up little.
AHEAD = 1280  # Numbers asked for early, so that memory stays busy while a tile is worked on.

jitable(until_line)
jitable(aligned_empty)


def totals(loss: Loss, piece: Design, point: Array) -> Array:
    """Return the summed loss and then the summed gradient."""
    table, y, weights, _ = piece
    if table.ndim == 3:
        loop, lanes = _kernel(loss.formula, _forward_by_columns, _backward_by_columns), LANES
        sums: Array = crew.call(loop, table.size, table, y, weights, point, lanes, loss.settings)
        return sums
    places = _places(table.shape[1])
    padded = np.zeros(places[-1] + 1)
    padded[places] = point
    loop = _kernel(loss.formula, _forward_by_rows, _backward_by_rows)
    sums = crew.call(loop, table.size, table, y, weights, padded, 1, loss.settings)
    return np.concatenate([sums[:1], sums[1:][places]])


@cache
def _places(columns: int) -> Indices:
    """Where a point's entries go. A row's last vector overlaps the one before it, so the entries
    that they share are skipped there."""
    places = np.arange(columns + 1)
    places[columns - columns % LANES :] += -columns % LANES
    return places


@cache
def _kernel(formula: Kernel, forward: Kernel, backward: Kernel) -> Kernel:
    def rows(
        board: Indices,
        is_shared: bool,
        table: Array,
        y: Array,
        weights: Array | None,
        point: Array,
        lanes: int,
        settings: tuple[float, ...],
    ) -> Array:
        """Each entry of the gradient is added up in this many `lanes`."""
        rows_a_chunk = min(len(y) // FEWEST_CHUNKS, LARGEST_CHUNK // len(point))
        span = _round_up(max(rows_a_chunk, 16 * TILE), TILE)
        chunks, width = _round_up(len(y), span) // span, TILE + _round_up(lanes * len(point), LANES)
        memory = aligned_empty(chunks * width).reshape(chunks, width)
        job = formula, forward, backward, memory, span, table, y, weights, point, lanes, settings
        crew.share(board, is_shared, _chunk, chunks, job)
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
    forward: Kernel,
    backward: Kernel,
    memory: Array,
    span: int,
    table: Array,
    y: Array,
    weights: Array | None,
    point: Array,
    lanes: int,
    settings: tuple[float, ...],
) -> None:
    """Work in this chunk's row of `memory`, and leave the sums at its beginning."""
    scratch, gradient, total = memory[chunk, :TILE], memory[chunk, TILE:], 0.0
    gradient[:] = 0.0
    for first in range(chunk * span, min((chunk + 1) * span, len(y)), TILE):
        # Unsigned indices spare the loop a test for negative ones.
        start, count = np.uint64(first), min(TILE, len(y) - first)
        forward(table, first, count, point, scratch)
        for i in range(np.uint64(count)):
            cost, slope = formula(scratch[i], y[start + i], *settings)
            weight = 1.0 if weights is None else weights[start + i]
            total += weight * cost
            scratch[i] = weight * slope  # Each prediction gives way to its slope.
        backward(table, first, count, scratch, gradient)
    memory[chunk, 0] = total
    for j in range(len(point)):  # The writing stays behind the reading.
        memory[chunk, 1 + j] = gradient[j * lanes : (j + 1) * lanes].sum()


def _forward_by_columns(tiles: Array, first: int, _: int, point: Array, out: Array) -> None:
    a = b = c = d = splat(0.0)
    for j in range(len(point)):
        factor, at = splat(point[j]), first * len(point) + j * TILE
        for part in range(4):
            prefetch(tiles, at + part * LANES + AHEAD)
        a = add_product(a, factor, load(tiles, at))
        b = add_product(b, factor, load(tiles, at + LANES))
        c = add_product(c, factor, load(tiles, at + 2 * LANES))
        d = add_product(d, factor, load(tiles, at + 3 * LANES))
    store(out, 0, a)
    store(out, LANES, b)
    store(out, 2 * LANES, c)
    store(out, 3 * LANES, d)


def _backward_by_columns(tiles: Array, first: int, _: int, slopes: Array, gradient: Array) -> None:
    parts = load(slopes, 0), load(slopes, LANES), load(slopes, 2 * LANES), load(slopes, 3 * LANES)
    for j in range(tiles.shape[1]):
        total, at = load(gradient, j * LANES), first * tiles.shape[1] + j * TILE
        for part in range(4):
            total = add_product(total, parts[part], load(tiles, at + part * LANES))
        store(gradient, j * LANES, total)


def _forward_by_rows(X: Array, first: int, count: int, point: Array, out: Array) -> None:
    columns, bias = X.shape[1], point[-1]
    for i in range(count):
        total = splat(0.0)
        for j in range(0, columns, LANES):
            at = (first + i) * columns + min(j, columns - LANES)
            prefetch(X, at + AHEAD)
            total = add_product(total, load(point, j), load(X, at))
        out[np.uint64(i)] = total_of(total) + bias


def _backward_by_rows(X: Array, first: int, count: int, slopes: Array, gradient: Array) -> None:
    columns = X.shape[1]
    for j in range(0, columns, LANES):
        total, at = load(gradient, j), first * columns + min(j, columns - LANES)
        for i in range(count):
            total = add_product(total, splat(slopes[np.uint64(i)]), load(X, at + i * columns))
        store(gradient, j, total)
    total = splat(0.0)
    slopes[count:] = 0.0
    for i in range(0, TILE, LANES):
        total = add_product(total, splat(1.0), load(slopes, i))
    gradient[_round_up(columns, LANES)] += total_of(total)


@jitable
def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple
