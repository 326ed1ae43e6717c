"""A line fitted to two points, one update at a time."""

import math
from functools import partial

import numpy as np

from slopewise.api import Run, fit
from slopewise.engine.arrays import Array
from slopewise.engine.scaling import Scale
from slopewise.lab import contours, pace
from slopewise.lab import mathml as m
from slopewise.lab.fields import FieldError, Fields
from slopewise.lab.scenes import Json
from slopewise.words import say

RATES = 1e-9, 100
LARGEST = 100
NEAREST = 0.01  # The least distance between the two x.
HORIZONS = 20, 50, 100, 200, 500, 1000  # How far ahead a run is shown.
MOST_STEPS = HORIZONS[-1]
MOST_KEPT = 3
RUNAWAY = 1e15  # A loss past this teaches nothing more, so the run ends there.


def scene(fields: Fields, lang: str) -> Json:
    x = fields.numbers("x", (0, 1), -LARGEST, LARGEST, [2])
    y = fields.numbers("y", (1, 3), -LARGEST, LARGEST, [2])
    start = fields.numbers("start", (0, 0), -LARGEST, LARGEST, [2])
    lr = fields.number("lr", 0.1, *RATES)
    step = fields.whole("step", 0, 0, 10**9)
    kept_rates = fields.numbers("kept_lr", (), *RATES, range(MOST_KEPT + 1))
    kept_steps = fields.numbers("kept_steps", (), 0, MOST_STEPS, [len(kept_rates)])
    is_log = fields.choice("axis", ["linear", "log"]) == "log"
    if abs(x[0] - x[1]) < NEAREST * 0.999:
        raise FieldError("lab_gradient_descent.same_x", "x", nearest=NEAREST)

    descend = partial(fit, np.array(x), np.array(y), start=start)
    horizon = next((n for n in HORIZONS if n >= max([step, *kept_steps])), MOST_STEPS)
    ahead = descend(lr=lr, steps=horizon + 1)
    last = min(_length(ahead), MOST_STEPS)
    step = fields.state["step"] = min(step, last)
    run, land = descend(lr=lr, steps=step), ahead.landscape
    kept = [descend(lr=r, steps=int(n)) for r, n in zip(kept_rates, kept_steps, strict=True)]
    here, following = ahead.path[step : step + 2]
    predictions = run.predict(x)
    rates, tell = pace.marks(land), partial(_tell, lang=lang)
    # The plots reach from the start to where a step at the limit lands, whatever the rate.
    mirror = descend(lr=rates["limit"], steps=1)
    swing = np.append(mirror.predict(x), descend(lr=lr, steps=0).predict(x))
    outcome = say(f"lab.outcomes.{run.outcome}", lang)
    return {
        "run": _trace(ahead, min(horizon, last), is_log),
        "kept": [_trace(each, _length(each), is_log) for each in kept],
        "horizon": horizon,
        "next": following.tolist(),
        "predictions": predictions.tolist(),
        "lineSpan": [float(swing.min()), float(swing.max())],
        "loss": run.loss,
        "outcome": {"id": run.outcome.value, "text": outcome},
        "contours": contours.of_bowl(land, ahead.excess[0], ahead.excess[step]),
        "mirror": mirror.path[1].tolist(),
        "marks": rates,
        "pace": pace.describe(land, lr, lang),
        "update": _update(run, np.array(x), np.array(y), following, ahead.losses[step + 1]),
        "aimCaption": _aim(run, following, tell),
        "lossCaption": _change(run, ahead.losses[step + 1], tell),
        "mostKept": MOST_KEPT,
        "isLast": step == last,
        "isSettled": run.outcome == "converged" or run.loss > 1e4 * max(float(run.losses[0]), 1),
        "tasks": _tasks(run, tell),
        "announcement": tell(
            "announcement", step=step, w=here[0], b=here[1], loss=run.loss, outcome=outcome
        ),
    }


def _tell(key: str, lang: str, **values: object) -> str:
    return say(f"lab_gradient_descent.{key}", lang, **values)


def _length(run: Run) -> int:
    """The number of steps before the loss runs away."""
    return int(np.count_nonzero(run.losses < RUNAWAY)) - 1


def _trace(run: Run, steps: int, is_log: bool) -> Json:
    heights = run.excess if is_log else run.losses
    return {
        "lr": run.lr,
        "path": run.path[: steps + 1].tolist(),
        "heights": heights[: steps + 1].tolist(),
    }


def _update(run: Run, x: Array, y: Array, following: Array, new_loss: float) -> Json:
    """Each stage of the next update, with its numbers."""
    assert run.lr
    (w, b), predictions = run.path[-1], run.predict(x)
    misses = predictions - y
    _, gradient = run.landscape.terrain.problem.objective(Scale.NONE).value_and_grad(run.path[-1])
    weighted = (m.row(m.operand(e), "·", m.operand(xi)) for e, xi in zip(misses, x, strict=True))
    sums = m.joined("+", weighted), m.row(misses[0], "+", m.operand(misses[1]))
    share = m.fraction(2, len(x))
    return {
        "predictions": [
            m.formula(f"p_{i} =", w, "·", m.operand(xi), "+", m.operand(b), "=", m.result(p))
            for i, xi, p in zip((1, 2), x, predictions, strict=True)
        ],
        "misses": [
            m.formula(f"e_{i} =", p, "−", m.operand(yi), "=", m.result(e))
            for i, p, yi, e in zip((1, 2), predictions, y, misses, strict=True)
        ],
        "gradient": [
            m.formula(m.partial("L", name), "=", share, "[", total, "] =", m.result(slope))
            for name, total, slope in zip("wb", sums, gradient, strict=True)
        ],
        "parameters": [
            m.formula(name, "←", old, "−", run.lr, "·", m.operand(slope), "=", m.result(new))
            for name, old, slope, new in zip("wb", (w, b), gradient, following, strict=True)
        ],
        "loss": [m.formula("L =", m.result(new_loss))],
    }


def _aim(run: Run, following: Array, tell: partial[str]) -> str:
    """How far the next step points from the optimum."""
    move, way = (
        complex(*(end - run.path[-1])) for end in (following, run.landscape.optimum.params)
    )
    if run.outcome == "converged" or not (move and way):
        return tell("aim.arrived")
    return tell("aim.off", angle=round(abs(math.degrees(np.angle(move / way))), 1))


def _change(run: Run, new_loss: float, tell: partial[str]) -> str:
    """What the next step does to the loss."""
    if run.outcome == "converged":
        return tell("change.arrived")
    if math.isclose(new_loss, run.loss, rel_tol=1e-9, abs_tol=1e-20):
        return tell("change.stays")
    key = "rises" if new_loss > run.loss else "doomed" if run.outcome == "diverged" else "falls"
    return tell(f"change.{key}", before=run.loss, after=new_loss)


def _tasks(run: Run, tell: partial[str]) -> list[Json]:
    is_done = {
        "quick": run.outcome == "converged" and 0 < run.steps <= 50,
        "rise": run.outcome == "diverged" and run.loss > run.losses[0],
    }
    values = {"lr": run.lr, "steps": run.steps, "limit": run.landscape.lr_limit}
    return [
        {
            "id": name,
            "text": tell(f"tasks.{name}.text"),
            "reply": tell(f"tasks.{name}.reply", **values) if done else None,
        }
        for name, done in is_done.items()
    ]
