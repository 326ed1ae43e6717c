"""The player's scene, reached as every carrier reaches it."""

import json
import re
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slopewise.lab import scenes
from slopewise.lab.scenes.player import EXAMPLES, LONGEST_SPEC

MSE = scenes.call("player", {})["scene"]["originals"]["mse"]


def play(**state):
    return scenes.call("player", state)["scene"]


def opened_from(lesson, **state):
    """A lesson's scene, and the call that its link opens in the player."""
    scene = scenes.call(lesson, state)["scene"]
    return scene, play(**dict(parse_qsl(scene["player"])))["call"]


@pytest.mark.parametrize("spec", [name for name in EXAMPLES if name != "own"])
def test_each_example_passes_and_each_of_its_functions_has_arguments_that_work(spec):
    scene = play(spec=spec)
    assert scene["passed"] == len(scene["checks"]) > 0
    for function in scene["functions"]:
        assert play(spec=spec, call=function)["call"]["fault"] is None, function


@given(st.lists(st.tuples(*[st.floats(-1000, 1000)] * 2), min_size=1, max_size=6), st.data())
def test_the_link_from_mse_computes_the_lessons_loss(points, data):
    p, t = zip(*points, strict=True)
    reduction = data.draw(st.sampled_from(["mean", "sum", "none"]))
    scene, call = opened_from(
        "mse", p=p, t=t, reduction=reduction, step=data.draw(st.integers(0, 2))
    )
    losses = json.loads(call["written"][0][1] if call["written"] else f"[{call['result']}]")
    wanted = scene["loss"] if reduction == "none" else [scene["loss"]]
    assert losses[: len(wanted)] == pytest.approx(wanted, rel=1e-4, abs=0.01)


@pytest.mark.parametrize(
    "state", [{}, {"x": [-1, 2], "lr": 1e-7, "step": 3}, {"lr": 9, "step": 99}]
)
def test_the_link_from_descent_takes_the_lessons_next_step(state):
    scene, call = opened_from("gradient-descent", **state)
    w, b = (float(part.partition("=")[2].strip(" }")) for part in call["result"].split(","))
    assert [w, b] == pytest.approx(scene["next"], rel=1e-5)


def test_a_step_shows_its_line_and_what_has_just_changed():
    now = play(call="backward", step=4)["call"]["now"]
    assert "grad[i] =" in MSE.splitlines()[now["line"] - 1]
    fresh = {each["name"]: each["value"] for each in now["variables"] if each["isFresh"]}
    assert fresh == {"grad": "[0.33333334, 0.0, 0.0]", "i": "1"}
    reply = scenes.call("player", {"step": 10**6})
    assert reply["state"]["step"] == reply["scene"]["call"]["last"]
    assert reply["scene"]["call"]["now"]["where"] == "forward returns 0.41666666."


def test_only_breaking_backward_does_that_task():
    def reply(old, new):
        return play(_source=MSE.replace(old, new, 1))["tasks"][1]["reply"]

    assert reply("= 2.0 *", "= 1.0 *") == "Caught by backward_matches_finite_differences."
    assert reply("error * error", "error") is None


@pytest.mark.parametrize("spec", [name for name in EXAMPLES if name != "own"])
def test_in_every_example_the_task_tells_backward_from_forward(spec):
    original = play()["originals"][spec]

    def edited(text, function, old, new):
        start = text.index(f"fn {function}(")
        return text[:start] + re.sub(old, new, text[start:], count=1)

    def is_done(text):
        scene = play(spec=spec, _source=text)
        assert scene["passed"] < len(scene["checks"])
        return bool(scene["tasks"][1]["reply"])

    assert is_done(edited(original, "backward", r"(grad\[i\] =|scale =) ", r"\1 -"))
    commented = edited(original, "backward", "{", "{ // Seen.")
    assert not is_done(edited(commented, "forward", r"\n    return ", r"\g<0>-"))


def test_a_fraction_in_an_argument_is_one_and_in_a_spec_gets_a_warning():
    call = play(args="predictions=[1/2, -3/4]\ntargets=[4/2, 0]")["call"]
    assert float(call["result"]) == (1.5**2 + 0.75**2) / 2
    source = "fn f(n: i32) -> f32 { return 1 / 2 * (n as f32); }"
    scene = play(_source=source, args="n=6/2")
    assert (scene["call"]["result"], scene["warnings"][0]["column"]) == ("0.0", 30)
    assert play(_source=source, args="n=1/2")["call"]["fault"]["argument"] == "n"


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        ("return 1 / 2;", True),
        ("return x * (1 + -(1 / 2));", True),
        ("return x * HALF;", True),
        ("const h = 1 / 2; return h * x;", True),
        ("return if (x < 1 / 2) x else 0.0;", True),
        ("return (n / 2) as f32;", True),
        ("return @floatFromInt(n / 2);", True),
        ("return first([1 / 2, 1]);", True),
        ("const v = [1 / 2, 1]; return first(v);", True),
        ("return 4 / 2 * x;", False),
        ("return 1.0 / 2 + x / 2;", False),
        ("return if (n / 2 > HALF) x else 0.0;", False),
        ("const v = [x, x]; return v[n / 2];", False),
    ],
)
def test_integer_division_is_warned_of_where_it_meets_a_float(body, warns):
    helpers = "const HALF = 1 / 2;\nfn first(v: []const f32) -> f32 { return v[0]; }\n"
    scene = play(_source=helpers + f"fn f(x: f32, n: i32) -> f32 {{ {body} }}")
    assert (scene["problems"], len(scene["warnings"])) == ([], warns)


@pytest.mark.parametrize("five", ["[2] ** 5", " [2, 2, 2, 2, 2,]", "[@max(1, 2), 2, 2, 2, 2]"])
def test_an_output_is_as_long_as_the_input_however_that_is_spelt(five):
    call = play(call="backward", args=f"predictions={five}\ntargets=[1] ** 5")["call"]
    assert call["written"] == [("grad", "[0.4, 0.4, 0.4, 0.4, 0.4]")]


def test_no_message_advises_an_option_that_the_player_lacks():
    scene = play(_source="use base::types;\nfn f() -> f32 { return totl; }\ntest t then f() > 0")
    assert "only math::constants" in scene["call"]["fault"]["message"]
    assert "root" not in json.dumps([scene["problems"], scene["checks"], scene["call"]])


def test_a_fault_points_at_its_argument_or_its_line():
    assert play(args="targets=[1, oops]")["call"]["fault"]["argument"] == "targets"
    call = play(args="targets=[1]", step=99)["call"]
    assert "assert(" in MSE.splitlines()[call["fault"]["line"] - 1]
    assert call["now"]["line"] == call["fault"]["line"]
    (problem,) = play(_source="module A;\nfn f() -> f32 { return 1.0 +; }")["problems"]
    assert (problem["line"], problem["column"]) == (2, 29)


def test_a_long_call_is_recorded_in_part_and_still_returns():
    source = "fn f() -> i64 { var n: i64 = 0; for (0..5000) |_| { n += 1; } return n; }"
    scene = play(_source=source, step=10**6)
    assert scene["call"]["result"] == "5000"
    assert "Only the first 1,000" in scene["call"]["now"]["where"]
    assert scene["tasks"][0]["reply"] is None


def test_text_past_the_limit_is_refused_and_stays_out_of_the_link():
    reply = scenes.call("player", {"_source": " " * (LONGEST_SPEC + 1)})
    assert "100,000" in reply["error"]["message"]
    assert "error" in scenes.call("player", {"_source": ["not text"]})


@given(st.integers(0, len(MSE)), st.integers(0, 30), st.text(max_size=4), st.text(max_size=8))
def test_any_edit_and_any_argument_get_a_scene(at, cut, typed, argument):
    scene = play(_source=MSE[:at] + typed + MSE[at + cut :], args=f"targets={argument}", step=3)
    json.dumps(scene, allow_nan=False)
    assert scene["isRead"] or scene["problems"][0]["line"]
