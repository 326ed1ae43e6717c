"""Rounding off the corner of a loss whose formula is not known."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.losses import Loss


@dataclass(frozen=True)
class Rounded(Loss):
    """`sharp`, with a parabola in place of it for misses smaller than `width`."""

    sharp: Loss
    width: float

    settings = ()

    def __post_init__(self) -> None:
        vars(self)["precision"] = self.sharp.precision

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:  # type: ignore[override]
        costs, slopes = self.sharp.formula(prediction, target)
        near = np.abs(prediction - target) < self.width
        if near.any():
            edges = self.sharp.formula(np.array([-self.width, self.width]), np.zeros(2))
            (cost, _), (low, high) = edges
            along = (prediction - target)[near] + self.width
            slopes[near] = low + (high - low) * along / (2 * self.width)
            costs[near] = cost + (low + slopes[near]) / 2 * along
        return costs, slopes
