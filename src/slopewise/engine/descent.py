"""Gradient descent: the loop, the plan that it follows, and the trace that it leaves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopewise.engine import progress
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.objective import Objective
from slopewise.engine.optimizers import Optimizer, State, initial_state
from slopewise.engine.schedules import Schedule
from slopewise.errors import InputError

MOST_KEPT = 100_000_000  # Numbers in a path: 800 MB.
MOST_ENTRIES = 10_000_000
MOST_STEPS = 10_000_000_000


def update(point: Array, gradient: Array, lr: float, optimizer: Optimizer, state: State) -> Array:
    return point - lr * optimizer.direction(gradient, state)


@np.errstate(all="ignore")  # Divergence is an outcome, so overflow is no cause for a warning.
def descend(objective: Objective, start: Array, plan: "Plan") -> "Trace":
    """Follow a plan to its end, or until the loss is no longer finite."""
    plan.check_size(len(start))
    if plan.batch_size:
        path = descend_in_batches(objective, start, plan)
        return Trace.of(plan, path, objective.values(path))

    path, losses = np.empty((plan.steps + 1, len(start))), np.empty(plan.steps + 1)
    point, state, rates = start, initial_state(), plan.rates(0, plan.steps)
    with progress.task("descend", plan.steps) as advance:
        for step in range(plan.steps + 1):
            loss, gradient = objective.value_and_grad(point)
            path[step], losses[step] = point, loss
            if step == plan.steps or not math.isfinite(loss):
                break
            point = update(point, gradient, rates[step], plan.optimizer, state)
            advance()
    return Trace.of(plan, path[: step + 1], losses[: step + 1])


def descend_in_batches(objective: Objective, start: Array, plan: "Plan") -> Array:
    """The path of a run on mini-batches: the start, and the point after each `plan.every` steps."""
    point, state, path = start, initial_state(), [start]
    size = plan.batch_size or objective.rows
    for order, rates in plan.batches(objective.rows):
        for batch, lr in enumerate(rates):
            gradient = objective.batch_gradient(point, order[batch * size : (batch + 1) * size])
            point = update(point, gradient, lr, plan.optimizer, state)
        path.append(point)
        if not np.isfinite(point).all():
            break
    return np.array(path)


class Scale(StrEnum):
    """The coordinates that a linear model descends in, from the mildest change to the strongest."""

    NONE = "none"
    STANDARD = "standard"
    WHITEN = "whiten"


@dataclass(frozen=True)
class Plan:
    scale: Scale
    optimizer: Optimizer
    #: None if the optimiser is a solver, which finds the length of each step itself.
    lr: float | None
    steps: int
    schedule: Schedule | None = None
    batch_size: int | None = None
    #: The number of steps between entries of the path.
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

    def batches(self, rows: int) -> Iterator[tuple[Indices, Array]]:
        """For each entry of the path, the rows that come next and the rates of its updates.

        Each epoch visits the rows in a fresh order, drawn from the seed.
        """
        random, order = np.random.default_rng(self.seed), np.arange(0)
        with progress.task("descend", self.steps) as advance:
            for done in range(0, self.steps, self.every):
                order = order if len(order) else random.permutation(rows)
                yield order, self.rates(done, self.every)
                order = order[self.every * (self.batch_size or rows) :]
                advance(self.every)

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
    #: The next point, if the run was stopped because that point or its loss was not finite.
    failure: Array | None = None

    @classmethod
    def of(cls, plan: Plan, path: Array, losses: Array, failure: Array | None = None) -> "Trace":
        """Keep the entries before the first that is not finite."""
        if np.isfinite(losses).all() and np.isfinite(path).all():
            return cls(plan, path, losses, failure)
        if not (end := int((np.isfinite(losses) & np.isfinite(path).all(axis=1)).argmin())):
            raise InputError("engine.start_not_finite")
        return cls(plan, path[:end], losses[:end], path[end])

    @property
    def steps(self) -> int:
        return min((len(self.losses) - 1) * self.plan.every, self.plan.steps)

    @property
    def overflowed(self) -> bool:
        return self.failure is not None
