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

    def hessian(self, point: Array, nudge: float, *, may_sample: bool) -> Array:
        """The curvature at a point: from a sample of rows, if that pins down every direction."""
        stride = len(self.y) // max(4000, 1000 * len(point))
        if may_sample and stride > 1:
            sampled = self._hessian(point, nudge, stride)
            curvatures = np.linalg.eigvalsh(sampled)[int(not self.columns[-1, 0]) :]
            if curvatures[0] > curvatures[-1] / 100:
                return sampled
        return self._hessian(point, nudge, 1)

    def _hessian(self, point: Array, nudge: float, stride: int) -> Array:
        """Measured by how each row's slope answers a nudge to its prediction."""
        size = max((1 << 15) // len(point), 8 * len(point))

        @np.errstate(all="ignore")
        def block(part: slice) -> Array:
            # A sample takes the first rows of each stretch of the table, which lie side by side.
            rows = slice(part.start * stride, part.stop + part.start * (stride - 1))
            columns, y = self.columns[:, rows], self.y[rows]
            predictions = point @ columns
            below, above = (
                self.loss.formula(predictions + side * nudge, y, *self.loss.settings)[1]
                for side in (-1, 1)
            )
            bends = np.maximum(above - below, 0) * (
                1 if self.weights is None else self.weights[rows]
            )
            live = slice(None) if np.count_nonzero(bends) > len(y) / 3 else np.flatnonzero(bends)
            bent = columns[:, live] * np.sqrt(bends[live])
            return bent @ bent.T

        rows = len(self.y) // stride
        total: Array = np.sum(map_blocks(block, rows, size), axis=0)
        return total * (self.height / (2 * nudge * rows)) + 2 * np.diag(self.ridge)
