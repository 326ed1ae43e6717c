"""A new loss or optimiser is one class, and everything else then works with it."""

from dataclasses import dataclass

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

import slopewise as sw
from slopewise import words


@dataclass(frozen=True)
class Pinball(sw.Loss):
    quantile: float = 0.9

    def formula(self, prediction, target):
        slope = np.where(prediction > target, 1 - self.quantile, -self.quantile)
        return slope * (prediction - target), slope


class LogCosh(sw.Loss):
    curvature = 1.0

    def formula(self, prediction, target):
        residual = prediction - target
        return np.logaddexp(residual, -residual) - np.log(2), np.tanh(residual)


@dataclass(frozen=True)
class Adamax(sw.Optimizer):
    beta1: float = 0.9
    beta2: float = 0.999

    def direction(self, gradient, state):
        state["step"] += 1
        state["mean"] = self.beta1 * state["mean"] + (1 - self.beta1) * gradient
        state["peak"] = np.maximum(self.beta2 * state["peak"], np.abs(gradient) + 1e-8)
        return state["mean"] / (1 - self.beta1 ** state["step"]) / state["peak"]


def use_everything(run, X, folder):
    assert all(run.explain(lang) for lang in words.languages())
    assert run.to_dict()["outcome"] == run.outcome
    run.save(folder / "model.json")
    assert sw.load(folder / "model.json").predict(X) == approx(run.predict(X))
    run.report(folder / "report.html")


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("seed", range(4))
def test_a_pinball_loss_equals_scikit_learns(quantile, seed, table):
    X, y = table(seed, rows=150)
    y = y * [1, 1000][seed % 2]
    run = sw.fit(X, y, Pinball(quantile))
    theirs = QuantileRegressor(quantile=quantile, alpha=0).fit(X, y).predict(X)
    assert run.outcome == "converged"
    assert run.loss == approx(mean_pinball_loss(y, theirs, alpha=quantile), rel=1e-7)


@pytest.mark.parametrize("unit", [0.01, 1, 1e4])
def test_a_log_cosh_loss_equals_scipys(unit, table):
    X, y = table(rows=150)
    run, A = sw.fit(X, unit * y, LogCosh()), np.column_stack([X, np.ones(150)])
    theirs = minimize(lambda w: LogCosh()(A @ w * unit, unit * y), run.path[-1] / unit + 0.1)
    assert run.outcome == "converged"
    assert run.loss <= theirs.fun * (1 + 1e-9)
    assert run.landscape.limit_kind == "bound"


@pytest.mark.parametrize("loss", [Pinball(), LogCosh()], ids=lambda loss: loss.name)
def test_a_new_loss_is_diagnosed_and_cured(loss, table, tmp_path):
    X, y = table()
    run = sw.fit(X, y, loss, lr=1e-4, steps=50)
    assert (run.outcome, run.findings[0].code) == ("unfinished", "crawling")
    assert sw.fit(X, y, loss, **{"steps": 50} | run.findings[0].remedy).outcome == "converged"
    assert f"({loss.name})" in run.explain()
    use_everything(run, X, tmp_path)


@pytest.mark.parametrize("batch_size", [None, 60])
def test_a_new_optimizer_follows_pytorchs_path(batch_size, torch, table, driver):
    X, y = table()
    run = sw.fit(X, y, lr=0.01, steps=50, optimizer=Adamax(), batch_size=batch_size)
    params = torch.zeros(4, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adamax([params], lr=0.01)
    for _ in range(50):
        optimizer.zero_grad()
        (torch.tensor(X) @ params[:3] + params[3] - torch.tensor(y)).square().mean().backward()
        optimizer.step()
    assert run.path[-1] == approx(params.tolist(), abs=1e-12)


def test_a_new_optimizer_works_everywhere(table, tmp_path):
    X, y = table()
    run = sw.fit(X, y, optimizer=Adamax(0.8))
    assert (run.outcome, run.to_dict()["optimizer"]["beta1"]) == ("converged", 0.8)
    assert "adamax" in repr(run)
    use_everything(run, X, tmp_path)
    assert sw.fit(X, y, lr=0.05, batch_size=8, optimizer=Adamax()).loss < 1.1 * run.loss
    own = sw.minimize(lambda x: (x @ x, 2 * x), [1.0, 2.0], optimizer=Adamax())
    assert (own.outcome, "adamax" in repr(own)) == ("converged", True)
