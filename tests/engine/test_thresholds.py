"""Results on both sides of the sizes at which the engine changes its method."""

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression

import slopewise as sw


def codes(run):
    return [finding.code for finding in run.diagnosis]


def with_a_rare_category(seed, rows, classes, labels):
    """The second column is 1 in as many rows as there are `labels`, and they have those."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    y = (0.3 * X[:, :1] * np.arange(classes) + random.gumbel(size=(rows, classes))).argmax(axis=1)
    rare = random.choice(rows, len(labels), replace=False)
    X[:, 1] = 0
    X[rare, 1], y[rare] = 1, labels
    return X, y


@pytest.mark.parametrize(("seed", "rows", "labels"), [(3, 20_000, [0, 1, 2, 1]), (0, 5000, [0, 1])])
def test_softmax_fits_a_category_that_its_sample_of_rows_lacks(seed, rows, labels):
    X, y = with_a_rare_category(seed, rows, 3, labels)
    run = sw.fit(X, y, "softmax")
    peer = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-11).fit(X, y)
    assert run.outcome == "converged"
    np.testing.assert_allclose(run.predict(X), peer.predict_proba(X), atol=1e-4)


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
def test_separable_classes_are_found_among_hundreds_of_columns(table):
    X, _ = table(0, 700, 520)
    y = X[:, 0] > 0.5  # So this column parts the classes.
    run = sw.fit(X, y, "logistic")
    assert run.outcome == "unfinished"
    assert "separable" in codes(run)


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
@pytest.mark.parametrize("columns", [50, 70])
def test_a_start_far_along_a_separating_direction_is_no_optimum(columns, table):
    X, _ = table(0, 150, columns)
    y = X[:, 0] > 0
    run = sw.fit(X, y, "logistic", start=sw.fit(X, y, "logistic").path[-1])
    assert (run.outcome, codes(run)) == ("unfinished", ["separable"])


@pytest.mark.parametrize("rows", [5000, 600_000])
def test_a_category_of_one_row_is_found_however_many_the_others(rows):
    run = sw.fit(*with_a_rare_category(0, rows, 2, [1]), "logistic")
    assert (run.outcome, codes(run)) == ("converged", ["rare_category"])


@pytest.mark.parametrize("columns", [500, 501])
@pytest.mark.parametrize("scale", ["none", "whiten"])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_penalised_wide_run_undoes_all_of_its_start(columns, scale, intercept, table):
    X, y = table(0, 20, columns)
    X -= X.mean(axis=0) * intercept
    X[:, :2] = intercept
    start = np.random.default_rng(1).normal(size=columns + 1)
    start[-1] *= intercept
    options = {"l2": 2.0, "scale": scale, "start": start, "intercept": intercept}
    land = sw.fit(X, y, lr=1e-9, steps=1, **options).landscape
    lr = land.lr_limit / 3
    run = sw.fit(X, y, lr=lr, steps=int(land.steps_needed(lr)), **options)
    errors = X @ start[:-1] + start[-1] - y
    assert run.losses[0] == approx(np.mean(errors**2) + 2 * start[:-1] @ start[:-1])
    assert run.path[0] == approx(start)
    assert (land.limit_kind, run.outcome) == ("exact", "converged")
    assert sw.fit(X, y, lr=lr, steps=run.steps - 2, **options).outcome == "unfinished"


@pytest.mark.parametrize("columns", [500, 501])
def test_the_condition_number_counts_what_only_the_penalty_curves(columns, table):
    X, y = table(0, 20, columns)
    curvatures = np.linalg.eigvalsh(X.T @ X / 20 + 0.01 * np.eye(columns))
    land = sw.analyze(X, y, l2=0.01, intercept=False)
    assert land.condition == approx(curvatures[-1] / curvatures[0])


def test_a_start_outside_the_rows_span_is_undone_in_each_class(table):
    X, _ = table(0, 21, 510)
    y, start = np.arange(21) % 3, np.random.default_rng(1).normal(size=(3, 511))
    run = sw.fit(X, y, "softmax", l2=0.5, start=start)
    peer = LogisticRegression(C=1 / 21, tol=1e-10, max_iter=1000).fit(X, y)
    assert run.coef == approx(peer.coef_, abs=1e-6)
    first = run.path[0].reshape(3, -1)
    assert first - first.mean(axis=0) == approx(start - start.mean(axis=0))


@pytest.mark.parametrize(("columns", "l2"), [(3, 0.5), (30, 1e-3), (200, 0.5), (510, 1e-3)])
@pytest.mark.parametrize("size", [10, 100])
def test_softmax_comes_back_from_a_start_that_is_sure_of_every_row(columns, l2, size):
    y = np.arange(21) % 3
    for seed in range(3):
        random = np.random.default_rng(seed)
        X = random.normal(size=(21, columns)) + 0.5
        run = sw.fit(X, y, "softmax", l2=l2, start=size * random.normal(size=(3, columns + 1)))
        peer = LogisticRegression(C=1 / (42 * l2), solver="newton-cg", tol=1e-11).fit(X, y)
        assert run.outcome == "converged"
        np.testing.assert_allclose(run.coef, peer.coef_, atol=1e-5)
