"""The evidence about a run on any objective, measured around the points that it visited."""

import math
from dataclasses import replace

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.descent import Plan, Scale, Trace, descend
from slopewise.engine.diagnosis import curvature, obstacles
from slopewise.engine.diagnosis.automatic import decaying_plan, tidy
from slopewise.engine.diagnosis.curvature import Curvature
from slopewise.engine.diagnosis.evidence import Cause, Evidence, Remedy, changes, leave_to_us
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.minimum import NEGLIGIBLE, Doubt, LastPoint, sizes_at
from slopewise.engine.diagnosis.spectrum import Spectrum
from slopewise.engine.objective import Objective
from slopewise.engine.optimizers import LinearOptimizer, Optimizer
from slopewise.engine.solvers import lbfgs

MOST_STEPS = 10_000  # For the solver, unless the user says otherwise.
TRIAL = 1000  # A trial run takes this many steps, or as many as the run itself if that is more.


@np.errstate(all="ignore")
def solve(objective: Objective, start: Array, most: int = MOST_STEPS) -> Trace:
    """L-BFGS, scaled by the measured curvature, and begun afresh where it stalls too early."""
    plan = Plan(Scale.NONE, lbfgs.LBFGS(), None, 0)
    trace = Trace.of(plan, start[None], objective.values(start[None]))
    for _ in range(6):
        last = LastPoint(objective, trace)
        if trace.steps >= most or (trace.steps and last.doubt not in (Doubt.FAR, Doubt.LOWER)):
            break
        # Where the curvature is slight, the first step is kept to ten times a parameter's size.
        diagonal = np.abs(last.gradient) / (10 * np.maximum(last.sizes, 1))
        diagonal = np.maximum(diagonal, np.abs(last.curvature.diagonal) if last.curvature else 0)
        points, values = lbfgs.minimize(
            objective, last.point, most - trace.steps, sizes_at(diagonal)
        )
        if len(points) == 1:
            break
        path, losses = np.vstack([trace.path, points[1:]]), np.append(trace.losses, values[1:])
        trace = Trace(replace(plan, steps=len(path) - 1), path, losses)
    return trace


def choose_plan(objective: Objective, start: Array, optimizer: Optimizer) -> Plan:
    """A rate for this optimiser, from the curvature at the start and at the solver's minimum."""
    solved = solve(objective, start)
    ends = [curvature.measure(objective, point, sizes_at(point)) for point in solved.path[[0, -1]]]
    lambda_max = max((end.lambda_max for end in ends if end and end.lambda_max > 0), default=1.0)
    distance = float(np.abs(solved.path[-1] - start).max()) or 1.0
    plan = decaying_plan(Scale.NONE, optimizer, distance, lambda_max)
    return replace(plan, schedule=None) if isinstance(optimizer, LinearOptimizer) else plan


class LocalEvidence(Evidence):
    """A subclass may offer a better `solve`, or a `safe_limit` that it can prove."""

    def __init__(self, objective: Objective, trace: Trace, chosen: bool = False) -> None:
        super().__init__(trace, chosen)
        self.objective, self.last = objective, LastPoint(objective, trace)

    def solve(self, start: Array) -> Trace:
        """What the automatic fit does from this start."""
        return solve(self.objective, start)

    def rerun(self, plan: Plan) -> Trace:
        return descend(self.objective, self.trace.path[0], plan)

    @property
    def is_at_minimum(self) -> bool:
        return self.last.doubt is None

    @property
    def rounding(self) -> float:
        return self.last.rounding[0]

    @cached
    def first(self) -> LastPoint:
        """The start, as the last point of a run of no steps."""
        return LastPoint(
            self.objective, Trace(self.plan, self.trace.path[:1], self.trace.losses[:1])
        )

    @cached
    def nearest_minimum(self) -> LastPoint:
        """Where the solver gets to from the run's last point, or its lowest if it has risen."""
        losses = self.trace.losses
        entry = -1 if losses[-1] <= losses[0] else losses.argmin()
        return LastPoint(self.objective, self.solve(self.trace.path[entry]))

    @cached
    def excess(self) -> Array:
        lowest = min(self.nearest_minimum.trace.losses[-1], self.trace.losses.min())
        return np.asarray(self.trace.losses - lowest)

    @property
    def tolerance(self) -> float:
        shortfall = self.last.shortfall if self.last.doubt is Doubt.FAR else 0.0
        return (
            float(self.excess[-1])
            * (max(1 / shortfall, NEGLIGIBLE) if shortfall > 1 else NEGLIGIBLE) ** 2
        )

    @cached
    def steps_needed(self) -> float:
        """The loss can fall quickly along one direction while another hardly moves, so where the
        curvature is upward it is asked too."""
        measured, optimizer, lr = self.last.curvature, self.plan.optimizer, self.plan.lr
        is_linear = self.plan.is_steady and isinstance(optimizer, LinearOptimizer)
        if not (lr and is_linear and measured and not measured.is_flat.any()):
            return self._steps_at_this_pace()
        assert isinstance(optimizer, LinearOptimizer)
        roots, vectors, scale = np.sqrt(measured.eigenvalues), measured.eigenvectors, measured.scale
        root, inverse = roots[:, None] * vectors * scale, (vectors / scale).T / roots
        spectrum = Spectrum.of(root, inverse, roots * self.last.newton_step)
        goal = spectrum.excess.sum() * self.tolerance / self.excess[-1]
        return self.trace.steps + spectrum.steps_needed(optimizer, lr, goal)

    @property
    def has_exploded(self) -> bool:
        losses = self.trace.losses
        return bool(losses.max() - losses[0] > 1000 * max(abs(losses[0]), losses[0] - losses.min()))

    @property
    def has_blown_up(self) -> bool:
        """It ends above its start, after an explosion or while still climbing."""
        losses = self.trace.losses
        rise, fall = losses[-1] - losses[0], losses[0] - losses.min()
        if rise <= 8 * self.objective.precision * abs(losses[0]) or self.last.doubt is Doubt.RANDOM:
            return self.has_exploded and rise > 0
        is_highest = losses[-1] >= losses.max() and rise > fall
        return self.has_exploded or bool(is_highest and not self.vanished.any())

    @property
    def left_domain(self) -> bool:
        return obstacles.failure(self.objective, self.trace) in ("value", "gradient")

    @cached
    def vanished(self) -> Indices:
        """Which parameters have next to no slope or curvature left, beside those at the start."""
        start, end = self.first.curvature, self.last.curvature
        if not (start and end):
            return np.zeros(len(self.last.point), bool)
        is_straight = np.abs(end.diagonal) < 1e-6 * np.abs(start.diagonal)
        return is_straight & (np.abs(self.last.gradient) < 1e-6 * np.abs(self.first.gradient))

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
        measured = self.first.curvature if self.why_diverged() else self.nearest_minimum.curvature
        if not measured or len(measured.steepest) < 2:
            return []
        return self.names(measured.steepest**2 >= (measured.steepest**2).max() / 4)

    def names(self, which: Indices) -> list[str]:
        return [self.objective.names[index] for index in np.flatnonzero(which)]

    def why_diverged(self) -> Cause | None:
        measured, lr = self.first.curvature, self.plan.lr or 0.0
        if measured and (limit := self.limit(measured)) and lr > limit:
            share = measured.steepest**2
            names = self.names(share >= share.max() / 4) if len(share) > 1 else []
            return Cause("start", names, {"limit": limit})
        return Cause("overflow", [], {}) if self.trace.overflowed and not self.trace.steps else None

    @np.errstate(all="ignore")
    def why_slow(self) -> Cause:
        """Name the parameter that is furthest behind, and what holds it back."""
        path, measured, names = self.trace.path, self.last.curvature, self.objective.names
        left = np.abs(self.nearest_minimum.point - path[-1])
        share = np.nan_to_num(left / (left + np.abs(path[-1] - path[0])))
        # Of those that are as far behind, the one whose distance costs most.
        cost = left * (measured.scale if measured else 1.0)
        slow = int(np.where(share >= share.max() / 2, cost, -1).argmax())
        numbers = {"distance": float(left[slow])}
        if measured and isinstance(self.plan.optimizer, LinearOptimizer):
            diagonal = np.abs(measured.diagonal)
            if 100 < (ratio := float(diagonal.max() / diagonal[slow])) < math.inf:
                steep = {"steep": names[int(diagonal.argmax())], "ratio": ratio}
                return Cause("curvature", [names[slow]], numbers | steep)
        return Cause("distance", [names[slow]], numbers)

    @cached
    def remedy(self) -> Remedy:
        """A rate that was tried, or else the solver if that converges."""
        plan, start = self.plan, self.trace.path[0]
        limits = filter(None, [self.limit(self.first.curvature), self.limit_at_minimum])
        safer = None
        if not self.chosen and (limit := min(limits, default=None)):
            steps = max(plan.steps, TRIAL)
            better = replace(plan, lr=tidy(limit / 2), steps=steps, batch_size=None, every=1)
            if self.converges(trial := self.rerun(better)):
                return changes(plan, better)
            if not trial.overflowed and trial.losses[-1] < min(self.trace.losses[[0, -1]]):
                safer = Remedy(changes(plan, better).changes, {})
        if self.converges(solved := self.solve(start)):
            return leave_to_us(plan, solved.steps)
        return safer or Remedy({}, {})

    def converges(self, trace: Trace) -> bool:
        has_fallen = not trace.overflowed and trace.losses[-1] <= trace.losses[0]
        return bool(has_fallen and LastPoint(self.objective, trace).doubt is None)

    def obstacle(self) -> Finding | None:
        if wrong := obstacles.wrong_gradient(self.first):
            return wrong
        if self.trace.overflowed or self.has_blown_up:
            return obstacles.not_finite(self.objective, self.trace)
        if not (doubt := self.last.doubt):
            return None
        if doubt is Doubt.RANDOM:
            return Finding(Code.NOISE_FLOOR, "random", [], {}, {})
        return obstacles.wrong_gradient(self.last) or self._plateau(doubt)

    def _plateau(self, doubt: Doubt) -> Finding | None:
        if self.vanished.any():
            key, _, numbers = self.why_diverged() or Cause("flat", [], {})
            numbers = {"lr": self.plan.lr or 0.0, **numbers, **self.remedy.numbers}
            names = self.names(self.vanished)
            return Finding(Code.PLATEAU, key, names, numbers, self.remedy.changes)
        if doubt is Doubt.FLAT and (measured := self.last.curvature):
            if not measured.diagonal.all():
                return Finding(Code.PLATEAU, "idle", self.names(measured.diagonal == 0), {}, {})
            share = (measured.eigenvectors[measured.is_flat] ** 2).sum(axis=0)
            return Finding(Code.PLATEAU, "valley", self.names(share > share.max() / 10), {}, {})
        return Finding(Code.PLATEAU, "saddle", [], {}, {}) if doubt is Doubt.SADDLE else None
