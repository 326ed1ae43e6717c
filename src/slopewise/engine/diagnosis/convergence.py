"""The one finding that best explains how a run went: too fast, too slow, too noisy or misled."""

import math
from dataclasses import replace

import numpy as np

from slopewise.engine.diagnosis.automatic import tidy
from slopewise.engine.diagnosis.evidence import Cause, Evidence, changes
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.losses import mse
from slopewise.engine.optimizers import GradientDescent

CRAWL = 1000  # A run crawls if it needs more steps than this, and over twice those it was given.


def diagnose(run: Evidence, outcome: Outcome) -> Finding | None:
    if obstacle := run.obstacle():
        return obstacle
    if outcome is Outcome.DIVERGED:
        return _too_high(run)
    if outcome is Outcome.CONVERGED or not run.has_minimum or run.excess[-1] <= run.rounding:
        return _wasteful(run)  # No other pace can then be called wrong.
    return _unstable(run) or _noisy(run) or _wasteful(run) or _bouncing(run) or _slow(run)


def _too_high(run: Evidence) -> Finding:
    lr, rates = run.plan.lr or 0.0, run.exact
    if rates and rates.limit and lr > rates.limit:
        factor = rates.linear.factor(lr, rates.lambda_max)
        numbers = {"limit": rates.limit, "factor": factor, "percent": 100 * (factor - 1)}
        if rates.problem.loss == mse and not rates.problem.l2 and lr < 2 * rates.limit:
            numbers["half_limit"] = 2 * rates.limit
        cause = Cause("grows" if factor < 2 else "multiplies", run.steepest, numbers)
        return run.finding(Code.RATE_TOO_HIGH, cause)
    known, limit = run.why_diverged(), run.limit_at_minimum if run.plan.is_steady else None
    if not known and limit and lr > limit:
        known = Cause("unstable", run.steepest, {"limit": limit})
    return run.finding(Code.RATE_TOO_HIGH, known or Cause("observed", run.steepest, {}))


def _unstable(run: Evidence) -> Finding | None:
    limit = run.limit_at_minimum if run.plan.is_steady and not run.exact else None
    if not (limit and run.plan.lr):
        return None
    if run.plan.lr > limit * (1 + 1e-9):
        return run.finding(Code.RATE_TOO_HIGH, Cause("unstable", run.steepest, {"limit": limit}))
    moves = np.diff(run.trace.path[-3:], axis=0)
    turns_back = len(moves) == 2 and moves[0] @ moves[1] < 0
    return _zigzag(run, limit) if turns_back and run.plan.lr > 0.95 * limit else None


def _wasteful(run: Evidence) -> Finding | None:
    """A rate so near the limit that the zigzag is what takes the time."""
    rates, lr = run.exact, run.plan.lr or 0.0
    if run.chosen or not (rates and rates.limit and rates.best and lr > rates.best):
        return None
    fastest = rates.steps_needed(min(rates.best, 0.98 * rates.limit)) or 0
    return _zigzag(run, rates.limit) if run.steps_needed > 1.2 * fastest + 1 else None


def _zigzag(run: Evidence, limit: float) -> Finding:
    key = "wasteful" if run.steps_needed < math.inf else "endless"
    cause = Cause(key, run.steepest, {"limit": limit, "needed": run.steps_needed})
    return run.finding(Code.OVERSHOOTING, cause)


def _noisy(run: Evidence) -> Finding | None:
    """Whether the same run on all the rows at once ends far lower."""
    if not run.plan.batch_size:
        return None
    steps, excess = min(run.plan.steps, max(100, 5 * run.patience)), float(run.excess[-1])
    full = run.rerun(replace(run.plan, batch_size=None, every=1, steps=steps))
    if full.losses[-1] > run.trace.losses[-1] - excess / 2:
        return None
    numbers = {"batch_size": run.plan.batch_size, "excess": excess}
    return run.finding(Code.NOISE_FLOOR, Cause("noise", [], numbers))


def _bouncing(run: Evidence) -> Finding | None:
    """A loss that keeps rising and falling without getting lower, though it is near the minimum."""
    if run.exact or not run.plan.lr or run.plan.batch_size or len(run.excess) < 20:
        return None
    *_, earlier, later = np.array_split(run.excess, 4)
    if (np.diff(later) > run.rounding).mean() < 0.1 or later.min() < earlier.min() / 10:
        return None
    if np.ptp(later) < 10 * (earlier.min() - later.min()) and np.ptp(later) < later.min():
        return None  # It is a steady fall with ripples.
    cause = Cause("bouncing", run.steepest, {"excess": float(later.mean())})
    return run.finding(Code.OVERSHOOTING, cause)


def _slow(run: Evidence) -> Finding | None:
    if run.chosen or run.steps_needed > max(CRAWL, 2 * run.plan.steps):
        cause, pace = run.why_slow(), {"needed": run.steps_needed, "excess": float(run.excess[-1])}
        return run.finding(Code.CRAWLING, cause._replace(numbers=pace | cause.numbers))
    rates, plan = run.exact, run.plan
    if not (rates and isinstance(plan.optimizer, GradientDescent)):
        return None
    if (plan.lr or 0) <= (overshoot := 1 / rates.lambda_max) * (1 + 1e-9):
        return None
    lr = tidy(overshoot, down=True)
    smooth = changes(plan, replace(plan, lr=lr, steps=int(rates.steps_needed(lr) or 0)))
    cause = Cause("harmless", run.steepest, {"overshoot": overshoot})
    return run.finding(Code.OVERSHOOTING, cause, smooth)
