"""Exercises on the slopes along the chain from w to a squared residual."""

from random import Random

from slopewise.engine.losses import mse
from slopewise.lab.exercises import Exercise


def _point(random: Random) -> dict[str, float]:
    """One data point and one line, with the value and the slopes along their chain."""
    w, x = random.choice([-1.0, 1.0, 2.0, 3.0]), random.choice([-3.0, -2.0, 2.0, 3.0, 4.0])
    b, residual = float(random.randint(0, 3)), random.choice([-3, -2, -1.5, 1, 1.5, 2, 3])
    p = w * x + b
    for_p = float(mse.grad([p], [p - residual])[0])
    return {
        "w": w,
        "x": x,
        "b": b,
        "p": p,
        "y": p - residual,
        "e": residual,
        "dp": for_p,
        "dw": x * for_p,
    }


def weight(random: Random) -> Exercise:
    at = _point(random)
    slips = {
        "stopped_early": at["dp"],
        "added": at["x"] + 1 + at["dp"],
        "used_w": at["w"] * at["dp"],
        "forgot_2": at["dw"] / 2,
    }
    return Exercise(at, at["dw"], slips)


def intercept(random: Random) -> Exercise:
    at = _point(random)
    slips = {"used_x": at["dw"], "forgot_2": at["e"], "wrong_sign": -at["dp"]}
    return Exercise(at, at["dp"], slips)


def forecast(random: Random) -> Exercise:
    at, nudge = _point(random), random.choice([0.001, 0.002])
    slips = {"only_slope": at["dw"], "stopped_early": at["dp"] * nudge, "only_p": at["x"] * nudge}
    return Exercise({**at, "nudge": nudge}, at["dw"] * nudge, slips)


EXERCISES = [weight, intercept, forecast]
