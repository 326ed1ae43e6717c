"""A nudge to w on its way through one prediction, its residual and the square of that."""

import numpy as np

from slopewise.engine.losses import mse
from slopewise.lab import mathml as m
from slopewise.lab.fields import Fields
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator

LARGEST = 10
NUDGES = 0.001, 2
CLOSE = 0.02  # How near to the product the measured slope should come, as a share of it.
NEAR_TANGENT = 0.2
DUST = 1e-9


def scene(fields: Fields, lang: str) -> Json:
    w = fields.number("w", 1, -LARGEST, LARGEST)
    nudge = fields.number("nudge", 0.5, *NUDGES)
    x = fields.number("x", 2, -LARGEST, LARGEST)
    b = fields.number("b", 0.5, -LARGEST, LARGEST)
    y = fields.number("y", 1, -LARGEST, LARGEST)

    # Each of these holds its value before the nudge, and after it.
    weights = np.array([w, w + nudge])
    predictions = weights * x + b
    residuals, losses = predictions - y, mse(predictions, [y, y], "none")
    chain = np.round([weights, predictions, residuals, losses], 12)
    changes = np.round(chain[:, 1] - chain[:, 0], 12).tolist()
    for_p = round(float(mse.grad(predictions[:1], [y])[0]), 12)
    slopes, for_w, measured = [x, 1.0, for_p], x * for_p + 0.0, changes[-1] / nudge

    tell, reach = Translator("lab_chain_rule", lang), 2 * np.abs(residuals).max() + 4
    across = np.linspace(-reach, reach, 121)
    values = {"x": x, "for_p": for_p, "for_w": for_w, "measured": measured, "nudge": nudge}
    values |= {"change": changes[1]}
    over_square = changes[3] / changes[2] if changes[2] else for_p
    is_done = {
        "shrink": abs(measured - for_w) < CLOSE * abs(for_w),
        "cut": abs(for_w) < DUST < abs(for_p),
    }
    return {
        "links": [
            {
                "from": [start[0], end[0]],
                "to": [start[1], end[1]],
                "tangent": [start[0] + 1, end[0] + slope],
                "slope": slope,
            }
            for start, end, slope in zip(chain.tolist(), chain[1:].tolist(), slopes, strict=False)
        ],
        "parabola": np.column_stack([across, mse(across, 0 * across, "none")]).tolist(),
        "changes": changes,
        "nudges": NUDGES,
        "loss": float(chain[3, 0]),
        "forPrediction": for_p,
        "forWeight": for_w,
        "overSquare": over_square,
        "formulas": {
            "chain": _chain("w", slopes, for_w),
            "measured": [
                m.formula(
                    m.fraction("Δ L", "Δ w"),
                    "=",
                    m.fraction(changes[-1], nudge),
                    "=",
                    m.result(measured),
                )
            ],
            "intercept": _chain("b", [1, *slopes[1:]], for_p),
        },
        "captions": [
            tell("stretch" if x else "blocked", **values),
            tell("passed", **values),
            tell("curved" if for_p else "flat", **values),
        ],
        "reached": {"triple": x == 3, "tangent": abs(over_square - for_p) < NEAR_TANGENT},
        "tasks": tell.tasks(is_done, **values),
        "announcement": tell("announcement", **values),
    }


def _chain(parameter: str, slopes: list[float], product: float) -> list[m.Node]:
    """The chain rule in letters and in numbers, between which a line may break."""
    links = m.partial("p", parameter), m.partial("e", "p"), m.partial("L", "e")
    return [
        m.formula(m.partial("L", parameter), "=", m.joined("·", links)),
        m.formula("=", m.joined("·", map(m.operand, slopes)), "=", m.result(product)),
    ]
