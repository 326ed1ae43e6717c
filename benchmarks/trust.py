"""A fit with its standard errors and cross-validation, beside statsmodels and scikit-learn."""

import numpy as np
import statsmodels.api as sm
from race import heading, race
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slopewise as sw
from slopewise.engine.inference.cross_validation import PENALTIES


def table(rows, columns):
    """The rows are a multiple of five, so the mean of the folds' scores is the pooled score."""
    random = np.random.default_rng(rows + columns)
    X = random.standard_normal((rows, columns))
    return X, X @ random.standard_normal(columns) / np.sqrt(columns) + random.logistic(0.5, 1, rows)


def judged(loss, rows, columns, goal):
    X, y = table(rows, columns)
    y = (y > 0) * 1.0 if loss == "logistic" else y
    folds = PredefinedSplit(sw.fit(X, y).folds)

    def ours():
        run = sw.fit(X, y, loss)
        return run.coef, run.stderr, run.held_out["loss"]

    def theirs():
        if loss == "logistic":
            fit = sm.Logit(y, sm.add_constant(X)).fit(disp=False)
            model, scoring = LogisticRegression(C=np.inf, tol=1e-6), "neg_log_loss"
        else:
            fit = sm.OLS(y, sm.add_constant(X)).fit()
            model, scoring = LinearRegression(), "neg_mean_squared_error"
        scores = cross_val_score(model, X, y, cv=folds, scoring=scoring)
        return fit.params[1:], fit.bse[1:], -scores.mean()

    work = f"{loss}, {rows:,} × {columns}"
    race(work, ours, {"statsmodels and `cross_val_score`": theirs}, goal, rtol=1e-5)


def chosen_penalty(rows, columns, goal):
    X, y = table(rows, columns)
    grid = {"ridge__alpha": PENALTIES * rows * 4 / 5}
    folds, model = PredefinedSplit(sw.fit(X, y).folds), make_pipeline(StandardScaler(), Ridge())
    search = GridSearchCV(model, grid, cv=folds, scoring="neg_mean_squared_error")
    race(
        f'`l2="auto"`, {rows:,} × {columns:,}',
        lambda: sw.fit(X, y, l2="auto").held_out["loss"],
        {"`GridSearchCV`": lambda: -search.fit(X, y).best_score_},
        goal,
    )


if __name__ == "__main__":
    heading("A fit, its standard errors and five-fold cross-validation")
    judged("mse", 1_000_000, 20, 10)
    judged("mse", 1_000, 5, 2)
    judged("logistic", 200_000, 20, 2)
    judged("logistic", 1_000, 5, 2)
    chosen_penalty(10_000, 100, 2)
    chosen_penalty(200, 5_000, 2)
