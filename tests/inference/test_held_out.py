"""Cross-validation, test tables and the chosen penalty, against scikit-learn."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, metrics
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slopewise as sw

WEIGHTS = {"equal": None, "weighted": np.random.default_rng(1).uniform(0.2, 9, 60)}
each_weighting = pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)


def scores(y, predictions, weights=None):
    loss = metrics.mean_squared_error(y, predictions, sample_weight=weights)
    r2 = metrics.r2_score(y, predictions, sample_weight=weights)
    return {"loss": loss, "rmse": loss**0.5, "r2": r2}


def validated(run, model, X, y, weights=None, method="predict"):
    params = {} if weights is None else {"sample_weight": weights}
    return cross_val_predict(
        model, X, y, cv=PredefinedSplit(run.folds), params=params, method=method
    )


def ridge(l2, rows):
    return make_pipeline(StandardScaler(), linear_model.Ridge(l2 * rows))


@each_weighting
@pytest.mark.parametrize("intercept", [True, False])
def test_squared_error(table, intercept, weights):
    X, y = table()
    run = sw.fit(X, y, intercept=intercept, weights=weights, seed=7)
    theirs = validated(run, linear_model.LinearRegression(fit_intercept=intercept), X, y, weights)
    assert run.held_out == pytest.approx(scores(y, theirs, weights), rel=1e-10)
    assert run.held_out == run.to_dict()["held_out"] != sw.fit(X, y, weights=weights).held_out


@each_weighting
def test_classes(table, weights):
    X, y = table(classes=True)
    run = sw.fit(X, y, "logistic", weights=weights)
    model = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    chance = validated(run, model, X, y, weights, "predict_proba")[:, 1]
    loss = metrics.log_loss(y, chance, sample_weight=weights)
    accuracy = metrics.accuracy_score(y, chance > 0.5, sample_weight=weights)
    assert run.held_out == pytest.approx({"loss": loss, "accuracy": accuracy}, rel=1e-6)
    share = np.average(y, weights=weights)
    assert run.baseline_accuracy == pytest.approx(max(share, 1 - share))
    assert "always guessing" in run.explain()


def test_absolute_error(table):
    X, y = table()
    run = sw.fit(X, y, "mae")
    theirs = validated(run, linear_model.QuantileRegressor(alpha=0), X, y)
    assert run.held_out["loss"] == pytest.approx(metrics.mean_absolute_error(y, theirs), rel=1e-5)


@pytest.mark.parametrize("columns", [3, 100, 600])
def test_penalties(table, columns):
    X, y = table(columns=columns)
    raw, standard = sw.fit(X, y, l2=0.3), sw.fit(X, y, l2=0.3, penalty="standard")
    for run, model in (raw, linear_model.Ridge(0.3 * 48)), (standard, ridge(0.3, 48)):
        assert run.outcome == "converged"
        assert run.held_out == pytest.approx(scores(y, validated(run, model, X, y)), rel=1e-8)
    assert standard.predict(X) == pytest.approx(ridge(0.3, 60).fit(X, y).predict(X), rel=1e-8)


@pytest.mark.parametrize("loss", ["mse", "huber", "logistic"])
@pytest.mark.parametrize("scale", [None, "none", "standard", "whiten"])
def test_a_standard_penalty_is_a_raw_one_on_standardised_columns(table, loss, scale):
    X, y = table(classes=loss == "logistic")
    method = {"scale": scale, "lr": 0.1, "steps": 3000} if scale else {}
    run = sw.fit(X, y, loss, l2=0.2, penalty="standard", **method)
    plain = sw.fit(X / X.std(axis=0), y, loss, l2=0.2)
    assert run.outcome == "converged"
    assert run.loss == pytest.approx(plain.loss, rel=1e-9)
    assert run.coef * X.std(axis=0) == pytest.approx(plain.coef, abs=1e-5)


def test_the_rate_limit_allows_for_a_standard_penalty(table):
    X, y = table()
    A = np.column_stack([X, np.ones(60)])
    hessian = 2 * (A.T @ A / 60 + 5 * np.diag([*X.var(axis=0), 0]))
    limit = sw.analyze(X, y, l2=5, penalty="standard").lr_limit
    assert limit == pytest.approx(2 / np.linalg.eigvalsh(hessian)[-1])


@pytest.mark.parametrize(("rows", "columns"), [(60, 8), (60, 30), (300, 120)])
def test_auto_picks_the_penalty_that_validates_best(rows, columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 4)) @ random.normal(size=(4, columns))
    X += 0.7 * random.normal(size=X.shape)
    y = 0.2 * X[:, -6:].sum(axis=1) + 2 * random.normal(size=rows)
    run = sw.fit(X, y, l2="auto")
    grid = [digit * 10.0**power for power in range(-3, 3) for digit in (1, 2, 5)]
    losses = [scores(y, validated(run, ridge(l2, 0.8 * rows), X, y))["loss"] for l2 in grid]
    assert (run.l2, run.penalty) == (pytest.approx(grid[np.argmin(losses)]), "standard")
    assert run.held_out["loss"] == pytest.approx(min(losses))


@pytest.mark.parametrize("loss", ["mse", "huber", "mae", "logistic"])
def test_auto_helps_whatever_the_units(table, loss):
    X, y = table(rows=80, columns=20, classes=loss == "logistic")
    run = sw.fit(X, y, loss, l2="auto")
    for l2 in run.l2 / 10, run.l2 * 10:
        other = sw.fit(X, y, loss, l2=l2, penalty="standard")
        assert run.held_out["loss"] <= other.held_out["loss"] * 1.0001
    assert sw.fit(X * np.logspace(-5, 5, 20), y, loss, l2="auto").l2 == run.l2


def test_the_reported_choice_repeats_the_run(table, tmp_path, run_cli):
    X, y = table(columns=30)
    pd.DataFrame(X).add_prefix("c").assign(y=y).to_csv(path := tmp_path / "t.csv", index=False)
    said = run_cli("fit", path, "--l2", "auto").out
    flags = shlex.split(said.partition("To repeat this fit, give ")[2].splitlines()[0][:-1])
    auto, again = (
        json.loads(run_cli("fit", path, *f, "--json").out) for f in (["--l2", "auto"], flags)
    )
    assert auto == again
    assert flags == ["--l2", f"{auto['l2']:g}", "--penalty", "standard"]


def test_a_test_table_scores_the_very_model_even_unconverged(table):
    (X, y), (new, truth) = table(), table(seed=1, rows=9)
    for run in (sw.fit(X, y, lr=lr, steps=lr and 3, test=(new, truth)) for lr in (None, 0.01)):
        assert run.held_out == pytest.approx(scores(truth, run.predict(new)))
    assert sw.fit(X, y, lr=0.01, steps=3).held_out is None


@pytest.fixture
def frame(table):
    X, y = table()
    town = ["rare", *["north", "south"] * 29, "north"]
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": town, "y": y})


def test_a_test_file_is_read_by_name(frame, tmp_path, run_cli):
    frame[1:40].to_csv(train := tmp_path / "train.csv", index=False)
    others = pd.concat([frame[40:], frame[:1]])[["y", "town", "b", "a"]].assign(note="x")
    others.to_csv(test := tmp_path / "test.csv", index=False)
    held_out = json.loads(run_cli("fit", train, "--test", test, "--json").out)["held_out"]
    assert held_out == pytest.approx(scores(frame.y[40:], sw.fit(train).predict(frame[40:])))
    assert (
        "from 20 test rows. 1 more could not be scored" in run_cli("fit", train, "--test", test).out
    )
    assert run_cli("fit", train, "--test", test, "--save", test).status == 2
    assert pd.read_csv(test).shape == others.shape


def test_a_test_table_with_other_columns_is_refused(frame, table):
    with pytest.raises(sw.InputError, match=r"In the test table: .*“b”"):
        sw.fit(frame, test=frame.drop(columns="b"))
    with pytest.raises(sw.InputError, match="2 columns, but the model was fitted to 3"):
        sw.fit(*table(), test=table(columns=2))
    with pytest.raises(sw.InputError, match=r"a pair \(X, y\)"):
        sw.fit(*table(), test=np.ones((4, 3)))


def test_a_category_that_one_fold_lacks(frame):
    run, X = sw.fit(frame), pd.get_dummies(frame.drop(columns="y"), drop_first=True, dtype=float)
    theirs = validated(run, linear_model.LinearRegression(), X, frame.y)
    assert run.held_out == pytest.approx(scores(frame.y, theirs))


def test_too_few_rows_for_folds(table):
    X, y = table(rows=9)
    assert sw.fit(X, y).held_out is None
    assert "need 10 rows" in sw.fit(X, y).explain()
    with pytest.raises(sw.InputError, match="needs 10 rows"):
        sw.fit(X, y, l2="auto")
    lonely = sw.fit(np.arange(21), np.arange(21) == 10, "logistic")
    assert lonely.held_out is None
    assert "one class fall in one fold" in lonely.explain()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l2": "automatic"}, "or “auto”"),
        ({"l2": "auto", "penalty": "raw"}, "always penalises standardised"),
        ({"penalty": "l1"}, "raw"),
        ({"delta": 2}, "huber"),
    ],
)
def test_bad_options(table, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.fit(*table(), **options)


def test_rows_that_were_changed_afterwards_are_not_judged(table):
    X, y = table(rows=100_000)  # A small table is copied.
    run = sw.fit(X, y)
    X -= X.mean(axis=0)
    assert run.held_out is None
    assert "changed since they were fitted" in run.explain()


@pytest.mark.parametrize("l2", [0, 0.1])
def test_the_fitted_rows_are_not_passed_off_as_a_test(table, l2):
    X, y = table(rows=60)
    assert "fitted rows themselves" in sw.fit(X, y, l2=l2, test=(X, y)).explain()
    assert "fitted rows themselves" not in sw.fit(X, y, l2=l2, test=(X, y[::-1])).explain()
