"""Calling a spec from Python, with typed-in arguments, and step by step."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from slopewise import t27
from slopewise.t27 import limits

TEXT = """const Line = struct { w : f32, b : f32 };
enum Side { left, right }
var calls : u32 = 0;
fn square(x: f32) -> f32 {
    calls += 1;
    return x * x;
}
fn squares(v: []f32) {
    var i : usize = 0;
    while (i < v.len) : (i += 1) {
        v[i] = square(v[i]);
    }
}
fn pick(line: Line, side: Side, name: str) -> ?Line {
    return if (side == .left and name == "да") line else null;
}
fn spoil(v: []f32, at: u8) { v[0] = 7.0; v[at] = 1.0; }
fn count(n: u32) -> u32 { for (0..n) |_| { calls += 1; } return calls; }
"""


@pytest.fixture(scope="module")
def spec():
    return t27.loads(TEXT)


def test_signatures(spec):
    assert list(spec.functions) == ["square", "squares", "pick", "spoil", "count"]
    assert (
        str(spec.functions["pick"]) == "fn pick(line: Line, side: Side, name: []const u8) -> ?Line"
    )


def test_python_values_go_in_and_come_out(spec):
    line = {"w": 0.1, "b": 2}
    assert spec.call("pick", line, "left", "да") == {"w": float(np.float32(0.1)), "b": 2.0}
    assert spec.call("pick", line, "right", "да") is None


@pytest.mark.parametrize("make", [list, np.float32, np.float64])
def test_a_writable_view_is_written_back_unless_the_call_fails(spec, make):
    values = make([2.0, 3.0])
    assert spec.call("squares", values) is None
    with pytest.raises(t27.RunError):
        spec.call("spoil", values, 2)
    assert list(values) == [4, 9]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("squares", np.array([1, 2])), "call.not_writable"),
        (("squares", (1.0,)), "call.not_writable"),
        (("squares", np.broadcast_to(1.0, 2)), "call.not_writable"),
        (("squares", np.ones((2, 2))), "call.argument"),
        (("square", "1"), "call.argument"),
        (("count", -1), "call.argument"),
        (("count", 1.5), "call.argument"),
        (("pick", {"w": 1}, "left", ""), "call.argument"),
        (("pick", {"w": 1, "b": 1}, "up", ""), "call.argument"),
        (("square",), "check.arguments"),
        (("cube", 1), "call.unknown"),
    ],
)
def test_bad_calls_are_refused(spec, arguments, code):
    with pytest.raises(t27.SpecError) as caught:
        spec.call(*arguments)
    assert caught.value.to_dict()["code"] == code


def test_typed_in_arguments(spec):
    picked = spec.evaluate("pick", "Line{ .w = square(3), .b = 0.1 }", ".left", '"да"')
    assert (picked.result, picked.steps) == ("Line{ .w = 9.0, .b = 0.1 }", [])
    assert spec.evaluate("squares", "[1.5, -2]").written == {"v": "[2.25, 4.0]"}
    with pytest.raises(t27.SpecError, match=r"^v:1:5: "):
        spec.evaluate("squares", "[1, true]")


def test_a_trace_follows_lines_calls_and_variables(spec):
    steps = spec.evaluate("squares", "[3]", trace=True).steps
    assert [(step.line, step.function, step.depth) for step in steps] == [
        *[(line, "squares", 1) for line in (9, 10, 11)],
        *[(line, "square", 2) for line in (5, 6, 7)],
        *[(line, "squares", 1) for line in (10, 10, 13)],
    ]
    assert steps[2].variables == {"v": "[3.0]", "i": "0"}
    assert (steps[5].variables, steps[5].returned) == ({"calls": "1", "x": "3.0"}, "9.0")
    assert steps[-1].variables == {"calls": "1", "v": "[9.0]", "i": "1"}


def test_a_trace_keeps_the_steps_that_led_to_a_fault(spec):
    run = spec.evaluate("spoil", "[0]", "1", trace=True)
    assert (run.error.key, run.steps[-1].variables["v"]) == ("t27.run.index", "[7.0]")


def test_a_long_call_outlives_its_trace(spec):
    run = spec.evaluate("count", "5000", trace=True)
    assert (run.result, run.truncated, len(run.steps)) == ("5000", True, limits.TRACE_STEPS)


def test_threads_share_a_spec_but_not_its_state():
    fresh, sizes = t27.loads(TEXT), range(5000, 5016)
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(lambda n: fresh.evaluate("count", str(n), trace=n % 2 == 0), sizes)
        assert [run.result for run in runs] == [str(n) for n in sizes]
