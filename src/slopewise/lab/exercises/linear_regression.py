"""Exercises on a model with two features and a penalty."""

from dataclasses import dataclass
from random import Random

import numpy as np

from slopewise.api import Run, fit
from slopewise.lab.exercises import Exercise, listed

RATE = 0.1


@dataclass(frozen=True)
class Setting:
    X: list[list[int]]
    y: list[int]
    params: list[int]
    l2: float

    @classmethod
    def drawn(cls, random: Random) -> "Setting":
        X = [list(row) for row in zip(*(random.sample(range(4), 3) for _ in "12"), strict=True)]
        params = [random.choice([2, 3]), random.choice([-2, -1]), random.choice([1, 2])]
        return cls(X, random.sample(range(1, 9), 3), params, random.choice([0.5, 2.0]))

    def run(self, l2: float, steps: int = 0) -> Run:
        return fit(self.X, self.y, lr=RATE, steps=steps, l2=l2, start=self.params)

    def values(self) -> dict[str, object]:
        plain = self.run(0)
        return {
            "rows": [listed(row) for row in self.X],
            "y": listed(self.y),
            "w": listed(self.params[:-1]),
            "b": self.params[-1],
            "l2": self.l2,
            "e": listed((plain.predict(self.X) - self.y).tolist()),
            "mse": plain.loss,
        }


def penalised(random: Random) -> Exercise:
    setting = Setting.drawn(random)
    l2, (*w, b) = setting.l2, setting.params
    plain, loss = setting.run(0).loss, setting.run(l2).loss
    slips = {
        "no_penalty": plain,
        "taxed_intercept": loss + l2 * b**2,
        "not_squared": plain + l2 * float(np.abs(w).sum()),
    }
    return Exercise(setting.values() | {"squares": (loss - plain) / l2}, loss, slips)


def update(random: Random) -> Exercise:
    setting = Setting.drawn(random)
    old = setting.params[0]
    plain, halved, new = (float(setting.run(k * setting.l2, 1).coef[0]) for k in (0, 0.5, 1))
    slips = {"no_penalty": plain, "forgot_2": halved, "uphill": 2 * old - new}
    slopes = {"slope": round((old - plain) / RATE, 12), "pull": (plain - new) / RATE}
    return Exercise(setting.values() | slopes | {"lr": RATE, "old": old}, round(new, 12), slips)


def held_out(random: Random) -> Exercise:
    setting = Setting.drawn(random)
    loss, unshifted = setting.run(0).loss, [*setting.params[:-1], 0]
    slips = {
        "kept_penalty": setting.run(setting.l2).loss,
        "forgot_n": loss * len(setting.y),
        "forgot_b": Setting(setting.X, setting.y, unshifted, 0).run(0).loss,
    }
    return Exercise(setting.values(), loss, slips)


EXERCISES = [penalised, update, held_out]
