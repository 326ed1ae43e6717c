"""Squared error as a function of a point, computed from the summary alone."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.least_squares.scaling import Scale


@dataclass(frozen=True, eq=False)
class Bowl:
    """`height |factor point - aim|² + ridge @ point²`: all squares, so it is never negative."""

    factor: Array
    aim: Array
    height: float
    ridge: Array

    @classmethod
    def of(cls, geometry: Geometry, scale: Scale, curvature: float, l2: float) -> "Bowl":
        scaling, root = geometry.scaling(scale), geometry.scaled_root(scale)
        factor = np.zeros(np.add(root.shape, 1))
        factor[:-1, :-1], factor[-1] = root, scaling.pull(geometry.centre, np.ones(()))
        aim = np.append(geometry.aim, geometry.target_centre)
        return cls(factor, aim, curvature / 2, scaling.ridge(l2))

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        miss, pull = self.factor @ point - self.aim, self.ridge * point
        value = self.height * (miss @ miss) + pull @ point
        return float(value), 2 * (self.height * (miss @ self.factor) + pull)

    def values(self, points: Array) -> Array:
        misses = points @ self.factor.T - self.aim
        squares: Array = self.height * np.einsum("...i,...i", misses, misses)
        return squares + points**2 @ self.ridge if self.ridge.any() else squares

    def affine_gradient(self) -> Array:
        """The matrix that takes the row (*point, 1) to the gradient."""
        gradient = self.height * np.vstack([self.factor.T, -self.aim]) @ self.factor
        gradient[:-1] += np.diag(self.ridge)
        return 2 * gradient
