"""The scenes of the first two lessons, against the numbers that their stages quote."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import slopewise as sw
from slopewise.lab import scenes
from slopewise.lab.lessons import course

BY_HAND = {"e1": "-1", "e2": "−3", "dw": "-3", "db": "-4", "w": "0,3", "b": "2/5"}
LOOP = {"dw": "2*mean(e*x)", "db": "2*mean(e)", "w": "w - lr*dw", "b": "b - lr*db"}


def descent(scene=None, lang="en", **state):
    state |= {"_scene": scene} if scene else {}
    return scenes.call("gradient-descent", state, lang)["scene"]


def answered(slug, question):
    """The scene that the answer to a question shows."""
    stages = course("en")[slug].stages
    (state,) = [s.state | task.then for s in stages for task in s.tasks if task.id == question]
    return scenes.call(slug, state)["scene"]


def test_the_answers_come_true():
    typical = answered("mse", "typical")
    assert (typical["loss"], typical["rmse"], typical["squares"]) == (4, 2, [4, 4, 4])
    assert scenes.call("mse", {"step": 1})["scene"]["predictions"][2] == pytest.approx(2.2)
    assert answered("mse", "sum")["predictions"][2] == pytest.approx(2.6)
    losses = answered("gradient-descent", "one-fall")["run"]["heights"]
    assert [losses[0], losses[1], losses[30]] == pytest.approx([1, 0.52, 11.85], abs=0.005)
    assert descent("slicing")["slope"] == pytest.approx(-3)
    assert descent("slicing", w=3)["loss"] == pytest.approx(0.5)


def tokens(node):
    return [n for child in node[2:] for n in tokens(child)] if isinstance(node, list) else [node]


def test_working_never_subtracts_numbers_that_look_equal():
    assert "−" not in tokens(scenes.call("mse", {"step": 31})["scene"]["gradientFormulas"][0])
    assert "−" in tokens(scenes.call("mse", {"step": 1})["scene"]["gradientFormulas"][0])


@pytest.mark.parametrize(
    ("state", "outcome"),
    [
        ({"lr": 0.8}, "unfinished"),
        ({"lr": 0.8, "step": 1}, "diverged"),
        ({"lr": 0.8, "step": 1, "start": [4, 0]}, "unfinished"),
        ({"lr": 0.8, "step": 5, "start": [2, 1]}, "converged"),
    ],
)
def test_a_run_has_diverged_only_once_its_loss_has_risen(state, outcome):
    assert descent(**state)["outcome"]["id"] == outcome


def test_a_line_leaves_a_dot_once_it_is_let_go():
    held = {"tried": [0, 0], "line": [1, 1]}
    assert len(descent("fitting", _held="yes", **held)["dots"]) == 1
    assert [dot["loss"] for dot in descent("fitting", **held)["dots"]] == [5, 0.5]


def test_the_update_by_hand_lowers_the_loss():
    scene = descent("by_hand", **BY_HAND)
    assert (scene["loss"], scene["reached"]) == (pytest.approx(2.825), {"update": True})


@pytest.mark.parametrize(
    ("name", "typed", "slip"),
    [
        ("e2", "3", "wrong_sign"),
        ("e2", "9", "squared"),
        ("dw", "-1.5", "forgot_2"),
        ("dw", "-4", "forgot_x"),
        ("db", "-8", "forgot_n"),
        ("db", "-3", "extra_x"),
        ("w", "-0.3", "uphill"),
        ("w", "3", "forgot_rate"),
        ("b", "0.37", "new_w"),
        ("b", "7", "wrong"),
    ],
)
def test_a_slip_by_hand_is_named(name, typed, slip, lang):
    scene = descent("by_hand", lang, **BY_HAND | {name: typed})
    assert {each[0]: each[2] for each in scene["blanks"] if each[2] != "right"} == {name: slip}
    assert (bool(scene["reply"]), scene["reached"]) == (True, {"update": False})


def test_an_earlier_run_keeps_its_colour_when_the_oldest_is_dropped():
    state = {"_scene": "trials", "lr": 0.75, "played": [0.1, 0.01, 0.5, 0.8, 0.6]}
    kept = scenes.call("gradient-descent", state)["scene"]["kept"]
    assert [run["lr"] for run in kept] == [0.6, 0.01, 0.5, 0.8]


def test_the_limit_is_bracketed_by_runs_that_were_played_to_their_end():
    def is_bracketed(lr, step=30):
        return descent("trials", played=[0.5, 0.8], lr=lr, step=step)["reached"]["bracket"]

    assert [is_bracketed(lr) for lr in (0.7, 0.75, 0.76, 0.77)] == [False, True, True, False]
    assert not is_bracketed(0.75, step=29)


@pytest.mark.parametrize(
    "code",
    [
        {},
        {"dw": "2/len(x) * np.sum((w*x + b - y) * x)"},
        {"dw": "mean(x*e)", "w": "w - 2*lr*dw"},
        {"b": "b - 0.1*db"},
    ],
)
def test_any_right_loop_takes_the_path_of_fit(code):
    scene = descent("loop", **LOOP | code)
    assert scene["reached"] == {"loop": True}
    assert np.array(scene["path"]) == pytest.approx(sw.fit([0, 1], [1, 3], lr=0.1, steps=30).path)


@pytest.mark.parametrize(
    ("name", "typed", "slip"),
    [
        ("dw", "mean(e*x)", "half"),
        ("dw", "2*mean((y - w*x - b)*x)", "sign"),
        ("dw", "2*sum(e*x)", "sum"),
        ("dw", "sum(e*x)", "bare_sum"),
        ("dw", "2*mean(e)", "no_x"),
        ("dw", "2*mean(e*x**2)", "wrong"),
        ("dw", "-3", "wrong"),
        ("db", "2*mean(e*x)", "extra_x"),
        ("w", "w + lr*dw", "uphill"),
        ("w", "w - dw", "no_rate"),
        ("w", "-lr*dw", "no_old"),
        ("w", "lr*dw", "only_step"),
        ("b", "b - lr*dw", "swapped"),
        ("b", "b/(w - w)", "wrong"),
        ("dw", "2*e*x", "unreadable"),
        ("dw", "2*mean(e*z)", "unreadable"),
        ("dw", "2*mean(e*x^1)", "unreadable"),
        ("dw", "2*mean(e*x", "unreadable"),
        ("db", "dw", "unreadable"),
    ],
)
def test_a_slip_in_the_loop_is_named(name, typed, slip, lang):
    scene = descent("loop", lang, **LOOP | {name: typed})
    assert {key: each for key, each in scene["verdicts"].items() if each != "right"} == {name: slip}
    assert (bool(scene["reply"]), scene["reached"]) == (True, {"loop": False})


def test_a_loop_that_suits_only_two_points_is_told_so():
    assert "not on three others" in descent("loop", **LOOP | {"db": "sum(e)"})["reply"]


def test_hints_come_by_degrees_and_the_last_is_the_code():
    hints = [descent("loop", dw=LOOP["dw"], hints=[0, n, 0, 0])["hint"] for n in range(4)]
    assert [hint["index"] for hint in hints] == [1] * 4
    assert ["2 * mean(e)" in hint["text"] for hint in hints] == [False, False, False, True]
    assert len({hint["text"] for hint in hints}) == 4


PIECES = ["w", "e", "x", "dw", "n", "0", "1e300", "mean(", "sum(", "log(", ")", "*", "/", "-", "**"]


@given(st.sampled_from(list(LOOP)), st.lists(st.sampled_from(PIECES), max_size=6))
def test_any_code_gets_a_finite_picture(name, pieces):
    json.dumps(descent("loop", **LOOP | {name: " ".join(pieces)}), allow_nan=False)
