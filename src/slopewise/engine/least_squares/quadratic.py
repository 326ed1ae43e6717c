"""Squared error as an objective, computed from the summary alone."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Scale
from slopewise.engine.least_squares.geometry import Geometry
from slopewise.engine.objective import Objective


@dataclass(frozen=True, eq=False)
class QuadraticObjective(Objective):
    """`scale |A point - b|² + ridge @ point²`: all squares, so rounding cannot make it negative."""

    A: Array
    b: Array
    scale: float
    ridge: Array

    @classmethod
    def of(cls, geometry: Geometry, scale: Scale, curvature: float) -> "QuadraticObjective":
        A, b, ridge = geometry.in_scale(scale)
        return cls(A, b, curvature / 2, curvature / 2 * ridge)

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        residual, shrinkage = self.A @ point - self.b, self.ridge * point
        value = self.scale * (residual @ residual) + shrinkage @ point
        return float(value), 2 * (self.scale * (residual @ self.A) + shrinkage)

    def values(self, points: Array) -> Array:
        residuals = points @ self.A.T - self.b
        squares: Array = self.scale * np.einsum("...i,...i", residuals, residuals)
        return squares + points**2 @ self.ridge if self.ridge.any() else squares

    def affine_gradient(self) -> Array:
        """The matrix that takes the row (*point, 1) to the gradient."""
        gradient = self.scale * np.vstack([self.A.T, -self.b]) @ self.A
        gradient[:-1] += np.diag(self.ridge)
        return 2 * gradient
