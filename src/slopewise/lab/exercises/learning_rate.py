"""Exercises on curvature, and on the rates that it allows."""

from random import Random

import numpy as np

from slopewise.api import analyze, minimize
from slopewise.lab import pace
from slopewise.lab.exercises import Exercise, listed


def _marks(x: list[float], loss: str = "mse") -> dict[str, float]:
    return pace.marks(analyze(x, np.ones(len(x)), loss, intercept=False))


def shrink(random: Random) -> Exercise:
    curvature, lr = random.choice([2, 4, 6, 8]), random.choice([0.05, 0.1, 0.15, 0.2])
    distance = random.choice([2, 4, 5, 10])
    path = minimize(lambda d: (curvature * d * d / 2, curvature * d), distance, lr, 3).path.tolist()
    values = {"curvature": curvature, "lr": lr, "distance": distance, "factor": path[1] / distance}
    slips = {
        "one_step": path[1],
        "same_step": distance + 3 * (path[1] - distance),
        "removed": distance * (lr * curvature) ** 3,
    }
    return Exercise(values, path[3], slips)


def limit(random: Random) -> Exercise:
    x = [float(each) for each in sorted(random.sample(range(1, 9), 3))]
    marks = _marks(x)
    slips = {
        "overshoot": marks["overshoot"],
        "forgot_2": _marks(x, "half_mse")["limit"],
        "forgot_n": marks["limit"] / len(x),
        "forgot_square": 1 / float(np.mean(x)),
    }
    return Exercise({"x": listed(x), "curvature": 1 / marks["overshoot"]}, marks["limit"], slips)


def units(random: Random) -> Exercise:
    x, times = random.choice([0.5, 1.0, 2.0, 5.0]), random.choice([3, 4, 10, 12])
    before, after = (_marks([x * k, -x * k])["limit"] for k in (1, times))
    slips = {"not_squared": before / times, "unchanged": before, "wrong_way": before * times**2}
    return Exercise({"before": before, "times": times}, after, slips)


EXERCISES = [shrink, limit, units]
