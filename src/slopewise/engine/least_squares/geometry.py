"""What the summary says of the features: their spreads, principal axes and scalings."""

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import EPS, Array
from slopewise.engine.descent import Scale
from slopewise.engine.least_squares.scaling import Scaling
from slopewise.engine.least_squares.span import row_span
from slopewise.engine.least_squares.summary import Summary
from slopewise.engine.least_squares.whitening import RESOLUTION, Whitening
from slopewise.engine.linalg import (
    cholesky,
    eigenvalues_exceed,
    gram_of_columns,
    principal_axes,
    product,
    reciprocal,
)

MANY = 10  # With more columns than this, an eigendecomposition is a large part of a fit.
WIDE = 500  # With more columns than this and fewer rows, no square matrix of columns is formed.


class Geometry:
    """The geometry of `|X coef + intercept - y|² / n + penalty |coef units|²`.

    The units are 1, or for a `standard` penalty the spreads of the features that vary.

    A `principal` whitening follows the principal axes. That takes an eigendecomposition, where any
    other can do with a triangular factor, but it leaves the penalty a plain sum of squares.
    """

    def __init__(
        self,
        summary: Summary,
        fit_intercept: bool,
        penalty: float,
        standard: bool = False,
        *,
        principal: bool = False,
        start: Array | None = None,
    ) -> None:
        self.fit_intercept, self.penalty, self._principal = fit_intercept, penalty, principal
        self._start = np.zeros(0) if start is None else start
        root = summary.root if fit_intercept else np.vstack([summary.root, summary.mean])
        centre = summary.mean * fit_intercept
        spread = np.sqrt(np.einsum("ij,ij->j", root, root))
        # Storing a number rounds it, which matters most in a column that lies far from zero.
        noise = 2 * EPS * np.abs(centre)
        spread[spread <= noise] = 0.0
        root = root if spread.all() else root * (spread > 0)
        self.root, self.target_root = root[:, :-1], root[:, -1]
        self.centre, self.target_centre = centre[:-1], centre[-1]
        self.spread, self._noise = spread[:-1], noise[:-1]
        self._units = np.where(self.spread > 0, self.spread, 1.0) if standard and penalty else None
        self.units = 1.0 if self._units is None else self._units
        #: Whether the whitening keeps to the span of the rows. Only the penalty curves the rest.
        self.is_projected = penalty > 0 and len(self.spread) > max(len(root) + 1, WIDE)

    def scaling(self, scale: Scale) -> Scaling:
        if scale is Scale.NONE:
            return self._unscaled
        return self.whitening if scale is Scale.WHITEN else self._standardising

    def in_scale(self, scale: Scale) -> tuple[Array, Array, Array]:
        """`A`, `b` and `ridge`, for which the objective is `|A point - b|² + ridge @ point²`."""
        scaling, is_whitened = self.scaling(scale), scale is Scale.WHITEN
        if is_whitened and self._triangular:  # The factor includes the penalty.
            root, target, penalty = np.eye(self.rank + 1, self.rank), self._factor[:, -1], 0.0
        else:
            root = self._whitened_root if is_whitened else scaling.transform(self.root)
            target, penalty = self.target_root, self.penalty
        A = np.zeros((len(root) + 1, root.shape[1] + 1))
        A[:-1, :-1], A[-1] = root, scaling.pullback(self.centre, np.ones(()))
        return A, np.append(target, self.target_centre), scaling.ridge(penalty)

    def variances_exceed(self, least: float) -> bool:
        """Whether every unit combination of the standardised features has more variance."""
        standardised = self.root * reciprocal(self.spread)
        is_possible = len(self.root) >= len(self.spread) > 0 and self._is_resolved
        return is_possible and eigenvalues_exceed(gram_of_columns(standardised), least)

    @cached
    def axes(self) -> tuple[Array, Array]:
        """The singular values of the standardised features, and their principal axes as rows."""
        values, axes = principal_axes(self.root * (inverse := reciprocal(self.spread)))
        errors = np.abs(axes) @ (self._noise * inverse)
        keep = values > errors + RESOLUTION * values.max(initial=0)
        return values[keep], axes[keep]

    @cached
    def whitening(self) -> Scaling:
        """The scaling that makes the Hessian the identity, without the axes that change nothing."""
        forward, inverse, *_ = self.whitener
        return Scaling(
            self.centre, forward, inverse, self.fit_intercept, self._span[0], self._units
        )

    @cached
    def whitener(self) -> Whitening:
        if self._triangular:
            return self._triangular
        if not self.penalty:
            return Whitening.of_axes(*self.axes, self.spread)
        basis, root = self._span
        noise = self._noise / self.units if basis is None else np.zeros(len(basis))
        return Whitening.of_penalised(root, noise, self.penalty)

    @cached
    def least_squares(self) -> Array:
        """The minimum; of several, the one with the smallest standardised coefficients."""
        if self._triangular:
            point = self._factor[:-1, -1]
        else:
            point = self.target_root @ self._whitened_root
        return self.whitening.params(np.append(point, self.target_centre))

    @property
    def rank(self) -> int:
        return len(self.whitening.forward.T)

    @property
    @np.errstate(all="ignore")
    def least_condition(self) -> float:
        """A lower bound on the unscaled condition number, from the means and spreads alone."""
        variance, mean = self.spread**2 + self.penalty * self.units**2, self.centre
        # The curvature along any direction lies between the extreme ones.
        steep = max(variance.max(initial=0), mean @ mean)
        return float(steep / (variance / (1 + mean**2)).min(initial=np.inf))

    def squares(self, params: Array, *, of_target: bool = True) -> Array:
        """The penalised mean squared residual at each row of parameters: the variance of the
        residuals plus their squared mean. Without `of_target`, the targets are taken as zero."""
        coef = params[:, :-1]
        deviations = coef @ self.root.T - of_target * self.target_root
        mean = coef @ self.centre + params[:, -1] - of_target * self.target_centre
        squares: Array = np.einsum("ij,ij->i", deviations, deviations) + mean * mean
        if self.penalty:
            coef = coef * self.units
            squares += self.penalty * np.einsum("ij,ij->i", coef, coef)
        return squares

    def to_whitened(self, scale: Scale) -> Array:
        """The matrix that turns a move in this scale into a whitened one. Without an intercept,
        a whitened move has no entry for the bias."""
        size, identity = self.rank + self.fit_intercept, np.eye(self.rank + 1)
        if scale is Scale.WHITEN:
            return identity[:size]
        scaling, whitening = self.scaling(scale), self.whitening
        rows = np.vstack([whitening.unprojected(whitening.inverse.T) * self.units, self.centre])
        return scaling.pullback(rows, identity[-1])[:size]

    def from_whitened(self, scale: Scale) -> Array:
        """The matrix that turns a whitened point into the same point in this scale."""
        identity = np.eye(self.rank + 1)
        if scale is Scale.WHITEN:
            return identity
        return self.scaling(scale).point(self.whitening.params(identity)).T

    @cached
    def _unscaled(self) -> Scaling:
        return self._diagonal(np.zeros(len(self.centre)), np.ones(len(self.centre)))

    @cached
    def _standardising(self) -> Scaling:
        return self._diagonal(
            self.centre, np.where(self.spread > 0, self.spread, self.penalty**0.5)
        )

    def _diagonal(self, centre: Array, size: Array) -> Scaling:
        size = size / self.units
        return Scaling(centre, reciprocal(size), size, self.fit_intercept, None, self._units)

    @cached
    def _triangular(self) -> Whitening | None:
        """For many columns, the whitening by a triangular factor, where that serves."""
        is_resolved = self.is_projected or self._is_resolved
        if len(self.spread) <= MANY or self._principal or not is_resolved:
            return None
        is_square = len(self._factor) == len(self._factor.T)
        return Whitening.of_triangle(self._factor[:-1, :-1]) if is_square else None

    @cached
    def _factor(self) -> Array:
        """The triangular factor of the penalised covariance of [X, y]; empty if none is at hand."""
        root = np.column_stack([self._span[1], self.target_root])
        if not self.penalty:
            return root[:0] if np.tril(root, -1).any() else root
        gram = gram_of_columns(root)
        gram[np.diag_indices(len(gram) - 1)] += self.penalty
        return root[:0] if (factor := cholesky(gram)) is None else factor

    @property
    def _is_resolved(self) -> bool:
        return bool((self.spread > 1e6 * self._noise).all())

    @cached
    def _whitened_root(self) -> Array:
        return product(self._span[1], self.whitening.forward)

    @cached
    def _span(self) -> tuple[Array | None, Array]:
        """The basis onto which the features are projected, if any, and the root on it."""
        root = self.root if self._units is None else self.root / self._units
        if not self.is_projected:
            return None, root
        starts = self._start.reshape(-1, len(self.spread) + 1)[:, :-1] * self.units
        return row_span(root, self.centre / self.units, self.spread / self.units, starts)
