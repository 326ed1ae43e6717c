"""One point on a loss surface: its two slices, its gradient, and a slope measured by a nudge."""

import math

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.losses import mse
from slopewise.lab import contours
from slopewise.lab import mathml as m
from slopewise.lab.fields import Fields
from slopewise.lab.runs import gradient, line_landscape, predict, squared_errors
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator

X, Y = (0.0, 1.0), (1.0, 3.0)
START = 1, -0.6  # From here minus the gradient happens to aim at the bottom.
SPANS = (-1.0, 5.0), (-2.0, 3.0)  # Of w and of b.
FINEST = -17  # The power of ten of the smallest nudge.
LEAST_ERROR = 1e-10  # The foot of the log axis.
ARROW = 0.25  # The share of its length at which the gradient is drawn.
RAY = 2  # The length of the line that shows which way even a short arrow points.
#: What the tasks ask for.
LOW_LOSS, LEVEL, WIDE_ANGLE, FAIR_ERROR, SMALL_ERROR = 1, 0.1, 40, 0.01, 1e-6


def scene(fields: Fields, lang: str) -> Json:
    at = np.array(
        [fields.number("w", START[0], *SPANS[0]), fields.number("b", START[1], *SPANS[1])]
    )
    nudge = fields.number("nudge", 1, float(f"1e{FINEST}"), 1)

    land, tell = line_landscape(X, Y, (0, 0)), Translator("lab_gradients", lang)
    loss, slopes = _loss(*at), np.round(gradient(land, at), 12) + 0.0
    measured = _measured(at, nudge)
    error = abs(measured - slopes[0])
    powers = np.union1d(np.arange(FINEST, 0.1, 0.25), math.log10(nudge))
    errors = np.maximum(
        [abs(_measured(at, 10**power) - slopes[0]) for power in powers], LEAST_ERROR
    )
    angle = abs(
        np.angle(complex(*-slopes) * complex(*land.optimum.params - at).conjugate(), deg=True)
    )
    # Without rounding, a nudge to w on this bowl is off by exactly this much.
    bend = nudge * np.mean(np.square(X))
    cause = (
        "lost"
        if at[0] + nudge == at[0]
        else "curve"
        if abs(error - bend) < bend / 2
        else "rounding"
    )
    values = {"dw": slopes[0], "db": slopes[1], "angle": round(angle, 1), "loss": loss}
    values |= {"nudge": nudge, "error": error}
    is_done = {"aim": slopes.any() and angle > WIDE_ANGLE, "measure": error < SMALL_ERROR}
    return {
        "spans": SPANS,
        "x": X,
        "y": Y,
        "predictions": predict(land, at).tolist(),
        "loss": loss,
        "slopes": slopes.tolist(),
        "contours": contours.of_bowl(land, _loss(0, 0), loss),
        "downhill": (at - ARROW * slopes).tolist(),
        "heading": (at - RAY * slopes / (np.hypot(*slopes) or 1)).tolist(),
        "slices": [_slice(at, axis, loss, slopes[axis]) for axis in range(len(at))],
        "nudged": [at[0] + nudge, _loss(at[0] + nudge, at[1])],
        "measured": measured,
        "errors": np.column_stack([powers, errors]).tolist(),
        "errorHere": [math.log10(nudge), max(error, LEAST_ERROR)],
        "leastError": LEAST_ERROR,
        "formulas": _formulas(measured),
        "aimCaption": tell("aim" if slopes.any() else "bottom", **values),
        "nudgeCaption": tell(f"nudge.{cause}", **values),
        "sliceCaptions": [_slice_caption(at, axis, slopes[axis], tell) for axis in range(len(at))],
        "reached": {
            "lower": loss < LOW_LOSS,
            "level": bool(abs(slopes[0]) < LEVEL),
            "close": bool(error < FAIR_ERROR),
        },
        "tasks": tell.tasks(is_done, **values),
        "announcement": tell("announcement", **values),
    }


def _loss(w: float, b: float) -> float:
    """Computed row by row, as a learner's own code would, so that it rounds as theirs does."""
    return float(mse(w * np.array(X) + b, Y))


def _measured(at: Array, nudge: float) -> float:
    w, b = at
    return float((_loss(w + nudge, b) - _loss(w, b)) / nudge)


def _slice(at: Array, axis: int, loss: float, slope: float) -> Json:
    """The loss along one parameter, with the other held."""
    points = np.tile(at, (41, 1))
    points[:, axis] = np.linspace(*SPANS[axis], len(points))
    heights = squared_errors(line_landscape(X, Y, (0, 0)), points)
    return {
        "curve": np.column_stack([points[:, axis], heights]).tolist(),
        "tangent": [[at[axis], loss], [at[axis] + 1, loss + slope]],
    }


def _slice_caption(at: Array, axis: int, slope: float, tell: Translator) -> str:
    way = "rises" if slope > 0 else "falls" if slope < 0 else "flat"
    names = {"name": "wb"[axis], "other": "bw"[axis]}
    return tell(f"slice.{way}", held=at[1 - axis], slope=slope, **names)


def _formulas(measured: float) -> list[m.Node]:
    rise = m.row(m.row("L", m.bracket("w + Δ w , b")), "−", m.row("L", m.bracket("w , b")))
    # Unlike the other numbers of the lab, this one is wanted with its rounding errors.
    digits = ["mn", {"class": "result"}, f"{measured:.10g}".replace("-", "−")]
    return [m.formula(m.fraction(rise, "Δ w")), m.formula("=", digits)]
