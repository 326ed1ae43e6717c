"""Faults in a function itself, which no learning rate removes."""

from dataclasses import replace

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Trace, descend
from slopewise.engine.diagnosis.curvature import DENSE
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.gradient_check import Mistake, compare
from slopewise.engine.diagnosis.last_point import LastPoint
from slopewise.engine.objective import Objective

DIRECTIONS = 8  # With many parameters, the gradient is checked along this many random directions.


def wrong_gradient(at: LastPoint, negligible: float = 0.0) -> Finding | None:
    """A slip is passed over if it is `negligible`, or lost in the gradient's own rounding."""
    objective, point, basis = at.objective, at.point, None
    if not np.isfinite(at.gradient).all():
        return None
    if len(point) > DENSE:
        basis = np.random.default_rng(0).normal(size=(DIRECTIONS, len(point))) * at.sizes
        point = np.zeros(DIRECTIONS)

    def both(moved: Array) -> tuple[float, Array]:
        if basis is None:
            return objective.value_and_grad(moved)
        value, gradient = objective.value_and_grad(at.point + moved @ basis)
        return value, basis @ gradient

    point = point.astype(np.float32 if objective.precision > 1e-10 else np.float64)
    # A step along a direction is rounded in every parameter, which its own length does not show.
    blur = 0.0 if basis is None else at.rounding[0]
    found = compare(lambda x: both(x)[0], lambda x: both(x)[1], point, objective.precision, blur)
    if found.mistake in (None, Mistake.INCONCLUSIVE):
        return None
    noise, wrong = negligible + 10 * at.rounding[1], list(found.components)
    noise = noise if basis is None else np.abs(basis) @ noise
    if (np.abs(found.claimed - found.measured) <= noise)[wrong].all():
        return None
    cause, names, first = str(found.mistake), [], wrong[0]
    numbers = {"step": at.trace.steps, "factor": found.factor, "offset": found.offset}
    if basis is None:
        names = [objective.names[index] for index in wrong]
        claimed, measured = float(found.claimed[first]), float(found.measured[first])
        numbers |= {"claimed": claimed, "measured": measured}
    elif not found.factor:
        cause, numbers["offset"] = "directions", None
    return Finding(Code.WRONG_GRADIENT, cause, names, numbers, {})


def is_unbounded(trace: Trace) -> bool:
    """Whether the loss has fallen so far that nothing is likely to stop it."""
    return bool(
        trace.losses[-1] < -(1e12 if trace.overflowed else 1e50) * (1 + abs(trace.losses[0]))
    )


def failure(objective: Objective, trace: Trace) -> str | None:
    """What stopped being finite, "gradient" or "value", in a run that was going well."""
    if not trace.overflowed or is_unbounded(trace):
        return None
    is_falling = trace.losses[-1] < trace.losses[0] and (np.diff(trace.losses[-4:]) <= 0).all()
    if not np.isfinite(objective.value_and_grad(trace.path[-1])[1]).all():
        return "gradient" if is_falling or not trace.steps else None
    return "value" if is_falling else None


def not_finite(objective: Objective, trace: Trace) -> Finding | None:
    """Whether the rate is to blame is settled by going the same way with a quarter of it."""
    if not (cause := failure(objective, trace)):
        return None
    plan, remedy = trace.plan, {}
    numbers = {"step": trace.steps + (cause != "gradient"), "loss": float(trace.losses[-1])}
    if plan.lr and trace.steps:
        slower = replace(plan, lr=plan.lr / 4, steps=4 * plan.steps)
        trial = descend(objective, trace.path[0], slower)
        numbers |= {"lr": plan.lr, "lower_lr": plan.lr / 4, "rate_is_cause": not trial.overflowed}
        remedy = {} if trial.overflowed else {"lr": slower.lr, "steps": slower.steps}
    return Finding(Code.NOT_FINITE, cause, [], numbers, remedy)
