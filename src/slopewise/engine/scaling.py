"""Changes of coordinates: descent moves a *point*, which stands for the model's *parameters*."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.drivers import map_blocks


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

    def params(self, points: Array) -> Array:
        coef = _times(points[..., :-1], self.stretch.T)
        return _beside(coef, points[..., -1] - coef @ self.centre)

    def point(self, params: Array) -> Array:
        coef = params[..., :-1]
        return _beside(_times(coef, self.shrink), params[..., -1] + coef @ self.centre)

    def pull(self, rows: Array, bias: Array) -> Array:
        """Rows that act on (*coef, intercept), made to act on a point. `bias` ends each row."""
        return _beside(_times(rows - bias[..., None] * self.centre, self.stretch), bias * self.unit)

    def ridge(self, l2: float) -> Array:
        """The weights that make `ridge @ point²` equal to `l2 |coef|²`."""
        squares = self.stretch**2
        return np.append(l2 * (squares if squares.ndim == 1 else squares.sum(axis=0)), 0.0)

    def design(self, X: Array, order: Any) -> Array:
        """The scaled features and a last column for the bias, laid out in this memory order."""
        design = np.empty((len(X), self.stretch.shape[-1] + 1), order=order)
        unchanged = self.stretch.ndim == 1 and not self.centre.any() and (self.stretch == 1).all()

        def fill(part: slice) -> None:
            if unchanged:
                design[part, :-1] = X[part]
            else:
                times = np.multiply if self.stretch.ndim == 1 else np.matmul
                times(X[part] - self.centre, self.stretch, out=design[part, :-1])
            design[part, -1] = self.unit

        map_blocks(fill, len(X), max(64, (1 << 18) // design.shape[1]))
        return design


def _times(values: Array, factor: Array) -> Array:
    return values * factor if factor.ndim == 1 else values @ factor


def _beside(values: Array, last: Array) -> Array:
    return np.concatenate([values, last[..., None]], axis=-1)
