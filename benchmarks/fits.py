"""Whole calls of `fit(...).coef`, beside hand-written loops and scikit-learn."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import torch
from race import heading, race
from sklearn import linear_model

import slopewise as sw
from slopewise.sklearn import DescentClassifier, DescentRegressor

jax.config.update("jax_enable_x64", True)
RATE = 0.05


def table(rows, columns, classes=False):
    random = np.random.default_rng(rows + columns)
    X = random.standard_normal((rows, columns))
    y = X @ random.standard_normal(columns) * 2 / np.sqrt(columns) + random.logistic(0.5, 1, rows)
    return X, (y > 0) * 1.0 if classes else y


def step(library, loss, X, y, w, b):
    """One update with a hand-written gradient, which is faster than autograd. Like ours, it
    also yields the loss."""
    p = X @ w + b
    if loss == "logistic":
        odds = library.exp(-abs(p))
        value = (p.clip(0) - p * y + library.log1p(odds)).mean()
        slopes = library.where(p >= 0, 1, odds) / (1 + odds) - y
    elif loss == "huber":
        miss = p - y
        slopes = miss.clip(-1, 1)
        value = slopes @ (miss - slopes / 2) / len(y)
    elif loss == "mae":
        miss = p - y
        slopes = library.sign(miss)
        value = slopes @ miss / len(y)
    else:
        miss = p - y
        value, slopes = miss @ miss / len(y), 2 * miss
    return w - RATE / len(y) * (slopes @ X), b - RATE * slopes.mean(), value


def textbook(loss, steps, rows, columns, goal):
    X, y = table(rows, columns, loss == "logistic")

    def loop(library, X, y):
        w, b = 0 * X[0], 0.0
        for _ in range(steps):
            w, b, _ = step(library, loss, X, y, w, b)
        return w

    @jax.jit
    def scanned(X, y):
        def body(state, _):
            w, b, value = step(jnp, loss, X, y, *state)
            return (w, b), value

        return jax.lax.scan(body, (jnp.zeros(columns), 0.0), length=steps)

    on_device = jnp.asarray(X), jnp.asarray(y)
    peers = {
        "NumPy": lambda: loop(np, X, y),
        "PyTorch": lambda: loop(torch, torch.from_numpy(X), torch.from_numpy(y)),
        "JAX": lambda: jax.block_until_ready(scanned(*on_device))[0][0],
    }
    work = f"{steps:,} {loss} steps on {rows:,} × {columns}"
    race(work, lambda: sw.fit(X, y, loss, RATE, steps).coef, peers, goal)


def least_squares(work, X, y, goal=2, l2=0.0, rtol=1e-6, **weighted):
    ridge = linear_model.Ridge(l2 * len(y) or 1e-12, solver="cholesky")
    peers = {"Ridge": lambda: ridge.fit(X, y, weighted.get("weights")).coef_}
    race(work, lambda: sw.fit(X, y, l2=l2, **weighted).coef, peers, goal, rtol)


def automatic():
    X, y = table(1_000_000, 20)
    least_squares("automatic, 1,000,000 × 20", X, y, 8)
    least_squares("the same in Fortran order", np.asfortranarray(X), y)
    least_squares("the same in float32", X.astype("f4"), y.astype("f4"), rtol=1e-3)
    least_squares("the same with weights", X, y, weights=np.abs(y))
    least_squares("every second row and column of it", X[::2, ::2], y[::2])
    least_squares("the same as a pandas frame", pd.DataFrame(X).add_prefix("x"), y)
    ridge = linear_model.Ridge(1e-12, solver="cholesky")
    peers = {"Ridge": lambda: ridge.fit(X, y).coef_}
    race("the same by `DescentRegressor`", lambda: DescentRegressor().fit(X, y).coef_, peers, 2)
    constant, twins = X.copy(), X.copy()
    constant[:, 1], twins[:, 1] = 3.0, X[:, 0] + 1e-4 * X[:, 1]
    least_squares("the same with a constant column", constant, y)
    least_squares("the same with two nearly equal columns", twins, y, rtol=1e-5)
    few, target = table(140, 4)
    least_squares("automatic, 140 × 4", few, target, 1)
    least_squares("the same as a pandas frame", pd.DataFrame(few).add_prefix("x"), target)
    peers = {"Ridge": lambda: ridge.fit(few, target).coef_}
    ours = DescentRegressor()
    race("the same by `DescentRegressor`", lambda: ours.fit(few, target).coef_, peers, 2)
    for rows, columns in (700, 11), (3000, 30), (2000, 250):
        small, target = table(rows, columns)
        small = (small + 3) * np.geomspace(0.5, 30, columns)
        least_squares(f"automatic, {rows:,} × {columns} in mixed units", small, target, 1)
    least_squares("automatic, 30,000 × 300", *table(30_000, 300))
    least_squares("automatic, 3,500 × 800", *table(3500, 800), 1)
    least_squares("the same with `l2`", *table(3500, 800), 1, l2=0.1)
    least_squares("automatic, 100 × 400, with `l2`", *table(100, 400), l2=0.1)
    least_squares("automatic, 200 × 20,000, with `l2`", *table(200, 20_000), l2=0.1)

    frame = pd.DataFrame(X[:300_000, :6]).add_prefix("x").assign(y=y[:300_000])
    frame["town"] = np.array(list("abcdefgh"))[(X[:300_000, 7] * 2).astype(int) % 8]

    def with_dummies():
        return ridge.fit(pd.get_dummies(frame.drop(columns="y"), drop_first=True), frame.y).coef_

    peers = {"pandas and Ridge": with_dummies}
    race("a frame with a text column, 300,000", lambda: sw.fit(frame, target="y").coef, peers, 2)


def logistic(rows, columns, goal):
    """The peers' tolerance is the loosest that gives the coefficients to one part in a million."""
    X, y = table(rows, columns, classes=True)
    best = sw.fit(X, y, "logistic").coef

    def peer(solver):
        for tolerance in 10.0 ** -np.arange(4, 13):
            model = linear_model.LogisticRegression(C=np.inf, solver=solver, tol=tolerance)
            if np.abs(model.fit(X, y).coef_[0] - best).max() <= 1e-6 * np.abs(best).max():
                break
        return lambda: model.fit(X, y).coef_[0]

    peers = {solver: peer(solver) for solver in ("lbfgs", "newton-cholesky")}
    work = f"automatic logistic, {rows:,} × {columns}"
    race(work, lambda: sw.fit(X, y, "logistic").coef, peers, goal, 1e-4)
    if rows > 100_000:
        ours = DescentClassifier()
        race("the same by `DescentClassifier`", lambda: ours.fit(X, y).coef_[0], peers, 2, 1e-4)


def robust():
    X, y = table(200_000, 10)
    theirs = linear_model.HuberRegressor(alpha=0).fit(X, y)
    huber = sw.Huber(theirs.epsilon * theirs.scale_)
    peers = {"HuberRegressor": lambda: theirs.fit(X, y).coef_}
    race("automatic Huber, 200,000 × 10", lambda: sw.fit(X, y, huber).coef, peers, 2, 1e-3)
    X, y = table(3000, 10)
    peers = {"QuantileRegressor": lambda: linear_model.QuantileRegressor(alpha=0).fit(X, y).coef_}
    race("automatic MAE, 3,000 × 10", lambda: sw.fit(X, y, "mae").coef, peers, 2, 1e-4)


def batches_of_one():
    X, y = table(1_000_000, 20)
    theirs = linear_model.SGDRegressor(
        penalty=None, learning_rate="constant", eta0=1e-5, max_iter=2, tol=None
    )

    def ours():
        return sw.fit(X, y, "half_mse", 1e-5, batch_size=1, epochs=2).coef

    # The shuffles differ, so the answers agree only to within the noise of the batches.
    peers = {"SGDRegressor": lambda: theirs.fit(X, y).coef_}
    race("2 epochs, batch of one, 1,000,000 × 20", ours, peers, 5, 0.05)


def main():
    warnings.simplefilter("ignore")
    heading("Fits: whole calls, in float64 unless a row says otherwise")
    textbook("mse", 1000, 20_000, 8, 100)
    textbook("mse", 1000, 1_000_000, 20, 100)
    textbook("huber", 50, 20_000, 8, 2)
    textbook("huber", 50, 1_000_000, 20, 3)
    textbook("logistic", 50, 1_000_000, 20, 3)
    textbook("mae", 500, 200_000, 10, 2)
    automatic()
    for shape_and_goal in (1_000_000, 20, 8), (40_000, 170, 1), (1700, 6, 1):
        logistic(*shape_and_goal)
    robust()
    batches_of_one()


if __name__ == "__main__":
    main()
