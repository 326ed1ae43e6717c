"""The mean cross-entropy of a softmax over linear scores, computed from the rows.

A point is a flattened matrix: for each class a row of weights, with the bias last.
"""

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.chunks import InMemory
from slopewise.engine.fast.threads import map_blocks
from slopewise.engine.linalg import gram_of
from slopewise.engine.losses import Loss
from slopewise.engine.models.risk import BLOCK, DesignMatrix, EmpiricalRisk
from slopewise.engine.objective import Objective
from slopewise.engine.solvers.newton_cg import Operator
from slopewise.errors import InputError

SAMPLE = 100  # Rows for each parameter, which give the curvature to about a tenth.


@dataclass(frozen=True)
class Softmax(Loss):
    """Cross-entropy over several classes. It takes a score for each, so only `fit` can use it."""

    curvature = 0.5  # No eigenvalue of diag(p) - p pᵀ is larger.
    classifies = True
    residual_based = False

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        raise InputError("softmax.not_elementwise")

    def costs(self, scores: Array, labels: Array) -> Array:
        """From a row of scores for each class."""
        scores = scores - scores.max(axis=0)
        own = scores[labels.astype(np.intp), np.arange(len(labels))]
        return np.asarray(np.log(np.exp(scores).sum(axis=0)) - own)


def softmax(scores: Array, axis: int = -1) -> Array:
    """Probabilities from the scores of the classes, which lie along `axis`."""
    odds = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return np.asarray(odds / odds.sum(axis=axis, keepdims=True))


@dataclass(frozen=True, eq=False)
class CrossEntropy(EmpiricalRisk):
    """`ridge` and `change_of_basis` apply to each class's row."""

    values = Objective.values

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        work = partial(_totals, self._stored(point))
        return self._penalised(point, self.chunks.reduce(work, add) / self.rows)

    def batch_gradient(self, point: Array, rows: Indices) -> Array:
        work = partial(_block_totals, self._stored(point), rows=rows)
        return self._penalised(point, self.chunks.reduce(work, add) / len(rows))[1]

    def hessian(self, point: Array, *, may_sample: bool = False) -> Array:
        W = self._stored(point)
        basis = self._pulled_back(np.eye(W.shape[1]))
        total = self.chunks.reduce(partial(_hessian, W, basis), add)
        return np.asarray(total / self.rows + 2 * np.diag(np.tile(self.ridge, len(W))))

    def own_blocks(self, point: Array) -> Array:
        """For each class, the block of the unpenalised Hessian that concerns it alone."""
        total = self.chunks.reduce(partial(_own_blocks, self._stored(point)), add)
        return self._pulled_back(self._pulled_back(total).mT) / self.rows

    def operators(self, point: Array, may_sample: bool) -> tuple[Operator, Operator]:
        """The product with the Hessian, and its preconditioner."""
        risk = self.sample(SAMPLE * len(point)) if may_sample else self
        risk = risk if risk is self or risk._curves_everywhere else self
        W = self._stored(point)
        chunks = risk.chunks.map(partial(_with_probabilities, W))
        # Each class's own block of the Hessian, from a few rows, is the preconditioner.
        blocks = risk.sample(max(1000, 20 * W.shape[1])).own_blocks(point)
        diagonal = np.einsum("kii->ki", blocks)
        diagonal += 2 * self.ridge  # First, since the floor must hold for an unpenalised bias too.
        diagonal += 1e-4 * diagonal.mean(axis=1, keepdims=True) + 1e-100
        inverses = np.linalg.inv(blocks)

        def times(vector: Array) -> Array:
            total = chunks.reduce(partial(_product, self._stored(vector)), add)
            return self._penalised(vector, np.append(0.0, total / risk.rows))[1]

        def precondition(vector: Array) -> Array:
            rows = (inverses @ self.matrix(vector)[..., None])[..., 0]
            # Adding one row to every class changes no probability, so the steps leave that out.
            return np.asarray((rows - rows.mean(axis=0)).ravel())

        return times, precondition

    def matrix(self, point: Array) -> Array:
        return point.reshape(-1, len(self.ridge))

    def sample(self, rows: int) -> "CrossEntropy":
        """The objective on about this many evenly spaced rows, if that is far fewer."""
        if (stride := self.rows // rows | 1) < 3:  # An odd one keeps step with fewer patterns.
            return self
        if stride not in self._samples:
            parts = self.chunks.reduce(partial(_every, stride), add)
            X, y, weights = map(np.concatenate, zip(*parts, strict=True))
            chunks = InMemory(DesignMatrix(X, y, weights / weights.mean(), 0))
            self._samples[stride] = replace(self, chunks=chunks, rows=len(y))
        return self._samples[stride]

    @cached
    def _curves_everywhere(self) -> bool:
        """A sample that lacks a rare kind of row does not, and would send a step far off."""
        # Two even classes curve by half of the bound, so they go with half of the penalty's.
        block = self.own_blocks(np.zeros(2 * len(self.ridge)))[0] + np.diag(self.ridge)
        curvatures = np.linalg.eigvalsh(block)[int(not self.fit_intercept) :]
        return bool((curvatures >= curvatures.max(initial=0) / 100).all())

    @cached
    def _samples(self) -> dict[int, "CrossEntropy"]:
        return {}

    def _penalised(self, point: Array, means: Array) -> tuple[float, Array]:
        W = self.matrix(point)
        gradient, shrinkage = self._pulled_back(means[1:].reshape(len(W), -1)), self.ridge * W
        return float(means[0] + np.vdot(shrinkage, W)), (gradient + 2 * shrinkage).ravel()

    def _stored(self, points: Array) -> Array:
        return super()._stored(self.matrix(points))


def class_scores(W: Array, X: Array) -> Array:
    """A row for each class, which makes sums over the classes quick."""
    scores: Array = W[:, :-1] @ X.T
    scores += W[:, -1:]
    return scores


def _gradient(slopes: Array, X: Array) -> Array:
    return np.column_stack([slopes @ X, slopes.sum(axis=1)])


def _weights(chunk: DesignMatrix, rows: slice | Indices = slice(None)) -> Array | float:
    return 1.0 if chunk.weights is None else chunk.weights[rows]


def _block_rows(W: Array) -> int:
    return max(2 * BLOCK // sum(W.shape), 1024)


def _totals(W: Array, chunk: DesignMatrix) -> Array:
    """The summed cost, and then the summed gradient."""
    parts = map_blocks(partial(_block_totals, W, chunk), len(chunk.y), _block_rows(W))
    return np.asarray(np.add.reduce(parts))


def _block_totals(W: Array, chunk: DesignMatrix, rows: slice | Indices) -> Array:
    X, weights = chunk.X[rows], _weights(chunk, rows)
    scores = class_scores(W, X)
    scores -= scores.max(axis=0)
    own = chunk.y[rows].astype(np.intp) * len(X) + np.arange(len(X))  # Each row's true class.
    own_scores = scores.take(own)
    slopes = np.exp(scores, out=scores)
    # The other classes are summed apart, since 1 - p would lose the digits of a confident row.
    own_odds, slopes.ravel()[own] = slopes.take(own), 0.0
    others = slopes.sum(axis=0)
    costs = np.log1p(others + (own_odds - 1)) - own_scores
    slopes.ravel()[own] = -others
    slopes *= weights / (others + own_odds)
    return np.append(np.sum(costs * weights), _gradient(slopes, X))


def _every(stride: int, chunk: DesignMatrix) -> list[tuple[Array, Array, Array]]:
    rows = slice(-chunk.start % stride, None, stride)
    return [(chunk.X[rows], chunk.y[rows], np.ones_like(chunk.y[rows]) * _weights(chunk, rows))]


def _with_probabilities(W: Array, chunk: DesignMatrix) -> tuple[DesignMatrix, Array]:
    return chunk, softmax(class_scores(W, chunk.X), axis=0)


def _product(V: Array, both: tuple[DesignMatrix, Array]) -> Array:
    """The summed Hessian times the direction `V`."""
    chunk, probabilities = both

    def block(rows: slice) -> Array:
        change, P = class_scores(V, chunk.X[rows]), probabilities[:, rows]
        change -= np.einsum("kn,kn->n", P, change)
        change *= P * _weights(chunk, rows)
        return _gradient(change, chunk.X[rows])

    return np.asarray(np.add.reduce(map_blocks(block, len(chunk.y), _block_rows(V))))


def _own_blocks(W: Array, chunk: DesignMatrix) -> Array:
    P = softmax(class_scores(W, chunk.X), axis=0)
    columns = np.vstack([chunk.X.T, np.ones(len(chunk.y))])
    return np.array([gram_of(columns * roots) for roots in np.sqrt(P * (1 - P) * _weights(chunk))])


def _hessian(W: Array, basis: Array, chunk: DesignMatrix) -> Array:
    """Summed over the rows, (diag p - p pᵀ) ⊗ x xᵀ."""
    classes, size = len(W), basis.shape[1]
    total, step = np.zeros((classes, size, classes, size)), max(256, 4 * BLOCK // (classes * size))
    for first in range(0, len(chunk.y), step):
        X = chunk.X[rows := slice(first, first + step)]
        columns = (X @ basis[:-1] + basis[-1]).T * np.sqrt(_weights(chunk, rows))
        weighted = softmax(class_scores(W, X), axis=0)[:, None] * columns
        total -= gram_of(weighted.reshape(classes * size, -1)).reshape(total.shape)
    for k in range(classes):  # Its rows sum to zero. Using that avoids the cancellation in p - p².
        total[k, :, k] = 0
        total[k, :, k] = -total[k].sum(axis=1)
    return total.reshape(classes * size, -1)
