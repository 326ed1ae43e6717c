"""Exercises with fresh numbers, and the slips that lead to their usual wrong answers.

Each module here is named after a lesson and lists, in `EXERCISES`, functions from a `Random` to
an `Exercise`. The sentences of one called `gradient` are the lesson's `exercises.gradient.*`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from random import Random

from slopewise.lab import discovery


@dataclass(frozen=True)
class Exercise:
    #: What fills the question and the worked solution, beside `answer`.
    values: Mapping[str, object]
    answer: float
    #: Where each slip leads, by its key under the lesson's `slips`.
    slips: Mapping[str, float]

    def judge(self, given: float) -> str:
        """`right`, `wrong`, or the name of the slip that explains this answer."""
        known = {"right": self.answer, **self.slips}
        return next((name for name, at in known.items() if abs(given - at) <= _leeway(at)), "wrong")

    @property
    def is_telling(self) -> bool:
        """Whether the answer and all the slips can be told apart."""
        pairs = combinations([self.answer, *self.slips.values()], 2)
        return all(abs(a - b) > _leeway(a) + _leeway(b) for a, b in pairs)


def of(lesson: str) -> dict[str, Callable[[Random], Exercise]]:
    if lesson not in discovery.names(__name__):
        return {}
    return {make.__name__: make for make in discovery.module(__name__, lesson).EXERCISES}


def draw(lesson: str, name: str, seed: int) -> Exercise:
    make, random = of(lesson)[name], Random(f"{name} {seed}")
    while not (exercise := make(random)).is_telling:
        pass
    return exercise


def listed(values: list[float] | list[int]) -> str:
    """Numbers in order, as `(1, 2.5, -3)`."""
    return "(" + ",\N{NO-BREAK SPACE}".join(f"{value:g}" for value in values) + ")"


def _leeway(value: float) -> float:
    """Room for rounding to three significant digits."""
    return 0.005 * abs(value) + 1e-9
