"""All that squared error needs to know about the rows, in a size that does not grow with them."""

from dataclasses import dataclass

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.data import SMALLEST, Data
from slopewise.engine.least_squares.factorization import reduce_rows
from slopewise.engine.linalg import triangle
from slopewise.errors import InputError

LARGEST_SIDE = 10_000  # The work grows with the cube of the table's shorter side.


@dataclass(frozen=True, eq=False)
class Summary:
    """The means of the columns [X, y], and a `root` for which rootᵀ root is their covariance."""

    #: The means are held as a nearby row and the offset from it, so that two sets of means can be
    #: subtracted without losing the digits of a column that lies far from zero.
    origin: Array
    offset: Array
    root: Array
    mass: float  # The rows' total weight.

    @cached
    def mean(self) -> Array:
        return self.origin + self.offset

    def __add__(self, other: "Summary") -> "Summary":
        """The summary of both sets of rows: their spreads, and the gap between their means."""
        if other.mass > self.mass:  # The heavier one's origin is the more typical.
            return other + self
        mass = self.mass + other.mass
        mine, theirs = self.mass / mass, other.mass / mass
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        parts = self.root * mine**0.5, other.root * theirs**0.5, gap * (mine * theirs) ** 0.5
        root = np.vstack(parts)
        _check_size(len(root), len(gap) - 1)
        root = triangle(root) if len(root) > len(gap) else root
        return Summary(self.origin, self.offset + theirs * gap, root, mass)

    def transformed(self, matrix: Array, shift: Array) -> "Summary":
        """The summary of the columns [X, y] @ matrix + shift."""
        origin, offset = self.origin @ matrix + shift, self.offset @ matrix
        return Summary(origin, offset, triangle(self.root @ matrix), self.mass)

    def only(self, features: list[int]) -> "Summary":
        kept = [*features, -1]
        return Summary(
            self.origin[kept], self.offset[kept], triangle(self.root[:, kept]), self.mass
        )

    @cached
    def sizes(self) -> Array:
        """The largest magnitude that each column has here."""
        extremes = self.root.max(axis=0, initial=0), self.root.min(axis=0, initial=0), self.mean
        return np.asarray(np.abs(extremes).max(axis=0))

    def squared_error(self, params: Array) -> float:
        """The mean squared error of the model (*coef, intercept)."""
        return float(self.squared_errors(params))

    def squared_errors(self, params: Array) -> Array:
        """The same for each row of parameters."""
        combinations = np.array(params, np.float64)
        combinations[..., -1] = -1.0
        deviations, means = combinations @ self.root.T, combinations @ self.mean + params[..., -1]
        return np.asarray((deviations * deviations).sum(axis=-1) + means * means)


def summarize(data: Data) -> Summary:
    _check_size(*data.X.shape)
    summary = Summary(*reduce_rows(data), data.mass)
    if not summary.sizes.max() < 1 / SMALLEST:
        raise data.fault()
    return summary


def _check_size(rows: int, features: int) -> None:
    if min(rows, features) > LARGEST_SIDE:
        raise InputError("engine.too_square", features=features, limit=LARGEST_SIDE)
