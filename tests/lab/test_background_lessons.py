"""The background lessons: their scenes and exercises, against hand working."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from slopewise.lab import exercises, scenes


def scene(name, /, **state):
    return scenes.call(name, state)["scene"]


@pytest.mark.parametrize(("w", "b", "hits"), [([2, 2], 3, 2), ([2, 0.5], 4.5, 3)])
def test_the_reply_counts_the_rows_that_hit(w, b, hits):
    shown = scene("batches", w=w, b=b)
    assert np.sum(np.equal(shown["predictions"], shown["y"])) == hits
    assert shown["tasks"][0]["reply"].startswith(f"{hits} of the 4")


@pytest.mark.parametrize(("b", "p", "residual"), [(5.75, 10.75, -0.25), (5.9996, 11, 0)])
def test_a_residual_is_the_difference_of_the_numbers_on_show(b, p, residual):
    shown = scene("batches", b=b)
    assert (float(f"{shown['predictions'][2]:.4g}"), shown["pairs"][2][2]) == (p, residual)


@pytest.mark.parametrize(
    ("nudge", "cause"), [(1e-4, "bends"), (1e-13, "rounding"), (1e-17, "rounds back")]
)
def test_the_caption_names_what_spoils_a_measured_slope(nudge, cause):
    assert cause in scene("gradients", nudge=nudge)["nudgeCaption"]


@given(st.lists(st.floats(-10, 10), min_size=4, max_size=4), st.floats(0.001, 2))
def test_a_nudge_measures_the_product_of_the_slopes_plus_the_bend(numbers, nudge):
    w, x, b, y = numbers
    shown = scene("chain-rule", w=w, x=x, b=b, y=y, nudge=nudge)
    assert shown["changes"][-1] / nudge == approx(shown["forWeight"] + x * x * nudge, abs=1e-6)


@given(st.floats(-1, 5), st.floats(-2, 3), st.integers(-17, 0))
def test_anywhere_on_the_surface_the_slopes_are_right(w, b, power):
    shown = scene("gradients", w=w, b=b, nudge=f"1e{power}")
    json.dumps(shown, allow_nan=False)
    assert shown["slopes"] == approx([w + b - 3, w + 2 * b - 4], abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_answers_agree_with_working_the_question_by_hand(seed):
    def posed(lesson, name):
        """The answer, and the numbers in the English question."""
        question = scene("exercise", lesson=lesson, name=name, seed=seed)["question"]
        found = re.findall(r"-?\d+(?:\.\d+)?", question.replace("−", "-"), re.ASCII)
        return approx(exercises.draw(lesson, name, seed).answer, rel=1e-5), map(float, found)

    def slope(f, at):
        return (f(at + 1e-4) - f(at - 1e-4)) / 2e-4

    answer, (*X, w1, w2, b, i, _) = posed("batches", "row")
    assert answer == (np.reshape(X, (3, 2)) @ [w1, w2] + b)[int(i) - 1]
    answer, (n, *_) = posed("batches", "count")
    assert answer == (np.ones((int(n), 1)) - np.ones(int(n))).size
    answer, (p1, p2, *y) = posed("batches", "stretched")
    assert answer == np.mean((np.array([[p1], [p2]]) - y) ** 2)
    answer, (x, y, w, b) = posed("chain-rule", "weight")
    assert answer == slope(lambda w: (w * x + b - y) ** 2, w)
    answer, (x, y, w, b) = posed("chain-rule", "intercept")
    assert answer == slope(lambda b: (w * x + b - y) ** 2, b)
    answer, (x, miss, nudge) = posed("chain-rule", "forecast")
    assert answer == nudge * slope(lambda w: (miss + w * x) ** 2, 0)
    answer, (k, c, w, b, _) = posed("gradients", "partial")
    assert answer == slope(lambda w: k * w**2 + c * w * b + b**2, w)
    answer, (dw, db) = posed("gradients", "steepest")
    assert answer == abs(complex(dw, db))
    answer, (target, w, h) = posed("gradients", "measure")
    assert answer == ((w + h - target) ** 2 - (w - target) ** 2) / h
