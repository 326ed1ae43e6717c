"""Any loss as a function of a point, computed from the rows."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.chunks import Chunks
from slopewise.engine.data import Data
from slopewise.engine.design import Design
from slopewise.engine.fast.threads import map_blocks, worth_compiling
from slopewise.engine.least_squares.scaling import Scaling
from slopewise.engine.linalg import gram_of
from slopewise.engine.losses import Loss


@dataclass(frozen=True, eq=False)
class Rows:
    """`height` times the mean loss of a point's predictions, plus `ridge @ point²`."""

    pieces: Chunks[Design]
    count: int
    has_bias: bool
    loss: Loss
    ridge: Array
    compiled: bool
    height: float = 1.0
    #: Takes a point to the coordinates in which the pieces were scaled, if those are others.
    turn: Array | None = None

    @classmethod
    def of(
        cls, data: Data | ChunkedData, scaling: Scaling, loss: Loss, l2: float, passes: int
    ) -> "Rows":
        ridge = scaling.ridge(l2)
        # Fetching a piece takes longer than the sums, so there loading Numba never pays at once.
        passes = passes if isinstance(data, Data) else 0
        compiled = loss.compiles and worth_compiling(data.rows * len(ridge), passes)
        pieces = data.chunks.map(partial(Design.of, scaling, compiled)).persist()
        return cls(pieces, data.rows, bool(scaling.unit), loss, ridge, compiled)

    def rounded(self, width: float) -> "Rows":
        loss, height = self.loss.rounded(width)
        return replace(self, loss=loss, height=height)

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        work = partial(_totals, self.loss, self.compiled, self._turned(point))
        sums = self.pieces.reduce(work, add) * (self.height / self.count)
        value, gradient = sums[0], sums[1:] if self.turn is None else sums[1:] @ self.turn
        if self._has_ridge:
            pull = self.ridge * point
            value, gradient = value + pull @ point, gradient + 2 * pull
        return value, gradient

    def values(self, points: Array) -> Array:
        """The loss at each point, in one pass over the pieces."""
        costs = self.pieces.reduce(
            partial(_costs, self.loss, self.compiled, self._turned(points)), add
        )
        return np.asarray(self.height / self.count * costs + (self.ridge * points * points).sum(1))

    def hessian(self, point: Array, nudge: float, *, may_sample: bool) -> Array:
        """The curvature at a point: from a sample of rows, if that pins down every direction."""
        stride = self.count // max(4000, 1000 * len(point))
        if may_sample and stride > 1:
            sampled = self._hessian(point, nudge, stride)
            curvatures = np.linalg.eigvalsh(sampled)[int(not self.has_bias) :]
            if curvatures[0] > curvatures[-1] / 100:
                return sampled
        return self._hessian(point, nudge, 1)

    def _hessian(self, point: Array, nudge: float, stride: int) -> Array:
        rows = self.count // stride
        bends = partial(_bends, self.loss, self._turned(point), nudge, stride, rows)
        total: Array = self.pieces.reduce(bends, add)
        total = total if self.turn is None else self.turn.T @ total @ self.turn
        return total * (self.height / (2 * rows)) + 2 * np.diag(self.ridge)

    @cached
    def _has_ridge(self) -> bool:
        return bool(self.ridge.any())

    def _turned(self, points: Array) -> Array:
        return points if self.turn is None else points @ self.turn.T


@np.errstate(all="ignore")
def _totals(loss: Loss, compiled: bool, point: Array, piece: Design) -> Array:
    """The summed loss and then the summed gradient."""
    if compiled:
        from slopewise.engine.compiled.rows import totals

        return totals(loss, piece, point)
    columns, y, weights = piece.table[0], piece.y, piece.weights
    costs, slopes = loss.formula(point @ columns, y, *loss.settings)
    if weights is not None:
        costs, slopes = costs * weights, slopes * weights
    sums = np.empty(1 + len(point))
    sums[0], sums[1:] = costs.sum(), columns @ slopes
    return sums


def _costs(loss: Loss, compiled: bool, points: Array, piece: Design) -> Array:
    return np.array([_totals(loss, compiled, point, piece)[0] for point in points])


def _bends(loss: Loss, point: Array, nudge: float, stride: int, count: int, piece: Design) -> Array:
    """Twice the curvature of `count` rows of the whole table, from how a nudge moves slopes."""
    size = max((1 << (15 if stride > 1 else 17)) // len(point), 8 * len(point))
    # A sample takes the first rows of each stretch of the table, which lie side by side. The
    # stretches ignore where pieces begin, so that the answer does not depend on the pieces.
    stretch = size * stride
    first, end = piece.start // stretch, -(-(piece.start + len(piece.y)) // stretch)

    @np.errstate(all="ignore")
    def block(part: slice) -> Array:
        index = first + part.start
        top = index * stretch - piece.start
        rows = slice(max(top, 0), max(top + min(size, count - index * size), 0))
        columns, y = piece.columns(rows), piece.y[rows]
        predictions = point @ columns
        # A large prediction would lose a small nudge in its rounding, and such rows matter most.
        nudges = np.maximum(nudge, 4 * loss.precision * np.abs(predictions))
        below = loss.formula(predictions - nudges, y, *loss.settings)[1]
        above = loss.formula(predictions + nudges, y, *loss.settings)[1]
        bends = np.maximum(above - below, 0) / nudges
        bends = bends if piece.weights is None else bends * piece.weights[rows]
        live = slice(None) if np.count_nonzero(bends) > len(y) / 3 else np.flatnonzero(bends)
        bent = columns[:, live] * np.sqrt(bends[live])
        return gram_of(bent)

    return np.asarray(np.sum(map_blocks(block, end - first, 1), axis=0))
