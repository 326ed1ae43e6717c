"""Fits without a rate, against solvers that we did not write."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog, minimize
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor, Ridge

import slopewise as sw
from slopewise.engine.losses import LOSSES
from slopewise.engine.optimizers import OPTIMIZERS


def reference_loss(X, y, loss, l2=0.0):
    """The minimum according to scikit-learn or SciPy."""
    centre, spread = X.mean(axis=0), X.std(axis=0)
    Z = (X - centre) / spread
    if loss == sw.mae:
        return sw.mae(QuantileRegressor(alpha=0).fit(Z, y).predict(Z), y)
    if loss == sw.logistic and not l2:
        model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(Z, y)
        return sw.logistic(model.decision_function(Z), y)

    def objective(params):
        value, slopes = loss.value_and_grad(Z @ params[:-1] + params[-1], y)
        pull = l2 * params[:-1] / spread**2
        return value + pull @ params[:-1], np.append(slopes @ Z + 2 * pull, slopes.sum())

    options = {"ftol": 0, "gtol": 1e-13, "maxiter": 20_000}
    start = np.zeros(X.shape[1] + 1)
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).fun


@pytest.mark.parametrize(
    ("file", "loss"),
    [
        *[(f, loss) for f in ("engel", "winequality-red") for loss in (sw.huber, sw.mae)],
        ("banknote_authentication", sw.logistic),
    ],
    ids=str,
)
def test_other_losses_reach_the_optimum_on_real_tables(shared, file, loss):
    run = sw.fit(shared / f"data/{file}.csv", loss=loss)
    X, y = run.source.data.X, run.source.data.y
    assert run.outcome == "converged"
    assert run.loss == approx(reference_loss(X, y, loss), rel=1e-8)
    assert run.loss == approx(loss(X @ run.coef + run.intercept, y), rel=1e-10)


@pytest.mark.parametrize("loss", [sw.mae, sw.huber, sw.Huber(0.01), sw.logistic], ids=repr)
@pytest.mark.parametrize("seed", range(10))
def test_other_losses_reach_the_optimum_on_awkward_tables(loss, seed, table):
    random = np.random.default_rng(seed)
    X, y = table(seed, random.integers(80, 300), random.integers(1, 9), loss.classifies)
    X = X.round() if seed % 3 == 0 else X  # Ties make the corners coincide.
    X = X * 10.0 ** random.integers(-4, 5, X.shape[1]) + 100 * (seed % 2)
    if not loss.classifies:
        y = y.round() if seed % 3 == 0 else y + random.standard_cauchy(len(y))
    l2 = 0.01 * (seed % 4 == 1 and loss != sw.mae)
    run = sw.fit(X, y, loss, l2=l2)
    assert run.outcome == "converged"
    assert run.loss <= reference_loss(X, y, loss, l2) * (1 + 1e-7)
    assert run.loss == approx(loss(X @ run.coef + run.intercept, y) + l2 * run.coef @ run.coef)


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_the_size_of_an_outlier_changes_neither_the_model_nor_the_verdict(loss, table):
    X, y = table(rows=61)
    y[0] = 100
    expected = sw.fit(X, y, loss).path[-1]
    y[0] = 1e10
    assert sw.fit(X, y, loss).path[-1] == approx(expected, abs=1e-6)
    assert sw.fit(X, y, loss, lr=0.01, steps=100).outcome == "unfinished"


@pytest.mark.parametrize("seed", range(10))
def test_a_median_line_through_a_long_tailed_column(seed):
    random = np.random.default_rng(seed)
    x = np.exp(3 * random.normal(size=9000))
    y = x + random.normal(size=9000)
    run = sw.fit(x, y, "mae")
    # The dual of the linear program has the same optimum, and is quick to solve.
    dual = linprog(x - y, A_eq=[x, np.ones_like(x)], b_eq=[0, 0], bounds=(-1, 1))
    assert (run.outcome, run.loss) == ("converged", approx(-dual.fun / len(x), rel=1e-9))


@pytest.mark.parametrize("loss", [sw.huber, sw.logistic], ids=repr)
def test_a_rare_category_that_a_sample_would_miss(loss, table):
    X, y = table(rows=60_000, classes=loss.classifies)
    X[:, 0] = np.arange(60_000) >= 59_990
    run = sw.fit(X, y, loss)
    assert (run.outcome, run.loss) == ("converged", approx(reference_loss(X, y, loss), rel=1e-12))


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
@pytest.mark.parametrize("seed", range(10))
def test_a_target_far_from_zero_converges_as_far_as_rounding_allows(loss, seed, table):
    X, y = table(seed, rows=5 + 7 * (seed % 3))
    run = sw.fit(X + 1e6 * (seed % 2), y + 1e6, loss, intercept=seed > 4, l2=float(seed > 6))
    assert run.outcome == "converged"


@pytest.mark.parametrize("shape", [(50, 4), (20_000, 6), (10, 40), (12, 900)])
@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_with_weights_equals_scikit_learns(shape, intercept, table):
    X, y = table(0, *shape)
    weights = np.arange(len(y)) % 4
    ridge = Ridge(0.2 * weights.sum(), fit_intercept=intercept).fit(X, y, weights)
    run = sw.fit(X, y, l2=0.2, weights=weights, intercept=intercept)
    assert run.outcome == "converged"
    for ours in (run, run.landscape.optimum):
        assert (*ours.coef, ours.intercept) == approx((*ridge.coef_, ridge.intercept_), abs=1e-9)
    assert run.r2 == approx(ridge.score(X, y, weights))


@pytest.mark.parametrize("dtype", [np.float32, np.int16, bool])
@pytest.mark.parametrize("order", "CF")
def test_any_dtype_and_layout_of_a_large_table(dtype, order, table):
    X, y = table(rows=30_000, columns=5)
    X = np.array(np.round(3 * X), dtype, order=order)
    assert sw.fit(X, y).coef == approx(LinearRegression().fit(X.astype(float), y).coef_, abs=1e-10)


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
@pytest.mark.parametrize("seed", range(8))
def test_a_columns_units_change_no_prediction(loss, seed, table):
    random = np.random.default_rng(seed)
    shape = (6, 10) if seed == 0 and loss.quadratic else (81, 4)
    X, y = table(seed, *shape, classes=loss.classifies)
    unseen = table(seed + 100, *shape)[0]
    factor = 10.0 ** random.uniform(-8, 8, shape[1])
    shift = factor * random.uniform(-1000, 1000, shape[1])
    expected = sw.fit(X, y, loss).predict(unseen)
    run = sw.fit(X * factor + shift, y, loss)
    assert run.predict(unseen * factor + shift) == approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("stretch", "blend", "scale"), [(1, 0, "none"), (1000, 0, "standard"), (1, 0.99, "whiten")]
)
def test_the_mildest_scaling_is_chosen_and_can_be_repeated(stretch, blend, scale, table):
    X, y = table()
    X[:, 0] = stretch * (blend * X[:, 1] + (1 - blend) * X[:, 0])
    run = sw.fit(X, y)
    assert run.scale == scale
    again = sw.fit(X, y, lr=run.lr, steps=run.steps, optimizer=run.optimizer, scale=run.scale)
    np.testing.assert_allclose(again.path, run.path, atol=1e-9)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("loss", ["mse", "huber", "logistic"])
def test_a_chosen_optimizer_is_kept_and_given_a_rate(optimizer, loss, table):
    X, y = table(classes=loss == "logistic")
    run = sw.fit(X * [1, 1000, 1] + 50, y, loss, optimizer=optimizer)
    assert (run.outcome, run.optimizer.name) == ("converged", optimizer)


@pytest.mark.parametrize(
    "limits", [{"scale": "none"}, {"steps": 0}, {"batch_size": 4}, {"loss": "mae", "steps": 2}]
)
def test_a_fit_that_cannot_converge_warns_and_says_what_to_free(limits, table):
    X, y = table()
    with pytest.warns(sw.ConvergenceWarning):
        run = sw.fit(X + 2000, y, **limits)
    assert run.outcome == "unfinished"
    assert sw.fit(X + 2000, y, **limits | run.findings[0].remedy).outcome == "converged"


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
@pytest.mark.parametrize("start", [[5, 5, 5, 5], [1e9, -1e9, 1e9, 1e9]])
def test_any_start_leads_to_the_same_place(loss, start, table):
    X, y = table(rows=61)
    run = sw.fit(X, y, loss, start=start)
    assert run.path[0] == approx(start)
    assert run.path[-1] == approx(sw.fit(X, y, loss).path[-1], abs=1e-5)


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
@pytest.mark.parametrize("X", [[[3.0]], [[1, 2], [1, 2]], np.empty((2, 0))], ids=str)
def test_with_nothing_to_learn_from_the_intercept_is_fitted(loss, X):
    run = sw.fit(X, [7.0] * len(X), loss)
    assert (run.outcome, run.intercept) == ("converged", approx(7))
    assert not run.coef.any()


def test_a_small_coefficient_still_moves_beside_a_vast_intercept():
    run = sw.fit(
        [0.8147388203459097, 0.6395364288307994],
        [-1.4157103354955835e60, -1.8930142730931914e60],
        "huber",
        l2=1e60,
        weights=[0.5888972965173435, 0.3009083920707174],
    )
    assert run.outcome == "converged"


@pytest.mark.parametrize("blend", [0, 0.9, 0.999999])
def test_many_columns_whether_or_not_their_factor_whitens_them(blend, table):
    X, y = table(0, 700, 520)
    X[:, 1] = blend * X[:, 0] + (1 - blend) * X[:, 1]
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(700)]), y)[0]
    assert sw.fit(X, y).path[-1] == approx(expected, rel=1e-7, abs=1e-10)
    assert sw.analyze(X, y, scale="whiten").lr_limit == approx(1)


@pytest.mark.parametrize("shape", [(3000, 4), (3000, 120)])
def test_the_curvature_at_the_optimum_is_true_even_if_newtons_method_never_needed_it(shape, table):
    X, y = table(0, *shape, classes=True)
    land = sw.analyze(X, y, "logistic")
    A = np.column_stack([X, np.ones(len(X))])
    p = 1 / (1 + np.exp(-A @ land.optimum.params))
    assert land.condition == approx(np.linalg.cond(A.T * (p * (1 - p)) @ A), rel=1e-2)


@pytest.mark.parametrize("seed", range(24))
def test_ridge_on_many_columns_matches_scikit_learn(seed):
    random = np.random.default_rng(seed)
    rows, columns = random.choice([40, 900]), random.integers(11, 90)
    rows, columns = (rows, columns) if seed < 16 else (40, 600)  # These keep to the rows' span.
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1)) + 2
    y, weights = X @ random.normal(size=columns) + random.normal(size=rows), random.random(rows)
    X *= 10.0 ** random.uniform(-2, 2, columns)
    l2, intercept, is_standard = 10.0 ** random.uniform(-3, 1), bool(seed % 2), seed % 4 == 1
    units = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal()) if is_standard else 1
    ridge = Ridge(l2 * weights.sum(), fit_intercept=intercept, solver="svd")
    coef = ridge.fit(X / units, y, weights).coef_ / units
    penalty = {"l2": l2, "penalty": "standard" if is_standard else "raw"}
    run = sw.fit(X, y, weights=weights, intercept=intercept, **penalty)
    assert run.outcome == "converged"
    assert run.coef * X.std(axis=0) == approx(coef * X.std(axis=0), abs=1e-8)

    # Batches descend in other coordinates, and must report the same loss.
    batches = {"batch_size": 8, "lr": 0.01, "steps": 3000, "scale": "whiten", "schedule": "cosine"}
    noisy = sw.fit(X, y, weights=weights, intercept=intercept, **batches, **penalty)
    assert noisy.loss == approx(run.loss, rel=0.05)
    for each in run, noisy:
        errors = sw.mse(X @ each.coef + each.intercept, y, weights=weights)
        assert each.loss == approx(errors + l2 * np.sum((each.coef * units) ** 2), rel=1e-9)
