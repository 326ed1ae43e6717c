"""Predictions against their targets: the squares, the loss, the gradient, and one bowl."""

from functools import partial

import numpy as np

from slopewise.api import minimize
from slopewise.engine.arrays import Array
from slopewise.engine.losses import mse
from slopewise.engine.reduction import REDUCTIONS
from slopewise.lab import arguments
from slopewise.lab import mathml as m
from slopewise.lab.fields import Fields
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator

PREDICTIONS, TARGETS = (1.5, 2.0, 2.0), (1.0, 2.0, 3.0)
LARGEST = 1000
MOST_POINTS = 6
MOST_STEPS = 200
RATE = 0.3  # Converges without overshooting, for any reduction and any number of points.
ON_TARGET = 1e-3


def scene(fields: Fields, lang: str) -> Json:
    start = fields.numbers("p", PREDICTIONS, -LARGEST, LARGEST, range(1, MOST_POINTS + 1))
    t = np.array(fields.numbers("t", TARGETS, -LARGEST, LARGEST, [len(start)]))
    reduction = fields.choice("reduction", REDUCTIONS)
    chosen = fields.state["chosen"] = min(fields.whole("chosen", len(t) - 1, 0, 99), len(t) - 1)
    moved = fields.choice("moved", ["", "point", "bowl"])
    step = fields.step(0, MOST_STEPS)

    # Unreduced, each square is a loss of its own, and together they move as their sum does.
    total = partial(mse.value_and_grad, targets=t, reduction=reduction.replace("none", "sum"))
    p = minimize(total, start, RATE, step).point if step else np.array(start)
    loss, gradient = mse.value_and_grad(p, t, reduction)
    squares = mse(p, t, "none")
    span = min(0, np.floor(min(*p, *t) - 0.5)), max(4, np.ceil(max(*p, *t) + 0.5))
    bowl = _bowl(p, t, reduction, chosen, span)
    tell = Translator("lab_mse", lang)
    values = {"i": chosen + 1, "bottom": bowl["bottom"][1], "loss": round(bowl["at"][1], 4)}
    function = "forward" if reduction == "mean" else "loss"
    on_target = np.abs(p - t) < ON_TARGET
    has_landed = bool(on_target[chosen] and moved and not step)
    residual_sum = m.dusted(np.sum(p - t))
    bottom = "zero" if np.delete(on_target, chosen).all() else "raised"
    return {
        "predictions": p.tolist(),
        "residuals": [m.dusted(residual) for residual in p - t],
        "residualSum": residual_sum,
        "rmse": float(np.sqrt(squares.mean())),
        "squares": squares.tolist(),
        "loss": np.asarray(loss).tolist(),
        "gradient": gradient.tolist(),
        "downhill": (0.0 - gradient).tolist(),
        "span": [float(end) for end in span],
        "bowl": bowl,
        "lossFormulas": _loss_formulas(p, t, reduction, squares, loss),
        "gradientFormulas": [
            _gradient_formula(p, t, reduction, gradient, i) for i in range(len(t))
        ],
        "bowlCaption": tell(f"bowl.{'own' if reduction == 'none' else bottom}", **values),
        "stepCaption": tell(f"step.{reduction}", rate=RATE, n=len(t)),
        "canAdd": len(t) < MOST_POINTS,
        "isLast": step == MOST_STEPS,
        "isSettled": bool(on_target.all()),
        "tasks": tell.tasks(
            {"target": has_landed, "bottom": has_landed and moved == "bowl"}, **values
        ),
        "reached": {
            "cancel": abs(residual_sum) < ON_TARGET and not on_target.all(),
            "double": bool(abs(abs(p[-1] - t[-1]) - 2) < ON_TARGET),
            "lowest": has_landed,
            "step": step > 0,
        },
        "player": arguments.link(
            "mse", function, predictions=p, targets=t, reduction=f".{reduction}"
        ),
        "announcement": tell("announcement", **values),
    }


def _bowl(p: Array, t: Array, reduction: str, chosen: int, span: tuple[float, float]) -> Json:
    """The loss as the chosen prediction moves and the others stay."""

    def point(guess: float) -> list[float]:
        loss = mse(np.where(np.arange(len(p)) == chosen, guess, p), t, reduction)
        return [float(guess), float(loss[chosen] if reduction == "none" else loss)]

    at, slope = point(p[chosen]), float(mse.grad(p, t, reduction)[chosen])
    return {
        "curve": [point(guess) for guess in np.linspace(*span, 49)],
        "at": at,
        "bottom": point(t[chosen]),
        "slope": slope,
        "tangent": [at, [at[0] + 1, at[1] + slope]],
    }


def _residual(prediction: float, target: float) -> m.Node:
    return m.bracket(m.difference(prediction, target, otherwise=prediction - target))


def _loss_formulas(p: Array, t: Array, reduction: str, squares: Array, loss: float) -> list[m.Node]:
    """The loss written out, in pieces between which a line may break."""
    terms = [m.squared(_residual(*pair)) for pair in zip(p, t, strict=True)]
    if reduction == "none":
        lines = enumerate(zip(terms, squares, strict=True), 1)
        return [m.formula(f"L_{i} =", term, "=", m.result(cost)) for i, (term, cost) in lines]
    signs = ["+"] * (len(t) - 1)
    share: list[m.Part] = [m.fraction(1, len(t)), "["] if reduction == "mean" else []
    pieces: list[list[m.Part]] = [[term, sign] for term, sign in zip(terms, signs, strict=False)]
    pieces.append([terms[-1], "]" if share else ""])
    pieces[0] = ["L =", *share, *pieces[0]]
    added = m.joined("+", squares)
    if len(t) <= 3:
        pieces.append(["=", m.fraction(added, len(t)) if share else added])
    return [*(m.formula(*piece) for piece in pieces), m.formula("=", m.result(loss))]


def _gradient_formula(p: Array, t: Array, reduction: str, gradient: Array, i: int) -> m.Node:
    doubled = m.row(2, _residual(p[i], t[i]))
    working = m.fraction(doubled, len(t)) if reduction == "mean" else doubled
    slope = m.partial(f"L_{i + 1}" if reduction == "none" else "L", f"p_{i + 1}")
    return m.formula(slope, "=", working, "=", m.result(gradient[i]))
