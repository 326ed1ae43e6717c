"""The evidence about a run on any objective, measured around the points that it visited."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.descent import Plan, Scale, Trace, descend
from slopewise.engine.diagnosis import obstacles
from slopewise.engine.diagnosis.automatic import decaying_plan, tidy
from slopewise.engine.diagnosis.curvature import Curvature
from slopewise.engine.diagnosis.evidence import Cause, Evidence, Remedy, automatic_remedy, changes
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.last_point import NEGLIGIBLE, Doubt, LastPoint, sizes_at
from slopewise.engine.objective import Objective
from slopewise.engine.optimizers import LinearOptimizer, Optimizer
from slopewise.engine.schedules import Cosine
from slopewise.engine.solvers import lbfgs

MOST_STEPS = 10_000  # For the solver, unless the user says otherwise.
TRIAL = 1000  # A trial run takes this many steps, or as many as the run itself if that is more.


@np.errstate(all="ignore")
def solve(objective: Objective, start: Array, most: int = MOST_STEPS) -> LastPoint:
    """L-BFGS, begun afresh with the measured curvature where it stalls too early."""
    last = LastPoint.at(objective, start)
    # The first step changes no parameter by more than half its size.
    diagonal = np.full(len(start), 2 * np.abs(last.gradient / sizes_at(start)).max())
    # The gradient can still lead the way once the values no longer show any gain.
    for patience in (2, 50, 500):
        trace, left = last.trace, most - last.trace.steps
        points, values = lbfgs.minimize(objective, last.point, left, diagonal, patience)
        if len(points) == 1 and trace.steps:
            break
        path, losses = np.vstack([trace.path, *points[1:]]), np.append(trace.losses, values[1:])
        last = LastPoint(objective, Trace(replace(trace.plan, steps=len(path) - 1), path, losses))
        if len(path) > most or last.doubt not in (Doubt.FAR, Doubt.LOWER) or not last.curvature:
            break
        # Where the curvature is slight, the next step is kept to ten times a parameter's size.
        diagonal = np.abs(last.gradient) / (10 * np.maximum(last.sizes, 1))
        diagonal = sizes_at(diagonal, np.abs(last.curvature.diagonal))
    return last


def choose_plan(objective: Objective, start: Array, optimizer: Optimizer) -> Plan:
    """A rate for this optimiser, from the curvature at the start and at the solver's minimum."""
    first, solved = LastPoint.at(objective, start), solve(objective, start, 2 * TRIAL)
    ends = [first.curvature, None if solved.doubt else solved.curvature]
    lambda_max = max((end.lambda_max for end in ends if end and end.lambda_max > 0), default=1.0)
    distance = float(np.abs(first.sizes if solved.doubt else solved.point - start).max()) or 1.0
    plan = decaying_plan(Scale.NONE, optimizer, distance, lambda_max)
    return replace(plan, schedule=None) if isinstance(optimizer, LinearOptimizer) else plan


class LocalEvidence(Evidence):
    """A subclass may offer a better `solve`, or a `safe_limit` that it can prove."""

    def __init__(self, last: LastPoint, chosen: bool = False) -> None:
        super().__init__(last.trace, chosen)
        self.objective, self.last, losses = last.objective, last, last.trace.losses
        self.best_point = last.trace.path[-1 if losses[-1] <= losses[0] else losses.argmin()]

    def solve(self, start: Array) -> LastPoint:
        """What the automatic fit does from this start, for as long as a diagnosis can wait."""
        return solve(self.objective, start, min(MOST_STEPS, 2 * max(TRIAL, self.plan.steps)))

    def rerun(self, plan: Plan) -> Trace:
        return descend(self.objective, self.trace.path[0], plan)

    @property
    def is_at_minimum(self) -> bool:
        return not (self.last.is_falling or self.last.doubt)

    @property
    def rounding(self) -> float:
        return self.last.rounding[0]

    @property
    def has_minimum(self) -> bool:
        """Where the solver can confirm none, its pace is not to blame."""
        return self.plan.lr is not None or not self.nearest_minimum.doubt

    @cached
    def first(self) -> LastPoint:
        return LastPoint.at(self.objective, self.trace.path[0])

    @cached
    def nearest_minimum(self) -> LastPoint:
        """Where the solver gets to from the run's last point, or its lowest if it has risen."""
        return self.solve(self.best_point)

    @cached
    def excess(self) -> Array:
        lowest = min(self.nearest_minimum.trace.losses[-1], self.trace.losses.min())
        return np.asarray(self.trace.losses - lowest)

    @property
    def tolerance(self) -> float:
        # The excess goes as the square of the Newton step, which must shrink by the shortfall.
        shortfall = self.last.shortfall if self.last.doubt is Doubt.FAR else 0.0
        shrinkage = max(1 / shortfall, NEGLIGIBLE) if shortfall > 1 else NEGLIGIBLE
        return float(self.excess[-1]) * shrinkage**2

    @cached
    def steps_needed(self) -> float:
        """The loss can fall quickly along one direction while another hardly moves, so the
        curvature at the minimum is asked too. Alone, it serves only where the loss is quadratic."""
        nearest, optimizer, lr = self.nearest_minimum, self.plan.optimizer, self.plan.lr
        if not lr:
            return self.trace.steps + nearest.trace.steps
        at_this_pace, at = super().steps_needed, None if nearest.doubt else nearest.curvature
        if not at or at.is_flat.all():
            return at_this_pace
        if not (self.plan.is_steady and isinstance(optimizer, LinearOptimizer)):
            return at_this_pace
        spectrum, steps = at.spectrum(self.last.point - nearest.point), self.trace.steps
        goal = spectrum.excess.sum() * self.tolerance / self.excess[-1]
        needed = steps + spectrum.steps_needed(optimizer, lr * (1 + 1e-9), goal)
        if math.isclose(spectrum.excess.sum(), self.excess[-1], rel_tol=0.2):
            return needed
        return max(needed, at_this_pace) if at_this_pace > steps else steps

    @property
    def has_blown_up(self) -> bool:
        """It ends above its start, after an explosion or while still climbing."""
        losses = self.trace.losses
        rise, fall = losses[-1] - losses[0], losses[0] - losses.min()
        has_exploded = losses.max() - losses[0] > 1000 * max(abs(losses[0]), fall)
        if rise <= 8 * self.objective.precision * abs(losses[0]) or not self.plan.lr:
            return obstacles.is_unbounded(self.trace)
        is_climbing = losses[-1] >= losses.max() and rise > fall and not self.last.is_random
        return bool(has_exploded or (is_climbing and not self.vanished(self.last).any()))

    @property
    def left_domain(self) -> bool:
        return bool(obstacles.failure(self.objective, self.trace))

    def vanished(self, at: LastPoint) -> Indices:
        """Which parameters have next to no slope or curvature left, beside those at the start."""
        start, end = self.first.curvature, at.curvature
        if not (start and end):
            return np.zeros(len(at.point), bool)
        is_straight = np.abs(end.diagonal) < 1e-6 * np.abs(start.diagonal)
        return is_straight & (np.abs(at.gradient) < 1e-6 * np.abs(self.first.gradient))

    def limit(self, measured: Curvature | None) -> float | None:
        """The rate above which this curvature makes the run's optimiser unstable."""
        optimizer = self.plan.optimizer
        if measured and measured.lambda_max > 0 and isinstance(optimizer, LinearOptimizer):
            return optimizer.limit(measured.lambda_max)
        return None

    @property
    def limit_at_minimum(self) -> float | None:
        nearest = self.nearest_minimum
        return None if nearest.doubt else self.limit(nearest.curvature)

    @property
    def steepest(self) -> list[str]:
        return self._steepest_at(self.nearest_minimum)

    def _steepest_at(self, at: LastPoint) -> list[str]:
        share = at.curvature.steepest**2 if at.curvature else np.zeros(1)
        return self.names(share >= share.max() / 4) if len(share) > 1 else []

    def names(self, which: Indices) -> list[str]:
        return [self.objective.names[index] for index in np.flatnonzero(which)]

    def why_diverged(self) -> Cause | None:
        if (limit := self.limit(self.first.curvature)) and (self.plan.lr or 0.0) > limit:
            return Cause("start", self._steepest_at(self.first), {"limit": limit})
        return Cause("overflow", [], {}) if self.trace.overflowed and not self.trace.steps else None

    @np.errstate(all="ignore")
    def why_slow(self) -> Cause:
        """Of the parameters that are far behind, name the flattest, or else the most distant."""
        if self.nearest_minimum.doubt:
            return Cause("unconfirmed", [], {})
        path, measured, names = self.trace.path, self.last.curvature, self.objective.names
        left = np.abs(self.nearest_minimum.point - path[-1])
        share = np.nan_to_num(left / (left + np.abs(path[-1] - path[0])))
        cost = left * (measured.scale if measured else 1.0)
        share[cost < 1e-7 * cost.max()] = 0  # These began where they belong.
        slow = int(np.where(share >= share.max() / 2, left, -1).argmax())
        if measured and isinstance(self.plan.optimizer, LinearOptimizer):
            diagonal = np.abs(measured.diagonal)
            slow = int(np.where(share >= share.max() / 2, diagonal, np.inf).argmin())
            if 100 < (ratio := float(diagonal.max() / diagonal[slow])) < math.inf:
                steep = {"steep": names[int(diagonal.argmax())], "ratio": ratio}
                return Cause("curvature", [names[slow]], {"distance": float(left[slow]), **steep})
        return Cause("distance", [names[slow]], {"distance": float(left[slow])})

    @cached
    def remedy(self) -> Remedy:
        """The first trial that converges, the solver's being last; or else one that ends lower."""
        plan, losses, lower = self.plan, self.trace.losses, Remedy({}, {})
        goal = min(losses[0], losses[-1] - self.excess[-1] / 2)
        for end in self._trials():
            trace, is_solver = end.trace, end.trace.plan.lr is None
            found = automatic_remedy(plan, trace.steps) if is_solver else changes(plan, trace.plan)
            if self.converges(end):
                return found
            is_new = not (lower.changes or trace.overflowed or (is_solver and self.chosen))
            if is_new and trace.losses[-1] < goal and not obstacles.is_unbounded(trace):
                lower = Remedy(found.changes, {"falls_to": float(trace.losses[-1])})
        return lower

    def _trials(self) -> Iterator[LastPoint]:
        """Half the limit; a fading rate where none is known or the loss bounces; the solver."""
        plan = replace(self.plan, steps=max(self.plan.steps, TRIAL), batch_size=None, every=1)
        if plan.lr and not self.chosen:
            limits = self.limit(self.first.curvature), self.limit_at_minimum
            if limit := min(filter(None, limits), default=None):
                yield LastPoint(self.objective, self.rerun(replace(plan, lr=tidy(limit / 2))))
            bounces = (np.diff(self.trace.losses[self.trace.steps // 2 :]) > self.rounding).any()
            if not limit or (bounces and plan.lr < limit):
                fading = replace(plan, lr=plan.lr if bounces else tidy(10 * plan.lr))
                yield LastPoint(self.objective, self.rerun(replace(fading, schedule=Cosine())))
        yield self.solve(self.trace.path[0])

    def converges(self, end: LastPoint) -> bool:
        has_fallen = not end.trace.overflowed and end.trace.losses[-1] <= end.trace.losses[0]
        return bool(has_fallen and end.doubt is None)

    def obstacle(self) -> Finding | None:
        if wrong := obstacles.wrong_gradient(self.first):
            return wrong
        if not obstacles.is_unbounded(self.trace):
            if self.trace.overflowed or self.has_blown_up:
                return obstacles.not_finite(self.objective, self.trace)
            if not (doubt := self.last.doubt):
                return None
            if doubt is Doubt.RANDOM:
                return Finding(Code.NOISE_FLOOR, "random", [], {}, {})
            # Terms that cancel at the last point leave the rounding of their size at the start.
            negligible = 100 * self.objective.precision * np.abs(self.first.gradient).max()
            found = obstacles.wrong_gradient(self.last, negligible) or self._plateau(doubt)
            if found or not obstacles.is_unbounded(self.nearest_minimum.trace):
                return found
        if "cured_in" in self.remedy.numbers:
            return self.finding(Code.NOT_FINITE, Cause("escaped", [], {}))
        return Finding(Code.NOT_FINITE, "unbounded", [], {}, {})

    def _plateau(self, doubt: Doubt) -> Finding | None:
        nearest, measured = self.nearest_minimum if self.plan.lr else self.last, self.last.curvature
        is_endless = nearest.doubt and nearest.gradient.any() and self.vanished(nearest).all()
        if is_endless and "cured_in" not in self.remedy.numbers:
            return Finding(Code.PLATEAU, "asymptote", list(self.objective.names), {}, {})
        # A few idle weights do not hold up a run that is still on its way.
        if (vanished := self.vanished(self.last)).mean() > (0.25 if doubt is Doubt.FAR else 0):
            cause = self.why_diverged() or Cause("flat", [], {})
            return self.finding(Code.PLATEAU, cause._replace(names=self.names(vanished)))
        if doubt is Doubt.FLAT and measured:
            if not measured.diagonal.all():
                return Finding(Code.PLATEAU, "idle", self.names(measured.diagonal == 0), {}, {})
            share = (measured.eigenvectors[measured.is_flat] ** 2).sum(axis=0)
            return Finding(Code.PLATEAU, "valley", self.names(share > share.max() / 10), {}, {})
        return Finding(Code.PLATEAU, "saddle", [], {}, {}) if doubt is Doubt.SADDLE else None
