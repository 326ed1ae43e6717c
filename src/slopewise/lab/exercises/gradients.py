"""Exercises on partial derivatives, the gradient's length, and measuring a slope."""

import math
from random import Random

from slopewise.engine.losses import mse
from slopewise.lab.exercises import Exercise, listed


def partial(random: Random) -> Exercise:
    (k, c), (w, b) = random.sample(range(2, 6), 2), random.sample(range(1, 5), 2)
    slips = {
        "other_slope": c * w + 2 * b,
        "dropped_mixed": 2 * k * w,
        "moved_both": 2 * k * w + c * b + c * w + 2 * b,
        "height": k * w * w + c * w * b + b * b,
    }
    return Exercise({"k": k, "c": c, "w": w, "b": b}, float(2 * k * w + c * b), slips)


def steepest(random: Random) -> Exercise:
    scale, sides = random.choice([0.5, 1, 2]), random.choice([(3, 4), (5, 12), (8, 6), (15, 8)])
    slopes = [scale * side * random.choice([-1, 1]) for side in sides]
    sizes, length = [abs(slope) for slope in slopes], math.hypot(*slopes)
    slips = {"added": sum(sizes), "larger": max(sizes), "forgot_root": length**2}
    return Exercise({"slopes": listed(slopes), "square": length**2}, length, slips)


def measure(random: Random) -> Exercise:
    w, target, nudge = random.randint(1, 6), random.randint(1, 6), random.choice([0.1, 0.2, 0.5])
    before, after = mse([w], [target]), mse([w + nudge], [target])
    rise = after - before
    values = {
        "w": w,
        "target": target,
        "nudge": nudge,
        "moved": w + nudge,
        "before": before,
        "after": after,
    }
    slips = {
        "exact": float(mse.grad([w], [target])[0]),
        "forgot_nudge": rise,
        "backwards": -rise / nudge,
    }
    return Exercise(values, rise / nudge, slips)


EXERCISES = [partial, steepest, measure]
