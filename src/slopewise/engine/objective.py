"""What descent needs to know of any problem."""

import numpy as np

from slopewise.engine.arrays import EPS, Array, Indices


class Objective:
    """A function to minimise. Its argument, a point, is a flat array of parameters."""

    #: What findings call the entries of a point.
    names: tuple[str, ...] = ()
    #: The relative rounding error of values and gradients.
    precision: float = EPS
    #: The number of rows that mini-batches are drawn from, if the value is a mean over rows.
    rows: int = 0

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        raise NotImplementedError

    def value(self, point: Array) -> float:
        return self.value_and_grad(point)[0]

    def values(self, points: Array) -> Array:
        return np.array([self.value(point) for point in points])

    def hessian(self, point: Array) -> Array | None:
        """The second derivatives. Where they are not known, diagnosis measures them."""
        return None

    def batch_gradient(self, point: Array, rows: Indices) -> Array:
        """An estimate of the gradient from these rows alone."""
        raise NotImplementedError
