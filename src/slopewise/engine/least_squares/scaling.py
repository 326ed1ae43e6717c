"""Changes of coordinates: descent moves a *point*, which stands for the model's *parameters*."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    """The features become `(X - centre) forward`, where `forward` is a diagonal or a matrix.

    A point's last entry is its bias. Without an intercept it has no gradient, and stays at zero.
    With softmax, a point is one such run of entries for each class.
    """

    centre: Array
    forward: Array
    inverse: Array  # The transposed inverse of `forward`.
    fit_intercept: bool
    #: Orthonormal rows onto which the features are first projected, in a very wide table.
    basis: Array | None = None
    #: What the features are divided by before all else, if the penalty is on `coef * units`.
    units: Array | None = None

    @classmethod
    def identity(cls, features: int, fit_intercept: bool) -> "Scaling":
        return cls(np.zeros(features), np.ones(features), np.ones(features), fit_intercept)

    @property
    def is_identity(self) -> bool:
        is_unscaled = self.forward.ndim == 1 and self.units is None and (self.forward == 1).all()
        return bool(is_unscaled) and not self.centre.any()

    def params(self, points: Array) -> Array:
        rows = points.reshape(-1, self.forward.shape[-1] + 1)
        coef = self._divided(self.unprojected(_times(rows[:, :-1], self.forward.T)))
        return _beside(coef, rows[:, -1] - coef @ self.centre).reshape(*points.shape[:-1], -1)

    def point(self, params: Array) -> Array:
        rows = params.reshape(-1, len(self.centre) + 1)
        coef = rows[:, :-1] if self.units is None else rows[:, :-1] * self.units
        bias = rows[:, -1] + rows[:, :-1] @ self.centre
        points = _beside(_times(self._projected(coef), self.inverse), bias)
        return points.reshape(*params.shape[:-1], -1)

    def transform(self, centred: Array) -> Array:
        """Centred rows of features, scaled."""
        return _times(self._projected(self._divided(centred)), self.forward)

    def pullback(self, rows: Array, bias: Array) -> Array:
        """Rows that act on (*coef, intercept), as a gradient does, made to act on a point.

        `bias` holds the last entry of each row.
        """
        centred = rows - bias[..., None] * self.centre
        return _beside(self.transform(centred), bias * self.fit_intercept)

    def ridge(self, l2: float) -> Array:
        """The weights that make `ridge @ point²` equal to the penalty."""
        if not l2:
            return np.zeros(self.forward.shape[-1] + 1)
        rows = np.atleast_2d(self.forward)
        return np.append(l2 * np.einsum("ij,ij->j", rows, rows), 0.0)

    def _divided(self, rows: Array) -> Array:
        return rows if self.units is None else rows / self.units

    def unprojected(self, rows: Array) -> Array:
        return rows if self.basis is None else rows @ self.basis

    def _projected(self, rows: Array) -> Array:
        return rows if self.basis is None else rows @ self.basis.T


def _times(values: Array, factor: Array) -> Array:
    return values * factor if factor.ndim == 1 else values @ factor


def _beside(values: Array, last: Array) -> Array:
    return np.concatenate([values, last[..., None]], axis=-1)
