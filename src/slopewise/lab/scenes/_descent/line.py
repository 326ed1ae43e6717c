"""The lesson's two points, and a line that the learner moves by hand."""

import math
from collections.abc import Sequence

import numpy as np

from slopewise.api import Landscape
from slopewise.engine.losses import mse
from slopewise.lab import contours
from slopewise.lab import mathml as m
from slopewise.lab.fields import Fields
from slopewise.lab.runs import gradient, line_landscape, predict
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator

X, Y, START, RATE = (0.0, 1.0), (1.0, 3.0), (0.0, 0.0), 0.1
LARGEST = 100
MOST_DOTS = 24
NEAREST_DOTS = 0.25  # Or each key press would leave a dot.
NEW_DOTS = 5
SLICE = -1, 6  # The values of w that the parabola is drawn for.


def landscape() -> Landscape:
    return line_landscape(X, Y, START)


def loss_at(params: Sequence[float]) -> float:
    return float(mse(predict(landscape(), np.array(params)), Y))


def pictured(params: Sequence[float]) -> Json:
    """What each of these scenes shows: one line, against the points and on the map."""
    loss = loss_at(params)
    return {
        "x": X,
        "y": Y,
        "line": list(params),
        "predictions": predict(landscape(), np.array(params)).tolist(),
        "loss": loss,
        "contours": contours.of_bowl(landscape(), loss_at(START), loss),
    }


def fitting(fields: Fields, tell: Translator) -> Json:
    """Any line. One that the learner lets go of leaves a dot on the map."""
    line = fields.numbers("line", START, -LARGEST, LARGEST, [2])
    tried = fields.numbers("tried", (), -LARGEST, LARGEST, range(0, 2 * MOST_DOTS + 1, 2))
    count = fields.whole("new_dots", 0, 0, 10**6)
    dots = list(zip(tried[::2], tried[1::2], strict=True))
    is_held = fields.choice("_held", ["", "yes"])
    if not is_held and all(math.dist(line, dot) >= NEAREST_DOTS for dot in dots):
        count += line != START
        dots = [*dots, (line[0], line[1])][-MOST_DOTS:]
        fields.state |= {"tried": tuple(np.ravel(dots).tolist()), "new_dots": count}
    return pictured(line) | {
        "dots": [{"at": dot, "loss": loss_at(dot)} for dot in dots],
        "reached": {"fit": loss_at(line) < 1, "map": count >= NEW_DOTS},
    }


def slicing(fields: Fields, tell: Translator) -> Json:
    """The loss as w moves and b stays."""
    line = fields.number("w", START[0], *SLICE), START[1]
    (w, b), land = line, landscape()
    slope, loss = m.dusted(gradient(land, np.array(line))[0]), loss_at(line)
    terms = zip(predict(land, np.array(line)) - Y, X, strict=True)
    total = m.joined("+", (m.row(m.operand(e), "·", x) for e, x in terms))
    working = m.partial("L", "w"), "=", m.fraction(2, len(X)), "[", total, "] =", m.result(slope)
    return pictured(line) | {
        "curve": [[each, loss_at((each, b))] for each in np.linspace(*SLICE, 29).tolist()],
        "tangent": [[w, loss], [w + 1, loss + slope]],
        "slope": slope,
        "working": m.formula(*working),
        "reached": {"flat": abs(slope) < 0.11},
    }
