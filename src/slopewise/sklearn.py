"""scikit-learn estimators whose defaults are right on unscaled data."""

import warnings
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np

from slopewise.api.fitting import run_on
from slopewise.api.inputs import Source
from slopewise.api.options import Call, Method, loss_from, penalty_from
from slopewise.api.run import Run
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.data import Data
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.losses import Loss, probability
from slopewise.engine.models.cross_entropy import softmax
from slopewise.engine.optimizers import Optimizer
from slopewise.engine.schedules import Schedule
from slopewise.errors import InputError, needs_extra

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

FLOATS = [np.float64, np.float32]


@dataclass(eq=False, repr=False)
class _Descent(BaseEstimator):  # type: ignore[misc]
    """The parameters, which are those of `slopewise.fit`, and the linear model."""

    _: KW_ONLY
    lr: float | None = None
    steps: int | None = None
    optimizer: str | Optimizer | None = None
    scale: str | None = None
    intercept: bool = True
    l2: float | str = 0.0
    penalty: str | None = None
    batch_size: int | None = None
    epochs: int | None = None
    schedule: str | Schedule | None = None
    seed: int = 0
    #: Replaces `seed` if given. Ensembles look for this name, to give each member its own.
    random_state: int | np.random.RandomState | None = None

    def _descend(
        self, X: Array, y: Any, weights: Any, loss: str | Loss, classes: Any = None
    ) -> Run:
        """Keep what the run found, but not the run, so that a pickle holds none of the rows."""
        options = {field.name: getattr(self, field.name) for field in fields(Method)}
        if self.random_state is not None:
            options["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        method, l2 = Method(**options), penalty_from(self.l2, self.penalty)
        weights = np.full(len(y), weights) if isinstance(weights, Real) else weights
        source = Source(
            Data.of(X, y, weights, getattr(self, "feature_names_in_", None)), classes=classes
        )
        run = run_on(source, loss_from(loss), method, self.intercept, l2, None, Call(None, options))
        if run.outcome is not Outcome.CONVERGED:
            warnings.warn(run.explanation().brief(), ConvergenceWarning, stacklevel=3)
        self.outcome_, self.findings_ = run.outcome, run.diagnosis
        self.losses_, self.n_iter_ = run.losses, run.steps
        return run

    def _linear(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")  # A fit that failed has set other attributes.
        X = validate_data(self, X, dtype=FLOATS, reset=False)
        coef = self.coef_.ravel() if np.size(self.intercept_) == 1 else self.coef_.T
        return np.asarray(X @ coef + self.intercept_)


@dataclass(eq=False, repr=False)
class DescentRegressor(RegressorMixin, _Descent):  # type: ignore[misc]
    """Linear regression by gradient descent, with the parameters of `slopewise.fit`."""

    loss: str | Loss = "mse"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if loss_from(self.loss).classifies:
            raise InputError("api.needs_classifier")
        # The engine checks arrays of floats itself, and names the row and column of a NaN.
        are_floats = all(type(each) is np.ndarray and each.dtype in FLOATS for each in (X, y))
        is_ready = are_floats and X.ndim == 2 and X.size > 0 and y.shape == X.shape[:1]
        checks = {"dtype": FLOATS, "y_numeric": True, "ensure_all_finite": False}
        X, y = validate_data(self, X, y, skip_check_array=is_ready, **checks)
        run = self._descend(X, y, sample_weight, self.loss)
        self.coef_, self.intercept_ = run.coef, run.intercept
        return self

    def predict(self, X: Any) -> Array:
        return self._linear(X)


@dataclass(eq=False, repr=False)
class DescentClassifier(ClassifierMixin, _Descent):  # type: ignore[misc]
    """Logistic or, for more classes, softmax regression, with the parameters of `slopewise.fit`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=FLOATS, ensure_all_finite=False)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("softmax.one_class", value=str(classes[0]))
        loss = "logistic" if len(classes) == 2 else "softmax"
        run = self._descend(X, codes, sample_weight, loss, tuple(classes.tolist()))
        self.classes_ = classes
        self.coef_, self.intercept_ = np.atleast_2d(run.coef), np.atleast_1d(run.intercept)
        return self

    def decision_function(self, X: Any) -> Array:
        return self._linear(X)

    def predict_proba(self, X: Any) -> Array:
        scores = self._linear(X)
        return probability(np.outer(scores, [-1.0, 1.0])) if scores.ndim == 1 else softmax(scores)

    def predict(self, X: Any) -> Indices:
        scores = self._linear(X)
        chosen = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[chosen])
