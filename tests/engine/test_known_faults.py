"""Inputs on which other tools go wrong."""

import numpy as np
import pytest
from pytest import approx

import slopewise as sw
from slopewise.engine.losses import LOSSES

every_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
every_regression = pytest.mark.parametrize("loss", ["mse", "half_mse", "mae", "huber"])
AREAS = np.array([800, 1200, 1500, 2000, 2600])


def found(run, code):
    [finding] = [finding for finding in run.findings if finding.code == code]
    return finding


@every_loss
def test_a_column_is_not_broadcast_against_a_row(loss):
    with pytest.raises(ValueError, match=r"\(3, 1\).*\(3,\)"):
        loss(np.ones((3, 1)), np.ones(3))


@pytest.mark.parametrize(
    ("dtype", "predictions", "targets", "mse", "mae"),
    [
        (np.uint8, [10, 200], [26, 8], 18560, 104),
        (np.int32, [300000, 450000], [250000, 400000], 2.5e9, 50000),
        (np.float16, [300, 0, 0, 0], [0, 0, 0, 0], 22500, 75),
    ],
)
def test_narrow_types_do_not_wrap_or_overflow(dtype, predictions, targets, mse, mae, driver):
    p, t = np.array(predictions, dtype), np.array(targets, dtype)
    assert (sw.mse(p, t), sw.half_mse(p, t), sw.mae(p, t)) == (mse, mse / 2, mae)
    assert sw.huber(p, t) == sw.huber(predictions, targets)
    assert sw.logistic(p, 0 * t) == approx(sw.logistic(predictions, 0 * t))


@every_loss
def test_a_long_float32_sum_keeps_its_precision(loss, driver):
    misses = np.full(2_000_000, 0.1, np.float32)
    assert loss(misses, 0 * misses) == approx(loss([0.1], [0]), rel=3e-7)


@every_loss
def test_an_element_without_weight_adds_nothing(loss, driver):
    value, gradient = loss.value_and_grad([3, 2], [1, np.nan], weights=[1, 0])
    assert value == approx(loss([3], [1]))
    assert gradient == approx([*loss.grad([3], [1]), 0])


@every_loss
@pytest.mark.parametrize(("weights", "cause"), [([2, -1], "-1"), ([0, 0], "zero")])
def test_impossible_weights_are_refused(loss, weights, cause):
    with pytest.raises(ValueError, match=cause):
        loss([1, 2], [0, 1], weights=weights)
    with pytest.raises(ValueError, match=cause):
        sw.fit([1, 2], [0, 1], loss=loss, weights=weights)


@every_loss
@pytest.mark.parametrize("weights", [[3, 1], [30, 10]])
def test_a_mean_divides_by_the_total_weight(loss, weights, driver):
    assert sw.mse([1, 2], [0, 0], weights=weights) == approx(1.75)
    assert loss([1, 2], [0, 0], weights=weights) == approx(loss([1, 1, 1, 2], [0] * 4))


@every_regression
@pytest.mark.parametrize("unit", [1, 0.01, 1e-12, 1e12])
def test_an_unscaled_feature_in_any_units(loss, unit):
    run = sw.fit(AREAS, (50 + 0.1 * AREAS) * unit, loss=loss)
    assert run.outcome == "converged"
    assert run.path[-1] / unit == approx([0.1, 50])


@every_regression
def test_a_flat_curve_on_years_is_a_crawl(loss):
    years = np.arange(2015, 2025)
    run = sw.fit(years, 3 * (years - 2015) + 10, loss=loss, lr=1.2e-7, steps=2000)
    assert run.outcome == "unfinished"
    assert found(run, "crawling").columns == ["x"]
    assert "Centre “x”" in run.explain()
    assert loss != "mse" or run.losses[[100, -1]] == approx(73.7, abs=0.05)


@every_regression
def test_timestamps(loss):
    k = np.arange(10)
    run = sw.fit(1.7e9 + 60 * k, 5 + 0.5 * k, loss=loss)
    assert run.outcome == "converged"
    assert run.coef == approx([1 / 120], rel=1e-9)


@every_regression
def test_a_tiny_column_beside_a_huge_one(loss):
    X = np.random.default_rng(0).normal([1e6, 0.05], [2e5, 0.01], (50, 2))
    assert sw.fit(X, X @ [2e-5, 300] + 4, loss=loss).path[-1] == approx([2e-5, 300, 4])


@every_loss
@pytest.mark.parametrize("digits", [15, 1])
def test_celsius_and_fahrenheit(loss, digits, table):
    X, y = table(columns=2, classes=loss.classifies)
    X[:, 0] = 15 + 8 * X[:, 0]
    both = np.column_stack([X, (1.8 * X[:, 0] + 32).round(digits)])
    run = sw.fit(both, y, loss=loss)
    assert run.outcome == "converged"
    assert found(run, "collinear").columns == ["x0", "x2"]
    assert digits == 1 or run.predict(both) == approx(sw.fit(X, y, loss=loss).predict(X), abs=1e-6)


@every_loss
@pytest.mark.parametrize("rows", [7, 20_000])
@pytest.mark.parametrize("blurred", [False, True])
def test_a_constant_column(loss, rows, blurred, table):
    X, y = table(rows=rows, columns=1, classes=loss.classifies, seed=1)
    constant = np.where(blurred & (np.arange(rows) % 2 == 0), 0.3 - 0.2, 0.1)
    run = sw.fit(np.column_stack([X, constant]), y, loss=loss)
    assert (run.outcome, run.coef[1]) == ("converged", 0)
    assert [(f.code, f.columns) for f in run.findings] == [("constant_column", ["x1"])]


@pytest.mark.parametrize("loss", ["mse", "huber"])
@pytest.mark.parametrize("shape", [(40, 5), (12, 600)])
@pytest.mark.parametrize("value", [0, 1.7e9, 1.7e18, 1e28])
@pytest.mark.parametrize("scale", [None, "whiten"])
def test_a_huge_constant_column_changes_nothing_under_a_penalty(loss, shape, value, scale, table):
    X, y = table(0, *shape)
    options = {"l2": 1e-3, "weights": np.abs(y), "scale": scale}
    expected = np.insert(sw.fit(X, y, loss, **options).path[-1], 3, 0)
    run = sw.fit(np.insert(X, 3, value, axis=1), y, loss, **options)
    assert (run.outcome, run.coef[3]) == ("converged", 0)
    assert run.path[-1] == approx(expected, abs=1e-7)


@every_regression
@pytest.mark.parametrize("value", [0.1, 0, 1e9])
def test_a_constant_target_has_no_r2(loss, value):
    run = sw.fit([1, 2, 4], [value] * 3, loss=loss)
    assert (run.outcome, run.r2, run.to_dict()["r2"]) == ("converged", None, None)
    assert run.predict([3]) == approx([value])
    assert "undefined" in run.explain()


@pytest.mark.parametrize("completely", [True, False])
def test_separable_classes_never_converge(completely, table):
    X, y = table(rows=200, classes=True)
    # One class has a column to itself: in every row, or in too many for a rare category.
    X[:, 1] = (2 * y - 1) * (1 + X[:, 1] ** 2) if completely else y * (np.arange(200) < 60)
    with pytest.warns(sw.ConvergenceWarning, match="l2"):
        run = sw.fit(X, y, loss="logistic")
    finding = found(run, "separable")
    assert run.outcome == "unfinished"
    assert "x1" in finding.columns if completely else finding.columns == ["x1"]
    cured = sw.fit(X, y, loss="logistic", **finding.remedy)
    assert (cured.outcome, cured.findings) == ("converged", [])


def test_a_far_outlier_is_not_mistaken_for_separation(table):
    X, y = table(rows=200, classes=True)
    X[0, 0] = 999_999
    for y[0] in (0, 1):
        run = sw.fit(X, y, loss="logistic")
        assert (run.outcome, run.diagnosis) == ("converged", [])
