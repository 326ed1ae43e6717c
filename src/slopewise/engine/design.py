"""The scaled rows, laid out for the driver that will pass over them."""

from typing import NamedTuple

import numpy as np

from slopewise.engine.arrays import Array, aligned_empty
from slopewise.engine.data import Data
from slopewise.engine.fast.threads import map_blocks
from slopewise.engine.least_squares.scaling import Scaling

TILE = 32  # The rows that the compiled driver takes at a time. NumPy takes them all as one tile.
BORROWED = 2_000_000  # From this many numbers, a copy costs more than its quicker passes save.


class Design(NamedTuple):
    """A piece of the rows. `table` is as `_tiled` makes it, or else the caller's own `X`."""

    table: Array
    y: Array
    weights: Array | None
    start: int

    @classmethod
    def of(cls, scaling: Scaling, compiled: bool, data: Data) -> "Design":
        X = data.X
        # The compiled driver reads a row by vectors, which pays only if it is long enough.
        is_ready = X.dtype == np.float64 and X.flags.c_contiguous and X.shape[1] >= 12
        if not (compiled and is_ready and X.size >= BORROWED and scaling.is_identity):
            X = _tiled(scaling, X, TILE if compiled else data.rows)
        return cls(X, data.y, data.weights, data.start)

    def columns(self, rows: slice) -> Array:
        """These rows, with one column of the table in each row of the result."""
        if self.table.ndim == 2:
            return np.column_stack([self.table[rows], np.ones_like(self.y[rows])]).T
        first, end, _ = rows.indices(len(self.y))
        tile = self.table.shape[2]
        covering = self.table[first // tile : -(-end // tile)].swapaxes(0, 1)
        return covering.reshape(len(covering), -1)[:, first % tile :][:, : max(end - first, 0)]


def row_by_row(scaling: Scaling, X: Array) -> Array:
    """The scaled features and a column for the bias, as mini-batches take them."""
    return _tiled(scaling, X, 1)[..., 0]


def _tiled(scaling: Scaling, X: Array, tile: int) -> Array:
    """The scaled features and a column for the bias, indexed by [tile, column, row in the tile].

    Rows of zeros fill up the last tile.
    """
    columns, is_identity = scaling.stretch.shape[-1] + 1, scaling.is_identity
    count = -(-len(X) // tile)
    tiles = aligned_empty(count * columns * tile).reshape(count, columns, tile)
    tiles[-1, :, len(X) % tile or tile :] = 0.0

    def fill(part: slice) -> None:
        rows = X[part] if is_identity else scaling.stretched(X[part] - scaling.centre)
        (whole, rest), (first, offset) = divmod(len(rows), tile), divmod(part.start, tile)
        full = tiles[first : first + whole]
        full[:, :-1] = rows[: whole * tile].reshape(whole, tile, columns - 1).swapaxes(1, 2)
        full[:, -1] = scaling.unit
        if rest:
            last = tiles[first + whole, :, offset : offset + rest]
            last[:-1], last[-1] = rows[-rest:].T, scaling.unit

    map_blocks(fill, len(X), max(1, 2048 // columns) * TILE)
    return tiles
