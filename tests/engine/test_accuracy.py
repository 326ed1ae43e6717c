"""The quick routes through linear algebra, against exact arithmetic and LAPACK."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.linalg import lstsq, svdvals

import slopewise as sw
from slopewise.engine.data import Data
from slopewise.engine.least_squares.refinement import exact_gradient
from slopewise.engine.least_squares.summary import summarize
from slopewise.engine.linalg import column_ranges

exact = np.vectorize(Fraction)


@pytest.mark.parametrize("shape", [(1, 1), (40, 6), (4200, 2), (3, 5000)])
def test_the_exact_gradient_keeps_the_digits_that_cancel(shape, table):
    X, y = table(0, *shape)
    X *= 10.0 ** np.random.default_rng(0).integers(-30, 30, shape[1])
    params, A = sw.fit(X, y).path[-1], np.column_stack([X, np.ones(len(X))])
    expected = ((exact(A) @ exact(params) - exact(y)) @ exact(A)).astype(float)
    sizes = (np.abs(A) @ np.abs(params) + np.abs(y)) @ np.abs(A)
    errors = np.abs(exact_gradient(Data.of(X, y).chunks, params) - expected)
    assert (errors <= 1e-25 * sizes + 1e-15 * np.abs(expected)).all()


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-7, 1e-10])
@pytest.mark.parametrize("columns", [4, 16, 50])
def test_a_large_summary_keeps_its_shortest_axes(gap, columns, table):
    X, y = table(0, 9000, columns)
    X[:, 1], X[:, 2] = X[:, 0] + gap * X[:, 1], 7.0
    both = np.column_stack([X, y])
    summary = summarize(Data.of(X, y))
    expected = svdvals(np.delete(both - both.mean(axis=0), 2, axis=1)) / np.sqrt(len(X))
    assert not summary.root[:, 2].any()
    assert svdvals(summary.root)[:columns] == approx(expected, rel=1e-9, abs=1e-15)
    assert summary.mean == approx(both.mean(axis=0), abs=1e-13)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_large_table_with_nearly_equal_columns(noise, table):
    X, y = table(rows=30_000, columns=5)
    X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]
    y = X @ np.arange(1.0, 6) + 2 + noise * y
    expected = lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]
    assert sw.fit(X, y).path[-1] == approx(expected, rel=1e-7)


def test_a_large_table_in_which_nothing_varies():
    run = sw.fit(np.full((20_000, 2), 3.0), np.full(20_000, 7.0))
    assert (run.outcome, run.path[-1].tolist()) == ("converged", [0, 0, approx(7)])


def test_a_tiny_column_in_a_large_table_is_not_taken_for_a_constant(table):
    X, y = table(rows=20_000)
    with pytest.raises(ValueError, match="x1"):
        sw.fit(X * [1, 1e-200, 1], y)


@pytest.mark.parametrize("loss", ["mse", "huber", "mae", "logistic"])
@pytest.mark.parametrize("l2", [1e-2, 1e-4, 1e-6, 1e-8, 1e-12, 1e-16])
@pytest.mark.parametrize("scale", [None, "whiten"])
@pytest.mark.parametrize("k", [1, 2, 32])
def test_even_a_faint_penalty_settles_a_column_and_its_multiple(loss, l2, scale, k, table):
    X, y = table(rows=9000, columns=2, classes=loss == "logistic")
    X *= 5e4 / X.std(axis=0)
    one, other = sw.fit(X, y, loss).coef
    run = sw.fit(X[:, [0, 0, 1]] * [1, k, 1], y, loss, l2=l2, scale=scale)
    assert run.outcome == "converged"
    assert run.coef == approx(
        [one / (1 + k * k), one * k / (1 + k * k), other], abs=1e-4 * abs(one)
    )


@pytest.mark.parametrize(("l2", "codes"), [(1e-10, []), (1e-18, ["collinear"])])
def test_twins_are_reported_once_the_penalty_is_lost_in_rounding(l2, codes, table):
    X, y = table(columns=2)
    findings = sw.analyze(X[:, [0, 0, 1]] / X.std(axis=0)[[0, 0, 1]], y, l2=l2).findings
    assert [finding.code for finding in findings] == codes


@pytest.mark.parametrize("units", [0, 0.3, 3])
@pytest.mark.parametrize("gap", [1, 1e-4, 1e-7])
@pytest.mark.parametrize("shape", [(3000, 5), (900, 300)])
def test_a_penalised_fit_equals_least_squares_on_extra_rows(units, gap, shape, table):
    X, y = table(0, *shape)
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    X *= 10 ** np.linspace(-units, units, shape[1]) / X.std(axis=0)
    stacked = np.vstack([X - X.mean(axis=0), np.sqrt(1e-6 * len(X)) * np.eye(shape[1])])
    size = np.linalg.norm(stacked, axis=0)
    expected = lstsq(stacked / size, np.append(y - y.mean(), np.zeros(shape[1])))[0]
    assert sw.fit(X, y, l2=1e-6).coef * size == approx(expected, abs=1e-9 * abs(expected).max())


@pytest.mark.parametrize("seed", range(40))
def test_few_rows_with_twins_and_wild_units_are_fitted_exactly(seed, table):
    X, y = table(seed, rows=5, columns=12)
    X[:, 1] = X[:, 0]
    X = X / X.std(axis=0) * 10 ** np.random.default_rng(seed).uniform(-3, 7, 12)
    assert sw.fit(X, y, l2=1e-10).predict(X) == approx(y, abs=1e-6 * y.std())


@pytest.mark.parametrize("seed", range(5))
def test_a_faint_penalty_does_not_fit_the_rounding_of_a_shifted_twin(seed, table):
    X, y = table(seed, rows=200)
    X /= X.std(axis=0)
    run = sw.fit(np.column_stack([X, X[:, 0] + 1.7e9]), y, l2=1e-17)
    assert run.loss == approx(sw.fit(X, y).loss, rel=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (64, 3), (1001, 1), (40_001, 5), (128, 0), (300, 3000)])
@pytest.mark.parametrize("order", "CF")
def test_the_ranges_of_columns(shape, order):
    X = np.random.default_rng(0).normal(size=shape).copy(order)
    expected = X.min(axis=0), X.max(axis=0)
    np.testing.assert_array_equal(column_ranges(X), expected)


@pytest.mark.parametrize("seed", range(20))
def test_means_and_spreads_never_overstate_the_condition_number(seed):
    random = np.random.default_rng(seed)
    columns, l2, intercept = 1 + seed % 4, 0.3 * (seed % 3 == 0), seed % 5 > 0
    X = random.normal(size=(30, columns)) * 10 ** random.uniform(-1, 1, columns)
    X += random.normal(size=columns) * 10 ** random.uniform(-1, 1)
    design = np.column_stack([X, np.ones((30, int(intercept)))])
    hessian = design.T @ design / 30 + l2 * np.diag(np.arange(len(design.T)) < columns)
    run = sw.fit(X, X[:, 0], l2=l2, intercept=intercept)
    assert 1 <= run.problem.geometry.least_condition <= np.linalg.cond(hessian) * (1 + 1e-9)
