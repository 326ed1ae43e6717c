"""What is known about one run. The verdict and the findings rest on this alone."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, Trace
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.rates import RateAnalysis
from slopewise.engine.optimizers import GradientDescent


class Remedy(NamedTuple):
    """The arguments to change, and the numbers that describe the run which they lead to."""

    changes: dict[str, Any]
    numbers: dict[str, Any]


class Cause(NamedTuple):
    """Why a run went wrong: a key of `words`, the names at fault, and the sentence's numbers."""

    key: str
    names: list[str]
    numbers: dict[str, Any]


class Evidence(ABC):
    """A linear model's is mostly proved. Any other objective's is measured."""

    def __init__(self, trace: Trace, chosen: bool) -> None:
        #: `chosen` says that the engine picked the rate, which is then not the thing to blame.
        self.trace, self.plan, self.chosen = trace, trace.plan, chosen

    @property
    def exact(self) -> RateAnalysis | None:
        """The analysis of rates, if it describes this run exactly."""
        return None

    @property
    def safe_limit(self) -> float | None:
        """A rate below which steady steps are proved not to diverge."""
        return None

    @property
    def has_minimum(self) -> bool:
        """False if the loss is known to fall for ever."""
        return True

    @property
    def left_domain(self) -> bool:
        """Whether the run was descending as it should when its loss stopped being finite."""
        return False

    @property
    @abstractmethod
    def is_at_minimum(self) -> bool: ...

    @property
    @abstractmethod
    def has_blown_up(self) -> bool:
        """Whether the loss ended far above its start."""

    @property
    @abstractmethod
    def excess(self) -> Array:
        """Each loss minus the lowest that is known to be within reach."""

    @property
    @abstractmethod
    def tolerance(self) -> float:
        """The excess at which the run would have converged."""

    @property
    @abstractmethod
    def rounding(self) -> float:
        """A difference between two losses that means nothing."""

    @property
    @abstractmethod
    def limit_at_minimum(self) -> float | None:
        """The rate above which the curvature at the minimum throws a run out."""

    @property
    @abstractmethod
    def steepest(self) -> list[str]:
        """The names that make up most of the direction of largest curvature."""

    @property
    @abstractmethod
    def remedy(self) -> Remedy:
        """A change that is proved, or has been tried, to make the run converge."""

    @abstractmethod
    def why_slow(self) -> Cause: ...

    @abstractmethod
    def why_diverged(self) -> Cause | None:
        """What is known beyond the exact limit and the limit at the minimum."""

    @abstractmethod
    def rerun(self, plan: Plan) -> Trace:
        """Follow another plan from the same start."""

    def obstacle(self) -> Finding | None:
        """A cause of trouble that no rate removes, or that hides behind the rate."""
        return None

    def finding(self, code: Code, cause: Cause, remedy: Remedy | None = None) -> Finding:
        remedy = remedy or self.remedy
        numbers = {"lr": self.plan.lr or 0.0, **cause.numbers, **remedy.numbers}
        return Finding(code, cause.key, cause.names, numbers, remedy.changes)

    @property
    def patience(self) -> int:
        """The most steps that a trial run may take."""
        return self.plan.steps

    @property
    def steps_needed(self) -> float:
        """The steps that this run needs in all: exactly, or at the pace of its last quarter."""
        if self.exact and self.plan.lr:
            return self.exact.steps_needed(self.plan.lr) or 0
        excess, steps = self.excess, self.trace.steps
        span = max(1, (len(excess) - 1) // 4)
        if len(excess) < 2 or excess[-1] <= self.tolerance:
            return steps
        if excess[-1] >= excess[-1 - span]:  # A short run may just be finding its feet.
            return math.inf if len(excess) >= 20 else steps
        pace = math.log(excess[-1 - span] / excess[-1]) / (span * self.plan.every)
        return steps + math.ceil(math.log(excess[-1] / self.tolerance) / pace) if pace else math.inf


def changes(plan: Plan, better: Plan) -> Remedy:
    """The arguments that turn a plan into a better one, which converges."""
    changed: dict[str, Any] = {"lr": better.lr}
    if better.scale is not plan.scale:
        changed["scale"] = better.scale.value
    if better.schedule != plan.schedule:
        changed["schedule"] = better.schedule and better.schedule.name
    if plan.batch_size and not better.batch_size:
        changed |= {"batch_size": None, "epochs": None, "steps": better.steps}
    # Only plain descent at a steady rate is sure to be no worse for running longer.
    may_run_on = better.schedule is None and isinstance(better.optimizer, GradientDescent)
    if better.steps > plan.steps or (better.steps < plan.steps and not may_run_on):
        changed["steps"] = better.steps
    return Remedy(changed, {"cured_in": better.steps})


def automatic_remedy(plan: Plan, steps: int | None) -> Remedy:
    """Give every choice back to the automatic fit, which converges in `steps` if that is given."""
    options = ["lr", "steps", "scale", "optimizer"]
    options += ["schedule"] * bool(plan.schedule) + ["batch_size", "epochs"] * bool(plan.batch_size)
    return Remedy(dict.fromkeys(options), {} if steps is None else {"cured_in": steps})
