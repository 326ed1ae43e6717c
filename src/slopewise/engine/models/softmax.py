"""Softmax regression: a linear score for each class, and the cross-entropy of their softmax.

Its parameters are flat, like any model's: (*coef, intercept) for one class after another.
"""

from dataclasses import dataclass, field
from functools import partial
from operator import add
from typing import Any, cast

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.descent import Scale
from slopewise.engine.models.cross_entropy import SAMPLE, CrossEntropy
from slopewise.engine.models.linear import TOLERANCE, LinearProblem
from slopewise.engine.models.separation import Separation, never_rises
from slopewise.engine.objective import Objective
from slopewise.engine.solvers import lbfgs, newton, newton_cg

DENSE = 2500  # With more parameters than this, their Hessian is never formed.
FLAT = 1e-7  # In whitened coordinates, where the largest curvature is about 1.
SEPARATED = 1e-7  # At a loss this low every row is on its own side, and going on shows nothing.


@dataclass(frozen=True, eq=False)
class SoftmaxProblem(LinearProblem):
    """The targets are positions in `classes`. A start for one class serves for them all."""

    classes: tuple[str, ...] = field(kw_only=True)
    _risk_class = CrossEntropy

    def __post_init__(self) -> None:
        size = len(self.classes) * (len(self.data.names) + 1)
        object.__setattr__(self, "start", np.resize(self.start, size))

    def refit(self, data: Data | ChunkedData, start: Array) -> Array:
        return self.on(data, start).best_params

    def parts(self, params: Array) -> tuple[Array, Any]:
        rows = params.reshape(len(self.classes), -1)
        return rows[:, :-1].copy(), rows[:, -1].copy()

    def by_name(self, params: Array) -> dict[str, Any]:
        rows = map(super().by_name, params.reshape(len(self.classes), -1))
        each = dict(zip(self.classes, rows, strict=True))
        return {key: {k: v[key] for k, v in each.items()} for key in ("coef", "intercept")}

    @cached
    def shares(self) -> Array:
        totals = self.data.chunks.reduce(partial(_class_weights, len(self.classes)), add)
        return np.asarray(totals / totals.sum())

    def confusion(self, params: Array) -> Array:
        """For each class, how many of its rows are taken for each."""
        return self.data.chunks.reduce(partial(_confusion, *self.parts(params)), add)

    @cached
    def tolerance(self) -> float:
        return TOLERANCE * self.typical.loss

    @cached
    def solution(self) -> newton.Solution:
        """It has no Hessian: forming that takes longer than the whole fit."""
        start = self._risk.matrix(self.geometry.whitening.point(self.start))
        floor = 0.0 if self.l2 else min(SEPARATED, 0.01 / self.data.rows)
        centred = (start - start.mean(axis=0)).ravel()
        return newton_cg.minimize(self._risk, self._risk.operators, centred, 1e-13, floor)

    @cached
    def separation(self) -> Separation | None:
        if self.l2 or (direction := self._separating_direction()) is None:
            return None
        rows = self.geometry.whitening.params(direction).reshape(len(self.classes), -1)
        rows -= np.median(rows, axis=0)  # Classes that move together then stand still.
        sizes = np.abs(rows[:, :-1]) @ self.geometry.spread
        moving = np.flatnonzero(sizes >= 1e-3 * sizes.max())
        parts = [Separation.along(rows[k], self.data, self.geometry.spread) for k in moving]
        return Separation(
            np.any([part.columns for part in parts], axis=0),
            max(part.rows for part in parts),
            all(part.is_rare_category for part in parts),
            any(part.includes_reference for part in parts),
            tuple(self.classes[k] for k in moving),
        )

    def at_optimum(self, scale: Scale) -> tuple[Array, Array, Array, Array]:
        forward = self.geometry.to_whitened(scale)
        backward = self.geometry.from_whitened(scale)[:, : len(forward)]
        error = self.geometry.whitening.point(self.start - self.optimum.params)
        error = error.reshape(len(self.classes), -1)[:, : len(forward)]
        if self.start.size > DENSE:  # An estimate, from the mean curvature along the biases.
            risk, point = self._risk, self.solution.points[-1]
            probe, classes = np.zeros_like(risk.matrix(point)), len(self.classes)
            probe[:, len(forward) - 1] = np.resize([1, -1], classes) / classes**0.5
            times, _ = risk.operators(point, may_sample=False)
            mean = times(probe.ravel()) @ probe.ravel()
            return mean * np.eye(len(forward)), forward, backward, np.linalg.norm(error, axis=0)
        keep, contrasts = self._free, _contrasts(len(self.classes))
        forward, backward = _kron(contrasts, forward), _kron(contrasts.T, backward)
        return keep @ self._hessian @ keep.T, forward, backward, (contrasts @ error).ravel()

    def _separating_direction(self) -> Array | None:
        """One in which no row's loss rises. It can only lie where the curvature has died away."""
        risk, point = self._risk, self.solution.points[-1]
        separates = partial(never_rises, risk, slope=100 * FLAT)
        if self.solution.losses[-1] < SEPARATED and separates(point):
            return np.asarray(point)
        if not len(flat := self._flat_directions()):
            return None
        # Descent within those directions alone puts every row that they move on its own side.
        found = lbfgs.minimize(_Subspace(risk, flat), np.zeros(len(flat)), 200, np.ones(len(flat)))[
            0
        ]
        tries = (each @ flat for each in (flat @ point, *found[: 0 : -max(1, len(found) // 20)]))
        return next(filter(separates, tries), None)

    def _flat_directions(self) -> Array:
        risk, point = self._risk, self.solution.points[-1]
        if len(point) > DENSE:  # Only those that move one class against the rest can be found.
            size, classes = self.geometry.rank + self.fit_intercept, len(self.classes)
            curvatures, axes = np.linalg.eigh(risk.own_blocks(point)[:, :size, :size])
            own, columns = np.nonzero(curvatures < FLAT)
            rows = np.pad(axes[own, :, columns], ((0, 0), (0, 1 - self.fit_intercept)))
            apart = (np.eye(classes) - 1 / classes)[own, :, None] * rows[:, None]
            return np.reshape(apart, (len(own), len(point)))
        keep, sample = self._free, risk.sample(SAMPLE * len(point))
        if sample is not risk:  # If a few rows curve in every direction, so do they all.
            lowest = np.linalg.eigvalsh(keep @ sample.hessian(point) @ keep.T)[0]
            if lowest > 1e-4:
                return keep[:0]
        curvatures, axes = np.linalg.eigh(keep @ self._hessian @ keep.T)
        return np.asarray(axes[:, curvatures < FLAT].T @ keep)

    @property
    def _free(self) -> Array:
        """Orthonormal rows that span the whitened moves which change a probability."""
        size = self.geometry.rank + self.fit_intercept
        return _kron(_contrasts(len(self.classes)), np.eye(self.geometry.rank + 1)[:size])

    @cached
    def _risk(self) -> CrossEntropy:
        return cast(CrossEntropy, self._whitened_risk(self.typical))

    @cached
    def _hessian(self) -> Array:
        return self._risk.hessian(self.solution.points[-1])


class _Subspace(Objective):
    """An objective on combinations of some directions."""

    def __init__(self, objective: Objective, directions: Array) -> None:
        self.objective, self.directions = objective, directions

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        value, gradient = self.objective.value_and_grad(point @ self.directions)
        return value, self.directions @ gradient


def _kron(between: Array, within: Array) -> Array:
    return np.asarray(np.kron(between, within), np.float64)


def _contrasts(classes: int) -> Array:
    """Orthonormal rows that span the differences between the classes."""
    return np.asarray(np.linalg.svd(np.ones((1, classes))).Vh[1:], float)


def _class_weights(classes: int, chunk: Data) -> Array:
    return np.bincount(chunk.y.astype(int), chunk.weights, classes).astype(float)


@np.errstate(all="ignore")
def _confusion(coef: Array, intercept: Array, chunk: Data) -> Array:
    cells = chunk.y.astype(int) * len(coef) + (chunk.X @ coef.T + intercept).argmax(axis=1)
    return np.bincount(cells, minlength=len(coef) ** 2).reshape(len(coef), -1).astype(float)
