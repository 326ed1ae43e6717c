"""A line with a bell of noise at each point, and the lines that three losses prefer."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from slopewise.api import analyze
from slopewise.engine.arrays import Array
from slopewise.engine.losses import Loss, huber, mae, mse
from slopewise.engine.models.linear import Optimum
from slopewise.lab import mathml as m
from slopewise.lab.fields import Fields
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator

X = np.arange(1.0, 8.0)
Y = 2.2, 2.1, 4.0, 3.7, 5.4, 5.3, 6.6
ENDS = np.array([0.0, 8.0])  # The x at which a line is held.
HEIGHTS = -10, 20
BELL = np.linspace(-4, 4, 41)  # Residuals, in widths of the noise.
NEAR = 0.8  # The share of the highest likelihood at which a line counts as the best.
PEAK = 0.15  # A residual this small puts a point at the top of its bell.
PULLED = 1.2  # A slope that only an outlier gives.


@dataclass(frozen=True)
class Noise:
    """Minus the log of its density at a residual is `loss / divisor + log(area)`."""

    loss: Loss
    divisor: float
    area: float
    written_divisor: m.Node
    written_area: m.Node

    @classmethod
    def of(cls, kind: str, sigma: float) -> "Noise":
        if kind == "laplace":
            return cls(mae, sigma, 2 * sigma, m.row("σ"), m.row("2 σ"))
        written = m.row(2, m.squared("σ")), m.row("σ", m.root("2 π"))
        return cls(mse, 2 * sigma**2, sigma * math.sqrt(2 * math.pi), *written)

    def costs(self, residuals: Array) -> Array:
        losses: Array = np.asarray(self.loss(residuals, np.zeros_like(residuals), "none"))
        return losses / self.divisor + math.log(self.area)

    def drawn(self, residuals: Array) -> Json:
        costs = self.costs(residuals)
        columns = {"residuals": residuals, "densities": np.exp(-costs), "costs": costs}
        return {name: column.round(5).tolist() for name, column in columns.items()}


def scene(fields: Fields, lang: str) -> Json:
    kind = fields.choice("noise", ["gauss", "laplace"])
    sigma = fields.number("sigma", 0.8, 0.3, 3)
    ends = fields.numbers("ends", (2.8, 5.2), *HEIGHTS, [2])
    y = np.array([*Y[:-1], fields.number("last", Y[-1], *HEIGHTS)])

    noise, tell = Noise.of(kind, sigma), Translator("lab_likelihood", lang)
    predictions, optima = np.interp(X, ENDS, ends), _optima(tuple(y))
    loss, total = noise.loss(predictions, y), float(noise.costs(predictions - y).sum())
    reach = max(3.2, 1.1 * float(np.abs(predictions - y).max()))
    best = optima[noise.loss.name]
    least = float(noise.costs(_line(best, X) - y).sum())
    share = min(math.exp(least - total), 1)
    slopes = {name: round(float(optimum.coef[0]), 3) for name, optimum in optima.items()}
    is_done = {
        "likely": share >= NEAR and kind == "gauss",
        "outlier": slopes["mse"] > PULLED,
    }
    values = {"total": total, "name": noise.loss.name.upper(), "loss": loss}
    return {
        "x": X.tolist(),
        "y": y.tolist(),
        "held": ENDS.tolist(),
        "predictions": predictions.tolist(),
        "bell": noise.drawn(BELL * sigma),
        "curve": noise.drawn(np.union1d(BELL / 4 * reach, np.clip(BELL * sigma, -reach, reach))),
        "points": noise.drawn(predictions - y),
        "lines": {name: _line(optimum, ENDS).tolist() for name, optimum in optima.items()},
        "slopes": slopes,
        "likelihood": math.exp(-total),
        "total": total,
        "loss": loss,
        "lossName": values["name"],
        "formula": _formula(noise, loss, total),
        "lineCaption": tell(
            "line" if share >= 0.01 else "line_far", percent=math.floor(100 * share)
        ),
        "derivation": _derivation(),
        "costCaption": tell(f"cost.{kind}"),
        "fitsCaption": tell("fits", **slopes),
        "formulaCaption": tell("moral", **values),
        "reached": {"peak": bool(abs(predictions[-1] - y[-1]) < PEAK), "tails": kind == "laplace"},
        "tasks": tell.tasks(is_done, **slopes),
        "announcement": tell("announcement", **values, **slopes),
    }


@lru_cache(maxsize=256)
def _optima(y: tuple[float, ...]) -> dict[str, Optimum]:
    return {loss.name: analyze(X, y, loss).optimum for loss in (mse, huber, mae)}


def _line(optimum: Optimum, x: Array) -> Array:
    return np.asarray(np.polyval(optimum.params, x))


def _derivation() -> dict[str, m.Node]:
    """From the likelihood under Gaussian noise to the MSE. The bell's area is written c."""
    spread = m.row(2, m.squared("σ"))
    share = m.fraction(m.squared("e"), spread)
    density, cost = m.row("f", m.bracket("e")), m.row("− ln", m.bracket("P"))
    factors = [m.row("f", m.bracket(f"e_{i}")) for i in "12n"]
    squares = [m.squared(f"e_{i}") for i in "1n"]
    constant, minus_ln = ("+ n · ln", m.bracket("c")), ("− ln", ["mspace", {"width": "0.2em"}])
    return {
        "bell": m.formula(density, "= exp", m.bracket("−", share), "/ c"),
        "product": m.formula("P =", factors[0], "·", factors[1], "⋯", factors[2]),
        "sum": m.formula(cost, "=", *minus_ln, factors[0], "− ⋯", *minus_ln, factors[2]),
        "cost": m.formula(*minus_ln, density, "=", share, "+ ln", m.bracket("c")),
        "squares": m.formula(
            cost, "=", m.fraction(m.row(squares[0], "+ ⋯ +", squares[1]), spread), *constant
        ),
        "mse": m.formula(cost, "=", m.fraction("n", spread), "· MSE", *constant),
    }


def _formula(noise: Noise, loss: float, total: float) -> list[m.Node]:
    """Minus the log-likelihood, in pieces between which a line may break."""
    n, name = len(X), noise.loss.name.upper()
    share, area = m.fraction("n", noise.written_divisor), m.bracket(noise.written_area)
    constant = m.operand(n * math.log(noise.area))
    return [
        m.formula("− ln", m.bracket("P"), "=", share, "·", name, "+ n · ln", area),
        m.formula("=", n / noise.divisor, "·", m.result(loss), "+", constant),
        m.formula("=", m.result(total)),
    ]
