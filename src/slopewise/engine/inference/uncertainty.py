"""Standard errors of a linear model's parameters, and intervals around its predictions."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.fast.threads import map_blocks
from slopewise.engine.inference.distributions import t_quantile
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.sample import Sample
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.scaling import Scaling
from slopewise.engine.least_squares.summary import Summary
from slopewise.engine.linalg import gram_of, gram_rows
from slopewise.engine.losses import Huber, Logistic, Loss, probability

#: The levels at which Huber's absolute residuals are kept.
LEVELS = np.array([0, 0.25, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 0.99, 0.999, 1])
FEWEST_WITHIN = 15


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`root @ root.T` is the covariance of the coefficients and of the prediction at `centre`.

    Measuring from the centre keeps the digits of a column that lies far from zero.
    """

    centre: Array
    root: Array
    dof: float  # Infinite where the normal distribution stands in for Student's t.
    #: The standard deviation of a new row of weight 1 about the true line.
    noise: float = 0.0
    #: In its place, where the noise is not taken to be normal: its size at each of `LEVELS`.
    noise_quantiles: Array | None = None

    @property
    def stderr(self) -> Array:
        """One for each coefficient, and then the intercept's."""
        of_intercept = self.prediction_stderr(np.zeros((1, len(self.centre))))
        return np.append(np.linalg.norm(self.root[:-1], axis=1), of_intercept)

    def intervals(self, params: Array, level: float) -> Array:
        """A row of (low, high) for each parameter."""
        return params[:, None] + np.outer(self.stderr, [-1, 1]) * self._reach(level)

    def prediction_stderr(self, X: Array) -> Array:
        spread = (X - self.centre) @ self.root[:-1] + self.root[-1]
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", spread, spread)))

    def margin(self, X: Array, level: float) -> Array:
        """Half the width of the interval around each row's prediction."""
        reach = self._reach(level)
        noise = reach * self.noise
        if self.noise_quantiles is not None:
            noise = float(np.interp(level, LEVELS, self.noise_quantiles))
        return np.asarray(np.hypot(reach * self.prediction_stderr(X), noise))

    def _reach(self, level: float) -> float:
        return -t_quantile((1 - level) / 2, self.dof)


def uncertainty_of(
    data: Data | ChunkedData, summary: Summary, loss: Loss, intercept: bool, optimum: Array
) -> Uncertainty | Reason:
    """For a fit without a penalty. A weight is the number of observations that a row averages."""
    if not (loss.quadratic or isinstance(loss, Huber | Logistic)):
        return Reason.LOSS
    size = len(data.names) + intercept
    if (dof := data.rows - size) < 1:
        return Reason.FEW_ROWS
    geometry = Geometry(summary, intercept, 0.0)
    if geometry.rank < len(data.names):
        return Reason.COLLINEAR
    # Everything is worked out on whitened columns, where the mean of x xᵀ is the identity.
    whitening = geometry.whitening
    unwhiten = np.zeros((len(optimum), len(optimum)))
    unwhiten[:-1, :-1], unwhiten[-1, -1] = whitening.forward, intercept
    found = Uncertainty(geometry.centre, unwhiten, dof)
    if loss.quadratic:
        variance = summary.squared_error(optimum) / dof
        return replace(found, root=unwhiten * variance**0.5, noise=(variance * summary.mass) ** 0.5)

    moments = data.chunks.reduce(partial(_moments, loss, whitening, optimum), add)
    # Without an intercept, a curvature of 1 in its place keeps the matrix invertible.
    absent = np.diag(np.arange(len(optimum)) == size)
    curvatures, axes = np.linalg.eigh(moments.hessian / data.rows + absent)
    if isinstance(loss, Logistic):
        if curvatures[0] < 1e-9:
            return Reason.NO_OPTIMUM
        root = axes / np.sqrt(curvatures * summary.mass)
        return replace(found, root=unwhiten @ root, dof=math.inf)
    # However small delta is, about as many rows as there are parameters lie within it.
    within = moments.curved_rows - size
    if curvatures[0] < 1e-9 or within < min(dof / 2, FEWEST_WITHIN):
        return Reason.SMALL_DELTA
    spreads, directions = np.linalg.eigh(moments.scatter / data.rows / dof)
    root = (axes / curvatures) @ axes.T @ (directions * np.sqrt(spreads.clip(min=0)))
    sample = data.chunks.reduce(Sample.at_random, add)
    quantiles = _residual_quantiles(sample, optimum) * math.sqrt(data.rows / dof)
    # The sandwich is itself a noisy estimate. In simulations from 15 rows up, intervals keep their
    # level if t has half as many degrees of freedom as there are such rows to spare.
    return replace(found, root=unwhiten @ root, dof=max(within / 2, 1), noise_quantiles=quantiles)


@dataclass(frozen=True, eq=False)
class _Moments:
    """The sandwich is hessian⁻¹ scatter hessian⁻¹, with `scatter` that of the rows' gradients."""

    hessian: Array
    scatter: Array
    curved_rows: int

    def __add__(self, other: "_Moments") -> "_Moments":
        hessian, scatter = self.hessian + other.hessian, self.scatter + other.scatter
        return _Moments(hessian, scatter, self.curved_rows + other.curved_rows)


def _moments(loss: Loss, whitening: Scaling, params: Array, chunk: Data) -> _Moments:
    def block(rows: slice) -> _Moments:
        X, weights = chunk.X[rows], 1.0 if chunk.weights is None else chunk.weights[rows]
        ones = np.full(len(X), float(whitening.fit_intercept))
        columns = np.vstack([whitening.transform(X - whitening.centre).T, ones])
        predictions, scatter = X @ params[:-1] + params[-1], np.zeros(())
        if isinstance(loss, Huber):
            residuals = predictions - chunk.y[rows]
            curvatures = 1.0 * (np.abs(residuals) <= loss.delta)
            scatter = gram_of(columns * (weights * residuals.clip(-loss.delta, loss.delta)))
        else:
            curvatures = probability(predictions) * probability(-predictions)
        hessian = gram_of(columns * np.sqrt(weights * curvatures))
        return _Moments(hessian, scatter, int(np.count_nonzero(curvatures)))

    first, *rest = map_blocks(block, chunk.rows, gram_rows(chunk.rows, len(params)))
    return sum(rest, first)


def _residual_quantiles(sample: Sample, params: Array) -> Array:
    sizes = np.abs(sample.residuals(params))
    sizes = sizes if sample.weights is None else sizes * np.sqrt(sample.weights)
    # By this method a new residual falls below a quantile with just that probability.
    return np.asarray(np.quantile(sizes, LEVELS, method="weibull"))
