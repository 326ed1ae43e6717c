"""Exercises with fresh numbers, and the slips that lead to their usual wrong answers.

Each module here is named after a lesson and lists, in `EXERCISES`, functions from a `Random` to
an `Exercise`. The sentences of one called `gradient` are the lesson's `exercises.gradient.*`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random

from slopewise.lab import discovery
from slopewise.lab.mathml import dusted

DIGITS = 3


@dataclass(frozen=True)
class Exercise:
    #: What fills the question and the worked solution, beside `answer`.
    values: Mapping[str, object]
    #: An `int` is a count, and must be given exactly. Anything else is asked to three digits.
    answer: float
    #: Where each slip leads, by its key under the lesson's `slips`.
    slips: Mapping[str, float]

    def judge(self, given: float) -> str:
        """`right`, `wrong`, or the name of the slip that explains this answer."""
        known = {"right": self.answer, **self.slips}
        return next((name for name, at in known.items() if self._matches(given, at)), "wrong")

    @property
    def is_telling(self) -> bool:
        """Whether the answer and all the slips can be told apart."""
        known = [self.answer, *self.slips.values()]
        return all(sum(self._matches(one, other) for other in known) == 1 for one in known)

    def _matches(self, given: float, value: float) -> bool:
        if isinstance(self.answer, int) or not dusted(value):
            return not dusted(given - value)
        # A value that lies halfway may be rounded either way.
        half_unit = 10.0 ** (math.floor(math.log10(abs(value))) - DIGITS + 1) / 2
        return abs(float(f"{given:.{DIGITS}g}") - value) <= half_unit * (1 + 1e-9)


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
    return "(" + ",\N{NO-BREAK SPACE}".join(f"{dusted(value):g}" for value in values) + ")"
