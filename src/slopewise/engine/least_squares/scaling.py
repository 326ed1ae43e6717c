"""Changes of coordinates: descent moves a *point*, which stands for the model's *parameters*."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopewise.engine.arrays import Array


class Scale(StrEnum):  # From the mildest to the strongest.
    NONE = "none"
    STANDARD = "standard"
    WHITEN = "whiten"


@dataclass(frozen=True, eq=False)
class Scaling:
    """The features become `(X - centre) stretch`, where `stretch` is a diagonal or a matrix.

    A point's last entry is its bias. Without an intercept the bias multiplies `unit = 0`, so it
    has no gradient and stays where it starts.
    """

    centre: Array
    stretch: Array
    shrink: Array  # Undoes `stretch`.
    unit: float
    #: Orthonormal rows onto which the features are first projected, in a very wide table.
    basis: Array | None = None

    def params(self, points: Array) -> Array:
        coef = self.unprojected(_times(points[..., :-1], self.stretch.T))
        return _beside(coef, points[..., -1] - coef @ self.centre)

    def point(self, params: Array) -> Array:
        coef = params[..., :-1]
        scaled = _times(self._projected(coef), self.shrink)
        return _beside(scaled, params[..., -1] + coef @ self.centre)

    def stretched(self, rows: Array) -> Array:
        return _times(self._projected(rows), self.stretch)

    def pull(self, rows: Array, bias: Array) -> Array:
        """Rows that act on (*coef, intercept), made to act on a point. `bias` ends each row."""
        return _beside(self.stretched(rows - bias[..., None] * self.centre), bias * self.unit)

    def ridge(self, l2: float) -> Array:
        """The weights that make `ridge @ point²` equal to `l2 |coef|²`."""
        rows = np.atleast_2d(self.stretch)
        return np.append(l2 * np.einsum("ij,ij->j", rows, rows), 0.0)

    @property
    def is_identity(self) -> bool:
        """Whether a point is the same as its parameters, the intercept included."""
        is_plain = self.stretch.ndim == 1 and self.unit == 1 and not self.centre.any()
        return is_plain and bool((self.stretch == 1).all())

    def unprojected(self, rows: Array) -> Array:
        return rows if self.basis is None else rows @ self.basis

    def _projected(self, rows: Array) -> Array:
        return rows if self.basis is None else rows @ self.basis.T


def _times(values: Array, factor: Array) -> Array:
    return values * factor if factor.ndim == 1 else values @ factor


def _beside(values: Array, last: Array) -> Array:
    return np.concatenate([values, last[..., None]], axis=-1)
