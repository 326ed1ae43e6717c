"""The grounds on which optimisers race."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from slopewise.api import analyze, minimize
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.optimizers import Optimizer
from slopewise.lab import contours
from slopewise.lab.runs import Numbers, Walk
from slopewise.lab.scenes import Json

STEPS = 170


@dataclass(frozen=True, eq=False)
class Surface(ABC):
    start: Numbers
    #: A fair rate for plain descent, momentum and Adam.
    rates: Numbers
    #: The range shown on each axis.
    window: tuple[Numbers, Numbers]

    @cached
    @abstractmethod
    def minima(self) -> list[tuple[Array, float]]:
        """Each minimum's place and loss, the deepest first."""

    @cached
    @abstractmethod
    def map(self) -> Json:
        """Either a `bowl` or traced `lines`."""

    @abstractmethod
    def run(
        self, optimizer: Optimizer, lr: float, start: Numbers, batch: int | None
    ) -> tuple[Trace, Outcome]: ...


@dataclass(frozen=True, eq=False)
class Line(Surface):
    """The squared error of a line through some points."""

    x: Any
    y: Any

    @cached
    def minima(self) -> list[tuple[Array, float]]:
        optimum = analyze(self.x, self.y).optimum
        return [(optimum.params, optimum.loss)]

    @cached
    def map(self) -> Json:
        land = analyze(self.x, self.y, start=self.start)
        return {"bowl": contours.of_bowl(land, Walk.on(land, 1, 0).excess[0], 0)}

    def run(
        self, optimizer: Optimizer, lr: float, start: Numbers, batch: int | None
    ) -> tuple[Trace, Outcome]:
        walk = Walk.on(analyze(self.x, self.y, optimizer=optimizer, start=start), lr, STEPS, batch)
        return walk.trace, walk.outcome


class Wells(Surface):
    """Two hollows side by side, of which the right is the deeper."""

    @staticmethod
    def value_and_grad(point: Array) -> tuple[Any, list[Any]]:
        w, b = point
        return (w * w - 1) ** 2 - 0.4 * w + b * b + 1, [4 * w * (w * w - 1) - 0.4, 2 * b]

    @cached
    def minima(self) -> list[tuple[Array, float]]:
        ends = (minimize(self.value_and_grad, [side, 0], 0.1, 40) for side in (1, -1))
        return [(end.point, end.loss) for end in ends]

    @cached
    def map(self) -> Json:
        xs, ys = np.linspace(-2.1, 2.1, 57), np.linspace(-3, 3, 61)
        levels = [0.75, 1.1, 1.5, 1.8, 2.2, 2.8, 3.7, 5, 7, 9.5]
        lines = contours.of_function(lambda grid: self.value_and_grad(grid)[0], xs, ys, levels)
        return {"lines": lines}

    def run(
        self, optimizer: Optimizer, lr: float, start: Numbers, batch: int | None
    ) -> tuple[Trace, Outcome]:
        descent = minimize(self.value_and_grad, start, lr, STEPS, optimizer)
        return descent.trace, descent.outcome


_X = np.linspace(-1, 2, 32)
_SCATTERED = 3 * _X + 1 + np.random.default_rng(0).normal(size=len(_X))

SURFACES: dict[str, Surface] = {
    "valley": Line(
        (0, 0), (0.8, 0.5, 0.5), ((-0.8, 9.4), (-0.8, 5.4)), [0.1, 0.2, 0.3, 0.4], [2, 2.4, 3.6, 4]
    ),
    "wells": Wells((-1.6, 1), (0.04, 0.02, 0.1), ((-2, 2), (-1.1, 1.3))),
    "noise": Line((0, 2), (0.1, 0.02, 0.1), ((-0.4, 4.2), (0, 3)), _X, _SCATTERED),
}
