"""The shape of the features: their spreads, the directions in which they vary, their scalings."""

from functools import cached_property

import numpy as np

from slopewise.engine.arrays import EPS, Array
from slopewise.engine.linear import thin_svd
from slopewise.engine.scaling import Scale, Scaling
from slopewise.engine.summary import Summary

RESOLUTION = 1e-12  # A direction this much flatter than the steepest is rounding noise.
WIDE = 500  # With more columns than this and fewer rows, no square matrix of columns is formed.


class Geometry:
    """The geometry of `|X coef + intercept - y|² / n + penalty |coef|²`."""

    def __init__(self, summary: Summary, intercept: bool, penalty: float) -> None:
        self.unit, self.penalty = float(intercept), penalty
        root = summary.root if intercept else np.vstack([summary.root, summary.mean])
        centre = summary.mean * self.unit
        spread = np.sqrt(np.einsum("ij,ij->j", root, root))
        spread[spread <= 2 * EPS * np.abs(centre)] = 0.0
        root = root if spread.all() else root * (spread > 0)
        self.root, self.aim = root[:, :-1], root[:, -1]
        self.centre, self.target_centre = centre[:-1], centre[-1]
        self.spread = spread[:-1]
        #: Whether the whitening leaves out directions that only the penalty curves.
        self.partial = penalty > 0 and len(self.spread) > max(len(root) + 1, WIDE)

    def scaling(self, scale: Scale) -> Scaling:
        if scale is Scale.WHITEN:
            return self.whitening
        if scale is Scale.NONE:
            ones = np.ones_like(self.spread)
            return Scaling(0 * ones, ones, ones, self.unit)
        size = np.where(self.spread > 0, self.spread, np.sqrt(self.penalty))
        return Scaling(self.centre, _reciprocal(size), size, self.unit)

    @cached_property
    def axes(self) -> tuple[Array, Array]:
        """The lengths and directions (as rows) of the axes of the standardised features."""
        return self._axes(self.root * _reciprocal(self.spread))

    @cached_property
    def whitening(self) -> Scaling:
        """The scaling in which the bowl is round. It drops the directions that change nothing."""
        if not self.penalty:
            return self._whitening(*self.axes, self.spread)
        # A penalised optimum is a combination of the rows, so a wide problem shrinks to their span.
        span = self._span() if self.partial else None
        root = self.root if span is None else self.root @ span
        size = np.sqrt((root**2).sum(axis=0) + self.penalty)
        stacked = np.vstack([root / size, np.diag(np.sqrt(self.penalty) / size)])
        _, lengths, directions = np.linalg.svd(stacked, full_matrices=False)
        keep = lengths > RESOLUTION
        plain = self._whitening(lengths[keep], directions[keep], size)
        # Any rotation of a round bowl is round. In this one the penalty is a plain sum of squares.
        turn = np.linalg.svd(plain.stretch, full_matrices=False).Vh.T
        stretch, shrink = plain.stretch @ turn, plain.shrink @ turn
        if span is not None:
            stretch, shrink = span @ stretch, span @ shrink
        return Scaling(self.centre, stretch, shrink, self.unit)

    @cached_property
    def least_squares(self) -> Array:
        """The minimum; of several, the one with the smallest standardised coefficients."""
        point = self.aim @ (self.root @ self.whitening.stretch)
        return self.whitening.params(np.append(point, self.target_centre))

    @property
    def rank(self) -> int:
        return len(self.whitening.stretch.T)

    @property
    def condition(self) -> float:
        """How far the longest standardised axis exceeds the shortest."""
        lengths = self.axes[0]
        return float(lengths[0] / lengths[-1]) if len(lengths) else 1.0

    def to_whitened(self, scaling: Scaling) -> tuple[Array, Array]:
        """The matrix that turns a move in this scaling into a whitened one, and a right inverse."""
        size = self.rank + int(self.unit)
        if scaling is self.whitening:
            return np.eye(size, self.rank + 1), np.eye(self.rank + 1, size)
        bias = np.eye(self.rank + 1)[-1]
        forward = scaling.pull(np.vstack([self.whitening.shrink.T, self.centre]), bias)
        backward = scaling.point(self.whitening.params(np.eye(self.rank + 1))).T
        return forward[:size], backward[:, :size]

    def _span(self) -> Array:
        """Orthonormal columns that span the rows of X."""
        mean = self.centre / (np.linalg.norm(self.centre) or 1) * (self.spread.max() or 1)
        return thin_svd(np.vstack([self.root, mean]) if mean.any() else self.root)[2].T

    def _axes(self, standardised: Array) -> tuple[Array, Array]:
        _, lengths, directions = thin_svd(standardised)
        # Storing a number rounds it, which tilts a column that lies far from zero the most.
        noise = 2 * EPS * np.abs(self.centre) * _reciprocal(self.spread)
        keep = lengths > np.abs(directions) @ noise + RESOLUTION * lengths.max(initial=0)
        return lengths[keep], directions[keep]

    def _whitening(self, lengths: Array, directions: Array, size: Array) -> Scaling:
        stretch = directions.T * _reciprocal(size)[:, None] / lengths
        return Scaling(self.centre, stretch, directions.T * size[:, None] * lengths, self.unit)


def _reciprocal(values: Array) -> Array:
    """One over each value, but zero for zero, which freezes a constant column at zero."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
