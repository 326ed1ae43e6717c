"""The one finding that best explains the pace of a run: too fast, too slow or too noisy."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopewise.caching import cached
from slopewise.engine import automatic
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis import remedies
from slopewise.engine.diagnosis.columns import names
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.rates import Certainty, RateAnalysis
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.following import follow
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.optimizers import GradientDescent, LinearOptimizer

CRAWL = 1000  # A run crawls if it needs more steps than this, and over twice those it was given.


def of_pace(
    terrain: RateAnalysis, trace: Trace, outcome: Outcome, *, chosen: bool
) -> Finding | None:
    """`chosen` says that the engine picked the rate, which is then not the thing to blame."""
    run = _Run(terrain, trace, chosen)
    if outcome is Outcome.DIVERGED:
        return run.too_high()
    if outcome is Outcome.CONVERGED:
        return run.wasteful()
    if terrain.problem.escape is not None:  # With nowhere to arrive, no pace is right.
        return None
    return run.unstable() or run.noisy() or run.wasteful() or run.bouncing() or run.slow()


@dataclass
class _Run:
    rates: RateAnalysis
    trace: Trace
    chosen: bool

    def __post_init__(self) -> None:
        self.problem, self.plan = self.rates.problem, self.trace.plan
        self.lr, self.optimizer = self.plan.lr or 0.0, self.plan.optimizer
        self.is_exact = self.plan.is_steady and self.rates.certainty is Certainty.EXACT

    def too_high(self) -> Finding:
        limit = self.rates.limit
        if self.is_exact and limit and self.lr > limit:
            assert isinstance(self.optimizer, LinearOptimizer)
            factor = self.optimizer.factor(self.lr, self.rates.steepest)
            cause = "grows" if factor < 2 else "multiplies"
            growth = {"limit": limit, "factor": factor, "percent": 100 * (factor - 1)}
            return self._finding(Code.RATE_TOO_HIGH, cause, self._steep_columns(), growth)
        if self.plan.batch_size:
            remedy, _ = remedies.calm_batches(self.rates, self.plan)
            numbers = {"lr": self.lr, "batch_size": self.plan.batch_size}
            return Finding(Code.RATE_TOO_HIGH, "batches", self._steep_columns(), numbers, remedy)
        return self.unstable() or self._finding(
            Code.RATE_TOO_HIGH, "observed", self._steep_columns(), {}
        )

    def unstable(self) -> Finding | None:
        """Above the limit of the bowl at the optimum, a run is thrown out when it comes near."""
        if self.plan.is_steady and self.rates.certainty is Certainty.BOUND:
            assert isinstance(self.optimizer, LinearOptimizer)
            if self.lr > (limit := self.optimizer.limit(self.rates.local.steepest)):
                columns = self._steep_columns()
                return self._finding(Code.RATE_TOO_HIGH, "unstable", columns, {"limit": limit})
        return None

    def wasteful(self) -> Finding | None:
        """A rate so near the limit that the zigzag is what takes the time."""
        limit, best = self.rates.limit, self.rates.best
        if self.chosen or not (self.is_exact and limit and best and self.lr > best):
            return None
        if self.needed <= 1.2 * (self.rates.steps_needed(min(best, 0.98 * limit)) or 0) + 1:
            return None
        numbers = {"limit": limit, "needed": self.needed}
        cause = "wasteful" if self.needed < math.inf else "endless"
        return self._finding(Code.OVERSHOOTING, cause, self._steep_columns(), numbers)

    def noisy(self) -> Finding | None:
        """Whether the same run on all the rows at once ends far lower."""
        if not self.plan.batch_size:
            return None
        steps = min(self.plan.steps, max(100, 5 * automatic.patience(self.problem)))
        calm = follow(self.problem, replace(self.plan, batch_size=None, every=1, steps=steps))
        if self.problem.excess(calm.path[-1:], calm.losses[-1:])[0] > self.excess[-1] / 2:
            return None
        numbers = {"batch_size": self.plan.batch_size, "excess": float(self.excess[-1])}
        return self._finding(Code.NOISE_FLOOR, "noise", [], numbers)

    def bouncing(self) -> Finding | None:
        """A loss that keeps rising and falling without getting lower."""
        if self.is_exact or self.plan.batch_size or len(self.excess) < 20:
            return None
        *_, earlier, later = np.array_split(self.excess, 4)
        if (np.diff(later) > 0).mean() < 0.1 or later.min() < earlier.min() / 10:
            return None
        numbers = {"excess": float(later.mean())}
        return self._finding(Code.OVERSHOOTING, "bouncing", self._steep_columns(), numbers)

    def slow(self) -> Finding | None:
        if self.chosen or self.needed > max(CRAWL, 2 * self.plan.steps):
            return self._crawling()
        overshoot = 1 / self.rates.steepest
        is_plain = self.is_exact and isinstance(self.optimizer, GradientDescent)
        if not (is_plain and self.lr > overshoot * (1 + 1e-9)):
            return None
        lr = automatic.tidy(overshoot, down=True)
        smooth = replace(self.plan, lr=lr, steps=int(self.rates.steps_needed(lr) or 0))
        remedy, cured = remedies.change(self.plan, smooth)
        numbers = {"lr": self.lr, "overshoot": overshoot, **cured}
        return Finding(Code.OVERSHOOTING, "harmless", self._steep_columns(), numbers, remedy)

    @cached
    def excess(self) -> Array:
        return self.problem.excess(self.trace.path, self.trace.losses)

    @cached
    def needed(self) -> float:
        """The steps that this run needs in all: exactly, or at the pace of its last quarter."""
        if self.is_exact:
            return self.rates.steps_needed(self.lr) or 0
        span = max(1, (len(self.excess) - 1) // 4)
        if len(self.excess) < 2 or self.excess[-1] <= self.problem.tolerance:
            return self.trace.steps
        if self.excess[-1] >= self.excess[-1 - span]:  # A short run may just be finding its feet.
            return math.inf if len(self.excess) >= 20 else self.trace.steps
        pace = math.log(self.excess[-1 - span] / self.excess[-1]) / (span * self.plan.every)
        return self.trace.steps + math.ceil(
            math.log(self.excess[-1] / self.problem.tolerance) / pace
        )

    def _crawling(self) -> Finding:
        geometry = self.problem.geometry
        numbers: dict[str, Any] = {"needed": self.needed, "excess": float(self.excess[-1])}
        varies = np.flatnonzero(geometry.spread)
        remedy = self._cure[0]
        may_rescale = remedy.get("scale", self.plan.scale) != self.plan.scale
        if not may_rescale or not len(varies) or self.plan.scale is Scale.WHITEN:
            return self._finding(Code.CRAWLING, "rate", self._columns_along(-1), numbers)
        # Three things stretch a bowl. The one that stretches it most is named.
        centre, spread = geometry.centre[varies], geometry.spread[varies]
        sizes = np.append(spread, [1.0] * int(geometry.unit))
        offsets, units = np.abs(centre) / spread, sizes.max() / sizes.min()
        worst = max(offsets.max(), units) if self.plan.scale is Scale.NONE else 0.0
        lengths, directions = geometry.axes
        if len(lengths) and worst < max(lengths[0] / lengths[-1], 2):
            flattest = directions[-1] ** 2
            cause, which = "correlated", np.flatnonzero(flattest >= flattest.max() / 10)
            cause = cause if len(which) > 1 else "rate"
        elif offsets.max() >= units:
            order = np.argsort(-offsets)
            cause, which = "offset", varies[order[offsets[order] >= offsets.max() / 10]]
            numbers |= {"mean": float(centre[order[0]]), "spread": float(spread[order[0]])}
        else:
            extremes = [index for index in (sizes.argmax(), sizes.argmin()) if index < len(varies)]
            cause, which = "units" if len(extremes) > 1 else "size", varies[extremes]
            numbers["spreads"] = spread[extremes].tolist()
        return self._finding(Code.CRAWLING, cause, names(self.problem, which), numbers)

    def _steep_columns(self) -> list[str]:
        return self._columns_along(0)

    def _columns_along(self, mode: int) -> list[str]:
        """The columns that make up most of one of the bowl's directions."""
        if self.plan.scale is Scale.WHITEN:
            return []
        share = self.rates.outer.directions[mode] ** 2
        return names(self.problem, share[:-1] >= share.max() / 4)

    @cached
    def _cure(self) -> remedies.Cure:
        return (remedies.leave_to_us if self.chosen else remedies.cure)(self.rates, self.plan)

    def _finding(
        self, code: Code, cause: str, columns: list[str], numbers: dict[str, Any]
    ) -> Finding:
        remedy, cured = self._cure
        return Finding(code, cause, columns, {"lr": self.lr, **numbers, **cured}, remedy)
