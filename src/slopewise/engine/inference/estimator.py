"""A linear model's settings apart from its rows, so that it can be fitted again to other rows."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.summary import Summary
from slopewise.engine.losses import Loss
from slopewise.engine.models.linear import LinearProblem


@dataclass(frozen=True)
class Estimator:
    loss: Loss
    intercept: bool
    l2: float = 0.0
    #: Whether the penalty is on standardised coefficients.
    standard: bool = False

    def fit(self, data: Data | ChunkedData, start: Array | None = None) -> Array:
        """The best (*coef, intercept) for these rows."""
        return self.problem(data, start).optimum.params

    def problem(self, data: Data | ChunkedData, start: Array | None = None) -> LinearProblem:
        start = np.zeros(len(data.names) + 1) if start is None else start
        return LinearProblem(data, self.loss, self.intercept, self.l2, start, self.standard)

    def solve(self, summary: Summary) -> Array:
        """The same for a quadratic loss, which needs only a summary of the rows."""
        return Geometry(summary, self.intercept, self._ridge(self.l2), self.standard).least_squares

    def ridge_path(self, summary: Summary, penalties: Array) -> Array:
        """A row of parameters for each standard penalty, all from one decomposition."""
        geometry = Geometry(summary, self.intercept, 0.0)
        whitening, squares = geometry.whitening, geometry.axes[0] ** 2
        points = np.tile(whitening.point(geometry.least_squares), (len(penalties), 1))
        points[:, :-1] *= squares / (squares + self._ridge(1.0) * penalties[:, None])
        return whitening.params(points)

    def _ridge(self, l2: float) -> float:
        """The same penalty beside plain squared error."""
        return 2 * l2 / (self.loss.curvature or 2.0)
