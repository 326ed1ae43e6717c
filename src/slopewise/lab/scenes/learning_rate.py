"""One line fitted at any rate, with its input in any unit, as given or standardised."""

from functools import cache

import numpy as np

from slopewise.api import Landscape, analyze
from slopewise.engine.optimizers import GradientDescent
from slopewise.lab import contours, pace
from slopewise.lab import mathml as m
from slopewise.lab.fields import Fields
from slopewise.lab.runs import Walk, predict, scaled
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator

METRES, PRICES = np.array([0.2, 0.5, 0.8, 1.5, 2.0]), [3.5, 3.5, 5.0, 6.5, 6.5]
PER_METRE = {"m": 1.0, "ft": 1 / 0.3048, "cm": 100.0}
RATES = 1e-7, 10.0
STEPS = 100
FIRST_STEPS = 20  # Shown for each direction.
CLOSE, FAIR = 0.2, 1  # Losses that the tasks ask for.
#: Runs to diagnose, each as its unit, rate and start: a crawl, too low, too high, and good.
UNLABELLED = [("cm", 3e-5, (0, 0)), ("m", 0.003, (0, 0)), ("m", 0.475, (8, -4)), ("m", 0.3, (0, 0))]
UNLABELLED_STEPS = 40


def scene(fields: Fields, lang: str) -> Json:
    unit = fields.choice("unit", list(PER_METRE))
    scale = fields.choice("scale", ["none", "standard"])
    lr = fields.number("lr", 0.1, *RATES)
    is_log = fields.choice("axis", ["linear", "log"]) == "log"

    land, tell = _landscape(unit, scale), Translator("lab_learning_rate", lang)
    walk, marks, modes = Walk.on(land, lr, STEPS).tamed(), pace.marks(land), land.rates.local
    (w, b), outcome = walk.params, walk.outcome
    values = {"w": w, "b": b, "loss": walk.loss, "least": land.optimum.loss, "lr": lr, **marks}
    shape = "round" if scale == "standard" else "long"
    directions = {
        "steep": _direction(lr, modes.lambda_max, tell),
        "flat": _direction(lr, modes.lambda_min, tell),
    }
    fate = "flat" if outcome == "unfinished" and _looks_flat(walk) else outcome
    fate = "bouncing" if directions["steep"]["factor"] == -1 else fate
    is_done = {
        "once": scale == "none" and abs(directions["steep"]["factor"]) < 0.02,
        "safe": (unit, scale) == ("ft", "none") and walk.loss < FAIR,
        "cure": unit == "ft" and outcome == "converged",
    }
    return {
        "x": (METRES * PER_METRE[unit]).tolist(),
        "y": PRICES,
        "predictions": predict(land, walk.params).tolist(),
        "bestPredictions": predict(land, land.optimum.params).tolist(),
        "params": walk.params.tolist(),
        "loss": walk.loss,
        "least": land.optimum.loss,
        "outcome": tell.outcome(outcome),
        "marks": marks,
        "pace": pace.describe(land, lr, lang),
        "contours": contours.of_bowl(land, walk.excess[0], walk.excess[-1]),
        "path": scaled(land, walk.trace.path).tolist(),
        # Where a step at the limit lands. A plot that reaches there shows any zigzag.
        "mirror": scaled(land, Walk.on(land, marks["limit"], 1).params).tolist(),
        "heights": (walk.excess if is_log else walk.trace.losses).tolist(),
        "horizon": STEPS,
        "rates": RATES,
        "sweep": _sweep(unit, scale, is_log),
        "firstSweep": None if (unit, scale) == ("m", "none") else _sweep("m", "none", is_log),
        "directions": directions,
        "slice": _slice(modes.lambda_max, directions["steep"]["distances"]),
        "unlabelled": _unlabelled(),
        "lineTitle": tell("line_title", steps=walk.trace.steps),
        "lineCaption": tell("line", w=land.optimum.coef[0], b=land.optimum.intercept),
        "bowlCaption": tell(f"bowl.{shape}", ratio=land.condition),
        "curveCaption": tell(f"curve.{fate}", excess=walk.excess[-1], **values),
        "sweepCaption": tell("sweep", **values),
        "reached": {"fit": walk.loss < CLOSE},
        "tasks": tell.tasks(is_done, **values),
        "announcement": tell("announcement", outcome=tell.outcome(outcome)["text"], **values),
    }


@cache
def _landscape(unit: str, scale: str) -> Landscape:
    return analyze(METRES * PER_METRE[unit], PRICES, scale=scale)


@cache
def _sweep(unit: str, scale: str, is_log: bool) -> list[list[float]]:
    """Where a run ends at each rate. The rates crowd near the limit, where the ending turns."""
    land = _landscape(unit, scale)
    marks = pace.marks(land)
    near = marks["limit"] * np.r_[0.25:0.9:14j, 0.92:1.04:13j]
    rates = sorted([*np.geomspace(RATES[0], near[0], 30, endpoint=False), *near, marks["fastest"]])
    walks = (Walk.on(land, float(rate), STEPS) for rate in rates)
    return [[walk.lr, float(walk.excess[-1]) if is_log else walk.loss] for walk in walks]


@cache
def _unlabelled() -> list[list[float]]:
    walks = (
        Walk.on(analyze(METRES * PER_METRE[unit], PRICES, start=start), lr, UNLABELLED_STEPS)
        for unit, lr, start in UNLABELLED
    )
    return [walk.trace.losses.round(3).tolist() for walk in walks]


def _slice(curvature: float, distances: list[float]) -> Json:
    """The parabola along one axis of the bowl, and the first steps on it from a distance of 1."""
    parts = {"curve": np.linspace(-2, 2, 41), "hops": np.array(distances[:7])}
    return {name: np.column_stack([d, curvature * d**2 / 2]).tolist() for name, d in parts.items()}


def _looks_flat(walk: Walk) -> bool:
    """Whether the second half of the run gained next to nothing, well above the minimum."""
    first, middle, last = walk.trace.losses[[0, STEPS // 2, -1]]
    return bool(middle - last < 0.01 * (first - middle) and last > 1.1 * walk.land.optimum.loss)


def _direction(lr: float, curvature: float, tell: Translator) -> Json:
    """What each step does to the distance from the bottom, along one axis of the bowl."""
    factor = round(1 + GradientDescent().change(lr, curvature)[0], 12)
    is_so = {
        "grows": factor < -1,
        "bounces": factor == -1,
        "flips": factor < 0,
        "vanishes": factor == 0,
        "shrinks": factor < 0.99,
        "crawls": True,
    }
    fate = next(name for name, holds in is_so.items() if holds)
    # Four digits would show a crawl's factor as 1.
    result = m.result(factor) if fate != "crawls" else m.row("1 −", m.result(lr * curvature))
    rate = m.bracket(lr) if lr < 1e-4 else lr  # Keeps the minus of 3e−5 from the one before it.
    return {
        "factor": factor,
        "distances": [factor**step for step in range(FIRST_STEPS + 1)],
        "formula": [m.formula("1 − η λ = 1 −", rate, "·", curvature), m.formula("=", result)],
        "caption": tell(f"factor.{fate}"),
    }
