import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import slopewise as sw
from slopewise.sklearn import DescentClassifier, DescentRegressor


@pytest.mark.parametrize("estimator", [DescentRegressor(), DescentClassifier()])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert len(results) > 50
    # The array API check runs only in an interpreter started with SCIPY_ARRAY_API set.
    not_passed = {result["check_name"] for result in results if result["status"] != "passed"}
    assert not_passed <= {"check_array_api_input"}


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("penguins.csv", "body_mass_g"),
        ("Auto.csv", "mpg"),
        ("winequality-red.csv", "quality"),
        ("engel.csv", "foodexp"),
    ],
)
def test_the_regressor_equals_linear_regression_on_unscaled_tables(shared, file, target):
    data = sw.analyze(shared / "data" / file, target=target).source.data
    ours, theirs = (model.fit(data.X, data.y) for model in (DescentRegressor(), LinearRegression()))
    assert (*ours.coef_, ours.intercept_) == approx((*theirs.coef_, theirs.intercept_), rel=1e-8)


def test_the_classifier_equals_logistic_regression(table):
    X, y = table(rows=300, classes=True)
    labels = np.where(y, "spam", "ham")
    ours = DescentClassifier(l2=0.5 / 300).fit(X, labels)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, labels)
    assert ours.predict_proba(X) == approx(theirs.predict_proba(X), abs=1e-8)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()


@pytest.mark.parametrize("estimator", [DescentRegressor("huber"), DescentClassifier()])
def test_pipeline_grid_search_and_pickle(estimator, table):
    X, y = table(rows=2000, classes=True)
    pipeline = make_pipeline(PolynomialFeatures(2), estimator)
    grid = {f"{pipeline.steps[-1][0]}__l2": [1000.0, 0.001]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert list(search.best_params_.values()) == [0.001]
    stored = pickle.dumps(search.best_estimator_)
    assert pickle.loads(stored).predict(X) == approx(search.predict(X))
    assert len(stored) < X.nbytes / 2


def test_a_diverged_fit_warns_and_names_the_frames_column(table):
    X, y = table()
    frame = pd.DataFrame(X * [1, 1000, 1], columns=["a", "income", "c"])
    with pytest.warns(ConvergenceWarning, match="“income”.*limit"):
        assert DescentRegressor(lr=0.01).fit(frame, y).outcome_ == "diverged"
