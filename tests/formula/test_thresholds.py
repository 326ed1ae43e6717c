"""Formulas and functions on both sides of the sizes at which the method changes."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import curve_fit

import slopewise as sw


@pytest.mark.parametrize("rows", [250, 3000])
def test_the_search_fits_a_term_that_acts_in_a_few_rows(rows):
    random = np.random.default_rng(0)
    x, noise, rare = random.uniform(1, 10, rows), random.normal(size=rows), np.zeros(rows)
    rare[random.choice(rows, 12, replace=False)] = 1

    def curve(x, a, b, w):
        return a * x + rare * b * np.sin(w * x)

    y = curve(x, 1, 2, 1) + 0.05 * noise
    run = sw.fit(np.c_[x, rare], y, formula="a*x0 + x1*b*sin(w*x0)")
    assert run.coef == approx(curve_fit(curve, x, y, [1, 2, 1])[0], rel=1e-5)


@pytest.mark.parametrize("rows", [250, 5000])
def test_the_search_keeps_the_formula_defined_in_rows_that_its_sample_lacks(rows):
    random = np.random.default_rng(0)
    x = random.uniform(5, 10, rows)
    y = 2 * np.log(x - 4) + 1 + 0.05 * random.normal(size=rows)
    x[7], y[7] = 1, 0
    run = sw.fit(x, y, formula="a*log(x - c) + b")
    with np.errstate(invalid="ignore"):
        peer = curve_fit(lambda x, a, c, b: a * np.log(x - c) + b, x, y, [2, 0, 1], ftol=1e-14)[0]
    assert run.outcome == "converged"
    assert run.coef == approx(peer, rel=1e-3)


@pytest.mark.parametrize("rows", [1000, 50_000])
def test_a_formula_leaves_a_saddle_that_only_a_few_rows_show(rows):
    random = np.random.default_rng(0)
    X = np.c_[random.uniform(1, 10, rows), np.zeros((rows, 2))]
    y = 2 * X[:, 0] + 0.01 * random.normal(size=rows)
    X[1:3], y[1:3] = [[0, 1, 0], [0, 0, 1]], [-3, 0]  # The loss is highest at p = 0.
    run = sw.fit(X, y, formula="a*x0 + x1*cos(p) + x2*sin(p)", start=[2, 0])
    assert run.outcome == "converged"
    assert np.cos(run.coef[1]) == approx(-1)


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
@pytest.mark.parametrize(
    ("size", "pull", "outcome"),
    [(100, 2e-3, "unfinished"), (301, 5e-4, "unfinished"), (301, -1e-2, "converged")],
)
def test_a_saddle_is_seen_among_many_nearly_flat_directions(size, pull, outcome):
    def chain(u):
        """At zero its least curvature is (pi / (size + 1))**2 - pull."""
        links = np.diff(u, prepend=0, append=0)
        value = (links @ links - pull * u @ u) / 2 + (u**4).sum() / 4
        return value, u**3 - pull * u - np.diff(links)

    assert sw.minimize(chain, np.zeros(size), lr=0.1, steps=1).outcome == outcome


@pytest.mark.parametrize("seed", [2, 5])
def test_collinear_columns_converge_with_many_parameters(seed):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(1000, 301)), random.normal(size=1000)
    X[:, 1] = X[:, 0] + seed % 2 * X[:, 2]

    def mse(w):
        residuals = X @ w - y
        return residuals @ residuals / 1000, X.T @ residuals / 500

    run = sw.minimize(mse, np.zeros(301))
    assert run.outcome == "converged"
    assert run.loss == approx(mse(np.linalg.lstsq(X, y)[0])[0])


@pytest.mark.parametrize(("slip", "is_wrong"), [(0, False), (1e-6, True)])
def test_a_gradient_of_many_parameters_is_judged_rightly_where_it_nearly_vanishes(slip, is_wrong):
    weights = np.random.default_rng(0).uniform(1, 2, 299)

    def ridge(x):
        """From equal x[0] and x[1], descent stays on a ridge."""
        along, across, rest = x[0] + x[1] - 1, x[0] - x[1], x[2:] - 1
        slope = 6 * across**5 - 4 * across**3
        gradient = np.r_[2 * along + slope, 2 * along - slope, 2 * weights * rest + slip]
        return along**2 - across**4 + across**6 + weights @ rest**2, gradient

    run = sw.minimize(ridge, np.zeros(301), lr=0.1, steps=100)
    assert run.outcome == "unfinished"
    assert ("wrong_gradient" in [finding.code for finding in run.findings]) == is_wrong
