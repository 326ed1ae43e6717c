"""The settings of a run, and the record that it leaves."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.optimizers import Optimizer
from slopewise.engine.schedules import Schedule
from slopewise.errors import InputError

MOST_KEPT = 100_000_000  # Numbers in a path: 800 MB.
MOST_ENTRIES = 10_000_000
MOST_STEPS = 10_000_000_000


@dataclass(frozen=True)
class Plan:
    scale: Scale
    optimizer: Optimizer
    #: None if a line search finds each step's rate.
    lr: float | None
    steps: int
    schedule: Schedule | None = None
    batch_size: int | None = None
    #: The number of steps between recorded entries.
    every: int = 1
    seed: int = 0

    @property
    def is_steady(self) -> bool:
        """Whether every step has the same rate and sees all the rows."""
        return self.lr is not None and self.schedule is None and self.batch_size is None

    def rates(self, done: int, steps: int) -> Array:
        """The rates of the next `steps` updates."""
        rates = np.full(steps, self.lr, np.float64)
        if self.schedule:
            rates *= self.schedule.factors(np.arange(done, done + steps), self.steps)
        return rates

    def check_size(self, parameters: int) -> None:
        most = min(most_entries(parameters) * self.every, MOST_STEPS)
        if self.steps > most:
            raise InputError("engine.too_many_steps", steps=self.steps, most=most, size=parameters)


def most_entries(parameters: int) -> int:
    return min(MOST_KEPT // parameters, MOST_ENTRIES)


@dataclass(frozen=True, eq=False)
class Trace:
    """A plan carried out. Entry 0 is the start, and every entry is finite."""

    plan: Plan
    path: Array
    losses: Array

    @property
    def steps(self) -> int:
        return min((len(self.losses) - 1) * self.plan.every, self.plan.steps)

    @property
    def overflowed(self) -> bool:
        return self.steps < self.plan.steps

    @classmethod
    def until_overflow(cls, plan: Plan, path: Array, losses: Array) -> "Trace":
        if np.isfinite(losses.sum() + path.sum()):
            return cls(plan, path, losses)
        finite = np.isfinite(losses) & np.isfinite(path).all(axis=1)
        if not finite[0]:
            raise InputError("engine.start_not_finite")
        end = len(finite) if finite.all() else int(finite.argmin())
        return cls(plan, path[:end], losses[:end])
