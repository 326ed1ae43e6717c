"""Exercises on the mean squared error and its gradient."""

from random import Random

import numpy as np

from slopewise.engine.losses import half_mse, mae, mse
from slopewise.lab.exercises import Exercise, listed


def _points(random: Random) -> tuple[list[float], list[float]]:
    targets = [float(random.randint(1, 6)) for _ in range(random.choice([3, 4]))]
    return [t + random.choice([-3, -2, -1, -0.5, 0.5, 1, 2, 3]) for t in targets], targets


def loss(random: Random) -> Exercise:
    p, t = _points(random)
    values = {"p": listed(p), "t": listed(t), "n": len(t), "squares": listed(mse(p, t, "none"))}
    slips = {
        "forgot_n": mse(p, t, "sum"),
        "forgot_square": mae(p, t),
        "halved": half_mse(p, t),
        "squared_last": mse(np.mean(p), np.mean(t)),
    }
    return Exercise(values, mse(p, t), slips)


def gradient(random: Random) -> Exercise:
    p, t = _points(random)
    i = random.randrange(len(t))
    slope = float(mse.grad(p, t)[i])
    values = {"p": listed(p), "t": listed(t), "n": len(t), "i": i + 1, "pi": p[i], "ti": t[i]}
    slips = {
        "forgot_2": float(half_mse.grad(p, t)[i]),
        "forgot_n": float(mse.grad(p, t, "sum")[i]),
        "wrong_sign": -slope,
    }
    return Exercise(values, slope, slips)


def bottom(random: Random) -> Exercise:
    p, t = _points(random)
    best = [t[0], *p[1:]]
    values = {"p": listed(p), "t": listed(t), "n": len(t), "ti": t[0]}
    slips = {"said_zero": 0.0, "forgot_n": mse(best, t, "sum"), "dropped": mse(p[1:], t[1:])}
    return Exercise(values | {"squares": listed(mse(best, t, "none"))}, mse(best, t), slips)


EXERCISES = [loss, gradient, bottom]
