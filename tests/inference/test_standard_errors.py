"""Standard errors and intervals, against statsmodels and simulation."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.sandwich_covariance import cov_white_simple

import slopewise as sw

WEIGHTS = {"equal": None, "weighted": np.random.default_rng(1).uniform(0.2, 9, 60)}
each_weighting = pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
each_intercept = pytest.mark.parametrize("intercept", [True, False])


def design(X, intercept):
    return sm.add_constant(X, prepend=False, has_constant="add") if intercept else X


def stderr(run):
    return np.append(run.stderr, [] if run.intercept_stderr is None else run.intercept_stderr)


@each_weighting
@each_intercept
@pytest.mark.parametrize("loss", ["mse", "half_mse"])
def test_squared_error_agrees_with_statsmodels(table, loss, intercept, weights):
    (X, y), new = table(), table(seed=1)[0][:7]
    run = sw.fit(X, y, loss, intercept=intercept, weights=weights)
    theirs = sm.WLS(y, design(X, intercept), 1.0 if weights is None else weights).fit()
    assert stderr(run) == pytest.approx(theirs.bse, rel=1e-9)
    assert run.intervals(0.9) == pytest.approx(theirs.conf_int(0.1), rel=1e-9)
    frame = theirs.get_prediction(design(new, intercept)).summary_frame(0.05)
    expected = frame[["mean", "obs_ci_lower", "obs_ci_upper"]].to_numpy()
    assert run.predict(new, interval=0.95) == pytest.approx(expected, rel=1e-9)


@each_weighting
@each_intercept
def test_logistic_agrees_with_statsmodels(table, intercept, weights):
    (X, y), new = table(classes=True), table(seed=1)[0][:7]
    run = sw.fit(X, y, "logistic", intercept=intercept, weights=weights)
    theirs = sm.GLM(y, design(X, intercept), sm.families.Binomial(), freq_weights=weights)
    theirs = theirs.fit(tol=1e-13)
    assert stderr(run) == pytest.approx(theirs.bse, rel=1e-6)
    assert run.intervals() == pytest.approx(theirs.conf_int(), rel=1e-5)
    frame = theirs.get_prediction(design(new, intercept)).summary_frame(0.05)
    expected = frame[["mean", "mean_ci_lower", "mean_ci_upper"]].to_numpy()
    assert run.predict(new, interval=0.95) == pytest.approx(expected, rel=1e-6)


@each_weighting
@each_intercept
def test_huber_gets_the_sandwich(table, intercept, weights):
    X, y = table()
    A, w = design(X, intercept), np.ones(60) if weights is None else weights
    wide = sw.fit(X, y, "huber", delta=1e3, intercept=intercept, weights=weights)
    assert stderr(wide) == pytest.approx(sm.WLS(y, A, w).fit(cov_type="HC1").bse, rel=1e-7)

    run = sw.fit(X, y, "huber", delta=4, intercept=intercept, weights=weights)
    norm, residuals = sm.robust.norms.HuberT(4), y - run.predict(X)
    assert 0 < np.mean(norm.psi_deriv(residuals)) < 1
    hessian = A.T * (w * norm.psi_deriv(residuals)) @ A
    covariance = cov_white_simple((A * (w * norm.psi(residuals))[:, None], np.linalg.inv(hessian)))
    assert stderr(run) == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-7)


def test_a_far_column_keeps_its_digits(table):
    X, y = table()
    X = np.round(X * 1024) / 1024  # So that the shift rounds nothing.
    near, far = sw.fit(X, y), sw.fit(X + 2.0**30, y)
    assert far.stderr == pytest.approx(near.stderr, rel=1e-7)
    widths = [
        np.ptp(run.predict(rows, interval=0.95), axis=1)
        for run, rows in ((near, X), (far, X + 2.0**30))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=1e-6)


@pytest.mark.parametrize(
    ("loss", "rows", "options"),
    [
        ("mse", 15, {}),
        ("mse", 200, {}),
        ("huber", 20, {"delta": 1.5}),
        ("huber", 200, {"delta": 0.5}),
        ("logistic", 300, {}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*far outside")
def test_intervals_cover_the_truth_19_times_in_20(loss, rows, options):
    random, truth = np.random.default_rng(0), np.array([0.8, -0.5, 0, 0.3, 0.2])
    parameters, predictions = [], []
    for _ in range(250):
        X = random.normal(size=(rows + 20, 4))
        y = line = X @ truth[:-1] + truth[-1]
        if loss == "logistic":
            y, new = line + random.logistic(size=len(X)) > 0, 1 / (1 + np.exp(-line[rows:]))
        else:
            y = line + random.standard_t(3 if loss == "huber" else 1e9, len(X))
            new = y[rows:]
        run = sw.fit(X[:rows], y[:rows], loss, **options)
        if run.stderr is None:  # By chance, few residuals lie within δ.
            continue
        low, high = run.intervals().T
        parameters.append((low < truth) & (truth < high))
        _, low, high = run.predict(X[rows:], interval=0.95).T
        predictions.append((low < new) & (new < high))
    assert len(parameters) > 240
    assert 0.93 < np.mean(parameters) < 0.97
    assert 0.93 < np.mean(predictions) < 0.97


@pytest.mark.parametrize(
    ("options", "because"),
    [
        ({"l2": 0.1}, "penalty"),
        ({"lr": 0.01, "steps": 3}, "converged"),
        ({"loss": "mae"}, "have them"),
        ({"loss": "huber", "delta": 0.01}, "Huber's δ"),
        ({"repeat": True}, "do not determine every parameter"),
        ({"rows": 4}, "rows"),
    ],
)
def test_where_they_have_no_meaning_it_says_so_and_shows_none(table, tmp_path, options, because):
    X, y = table(rows=options.pop("rows", 60))
    X = np.column_stack([X, X[:, 0] - X[:, 1]]) if options.pop("repeat", False) else X
    run = sw.fit(X, y, **options)
    assert run.stderr is run.intercept_stderr is run.intervals() is run.to_dict()["stderr"] is None
    assert "std. error" not in run.explain()
    assert because in " ".join(run.explanation().closing)
    run.save(tmp_path / "model.json")
    for model in run, sw.load(tmp_path / "model.json"):
        with pytest.raises(sw.InputError, match=because):
            model.predict(X, interval=0.95)


@pytest.mark.parametrize("options", [{}, {"loss": "huber", "delta": 5}, {"loss": "logistic"}])
def test_a_saved_model_gives_the_same_intervals(table, tmp_path, options):
    X, y = table(classes=options.get("loss") == "logistic")
    run = sw.fit(X, y, drop="x1", **options)
    run.save(tmp_path / "model.json")
    loaded = sw.load(tmp_path / "model.json")
    assert (loaded.predict(X, interval=0.8) == run.predict(X, interval=0.8)).all()
    far = loaded.far_outside(np.array([X[0], X[0] + [0, 1e3, 1e3]]))
    assert {name: rows.tolist() for name, rows in far.items()} == {"x2": [False, True]}


@pytest.mark.parametrize(
    "field", ["ranges", "centre", "covariance_root", "dof", "noise", "no_interval"]
)
def test_a_damaged_field_is_named(table, tmp_path, field):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(sw.fit(*table()).model.to_dict() | {field: [[1]]}))
    with pytest.raises(sw.InputError, match=field):
        sw.load(path)
