import pickle

import numpy as np
import pytest
from pytest import approx

import slopewise as sw
from slopewise.engine.losses import LOSSES
from slopewise.t27 import SPECS

TEMPLATE = """module Mine;
fn forward(p: []const f32, t: []const f32) -> f32 {{
    const n = p.len as f32;
    var total : f32 = 0.0;
    for (0..p.len) |i| {{ total += {cost}; }}
    return {result};
}}
fn backward(p: []const f32, t: []const f32, grad: []f32) {{
    const n = p.len as f32;
    for (0..p.len) |i| {{ grad[i] = {slope}; }}
}}
"""


@pytest.fixture
def spec(tmp_path):
    def write(slope, cost="(p[i] - t[i]) * (p[i] - t[i])", result="total / n"):
        (tmp_path / "mine.t27").write_text(TEMPLATE.format(cost=cost, result=result, slope=slope))
        return tmp_path / "mine.t27"

    return write


@pytest.mark.parametrize("name", LOSSES)
def test_a_shipped_spec_descends_like_the_built_in_loss(name, table):
    X, y = table(rows=30, classes=name == "logistic")
    loss = pickle.loads(pickle.dumps(sw.load_loss(SPECS / f"{name}.t27")))
    options = {"lr": 0.05, "steps": 10, "weights": 1 + np.arange(30) % 3}
    ours, built_in = sw.fit(X, y, loss, **options), sw.fit(X, y, name, **options)
    assert ours.path == approx(built_in.path, abs=1e-6)
    assert ours.losses == approx(built_in.losses, rel=1e-6)
    assert ours.accuracy == built_in.accuracy


@pytest.mark.parametrize("name", LOSSES)
def test_an_automatic_fit_with_a_spec_reaches_the_optimum(name, table):
    X, y = table(rows=31, classes=name == "logistic")
    run = sw.fit(X * 100, y, str(SPECS / f"{name}.t27"))
    assert (run.outcome, run.loss) == ("converged", approx(sw.fit(X, y, name).loss, rel=1e-5))


def test_the_source_spec_fits_the_penguins(shared):
    loss = sw.load_loss(shared / "source-lessons/mse_loss.t27")
    run = sw.fit(shared / "data/penguins.csv", target="body_mass_g", loss=loss)
    assert (run.outcome, run.r2) == ("converged", approx(0.8768138099, abs=1e-8))


def test_a_loss_that_we_do_not_have(spec, table):
    from sklearn.linear_model import PoissonRegressor

    X, _ = table(columns=2)
    y = np.random.default_rng(0).poisson(np.exp(5 + X @ [0.5, -0.3]))
    run = sw.fit(X, y, spec("(@exp(p[i]) - t[i]) / n", cost="@exp(p[i]) - t[i] * p[i]"))
    expected = PoissonRegressor(alpha=0, solver="newton-cholesky").fit(X, y)
    assert (run.outcome, run.coef) == ("converged", approx(expected.coef_, abs=1e-4))


def test_a_lopsided_corner(spec, table):
    from sklearn.linear_model import QuantileRegressor

    X, y = table(rows=41, columns=2)
    side = "(if (p[i] > t[i]) 0.25 else -0.75)"
    run = sw.fit(X, y, spec(f"{side} / n", cost=f"{side} * (p[i] - t[i])"))
    expected = QuantileRegressor(quantile=0.75, alpha=0).fit(X, y)
    assert (run.outcome, run.coef) == ("converged", approx(expected.coef_, abs=1e-3))


def test_a_sum_is_taken_as_each_predictions_cost(spec):
    loss = sw.load_loss(spec("2.0 * (p[i] - t[i])", result="total"))
    value, gradient = loss.value_and_grad([1, 3], [0, 0], "sum")
    assert (value, gradient.tolist()) == (10, [2, 6])


@pytest.mark.parametrize(
    ("parts", "evidence"),
    [
        ({"slope": "(p[i] - t[i]) / n"}, r"(?s)0\.5 times.*-0\.2 / -0\.4"),
        ({"slope": "2.0 * (p[i] - t[i])"}, "3 times"),
        ({"slope": "2.0 * (p[i] - t[i]) / 3.0"}, "0.333333 times"),
        ({"slope": "2.0 * (t[i] - p[i]) / n"}, "wrong sign"),
        ({"slope": "2.0 * @min(p[i] - t[i], 2.0) / n"}, "wrong for “x1”"),
        ({"slope": "(p[i] - t[i]) / n / forward(p, t)", "result": "@sqrt(total / n)"}, "mean or"),
        ({"slope": "p[i + 1]"}, "mine.t27:10"),
    ],
)
def test_a_wrong_spec_is_refused_with_the_evidence(spec, parts, evidence):
    with pytest.raises(ValueError, match=evidence):
        sw.load_loss(spec(**parts))


def test_a_spec_without_the_two_functions():
    with pytest.raises(ValueError, match="needs forward"):
        sw.load_loss(SPECS / "line_step.t27")
