"""Schedules that lower the rate as a run goes on, as PyTorch's StepLR and CosineAnnealingLR do."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from slopewise.engine.arrays import Array, Indices, count, fraction, positive


@dataclass(frozen=True)
class Schedule:
    name: ClassVar[str]

    def factors(self, done: Indices, steps: int) -> Array:
        """What the rate is multiplied by after `done` of a run's `steps` updates."""
        raise NotImplementedError


@dataclass(frozen=True)
class StepDecay(Schedule):
    """Multiply the rate by `factor` after `every` steps; by default after each quarter."""

    every: int | None = None
    factor: float = 0.1

    name = "step"

    def __post_init__(self) -> None:
        positive(fraction(self.factor, "factor"), "factor")
        if self.every is not None:
            count(self.every, "every")

    def factors(self, done: Indices, steps: int) -> Array:
        return np.asarray(self.factor ** (done // (self.every or -(-steps // 4) or 1)))


@dataclass(frozen=True)
class Cosine(Schedule):
    """Lower the rate to zero along half a cosine wave."""

    name = "cosine"

    def factors(self, done: Indices, steps: int) -> Array:
        return np.asarray((1 + np.cos(np.pi * done / steps)) / 2)


SCHEDULES: dict[str, Schedule] = {kind.name: kind() for kind in (StepDecay, Cosine)}
