import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import clone, config_context
from sklearn.ensemble import BaggingRegressor
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import slopewise as sw
from slopewise import t27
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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_random_state_seeds_the_shuffle_and_an_ensemble_sets_it(table):
    X, y = table()
    noisy = DescentRegressor(lr=0.05, batch_size=5, epochs=2)
    states = [1, np.random.RandomState(1), 2]
    first, same, other = (clone(noisy).set_params(random_state=s).fit(X, y).coef_ for s in states)
    assert first.tolist() == same.tolist() != other.tolist()
    members = BaggingRegressor(noisy, 3, bootstrap=False, random_state=0).fit(X, y).estimators_
    assert len({round(member.intercept_, 9) for member in members}) == 3


def test_weights_are_routed_and_may_be_one_number(table):
    X, y = table()
    weights = np.arange(60.0)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(DescentRegressor().set_fit_request(sample_weight=True))
        ours = pipeline.fit(X, y, sample_weight=weights)[0]
    assert ours.coef_ == approx(LinearRegression().fit(X, y, weights).coef_)
    assert DescentRegressor().fit(X, y, 2.0).coef_ == approx(LinearRegression().fit(X, y).coef_)


def test_a_failed_fit_leaves_the_estimator_unfitted(table):
    X, y = table()
    estimator = DescentRegressor(lr=-1)
    with pytest.raises(ValueError, match="lr must be"):
        estimator.fit(X, y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_a_subclass_may_have_parameters_of_its_own():
    class Labelled(DescentRegressor):
        def __init__(self, label="a"):
            super().__init__()
            self.label = label

    assert clone(Labelled("b")).fit([[0], [1]], [1, 3]).coef_ == approx([2])


def test_a_spec_as_the_loss_survives_cloning_and_pickling():
    estimator = clone(DescentRegressor(sw.load_loss(t27.SPECS / "mse.t27")))
    fitted = pickle.loads(pickle.dumps(estimator)).fit([[0], [1]], [1, 3])
    assert fitted.coef_ == approx([2], rel=1e-3)
