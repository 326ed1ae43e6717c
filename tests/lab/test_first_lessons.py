"""Every number that the first two lessons state, against their scenes and against hand working."""

import numpy as np
from pytest import approx

from slopewise.lab import scenes
from slopewise.lab.lessons import course


def shown(lesson, /, **state):
    return scenes.call(lesson, state)["scene"]


def revealed(lesson, question):
    (state,) = (item["state"] for item in course("en")[lesson].predict if item["id"] == question)
    return shown(lesson, **state)


def test_the_predictions_of_mse_and_descent_come_true():
    typical = revealed("mse", "typical")
    assert (typical["loss"], typical["misses"]) == (4, [2, 2, 2])
    assert shown("mse", step=1)["predictions"][2] == approx(2.2)
    assert revealed("mse", "sum")["predictions"][2] == approx(2.6)
    losses = revealed("gradient-descent", "one-fall")["run"]["heights"]
    assert np.round(losses, 2)[[0, 1, 30]].tolist() == [1, 0.52, 11.85]
