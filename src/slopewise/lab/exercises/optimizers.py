"""Exercises on momentum, Adam and batches."""

from random import Random

import numpy as np

from slopewise.api import fit, minimize
from slopewise.engine.optimizers import Adam, GradientDescent, Momentum, Optimizer
from slopewise.lab.exercises import Exercise


def _path(start: float, lr: float, method: Optimizer) -> list[float]:
    """Two steps on w²."""
    return [float(w) for w in minimize(lambda w: (w * w, 2 * w), start, lr, 2, method).path]


def momentum(random: Random) -> Exercise:
    start, lr = random.randint(2, 9), random.choice([0.1, 0.2])
    decay = random.choice([0.5, 0.8, 0.9])
    _, first, second = _path(start, lr, Momentum(decay))
    velocity = (first - second) / lr
    slips = {
        "no_memory": _path(start, lr, GradientDescent())[2],
        "old_gradient": first - lr * (decay + 1) * 2 * start,
        "no_decay": first - lr * 2 * (start + first),
        "one_step": first,
    }
    values = {"start": start, "lr": lr, "decay": decay, "first": first, "velocity": velocity}
    return Exercise(values | {"g1": 2 * start, "g2": 2 * first}, second, slips)


def adam(random: Random) -> Exercise:
    start, lr = random.choice([-6, -4, -3, 2, 3, 5]), random.choice([0.1, 0.2, 0.3])
    first = _path(start, lr, Adam())[1]
    slips = {"plain": _path(start, lr, GradientDescent())[1], "uphill": 2 * start - first}
    return Exercise({"start": start, "lr": lr, "g": 2 * start}, first, slips)


def epochs(random: Random) -> Exercise:
    rows, size = random.choice([50, 70, 100, 150]), random.choice([8, 16, 32])
    passes = random.randint(2, 6)
    x = np.linspace(0, 1, rows)
    steps = fit(x, x, lr=0.1, batch_size=size, epochs=passes).steps
    slips = {
        "dropped_rest": rows // size * passes,
        "one_epoch": steps / passes,
        "per_epoch": passes,
        "per_row": rows * passes,
    }
    values = {"rows": rows, "size": size, "passes": passes, "each": steps // passes}
    return Exercise(dict(values), int(steps), slips)


EXERCISES = [momentum, adam, epochs]
