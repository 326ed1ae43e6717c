"""The shape of the features: their spreads, the directions in which they vary, their scalings."""

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.least_squares.scaling import Scale, Scaling
from slopewise.engine.least_squares.summary import Summary
from slopewise.engine.least_squares.whitening import RESOLUTION, Whitening
from slopewise.engine.linalg import axes_of, product, reciprocal, thin_svd, widened

WIDE = 500  # With more columns than this and fewer rows, no square matrix of columns is formed.


class Geometry:
    """The geometry of `|X coef + intercept - y|² / n + penalty |coef|²`."""

    def __init__(self, summary: Summary, intercept: bool, penalty: float) -> None:
        self.unit, self.penalty = float(intercept), penalty
        root = summary.root if intercept else np.vstack([summary.root, summary.mean])
        centre = summary.mean * self.unit
        spread = np.sqrt(np.einsum("ij,ij->j", root, root))
        # Storing a number rounds it, which tilts a column that lies far from zero the most.
        noise = 2 * EPS * np.abs(centre)
        spread[spread <= noise] = 0.0
        root = root if spread.all() else root * (spread > 0)
        self.root, self.aim = root[:, :-1], root[:, -1]
        self.centre, self.target_centre = centre[:-1], centre[-1]
        self.spread, self._noise = spread[:-1], noise[:-1]
        #: Whether the whitening leaves out directions that only the penalty curves.
        self.partial = penalty > 0 and len(self.spread) > max(len(root) + 1, WIDE)

    def scaling(self, scale: Scale) -> Scaling:
        if scale is Scale.WHITEN:
            return self.whitening
        if scale is Scale.NONE:
            ones = np.ones_like(self.spread)
            return Scaling(0 * ones, ones, ones, self.unit)
        size = np.where(self.spread > 0, self.spread, np.sqrt(self.penalty))
        return Scaling(self.centre, reciprocal(size), size, self.unit)

    def scaled_root(self, scale: Scale) -> Array:
        if scale is Scale.WHITEN:
            return self._whitened_root
        return self.scaling(scale).stretched(self.root)

    @cached
    def axes(self) -> tuple[Array, Array]:
        """The lengths and directions (as rows) of the axes of the standardised features."""
        lengths, directions = axes_of(self.root * reciprocal(self.spread))
        tilts = np.abs(directions) @ (self._noise * reciprocal(self.spread))
        keep = lengths > tilts + RESOLUTION * lengths.max(initial=0)
        return lengths[keep], directions[keep]

    @cached
    def whitening(self) -> Scaling:
        """The scaling in which the bowl is round. It drops the directions that change nothing."""
        stretch, shrink, *_ = self.evened
        return Scaling(self.centre, stretch, shrink, self.unit, self._span[0])

    @cached
    def evened(self) -> Whitening:
        if not self.penalty:
            return Whitening.of_axes(*self.axes, self.spread)
        basis, root = self._span
        noise = self._noise if basis is None else np.zeros(len(basis))
        return Whitening.of_penalised(root, noise, self.penalty)

    @cached
    def least_squares(self) -> Array:
        """The minimum; of several, the one with the smallest standardised coefficients."""
        return self.whitening.params(np.append(self.aim @ self._whitened_root, self.target_centre))

    @property
    def rank(self) -> int:
        return len(self.whitening.stretch.T)

    def to_whitened(self, scale: Scale) -> tuple[Array, Array]:
        """The matrix that turns a move in this scale into a whitened one, and a right inverse."""
        size, identity = self.rank + int(self.unit), np.eye(self.rank + 1)
        if scale is Scale.WHITEN:
            return identity[:size], identity[:, :size]
        scaling, whitening = self.scaling(scale), self.whitening
        rows = np.vstack([whitening.unprojected(whitening.shrink.T), self.centre])
        return scaling.pull(rows, identity[-1])[:size], self.from_whitened(scale)[:, :size]

    def from_whitened(self, scale: Scale) -> Array:
        """The matrix that turns a whitened point into the same point in this scale."""
        return self.scaling(scale).point(self.whitening.params(np.eye(self.rank + 1))).T

    @cached
    def _whitened_root(self) -> Array:
        return product(self._span[1], self.whitening.stretch)

    @cached
    def _span(self) -> tuple[Array | None, Array]:
        """Orthonormal rows that span those of X, if they are needed, and the root on them.

        A penalised optimum is a combination of the rows, so a wide problem shrinks to their span.
        """
        if not self.partial:
            return None, self.root
        varies = self.spread > 0
        root = self.root if varies.all() else self.root[:, varies]
        mean = _unit(self.centre[varies]) * self.spread.max()
        left, lengths, basis = thin_svd(np.vstack([root, mean]) if mean.any() else root)
        root = left[: len(root)] * lengths
        basis = basis if varies.all() else widened(basis, varies, len(varies))
        if not (constants := np.where(varies, 0, self.centre)).any():
            return basis, root
        return np.vstack([basis, _unit(constants)]), np.column_stack([root, np.zeros(len(root))])


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) or 1)
