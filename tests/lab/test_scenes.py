import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.lab import discovery, scenes
from slopewise.lab.fields import FieldError, read_number
from slopewise.words import languages

NAMES = discovery.names(scenes.__name__)
JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
NUMBERS = st.floats(-100, 100) | st.sampled_from([0, 1, 99.99, 100, 1e-200])
PAIRS = st.lists(NUMBERS, min_size=2, max_size=2)


def descent(**state):
    return scenes.call("gradient-descent", state)["scene"]


def text(node):
    """A formula as it reads, without its layout."""
    if isinstance(node, list):
        return ("/" if node[0] == "mfrac" else "").join(map(text, node[2:]))
    return node if isinstance(node, str) else f"{node:.4g}"


@pytest.mark.parametrize(
    "typed", ["0,4167", " .4167 ", "5/12", "−5 / −12", "4.167E-1", "０。４１６７"]
)
def test_numbers_are_read_as_people_type_them(typed):
    assert read_number(typed, "answer") == pytest.approx(5 / 12, rel=1e-3)


@pytest.mark.parametrize(
    "typed", ["", "nan", "inf", "1e999", "1/0", "1,2,3", "1 2", "1_0", True, None]
)
def test_what_is_not_one_finite_number_is_refused(typed):
    with pytest.raises(FieldError):
        read_number(typed, "answer")


def test_the_loss_and_gradient_are_written_out():
    scene = scenes.call("mse", {})["scene"]
    written = "".join(map(text, scene["lossFormulas"]))
    assert written == "L=1/3[(1.5−1)2+(2−2)2+(2−3)2]=0.25+0+1/3=0.4167"
    assert text(scene["gradientFormulas"][2]) == "∂L/∂p3=2(2−3)/3=-0.6667"
    assert scene["downhill"] == pytest.approx([-1 / 3, 0, 2 / 3])
    assert scene["bowl"]["bottom"] == pytest.approx([3, 1 / 12])


def test_the_first_update_is_written_out():
    scene = descent()
    assert [text(line) for stage in scene["update"].values() for line in stage] == [
        "p1=0·0+0=0",
        "p2=0·1+0=0",
        "e1=0−1=-1",
        "e2=0−3=-3",
        "∂L/∂w=2/2[(-1)·0+(-3)·1]=-3",
        "∂L/∂b=2/2[-1+(-3)]=-4",
        "w←0−0.1·(-3)=0.3",
        "b←0−0.1·(-4)=0.4",
        "L=2.825",
    ]
    assert list(scene["marks"].values()) == pytest.approx([0.381966, 2 / 3, 0.763932])
    assert "26.6°" in scene["aimCaption"]


@pytest.mark.parametrize(
    ("lr", "opening"),
    [
        (0.38, "Steady"),
        (0.39, "Zigzag"),
        (2 / 3, "Fastest in the long run"),
        (0.76, "Zigzag"),
        (3 - 5**0.5, "On the limit"),
        (0.77, "Too high"),
    ],
)
def test_the_sentence_fits_the_rate(lr, opening):
    assert descent(lr=lr)["pace"].startswith(opening)


def test_the_lessons_cautions_are_true():
    assert descent(lr=0.8, step=1)["loss"] == pytest.approx(5.8)
    losses = descent(lr=0.8, start=[4, 0])["run"]["heights"]
    assert losses[1] < losses[0] < losses[-1]


def test_a_contour_joins_lines_of_equal_loss():
    contours = descent(x=[-1, 2], y=[4, 1], start=[2, -1])["contours"]
    (dw, db), angles = contours["direction"], np.arange(7)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    points = contours["centre"] + circle * contours["here"] @ [[dw, db], [-db, dw]]
    losses = ((points @ [[-1, 2], [1, 1]] - [4, 1]) ** 2).mean(axis=1)
    assert losses == pytest.approx((7**2 + 2**2) / 2)


@pytest.mark.parametrize("name", NAMES)
@given(data=st.data())
def test_junk_gets_a_scene_or_a_message(name, data):
    keys = st.sampled_from(list(scenes.call(name, {})["state"]))
    state = data.draw(st.dictionaries(keys, JUNK, max_size=2))
    reply = scenes.call(name, state, data.draw(st.sampled_from(languages())))
    json.dumps(reply, allow_nan=False)
    assert "scene" in reply or reply["error"]["message"]


@given(PAIRS, PAIRS, PAIRS, st.floats(1e-9, 100), st.integers(0, 2000))
def test_any_descent_is_finite_and_its_link_gives_it_back(x, y, start, lr, step):
    reply = scenes.call(
        "gradient-descent", {"x": x, "y": y, "start": start, "lr": lr, "step": step}
    )
    if "error" in reply:
        assert abs(x[0] - x[1]) < 0.01 or 0 < max(map(abs, y)) < 1e-140  # The engine's range.
        return
    json.dumps(reply, allow_nan=False)
    link = {key: ",".join(map(str, np.ravel(value))) for key, value in reply["state"].items()}
    assert scenes.call("gradient-descent", link) == reply


def test_scenes_need_nothing_that_a_browser_lacks():
    code = f"""if True:
        import sys
        absent = "numba polars starlette uvicorn jinja2 markdown_it matplotlib typer".split()
        sys.modules.update(dict.fromkeys(absent))
        from slopewise.lab import scenes
        assert all("scene" in scenes.call(name, {{}}) for name in {NAMES})"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_sentences_have_true_minus_signs_and_code_keeps_its_own(lang):
    assert "−2.6" in scenes.call("gradients", {}, lang)["scene"]["nudgeCaption"]
    assert "e−5" in scenes.call("learning-rate", {}, lang)["scene"]["curveCaption"]
    state = {"spec": "line_step", "call": "step", "args": "ys=[-1, -3]", "step": 10**6}
    assert "-0.3" in scenes.call("player", state, lang)["scene"]["call"]["now"]["where"]
