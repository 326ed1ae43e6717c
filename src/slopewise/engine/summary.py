"""All that squared error needs to know about the rows, in a size that does not grow with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.drivers import map_blocks
from slopewise.engine.linear import NARROW, gram_of, gram_rows
from slopewise.errors import InputError

SMALL = 10_000  # Up to this many numbers, QR costs no more than a Gram matrix.
HARMLESS = 1e-7  # A Gram matrix whose eigenvalues span less than this keeps nine digits.
LARGEST_SIDE = 10_000  # The work grows with the cube of the table's shorter side.
SMALLEST = 1e-145  # The squares of smaller numbers lose digits to underflow.


@dataclass(frozen=True, eq=False)
class Summary:
    """The means of the columns [X, y], and a `root` for which rootᵀ root is their covariance."""

    #: The means are held as a nearby row and the way from it, so that two sets of means can be
    #: subtracted without losing the digits of a column that lies far from zero.
    origin: Array
    offset: Array
    root: Array
    mass: float  # The rows' total weight.

    @cached_property
    def mean(self) -> Array:
        return self.origin + self.offset

    def __add__(self, other: "Summary") -> "Summary":
        """The summary of both sets of rows: their spreads, and the gap between their means."""
        if other.mass > self.mass:  # The heavier one's origin is the more typical.
            return other + self
        mass = self.mass + other.mass
        mine, theirs = self.mass / mass, other.mass / mass
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        parts = self.root * mine**0.5, other.root * theirs**0.5, gap * (mine * theirs) ** 0.5
        root = np.vstack(parts)
        _check_size(len(root), len(gap) - 1)
        root = _qr(root) if len(root) > len(gap) else root
        return Summary(self.origin, self.offset + theirs * gap, root, mass)

    def only(self, features: list[int]) -> "Summary":
        kept = [*features, -1]
        return Summary(self.origin[kept], self.offset[kept], _qr(self.root[:, kept]), self.mass)

    @property
    def sizes(self) -> Array:
        return np.asarray(np.abs(self.root).max(axis=0, initial=0).clip(np.abs(self.mean)))

    def check_not_tiny(self, names: Sequence[str]) -> None:
        sizes = self.sizes
        for column in np.flatnonzero((sizes > 0) & (sizes < SMALLEST)):
            raise InputError("engine.out_of_range", column=(*names, "y")[column])

    def squared_error(self, params: Array) -> float:
        """The mean squared error of the model (*coef, intercept)."""
        miss = np.append(params[:-1], -1.0)
        spread, bias = self.root @ miss, self.mean @ miss + params[-1]
        return float(spread @ spread + bias * bias)


def summarize(data: Data) -> Summary:
    """Factor [1, X, y] in one pass. The factor's first row holds the means."""
    rows, columns = len(data.y), data.X.shape[1] + 2
    _check_size(rows, columns - 2)
    # Measuring from a typical row makes a constant column exactly zero, and keeps the digits
    # of a column that lies far from zero.
    sample = slice(None, None, max(1, rows // 15))
    typical = np.sort(np.column_stack([data.X[sample], data.y[sample]]), axis=0)
    origin = typical[len(typical) // 2].astype(np.float64)

    @np.errstate(all="ignore")
    def shifted(part: slice) -> Array:
        """These rows, weighted, with one column of the table in each row of the result."""
        block = np.empty((columns, part.stop - part.start), order=layout)
        if layout == "C":
            block[0], block[-1] = 1.0, data.y[part] - origin[-1]
            np.subtract(data.X[part].T, origins[1:-1], out=block[1:-1])
        else:  # Copying first lets the subtraction run through the block in one stretch.
            block[0], block[1:-1], block[-1] = 1.0, data.X[part].T, data.y[part]
            block -= origins[:, : block.shape[1]]
        if data.weights is not None:
            block *= np.sqrt(data.weights[part])
        return block

    @np.errstate(all="ignore")
    def gram(part: slice) -> Array:
        return gram_of(shifted(part))

    # Following X's own layout spares a transposition, unless its rows are too short to stream.
    layout: Any = "F" if columns > 14 and abs(data.X.strides[0]) > abs(data.X.strides[1]) else "C"
    size, origins = gram_rows(rows, columns), np.append(0.0, origin)[:, None]
    share = 8 if columns <= NARROW else 1
    if (
        layout == "F" and rows > size and columns <= NARROW
    ):  # NumPy is far quicker with no short rows to broadcast.
        origins = np.tile(origins.T, (size, 1)).T
    with np.errstate(all="ignore"):
        if rows <= columns:  # The rows themselves are the smaller side.
            whole = shifted(slice(0, rows))
            offset = whole[1:] @ whole[0] / rows
            # Centring leaves one row redundant. A reflection gathers the means into that row.
            mirror = whole[0] / np.sqrt(rows)
            shift = (offset * np.sqrt(rows) + whole[1:, 0]) / (1 + mirror[0])
            root = (whole[1:, 1:] - np.outer(shift, mirror[1:])).T / np.sqrt(rows)
        else:
            large = rows * columns > SMALL
            factor = (
                _cholesky(np.sum(map_blocks(gram, rows, size, share), axis=0)) if large else None
            )
            if factor is None:
                factors = map_blocks(lambda part: _qr(shifted(part).T), rows, size, share)
                factor = _qr(np.vstack(factors)) if len(factors) > 1 else factors[0]
            offset, root = factor[0, 1:] / factor[0, 0], factor[1:, 1:] / np.sqrt(rows)
        summary = Summary(origin, offset, root, data.mass)
        if not summary.sizes.max() < 1 / SMALLEST:
            raise data.fault()
    return summary


def _check_size(rows: int, features: int) -> None:
    if min(rows, features) > LARGEST_SIDE:
        raise InputError("engine.too_square", features=features, limit=LARGEST_SIDE)


def _qr(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _cholesky(gram: Array) -> Array | None:
    """The factor of a Gram matrix, or None where squaring has cost too many digits."""
    size = np.sqrt(gram.diagonal())
    if not (np.isfinite(gram).all() and size.min() > SMALLEST):
        return None
    scaled = gram / size / size[:, None]
    try:  # This fails just if an eigenvalue is too small, and is far cheaper than finding them.
        np.linalg.cholesky(scaled - HARMLESS * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return None
    return np.asarray(np.linalg.cholesky(scaled).T * size)
