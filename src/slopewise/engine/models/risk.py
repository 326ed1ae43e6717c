"""The mean loss of a linear model's predictions, computed from the rows."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple, Self

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.chunks import Chunks
from slopewise.engine.data import Data
from slopewise.engine.descent import Plan, descend_in_batches
from slopewise.engine.fast.compiling import fastest
from slopewise.engine.fast.threads import map_blocks
from slopewise.engine.least_squares.scaling import Scaling
from slopewise.engine.linalg import gram_of
from slopewise.engine.losses import Loss
from slopewise.engine.solvers.newton import ConvexObjective

FEW = 1 << 14  # So few numbers that they are best taken at once, by NumPy.
BLOCK = 1 << 16  # So few numbers that they are still in the cache when their slopes are known.
SHORT = 16  # The columns of a short row.
SAVING = 5e-10  # The seconds that a compiled loop saves on each number,
STEP_SAVING = 1e-5  # and on each mini-batch.


class DesignMatrix(NamedTuple):
    """A chunk of the scaled features, contiguous and in float64, and what goes with them."""

    X: Array
    y: Array
    weights: Array | None
    start: int

    @classmethod
    def of(cls, scaling: Scaling, by_rows: bool, data: Data) -> "DesignMatrix":
        """Mini-batches need it stored `by_rows`. For whole passes, short rows are the slower."""
        X, columns = data.X, scaling.forward.shape[-1]
        is_laid_out = X.flags.c_contiguous or (X.flags.f_contiguous and not by_rows)
        if not (scaling.is_identity and X.dtype == np.float64 and is_laid_out):
            X = np.empty((data.rows, columns), order="C" if by_rows or columns > SHORT else "F")

            def fill(rows: slice) -> None:
                X[rows] = scaling.transform(data.X[rows] - scaling.centre)

            map_blocks(fill, data.rows, 32 + BLOCK // (1 + data.X.shape[1]))
        return cls(X, data.y, data.weights, data.start)

    def totals(self, loss: Loss, point: Array, rows: slice | Indices) -> Array:
        """The summed cost of these rows, and then the summed gradient."""
        X = self.X[rows]
        costs, slopes = loss.formula(X @ point[:-1] + point[-1], self.y[rows])
        if self.weights is not None:
            costs, slopes = costs * self.weights[rows], slopes * self.weights[rows]
        return np.concatenate([[costs.sum()], slopes @ X, [slopes.sum()]])


@dataclass(frozen=True, eq=False)
class EmpiricalRisk(ConvexObjective):
    """`factor` times the mean loss of a point's predictions, plus `ridge @ point²`."""

    chunks: Chunks[DesignMatrix]
    loss: Loss
    fit_intercept: bool
    ridge: Array
    #: About how many passes over the rows are to come; 0 keeps them away from Numba.
    passes: int
    rows: int = 0
    precision: float = 0.0
    #: The size of a typical prediction, and the step in it by which second derivatives are taken.
    prediction: float = 1.0
    h: float = 1e-6
    factor: float = 1.0
    is_smoothed: bool = False
    #: Takes a point to the coordinates in which the chunks were scaled, if those are others.
    change_of_basis: Array | None = None

    def smoothed(self, width: float) -> Self:
        loss, factor = self.loss.smoothed(width)
        rounding = min(100 * self.precision * self.prediction, width / 100)
        h = max(width * self.precision ** (1 / 3), rounding)
        return replace(self, loss=loss, factor=factor, is_smoothed=loss is not self.loss, h=h)

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        work = partial(_totals, self.loss, self.passes, self._stored(point))
        return self._penalised(point, self.chunks.reduce(work, add) / self.rows)

    def batch_gradient(self, point: Array, rows: Indices) -> Array:
        """Weights have mean 1 over the whole table, so this is right on average."""
        work = partial(DesignMatrix.totals, loss=self.loss, point=self._stored(point), rows=rows)
        return self._penalised(point, self.chunks.reduce(work, add) / len(rows))[1]

    def descend_in_batches(self, start: Array, plan: Plan) -> Array:
        def compiled() -> Array:
            from slopewise.engine.fast import batches

            rows = self.chunks.reduce(lambda chunk: chunk[:3], add)
            return batches.descend_in_batches(
                self.loss, rows, self.ridge, self.fit_intercept, start, plan
            )

        plain = partial(descend_in_batches, self, start, plan)
        kinds = type(self.loss), type(plan.optimizer)
        return fastest(compiled, plain, (), kinds, plan.steps * STEP_SAVING)

    def values(self, points: Array) -> Array:
        """The loss at each point, in one pass over the chunks."""
        work = partial(_costs, self.loss, self.passes and len(points), self._stored(points))
        costs = self.chunks.reduce(work, add)
        return np.asarray(self.factor / self.rows * costs + (self.ridge * points * points).sum(1))

    def hessian(self, point: Array, *, may_sample: bool = False) -> Array:
        """A sample of the rows serves if it pins down every direction."""
        if may_sample and (stride := self.rows // max(4000, 1000 * len(point))) > 1:
            sampled = self._hessian(point, stride)
            curvatures = np.linalg.eigvalsh(sampled)[int(not self.fit_intercept) :]
            if curvatures[0] > curvatures[-1] / 100:
                return sampled
        return self._hessian(point, 1)

    def _hessian(self, point: Array, stride: int) -> Array:
        rows = self.rows // stride
        work = partial(_hessian, self.loss, self.h, self._stored(point), stride, rows)
        total = self._pulled_back(self._pulled_back(self.chunks.reduce(work, add)).T)
        return total * (self.factor / rows) + 2 * np.diag(self.ridge)

    def _penalised(self, point: Array, means: Array) -> tuple[float, Array]:
        gradient, shrinkage = self._pulled_back(means[1:]), self.ridge * point
        return self.factor * means[0] + shrinkage @ point, self.factor * gradient + 2 * shrinkage

    def _pulled_back(self, gradients: Array) -> Array:
        """From the chunks' coordinates to a point's. It may write to its argument."""
        if not self.fit_intercept:
            gradients[..., -1] = 0
        return gradients if self.change_of_basis is None else gradients @ self.change_of_basis

    def _stored(self, points: Array) -> Array:
        return points if self.change_of_basis is None else points @ self.change_of_basis.T


@np.errstate(all="ignore")
def _totals(loss: Loss, passes: int, point: Array, chunk: DesignMatrix) -> Array:
    rows, numbers = len(chunk.y), len(chunk.y) * len(point)
    if numbers <= FEW:
        return chunk.totals(loss, point, slice(None))

    def plain() -> Array:
        work = partial(chunk.totals, loss, point)
        return np.asarray(np.add.reduce(map_blocks(work, rows, 1 + BLOCK // len(point))))

    def compiled() -> Array:
        from slopewise.engine.fast.rows import totals

        return totals(loss, chunk.X, chunk.y, chunk.weights, point)

    return fastest(compiled, plain, (), (type(loss),), bool(passes) * numbers * SAVING, passes)


def _costs(loss: Loss, passes: int, points: Array, chunk: DesignMatrix) -> Array:
    return np.array([_totals(loss, passes, point, chunk)[0] for point in points])


def _hessian(
    loss: Loss, h: float, point: Array, stride: int, count: int, chunk: DesignMatrix
) -> Array:
    """This chunk's part of the summed Hessian of `count` rows, by differences of the slopes."""
    size = max((1 << (15 if stride > 1 else 17)) // len(point), 8 * len(point))
    # A sample takes the first rows of each stretch of the table, which lie side by side. The
    # stretches ignore where chunks begin, so that the answer does not depend on the chunks.
    stretch = size * stride
    first, end = chunk.start // stretch, -(-(chunk.start + len(chunk.y)) // stretch)

    def block(part: slice) -> Array:
        index = first + part.start
        top = index * stretch - chunk.start
        rows = slice(max(top, 0), max(top + min(size, count - index * size), 0))
        X, y = chunk.X[rows], chunk.y[rows]
        predictions = X @ point[:-1] + point[-1]
        # A large prediction would lose a small step in its rounding, and such rows matter most.
        steps = np.maximum(h, 4 * loss.precision * np.abs(predictions))
        below, above = (loss.formula(predictions + side * steps, y)[1] for side in (-1, 1))
        second = np.maximum(above - below, 0) / (2 * steps)
        second = second if chunk.weights is None else second * chunk.weights[rows]
        if np.count_nonzero(second) < len(y) / 3:
            X, second = X[second != 0], second[second != 0]
        weighted = np.empty_like(X, shape=(len(X), len(point)))
        weighted[:, -1] = roots = np.sqrt(second)
        np.multiply(X, roots[:, None], out=weighted[:, :-1])
        return gram_of(weighted.T)

    return np.asarray(np.sum(map_blocks(block, end - first, 1), axis=0))
