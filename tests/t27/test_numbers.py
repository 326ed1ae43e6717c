"""Arithmetic against NumPy's scalars, and the shipped specs against the engine."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import slopewise as sw
from slopewise import t27

f32 = np.float32
any_f32 = st.floats(width=32)
modest = st.floats(-1000, 1000, width=32)
pairs = st.lists(st.tuples(modest, modest), max_size=12)
OPERATIONS = {
    "a + b": lambda a, b, c: a + b,
    "a - b - c": lambda a, b, c: a - b - c,
    "c + a * b": lambda a, b, c: c + a * b,
    "a / b": lambda a, b, c: a / b,
    "a % b": lambda a, b, c: np.fmod(a, b),
    "0.1 * -a": lambda a, b, c: f32(0.1) * -a,
    "@sqrt(a)": lambda a, b, c: np.sqrt(a),
    "((c as f64) + a * b) as f32": lambda a, b, c: f32(np.float64(c) + a * b),
}
CALCULATORS = {
    text: t27.loads(f"fn f(a: f32, b: f32, c: f32) -> f32 {{ return {text}; }}")
    for text in OPERATIONS
}
SHIPPED = {path.stem: t27.load(path) for path in t27.SPECS.glob("*.t27")}
LOSSES = ["mse", "half_mse", "mae", "huber", "logistic"]


def bits(value):
    return "nan" if np.isnan(value) else float(value).hex()


@pytest.mark.parametrize("text", OPERATIONS)
@given(any_f32, any_f32, any_f32)
def test_f32_operations_match_numpy_bit_for_bit(text, a, b, c):
    with np.errstate(all="ignore"):
        expected = OPERATIONS[text](f32(a), f32(b), f32(c))
    assert bits(CALCULATORS[text].call("f", a, b, c)) == bits(expected)


@pytest.mark.parametrize("scale", [1e-22, 1.0, 1e19])
def test_the_source_spec_matches_the_same_loop_in_numpy(source_spec, scale):
    spec = t27.loads(source_spec)
    p, t = f32(scale * np.random.default_rng(0).normal(size=(2, 1001)))
    total, grad = f32(0), np.empty_like(p)
    with np.errstate(all="ignore"):
        for a, b in zip(p, t, strict=True):
            total = total + (a - b) * (a - b)
    spec.call("backward", p, t, grad)
    assert bits(spec.call("forward", p, t)) == bits(total / f32(len(p)))
    assert grad.tobytes() == (f32(2) / f32(len(p)) * (p - t)).tobytes()


@pytest.mark.parametrize("path", sorted(t27.SPECS.parent.rglob("*.t27")), ids=lambda p: p.stem)
def test_shipped_specs_pass_cleanly(path):
    spec = t27.load(path)
    assert {result.verdict for result in spec.check()} == {"pass"}
    assert spec.problems == spec.warnings == []


@pytest.mark.parametrize("name", LOSSES)
def test_each_loss_catches_a_wrong_gradient(name):
    broken = t27.loads(SHIPPED[name].source.text.replace(") / n;", ") / (n + 1.0);"))
    failed = [result.name for result in broken.check() if result.verdict == "fail"]
    assert "backward_matches_finite_differences" in failed


@pytest.mark.parametrize("name", LOSSES)
@given(pairs)
def test_shipped_losses_equal_the_engine(name, rows):
    p, t = np.reshape(rows, (-1, 2)).T
    t = (t > 0) * 1.0 if name == "logistic" else t
    loss, spec, grad = getattr(sw, name), SHIPPED[name], np.empty(len(p))
    spec.call("backward", p, t, grad)
    assert spec.call("forward", p, t) == pytest.approx(loss(p, t), rel=1e-6, abs=1e-15)
    assert grad == pytest.approx(loss.grad(p, t), rel=1e-6, abs=2e-7 if loss.classifies else 1e-37)


@given(pairs, st.sampled_from(["mean", "sum", "none"]))
def test_reductions_equal_the_engine(rows, reduction):
    p, t = np.reshape(rows, (-1, 2)).T
    out, grad = np.empty(len(p) + 1), np.empty(len(p))
    count = SHIPPED["mse"].call("loss", p, t, reduction, out)
    SHIPPED["mse"].call("gradient", p, t, reduction, grad)
    assert out[:count] == pytest.approx(np.atleast_1d(sw.mse(p, t, reduction)), rel=1e-6)
    assert grad == pytest.approx(sw.mse.grad(p, t, reduction), rel=1e-6)


@given(st.integers(0, 10**6), st.integers(2, 12), st.floats(0.001, 0.5))
def test_a_step_on_a_line_equals_the_engine(seed, n, rate):
    rng = np.random.default_rng(seed)
    (x, y), (w, b) = rng.normal(size=(2, n)), rng.normal(size=2)
    run = sw.fit(x, y, lr=rate, steps=1, start=(w, b))
    line = SHIPPED["line_step"].call("step", {"w": w, "b": b}, x, y, rate)
    assert [line["w"], line["b"]] == pytest.approx(run.path[1], rel=1e-5, abs=1e-5)
    assert SHIPPED["line_step"].call("forward", line, x, y) == pytest.approx(
        run.losses[1], rel=1e-4, abs=1e-5
    )
