"""What a learning rate does on a bowl, in marks for its slider and in a sentence."""

import math

from slopewise.api import Landscape
from slopewise.engine.optimizers import GradientDescent
from slopewise.lab.translator import Translator


def marks(land: Landscape) -> dict[str, float]:
    """The rates at which descent changes its behaviour, as far as theory knows them."""
    rates = {"overshoot": land.lr_overshoot, "fastest": land.lr_best, "limit": land.lr_limit}
    return {name: float(rate) for name, rate in rates.items() if rate}


def describe(land: Landscape, lr: float, lang: str) -> str:
    """Say what plain descent does at this rate, and why."""
    rates, modes, steps = marks(land), land.rates.local, land.steps_needed(lr) or 0
    across, along = (GradientDescent().factor(lr, c) for c in (modes.lambda_max, modes.lambda_min))
    if math.isclose(lr, rates["limit"], rel_tol=1e-12):
        pace = "bouncing"
    elif lr > rates["limit"]:
        pace = "diverging"
    elif steps == 0:
        pace = "arrived"
    elif math.isclose(lr, rates["fastest"], rel_tol=1e-3):
        pace = "fastest" if lr > rates["overshoot"] * 1.001 else "round"
    else:
        pace = "zigzag" if lr > rates["overshoot"] * (1 + 1e-12) else "steady"
    count = int(steps) if steps < 1e6 else float(steps)
    values = {"across": across, "gain": 100 * (1 - along), "limit": rates["limit"], "steps": count}
    return Translator("lab", lang)(f"pace.{pace}", **values)
