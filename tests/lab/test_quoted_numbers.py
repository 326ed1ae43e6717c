"""The numbers that lessons 3 to 9 quote, and the answers to their questions, against the scenes."""

import re

import numpy as np
import pytest
from pytest import approx

import slopewise as sw
from slopewise.lab import scenes
from slopewise.lab.lessons import course
from slopewise.lab.scenes.learning_rate import METRES, PRICES


def scene(name, /, **state):
    return scenes.call(name, state)["scene"]


def predicted(name, question):
    """The scene that the answer to a question shows."""
    tasks = ((stage, task) for stage in course("en")[name].stages for task in stage.tasks)
    [state] = [
        stage.state | task.then for stage, task in tasks if task.key == f"predict-{question}"
    ]
    return scene(name, **state)


def assert_quotes(name, *figures):
    """Each figure is a value and the way in which the lesson writes it, without its sign."""
    written = re.findall(r"\d+(?:\.\d+)?", repr(course("en")[name]))
    for value, text in figures:
        assert text in written
        assert f"{abs(value):.{len(text.partition('.')[2])}f}" == text


def test_the_numbers_of_batches():
    first, best = scene("batches"), predicted("batches", "zero")
    assert (first["predictions"][0], first["loss"]) == (6, 9)
    assert np.diag(first["pairs"]).tolist() == [-1, 1, -3, -5]
    assert scene("batches", shape="column")["computed"] == 27.5
    X, y = np.column_stack([first["X"], np.ones(4)]), np.array(first["y"])
    assert np.linalg.lstsq(X, y)[0] == approx([3, 1, 2])
    assert (best["loss"], np.abs(np.diag(best["pairs"])).tolist()) == (1, [1] * 4)
    assert predicted("batches", "column")["computed"] == 31.5
    # The false loss is that of a table in which every row meets every target.
    assert np.linalg.lstsq(X.repeat(4, axis=0), np.tile(y, 4))[0] == approx([0, 0, 11.5], abs=1e-9)
    with pytest.raises(sw.InputError, match="shape"):
        sw.mse(y[:, None], y)


def test_the_numbers_of_the_chain_rule():
    first, negative = scene("chain-rule"), predicted("chain-rule", "negative")
    assert [link["from"][1] for link in first["links"]] == [2.5, 1.5, 2.25]
    assert [link["slope"] for link in first["links"]] == [2, 1, 3]
    assert (first["forWeight"], first["changes"][-1]) == (6, 4)
    assert first["overSquare"] == 4
    assert [link["slope"] for link in predicted("chain-rule", "product")["links"]] == [3, 1, 4]
    assert (negative["forPrediction"], negative["forWeight"]) == (3, -6)


def test_the_numbers_of_gradients():
    first = scene("gradients")
    assert (first["slopes"], np.hypot(*first["slopes"]).round(2)) == ([-2.6, -4.2], 4.94)
    measured = [scene("gradients", nudge=h)["measured"] for h in (1, 0.01)]
    assert measured == approx([-2.1, -2.595])
    assert "26.6°" in predicted("gradients", "aim")["aimCaption"]
    assert predicted("gradients", "tiny")["measured"] == 0
    assert -9 < min(first["errors"], key=lambda point: point[1])[0] < -7
    assert predicted("gradients", "other")["slopes"] == [0, -1.6]
    assert first["predictions"] == approx([-0.6, 0.4])
    assert scene("gradients", w=3, b=0)["slopes"] == [0, -1]
    condition = sw.analyze([0, 1], [1, 3]).condition
    assert round(np.degrees(np.arcsin((condition - 1) / (condition + 1)))) == 48  # Kantorovich.


def test_the_numbers_of_the_learning_rate_lesson():
    metres, crawl = scene("learning-rate"), predicted("learning-rate", "flat-curve")
    steep, flat = ((1 - each["factor"]) / 0.1 for each in metres["directions"].values())
    assert_quotes(
        "learning-rate",
        (steep, "4.48"),
        (flat, "0.389"),
        (metres["marks"]["limit"], "0.446"),
        (metres["marks"]["fastest"], "0.411"),
        (crawl["marks"]["limit"], "0.0000696"),
        (crawl["heights"][0], "26.8"),
        (crawl["heights"][5], "3.05"),
        (crawl["loss"], "3.04"),
        (crawl["least"], "0.182"),
        (steep / flat, "11.5"),
    )
    assert round(sw.analyze(100 * METRES, PRICES).condition, -2) == 47_300
    assert round(2 / crawl["marks"]["limit"], -2) == 28_700
    land = sw.analyze(METRES, PRICES)
    assert land.steps_needed(0.4) < land.steps_needed(land.lr_best)


def test_each_prediction_about_the_rate_comes_true():
    zigzag, small, crawl, scaled = (
        predicted("learning-rate", name)
        for name in ("zigzag", "small-rate", "flat-curve", "scaling")
    )
    gliding = scene("learning-rate")
    assert zigzag["directions"]["steep"]["factor"] < 0 < gliding["directions"]["steep"]["factor"]
    outcomes = [each["outcome"]["id"] for each in (gliding, zigzag, small, crawl, scaled)]
    assert outcomes == ["unfinished", "converged", "diverged", "unfinished", "converged"]
    assert 140 < 0.01 / small["marks"]["limit"] < 150
    assert abs(crawl["params"][1]) < 0.01
    assert 600_000 < sw.analyze(100 * METRES, PRICES).steps_needed(3e-5) < 700_000
    assert "looks flat" in crawl["curveCaption"]
    assert "looks flat" not in gliding["curveCaption"]
    assert scaled["params"] == approx(np.polyfit(100 * METRES, PRICES, 1))
    assert scaled["path"][1] == approx(scaled["contours"]["centre"])


def test_the_numbers_of_the_race():
    plain, ball, adam = scene("optimizers")["lanes"]
    slow = sw.fit([0.1, 0.2, 0.3, 0.4], [2, 2.4, 3.6, 4], lr=0.8, steps=200)
    assert plain["heights"] == approx(slow.excess[:151])
    arrivals = (slow.excess > 1e-3).sum(), ball["arrival"], adam["arrival"]
    assert_quotes("optimizers", *zip(arrivals, ["165", "44", "96"], strict=True))
    slopes = np.array(plain["path"][1]) / 0.8
    assert_quotes("optimizers", (slow.landscape.lr_limit, "0.94"), (slopes[0], "1.68"))
    assert (slopes[1], adam["path"][1]) == (approx(6), [0.5, 0.5])


def test_the_costs_that_the_question_quotes():
    curve = predicted("likelihood", "doubled")["curve"]
    costs = np.interp([0, 1, 2], curve["residuals"], curve["costs"])
    assert costs - costs[0] == approx([0, 0.5, 2], abs=0.01)


def test_the_numbers_of_the_outlier():
    clean, pulled = scene("likelihood"), predicted("likelihood", "outlier")
    assert np.polyfit([0, 8], pulled["lines"]["mse"], 1) == approx(
        np.polyfit(pulled["x"], pulled["y"], 1)
    )
    slopes = clean["slopes"]["mse"], *pulled["slopes"].values()
    assert_quotes("likelihood", *zip(slopes, ["0.75", "0.04", "0.52", "0.62"], strict=True))


def test_the_numbers_of_overfitting():
    free, held_back = (scene("linear-regression", l2=l2) for l2 in (0, 0.1))
    ends = *free["exactLosses"].values(), held_back["exactLosses"]["held"]
    assert_quotes("linear-regression", *zip(ends, ["1.96", "19.6", "5.9"], strict=True))
    assert_quotes("linear-regression", (ends[0] ** 0.5, "1.4"), (ends[1] ** 0.5, "4.4"))
    assert min(free["curves"]["held"]) < ends[1] / 3  # Stopping early helps.
    more = predicted("linear-regression", "more-rows")["losses"]
    assert 2 < more["train"] / ends[0] < 3
    assert more["held"] < 5
