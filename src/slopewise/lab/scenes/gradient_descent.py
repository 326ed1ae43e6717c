"""A line fitted to two points, one update at a time."""

import math

import numpy as np

from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.lab import arguments, contours, pace
from slopewise.lab import mathml as m
from slopewise.lab.fields import FieldError, Fields
from slopewise.lab.runs import RUNAWAY, Numbers, Walk, gradient, line_landscape, predict
from slopewise.lab.scenes import Json
from slopewise.lab.scenes._descent import by_hand, loop, trials
from slopewise.lab.scenes._descent.line import LARGEST, RATE, START, X, Y, fitting, slicing
from slopewise.lab.scenes._descent.trials import MOST_KEPT, drawn, kept
from slopewise.lab.translator import Translator

RATES = 1e-9, 100
NEAREST = 0.01  # The least distance between the two x.
HORIZONS = 20, 50, 100, 200, 500, 1000  # How far ahead a run is shown.
MOST_STEPS = HORIZONS[-1]
QUICK = 50  # The steps within which a task asks for convergence.
STAGES = {
    "fitting": fitting,
    "slicing": slicing,
    "by_hand": by_hand.scene,
    "trials": trials.scene,
    "loop": loop.scene,
}


def scene(fields: Fields, lang: str) -> Json:
    tell = Translator("lab_gradient_descent", lang)
    if "_scene" in fields.given:
        return STAGES[fields.choice("_scene", list(STAGES))](fields, tell)
    x = fields.numbers("x", X, -LARGEST, LARGEST, [2])
    y = fields.numbers("y", Y, -LARGEST, LARGEST, [2])
    start = fields.numbers("start", START, -LARGEST, LARGEST, [2])
    lr = fields.number("lr", RATE, *RATES)
    step = fields.step(0, MOST_STEPS)
    kept_rates = fields.numbers("kept_lr", (), *RATES, range(MOST_KEPT + 1))
    kept_steps = fields.numbers("kept_steps", (), 0, MOST_STEPS, [len(kept_rates)])
    is_log = fields.choice("axis", ["linear", "log"]) == "log"
    if abs(x[0] - x[1]) < NEAREST * 0.999:
        raise FieldError("lab_gradient_descent.same_x", "x", nearest=NEAREST)

    land = line_landscape(x, y, start)
    reach = next((n for n in HORIZONS if n >= max([step, *kept_steps])), MOST_STEPS)
    ahead = Walk.on(land, lr, reach + 1)
    last = min(ahead.tamed().trace.steps, MOST_STEPS)
    if step > last:
        fields.given = {**fields.given, "step": last}
        return scene(fields, lang)

    now, then, rates = ahead.until(step), ahead.until(step + 1), pace.marks(land)
    # The plots reach from the start to where a step at the limit lands, whatever the rate.
    ends = Walk.on(land, rates["limit"], 1).trace.path
    swing = np.ravel([predict(land, end) for end in ends])
    # A run that began at the optimum and is still there has converged, whatever its rate.
    is_idle = np.allclose(now.trace.path, land.optimum.params, rtol=1e-9, atol=1e-12)
    fate = Outcome.CONVERGED if is_idle else _outcome(now)
    (w, b), outcome, has_arrived = now.params, tell.outcome(fate), fate is Outcome.CONVERGED
    is_done = {
        "quick": has_arrived and not is_idle and 0 < step <= QUICK,
        "rise": fate == "diverged",
    }
    line = f"Line{{ .w = {arguments.spelt(w)}, .b = {arguments.spelt(b)} }}"
    return {
        "run": drawn(ahead.until(min(reach, last)), is_log),
        "kept": [
            kept(land, r, int(n), is_log) for r, n in zip(kept_rates, kept_steps, strict=True)
        ],
        "horizon": reach,
        "next": then.params.tolist(),
        "predictions": predict(land, now.params).tolist(),
        "lineSpan": [float(swing.min()), float(swing.max())],
        "loss": now.loss,
        "outcome": outcome,
        "contours": contours.of_bowl(land, now.excess[0], now.excess[-1]),
        "mirror": ends[1].tolist(),
        "marks": rates,
        "pace": tell("at_optimum") if is_idle else pace.describe(land, lr, lang),
        "update": _update(now, then, x, y),
        "aimCaption": tell("aim.arrived") if has_arrived else _aim(now, then, tell),
        "lossCaption": tell("change.arrived") if has_arrived else _change(now, then, tell),
        "mostKept": MOST_KEPT,
        "isLast": step == last,
        "isSettled": has_arrived or now.loss > 1e4 * max(ahead.until(0).loss, 1),
        "tasks": tell.tasks(is_done, lr=lr, steps=step, limit=land.lr_limit),
        "player": arguments.link("line_step", "step", line=line, xs=x, ys=y, rate=lr),
        "announcement": tell(
            "announcement", step=step, w=w, b=b, loss=now.loss, outcome=outcome["text"]
        ),
    }


def _outcome(now: Walk) -> Outcome:
    """What the run has done so far. A rate above the limit has not diverged until it shows."""
    is_foreseen = now.outcome is Outcome.DIVERGED and now.loss <= now.trace.losses[0]
    return Outcome.UNFINISHED if is_foreseen else now.outcome


def _update(now: Walk, then: Walk, x: Numbers, y: Numbers) -> Json:
    """Each part of the next update, with its numbers."""
    (w, b), predictions = now.params, predict(now.land, now.params)
    residuals, slopes = predictions - y, gradient(now.land, now.params)
    weighted = (m.row(m.operand(e), "·", m.operand(xi)) for e, xi in zip(residuals, x, strict=True))
    sums = m.joined("+", weighted), m.row(residuals[0], "+", m.operand(residuals[1]))
    # Where rounded numbers would make the working look false, their symbols stand for them.
    sums = (
        m.row("e_1 x_1 + e_2 x_2") if m.is_cancelling(*residuals * x) else sums[0],
        m.row("e_1 + e_2") if m.is_cancelling(*residuals) else sums[1],
    )
    share = m.fraction(2, len(x))
    return {
        "predictions": [
            m.formula(f"p_{i} =", w, "·", m.operand(xi), "+", m.operand(b), "=", m.result(p))
            for i, xi, p in zip((1, 2), x, predictions, strict=True)
        ],
        "residuals": [
            m.formula(f"e_{i} =", m.difference(p, yi, f"p_{i} − y_{i}"), "=", m.result(e))
            for i, p, yi, e in zip((1, 2), predictions, y, residuals, strict=True)
        ],
        "gradient": [
            m.formula(m.partial("L", name), "=", share, "[", total, "] =", m.result(slope))
            for name, total, slope in zip("wb", sums, slopes, strict=True)
        ],
        "parameters": [
            m.formula(name, "←", old, "−", now.lr, "·", m.operand(slope), "=", m.result(new))
            for name, old, slope, new in zip("wb", (w, b), slopes, then.params, strict=True)
        ],
        "loss": [m.formula("L =", m.result(then.loss))],
    }


def _aim(now: Walk, then: Walk, tell: Translator) -> str:
    """How far the next step points from the optimum."""
    move, way = (complex(*(end - now.params)) for end in (then.params, now.land.optimum.params))
    if not (move and way):
        return tell("aim.arrived")
    return tell("aim.off", angle=round(abs(math.degrees(np.angle(move / way))), 1))


def _change(now: Walk, then: Walk, tell: Translator) -> str:
    """What the next step does to the loss."""
    if then.loss >= RUNAWAY:
        return tell("change.ended")
    if math.isclose(then.loss, now.loss, rel_tol=1e-4, abs_tol=1e-20):
        return tell("change.stays")
    is_doomed = now.lr > pace.marks(now.land)["limit"]
    key = "rises" if then.loss > now.loss else "doomed" if is_doomed else "falls"
    return tell(f"change.{key}", before=now.loss, after=then.loss)
