"""Exercises on `Xw + b`, and on the shapes of its differences."""

from random import Random

import numpy as np

from slopewise.engine.losses import mse
from slopewise.lab.exercises import Exercise, listed


def row(random: Random) -> Exercise:
    X = np.array([[random.randint(0, 5) for _ in range(2)] for _ in range(3)])
    w, b, i = random.sample([-2, -1, 2, 3, 4], 2), random.randint(1, 5), random.randrange(3)
    values = {"rows": [listed(each) for each in X.tolist()], "w": listed(w), "b": b, "i": i + 1}
    slips = {"forgot_b": X[i] @ w, "b_twice": X[i] @ w + 2 * b, "swapped": X[i] @ w[::-1] + b}
    terms = {"terms": listed((X[i] * w).tolist())}
    return Exercise(values | terms, float(X[i] @ w + b), slips)


def count(random: Random) -> Exercise:
    n = random.randint(5, 30)
    return Exercise({"n": n}, n * n, {"paired": n, "stacked": 2 * n})


def stretched(random: Random) -> Exercise:
    y = random.sample(range(1, 8), 2)
    p = [target + random.choice([-1, 0, 1]) for target in y]
    left, right = np.broadcast_arrays(np.array(p)[:, None], y)
    values = {"p": p, "y": y, "differences": listed((left - right).ravel().tolist())}
    slips = {"true_loss": mse(p, y), "by_rows": mse(left, right, "sum") / len(y)}
    return Exercise(values, mse(left, right), slips)


EXERCISES = [row, count, stretched]
