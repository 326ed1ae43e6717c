"""Every row's prediction at once, and what a column of them does to the residuals."""

from functools import cache

import numpy as np

from slopewise.api import Landscape, analyze
from slopewise.engine.losses import mse
from slopewise.lab import mathml as m
from slopewise.lab.fields import Fields
from slopewise.lab.runs import predict
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator

X = (1, 1), (2, 3), (3, 1), (4, 3)
Y = 7, 10, 11, 18
WEIGHTS, INTERCEPT = (1, 2), 3
LARGEST = 100
FOOLED_LOSS = 20  # Only a model that all but ignores X gets its false loss this low.


def scene(fields: Fields, lang: str) -> Json:
    w = fields.numbers("w", WEIGHTS, -LARGEST, LARGEST, [len(WEIGHTS)])
    b = fields.number("b", INTERCEPT, -LARGEST, LARGEST)
    row = fields.whole("row", 0, 0, len(X) - 1)
    shape = fields.choice("shape", ["flat", "column"])

    p, y, tell = (
        predict(_landscape(), np.array([*w, b])),
        np.array(Y),
        Translator("lab_batches", lang),
    )
    # The engine refuses to broadcast, so the mistake has to be made before it is called.
    left, right = np.broadcast_arrays(p if shape == "flat" else p[:, None], y)
    loss, computed, best = mse(p, y), mse(left, right), _landscape().optimum.loss
    # Differences are taken between the numbers on show, so that none looks false through rounding.
    pairs = np.round(np.array([float(f"{each:.4g}") for each in p])[:, None] - y, 12)
    residuals = np.diag(pairs)
    terms, hits = [m.squared(m.operand(e)) for e in residuals], int(np.sum(residuals == 0))
    products = (m.row(x, "·", m.operand(weight)) for x, weight in zip(X[row], w, strict=True))
    values = {"loss": loss, "computed": computed, "best": best, "i": row + 1, "p": p[row]}
    is_done = {"hit": hits >= 2, "fool": shape == "column" and computed < FOOLED_LOSS}
    return {
        "X": X,
        "y": Y,
        "predictions": p.tolist(),
        "pairs": pairs.tolist(),
        "loss": loss,
        "computed": computed,
        "rowFormula": m.formula(
            f"p_{row + 1} =", m.joined("+", [*products, m.operand(b)]), "=", m.result(p[row])
        ),
        "lossFormulas": [
            m.formula("L =", m.fraction(1, len(y)), "[", terms[0]),
            *(m.formula(m.row(), "+", term) for term in terms[1:-1]),
            m.formula(m.row(), "+", terms[-1], "]"),
            m.formula("=", m.result(loss)),
        ],
        "rowCaption": tell("row", **values),
        "fitCaption": tell("fit.best" if loss - best < 1e-9 else f"fit.{shape}", **values),
        "shapeCaption": tell(f"shape.{shape}", n=left.size, **values),
        "reached": {"first": bool(residuals[0] == 0)},
        "tasks": tell.tasks(is_done, hits=hits, **values),
        "announcement": tell("announcement", **values),
    }


@cache
def _landscape() -> Landscape:
    return analyze(X, Y)
