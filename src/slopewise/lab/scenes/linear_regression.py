"""Descent on ten features, against the exact solution and against rows that it never sees."""

from functools import cache, lru_cache

import numpy as np

from slopewise.api import Landscape, analyze
from slopewise.engine.arrays import Array
from slopewise.lab import mathml as m
from slopewise.lab import pace
from slopewise.lab.fields import Fields
from slopewise.lab.runs import Walk, gradient, squared_errors
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator

TRUTH = np.array([3.0, -2, 1, 0, 0, 0, 0, 0, 0, 0])
NOISE = 2.0
_RANDOM = np.random.default_rng(9)
X = _RANDOM.normal(size=(400, len(TRUTH)))
Y = X @ TRUTH + 5 + _RANDOM.normal(0, NOISE, len(X))
HELD_OUT = slice(200, None)
ROWS = "16", "40", "200"
PENALTIES = np.append(0, np.geomspace(1e-3, 10, 25))
STEPS = 500
DRAWN_STEPS = np.unique(np.geomspace(1, STEPS + 1, 70).round().astype(int)) - 1
GOOD, BEST = 7, 5.5  # Validation losses that the tasks ask for.
BEGUN = 8  # A training loss that a few steps reach.


def scene(fields: Fields, lang: str) -> Json:
    rows = int(fields.choice("rows", ROWS))
    # A fainter penalty changes no digit on show, and the engine refuses the very faintest.
    l2 = round(fields.number("l2", 0, 0, PENALTIES[-1]), 12)
    step = fields.step(4, STEPS)

    ahead, tell = _walk(rows, l2), Translator("lab_linear_regression", lang)
    now, land, steps = ahead.until(step), ahead.land, np.union1d(DRAWN_STEPS, [step])
    curves, at = _losses(rows, ahead.trace.path[steps]), int(np.searchsorted(steps, step))
    exact = {name: each[0] for name, each in _losses(rows, land.optimum.params[None]).items()}
    here = {name: each[at] for name, each in curves.items()}
    sweep, has_converged = _sweep(rows), now.outcome == "converged"
    is_good = has_converged and here["held"] < GOOD
    is_done = {
        "exact": has_converged,
        "penalty": is_good and rows == int(ROWS[0]),
        "rows": is_good and not l2,
    }
    gap = float(np.abs(now.params - land.optimum.params).max())
    verdict = "overfit" if exact["held"] > 3 * exact["train"] else "close"
    return {
        "coef": now.params[:-1].tolist(),
        "exact": land.optimum.coef.tolist(),
        "truth": TRUTH.tolist(),
        "losses": here,
        "exactLosses": exact,
        "steps": steps.tolist(),
        "at": at,
        "curves": curves,
        "penalties": PENALTIES.tolist(),
        "sweep": sweep,
        "outcome": tell.outcome(now.outcome),
        "update": _update(now, rows, l2),
        "coefCaption": tell(f"coef.{'met' if has_converged else 'apart'}", gap=gap),
        "curveCaption": tell(f"curve.{verdict}", **exact),
        "sweepCaption": tell(
            "sweep", best=float(f"{PENALTIES[np.argmin(sweep['held'])]:.2g}"), l2=l2, **exact
        ),
        "isLast": step == STEPS,
        "isSettled": has_converged,
        "reached": {"begin": here["train"] < BEGUN, "early": here["held"] < BEST},
        "tasks": tell.tasks(is_done, rows=rows, l2=l2, **here),
        "announcement": tell("announcement", step=step, **here),
    }


@lru_cache(maxsize=64)
def _walk(rows: int, l2: float) -> Walk:
    """A run at the highest rate that does not overshoot, so that its curves are smooth."""
    land = analyze(X[:rows], Y[:rows], l2=l2)
    return Walk.on(land, pace.marks(land)["overshoot"], STEPS)


@cache
def _judges(rows: int) -> dict[str, Landscape]:
    return {"train": analyze(X[:rows], Y[:rows]), "held": analyze(X[HELD_OUT], Y[HELD_OUT])}


def _losses(rows: int, params: Array) -> dict[str, list[float]]:
    """The mean squared error on each set of rows, without the penalty."""
    return {name: squared_errors(land, params).tolist() for name, land in _judges(rows).items()}


@cache
def _sweep(rows: int) -> dict[str, list[float]]:
    optima = [analyze(X[:rows], Y[:rows], l2=l2).optimum.params for l2 in PENALTIES]
    return _losses(rows, np.array(optima))


def _update(now: Walk, rows: int, l2: float) -> Json:
    """The parts of every step, and what the next one does to the first weight."""
    weight, slope = now.params[0], gradient(now.land, now.params)[0]
    after = Walk.on(now.land, now.lr, now.trace.steps + 1).params[0]
    transposed = ["msup", {}, m.row("X"), ["mi", {"mathvariant": "normal"}, "T"]]
    slopes = m.fraction(2, rows), transposed, "e + 2 ·", l2, "· w"
    return {
        "residuals": [m.formula("e = X w + b − y")],
        "gradient": [m.formula("g =", *slopes)],
        "parameters": [m.formula("w ← w −", now.lr, "· g")],
        "first": [
            m.formula("w_1 ← w_1 − η ·", m.partial("L", "w_1")),
            m.formula("=", weight, "−", now.lr, "·", m.operand(slope), "=", m.result(after)),
        ],
    }
