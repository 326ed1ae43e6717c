"""Reducing rows to their means and a root of their covariance.

It uses Cholesky, then preconditioned Cholesky, then QR, as the condition number grows.
"""

from collections.abc import Callable
from functools import reduce
from operator import iadd

import numpy as np

from slopewise.engine.arrays import Array, T
from slopewise.engine.data import SMALLEST, Data
from slopewise.engine.fast.threads import map_blocks
from slopewise.engine.linalg import NARROW, cholesky, gram_of, gram_rows, triangle, widened

SMALL = 10_000  # Up to this many numbers, QR costs no more than a Gram matrix.


@np.errstate(all="ignore")
def reduce_rows(data: Data) -> tuple[Array, Array, Array]:
    """For the columns [X, y]: a typical row, the means' offset from it, and the root."""
    table = _Shifted(data)
    offset, root = _of_few_rows(table) if table.rows <= table.columns else _of_many_rows(table)
    return table.origin, offset, root


class _Shifted:
    """The table [1, X, y], weighted and measured from a typical row.

    That makes a constant column exactly zero, and keeps the digits of one that lies far from zero.
    """

    def __init__(self, data: Data) -> None:
        self.data, self.rows, self.columns = data, len(data.y), data.X.shape[1] + 2
        sample = slice(None, None, max(1, self.rows // 15))
        typical = np.sort(np.column_stack([data.X[sample], data.y[sample]]), axis=0)
        self.origin = typical[len(typical) // 2].astype(np.float64)
        self.block_rows = gram_rows(self.rows, self.columns)
        # Following X's own layout spares a transposition, unless its rows are too short to stream.
        self.by_rows = self.columns > 14 and abs(data.X.strides[0]) > abs(data.X.strides[1])
        self.origins = np.concatenate([[0.0], self.origin])[:, None]
        if self.by_rows and self.rows > self.block_rows and self.columns <= NARROW:
            # NumPy is far quicker with no short rows to broadcast.
            self.origins = np.tile(self.origins.T, (self.block_rows, 1)).T

    def block(self, part: slice) -> Array:
        """These rows, with one column of the table in each row of the result."""
        X, y, weights = self.data.X[part], self.data.y[part], self.data.weights
        block = np.empty((self.columns, len(y)), order="F" if self.by_rows else "C")
        if self.origins.shape[1] == 1:
            block[0], block[-1] = 1.0, y - self.origin[-1]
            np.subtract(X.T, self.origins[1:-1], out=block[1:-1])
        else:  # Copying first lets the subtraction run through the block in one stretch.
            block[0], block[1:-1], block[-1] = 1.0, X.T, y
            block -= self.origins[:, : len(y)]
        if weights is not None:
            block *= np.sqrt(weights[part])
        return block

    def map(self, work: Callable[[Array], T]) -> list[T]:
        fewest = 16 if self.columns <= NARROW else 2
        return map_blocks(lambda part: work(self.block(part)), self.rows, self.block_rows, fewest)


def _of_many_rows(table: _Shifted) -> tuple[Array, Array]:
    """The first row of the table's triangular factor holds the means."""
    factor = _by_gram(table) if table.rows * table.columns > SMALL else None
    if factor is None:
        factors = table.map(lambda block: triangle(block.T))
        factor = triangle(np.vstack(factors)) if len(factors) > 1 else factors[0]
    return factor[0, 1:] / factor[0, 0], factor[1:, 1:] / np.sqrt(table.rows)


def _by_gram(table: _Shifted) -> Array | None:
    """The triangular factor from Gram matrices, or None where squaring costs too many digits."""
    gram = reduce(iadd, table.map(gram_of))
    nonzero = np.flatnonzero(gram.diagonal())
    if len(nonzero) < len(gram):  # The squares of tiny numbers are zero too, so look.
        is_zero = gram.diagonal() == 0
        if any(table.map(lambda block: block[is_zero].any())):
            return None
        gram = gram[np.ix_(nonzero, nonzero)]
    size = np.sqrt(gram.diagonal())
    if not (np.isfinite(gram).all() and size.min() > SMALLEST):
        return None
    if (factor := cholesky(gram)) is None:
        # Along its approximate principal axes the columns are nearly orthogonal.
        axes = np.linalg.eigh(gram / size / size[:, None])[1].T
        preconditioner = widened(axes / size, nonzero, table.columns)
        grams = table.map(lambda block: gram_of(preconditioner @ block))
        factor = cholesky(reduce(iadd, grams))
        factor = factor if factor is None else triangle(factor @ axes * size)
    return factor if factor is None else widened(factor, nonzero, table.columns)


def _of_few_rows(table: _Shifted) -> tuple[Array, Array]:
    """The rows themselves are the smaller side, and centring leaves one of them redundant. A
    Householder reflection gathers the means into that row."""
    whole, scale = table.block(slice(None)).T, 1 / np.sqrt(table.rows)
    reflector, offset = whole[:, 0] * scale, whole[:, 0] @ whole[:, 1:] / table.rows
    shift, root = (offset / scale + whole[0, 1:]) / (1 + reflector[0]), whole[1:, 1:]

    def reflect(part: slice) -> None:
        root[part] -= np.outer(reflector[1:][part], shift)
        root[part] *= scale

    map_blocks(reflect, len(root), max(1, (1 << 16) // table.columns))
    return offset, root
