"""Rows that lie too far from the fit of all the others to be chance."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.data import Data
from slopewise.engine.inference.distributions import t_quantile
from slopewise.engine.inference.folds import subset
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.summary import summarize
from slopewise.engine.linalg import reciprocal, triangle

FALSE_ALARMS = 0.004  # The chance that any row of a table with normal noise is called an outlier.
FEWEST_DOF = 5
REMOTE = 30  # So few rows have this leverage that each is judged as if it were the only one.
#: A direction in which the rows never vary, such as a category that they lack, is given this
#: spread. A row that does vary in it then has a huge leverage, and is never called an outlier.
UNSEEN = 1e-10
EXACT = 1e-6  # Residuals below this share of the target's spread count as rounding.


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """A fit to some rows, which can say how surprising any other row is."""

    params: Array
    noise: float
    dof: int
    rows: int
    mean_weight: float  # As the caller gave them. `noise` is that of a row of this weight.
    geometry: Geometry
    whitener: Array

    @classmethod
    def of(cls, data: Data, intercept: bool, sizes: Array) -> "LeastSquares":
        """`sizes` stand in for the spreads of columns that are constant in these rows."""
        summary = summarize(data)
        geometry = Geometry(summary, intercept, 0.0)
        params, dof = geometry.least_squares, data.rows - geometry.rank - intercept
        noise = math.sqrt(summary.squared_error(params) * data.rows / max(dof, 1))
        noise = max(noise, EXACT * float(np.linalg.norm(geometry.target_root)))
        scale = reciprocal(np.where(geometry.spread > 0, geometry.spread, sizes))
        root = triangle(np.vstack([geometry.root * scale, UNSEEN * np.eye(len(scale))]))
        whitener = scale[:, None] * np.linalg.inv(root)
        return cls(params, noise, dof, data.rows, data.mass / data.rows, geometry, whitener)

    def residuals(self, data: Data) -> Array:
        """A light row may be a noisy one, but a heavy row need not be precise."""
        residuals: Array = data.y - data.X @ self.params[:-1] - self.params[-1]
        if data.weights is None:
            return residuals
        weights = data.weights * (data.mass / data.weights.sum() / self.mean_weight)
        return np.asarray(residuals * np.sqrt(weights.clip(max=1)))

    def leverages(self, data: Data) -> Array:
        whitened = (data.X - self.geometry.centre) @ self.whitener
        squares: Array = np.einsum("ij,ij->i", whitened, whitened)
        return (self.geometry.fit_intercept + squares) / self.rows

    def surprise(self, data: Data, leverages: Array, among: int) -> Array:
        """Each row's studentised residual over the largest that chance allows `among` so many."""
        of_one, of_all = (-t_quantile(FALSE_ALARMS / 2 / n, self.dof) for n in (1, among))
        allowed = np.where(leverages > REMOTE, of_one, of_all) * self.noise * np.sqrt(1 + leverages)
        return np.asarray(np.abs(self.residuals(data)) / allowed)


class Partition(NamedTuple):
    mask: Indices  # Of the outliers.
    fit: LeastSquares  # To the other rows.


def find_outliers(data: Data, intercept: bool) -> Partition | None:
    """None if the rows are too few or too alike to show any.

    Outliers hide each other by bending the fit and inflating its noise. So the most suspect rows
    are first set aside, and then let back in for as long as the others find them plausible.
    """
    sizes = _sizes(data)
    fit = whole = LeastSquares.of(data, intercept, sizes)
    spare = min(data.rows // 8 + 1, (whole.dof - FEWEST_DOF + 1) // 2)
    if spare < 1 or not whole.noise:
        return None
    remote = _largest(whole.leverages(data), (spare + 1) // 2)
    aside = remote
    for _ in range(3):
        fit = LeastSquares.of(subset(data, ~aside), intercept, sizes)
        aside = remote | _largest(np.abs(fit.residuals(data)) * ~remote, spare)
    while aside.any():
        fit = LeastSquares.of(subset(data, ~aside), intercept, sizes)
        if not fit.noise:  # The rows set aside are all the variety that the target has.
            return None
        leverages = fit.leverages(data)
        plausible = aside & (fit.surprise(data, leverages, data.rows) <= 1)
        if not plausible.any():
            return Partition(aside, fit)
        if (unseen := plausible & (leverages > 1 / UNSEEN)).any():
            # Only a rare category's own rows can judge each other, so the central ones go first.
            wider = LeastSquares.of(subset(data, ~aside | unseen), intercept, sizes)
            errors = np.abs(wider.residuals(data))
            plausible &= ~(unseen & (errors > np.median(errors[unseen]) + fit.noise))
        aside = aside & ~plausible
    return Partition(aside, whole)


def without_remote_rows(data: Data, intercept: bool) -> Data:
    """Leave out any row that has more say in its own prediction than all the others together."""
    is_near = LeastSquares.of(data, intercept, _sizes(data)).leverages(data) < 0.5
    return subset(data, is_near) if is_near.mean() > 0.8 and np.ptp(data.y[is_near]) else data


def _sizes(data: Data) -> Array:
    sizes = np.abs(data.X).max(axis=0).astype(np.float64)
    return np.where(sizes > 0, sizes, 1.0)  # A column of zeros need not be one in other rows.


def _largest(values: Array, count: int) -> Indices:
    mask = np.zeros(len(values), bool)
    mask[np.argpartition(values, -count)[-count:]] = True
    return mask
