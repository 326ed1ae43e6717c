"""Any loss as a function of a point, computed from the rows."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.drivers import map_blocks, worth_compiling
from slopewise.engine.loss import Loss
from slopewise.engine.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Rows:
    """`height` times the mean loss of the predictions `point @ columns`, plus `ridge @ point²`."""

    columns: Array
    y: Array
    weights: Array | None
    loss: Loss
    ridge: Array
    compiled: bool
    height: float = 1.0

    @classmethod
    def of(cls, data: Data, scaling: Scaling, loss: Loss, l2: float, passes: int) -> "Rows":
        columns = scaling.design(data.X, "F").T
        compiled = loss.compiles and worth_compiling(columns.size, passes)
        return cls(columns, data.y, data.weights, loss, scaling.ridge(l2), compiled)

    def rounded(self, width: float) -> "Rows":
        loss, height = self.loss.rounded(width)
        return replace(self, loss=loss, height=height)

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        if self.compiled:
            from slopewise.engine.compiled.rows import totals

            sums = totals(self.loss, self.columns, self.y, self.weights, point)
            value, gradient = sums[0], sums[1:]
        else:
            costs, slopes = self.loss.formula(point @ self.columns, self.y, *self.loss.settings)
            if self.weights is not None:
                costs, slopes = costs * self.weights, slopes * self.weights
            value, gradient = costs.sum(), self.columns @ slopes
        share, pull = self.height / len(self.y), self.ridge * point
        return share * value + pull @ point, share * gradient + 2 * pull

    def values(self, points: Array) -> Array:
        return np.array([self.value_and_grad(point)[0] for point in points])

    def hessian(self, point: Array, nudge: float) -> Array:
        """The curvature at a point, from how each row's slope answers a nudge to its prediction."""
        predictions = point @ self.columns
        below, above = (
            self.loss.grad(predictions + side * nudge, self.y, "sum", self.weights)
            for side in (-1, 1)
        )
        bends = np.sqrt(np.maximum(above - below, 0))

        def block(part: slice) -> Array:
            live = bends[part] > 0
            rows = part if live.mean() > 0.3 else part.start + np.flatnonzero(live)
            bent = self.columns[:, rows] * bends[rows]
            return bent @ bent.T

        size = max((1 << 16) // len(point), 8 * len(point))
        total: Array = np.sum(map_blocks(block, len(self.y), size), axis=0)
        return total * (self.height / (2 * nudge * len(self.y))) + 2 * np.diag(self.ridge)
