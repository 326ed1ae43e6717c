"""Exercises on what a residual costs under each kind of noise."""

from random import Random

import numpy as np

from slopewise.engine.losses import Huber, half_mse, mae, mse
from slopewise.lab.exercises import Exercise, listed


def fall(random: Random) -> Exercise:
    before, after = ([random.choice(sizes) for _ in range(3)] for sizes in ([-3, 2, 4], [-1, 0, 1]))
    sigma = random.choice([0.5, 2.0, 3.0])
    old, new = (mse(residuals, np.zeros(3), "sum") for residuals in (before, after))
    answer = (old - new) / (2 * sigma**2)
    values = {"before": listed(before), "after": listed(after), "old": old, "new": new}
    slips = {"forgot_2": 2 * answer, "sigma_not_squared": answer * sigma, "averaged": answer / 3}
    return Exercise(values | {"sigma": sigma}, answer, slips)


def centre(random: Random) -> Exercise:
    y = [*random.sample(range(1, 10), 4), random.choice([30, 40, 60])]
    random.shuffle(y)
    best = min(y, key=lambda guess: mae([guess] * len(y), y))
    slips = {"mean": float(np.mean(y)), "unsorted": y[2], "midrange": (min(y) + max(y)) / 2}
    return Exercise({"y": listed(y), "sorted": listed(sorted(y))}, best, slips)


def huber(random: Random) -> Exercise:
    residual, delta = random.randint(4, 12), random.choice([1, 2, 3])
    slips = {
        "still_square": half_mse([residual], [0]),
        "forgot_shift": delta * mae([residual], [0]),
    }
    return Exercise({"residual": residual, "delta": delta}, Huber(delta)([residual], [0]), slips)


EXERCISES = [fall, centre, huber]
