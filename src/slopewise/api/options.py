"""From the options that a user passes, by name or as objects, to the engine's."""

from dataclasses import InitVar, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from slopewise import api
from slopewise.api.inputs import listed
from slopewise.engine.arrays import count, named, positive
from slopewise.engine.descent import Plan, Scale, Trace
from slopewise.engine.diagnosis import automatic
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.losses import LOSSES, Huber, Loss
from slopewise.engine.models.cross_entropy import Softmax
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import OPTIMIZERS, GradientDescent, Optimizer, Solver
from slopewise.engine.schedules import SCHEDULES, Schedule
from slopewise.engine.solvers.newton import Newton
from slopewise.errors import InputError

DEFAULT_STEPS = 1000
DEFAULT_EPOCHS = 100
NEWTON = Newton()


def loss_from(loss: str | Loss, delta: float | None = None) -> Loss:
    if isinstance(loss, PathLike) or (isinstance(loss, str) and loss.lower().endswith(".t27")):
        loss = api.load_loss(loss)
    loss = loss if isinstance(loss, Loss) else named(loss, LOSSES | {"softmax": Softmax()}, "loss")
    if delta is not None and not isinstance(loss, Huber):
        raise InputError("trust.error.delta_needs_huber")
    return loss if delta is None else Huber(delta)


class Penalty(NamedTuple):
    l2: float | None  # None leaves it to cross-validation.
    is_standard: bool = False


def penalty_from(l2: float | str, penalty: str | None = None) -> Penalty:
    kinds = {"raw": False, "standard": True}
    is_standard = None if penalty is None else named(penalty, kinds, "penalty")
    if not isinstance(l2, str):
        return Penalty(positive(l2, "l2", or_zero=True), bool(is_standard))
    if l2.lower() != "auto":
        raise InputError("trust.error.not_l2", value=l2)
    if is_standard is False:
        raise InputError("trust.error.auto_is_standard")
    return Penalty(None, True)


def optimizer_from(
    optimizer: str | Optimizer | None, solver: Solver | None = None
) -> Optimizer | None:
    """`solver` is the one that the model at hand has, beside the usual optimisers."""
    if optimizer is None or (
        isinstance(optimizer, Optimizer) and not isinstance(optimizer, Solver)
    ):
        return optimizer
    known = OPTIMIZERS | ({solver.name: solver} if solver else {})
    return named(optimizer.name if isinstance(optimizer, Solver) else optimizer, known, "optimizer")


def schedule_from(schedule: str | Schedule | None) -> Schedule | None:
    if schedule is None or isinstance(schedule, Schedule):
        return schedule
    return named(schedule, SCHEDULES, "schedule")


def scale_from(scale: str | None) -> Scale | None:
    return None if scale is None else named(scale, {each.value: each for each in Scale}, "scale")


@dataclass
class Method:
    """The options that govern the descent. None leaves a choice open."""

    lr: float | None = None
    steps: int | None = None
    optimizer: str | Optimizer | None = None
    scale: str | None = None
    schedule: str | Schedule | None = None
    batch_size: int | None = None
    epochs: int | None = None
    seed: int = 0
    solver: InitVar[Solver] = NEWTON

    def __post_init__(self, solver: Solver) -> None:
        self.lr = None if self.lr is None else positive(self.lr, "lr")
        for name, least in (("steps", 0), ("epochs", 0), ("batch_size", 1), ("seed", 0)):
            if (value := getattr(self, name)) is not None:
                setattr(self, name, count(value, name, least))
        if self.steps is not None and self.epochs is not None:
            raise InputError("api.steps_and_epochs")
        #: The optimiser that was asked for, as an object.
        self.rule = optimizer_from(self.optimizer, solver)
        self.plan(rows=1)  # An unknown name is refused before any data is read.
        is_scaled_less = self.scale and scale_from(self.scale) is not Scale.WHITEN
        is_steered = self.lr or self.schedule or self.batch_size
        if self.rule == solver and (is_steered or (is_scaled_less and solver == NEWTON)):
            raise InputError("engine.solver_options", name=solver.name)

    def plan(self, rows: int) -> Plan:
        """The plan with the usual values for whatever is open, except the rate."""
        batch_size = self.batch_size if self.batch_size and self.batch_size < rows else None
        every, epochs = 1, self.epochs
        if batch_size and self.steps is None:
            every, epochs = -(-rows // batch_size), DEFAULT_EPOCHS if epochs is None else epochs
        steps = self.steps if epochs is None else epochs * every
        return Plan(
            scale_from(self.scale) or (Scale.NONE if self.lr else Scale.WHITEN),
            self.rule or GradientDescent(),
            self.lr,
            DEFAULT_STEPS if steps is None else steps,
            schedule_from(self.schedule),
            batch_size,
            every,
            self.seed,
        )

    def descend(self, problem: LinearProblem) -> Trace:
        plan = self.plan(problem.data.rows)
        if self.lr:
            return problem.run(plan)
        if plan.batch_size or plan.schedule:
            return problem.run(automatic.stable_plan(problem, plan))
        most = self.epochs if self.steps is None else self.steps
        return automatic.solve(problem, scale_from(self.scale), self.rule, most)


@dataclass(frozen=True)
class Call:
    """The call that made a run, for a report to repeat and for remedies to amend."""

    file: str | None
    options: dict[str, Any]

    @classmethod
    def of(cls, X: Any, y: Any, options: dict[str, Any]) -> "Call":
        # A report is made to be sent, and the folders above a file are the sender's own business.
        file = Path(X).name if isinstance(X, str | PathLike) else None
        return cls(file, options | ({"target": y} if isinstance(y, str) else {}))

    def amending(self, finding: Finding) -> Finding:
        """A remedy clears only options that were given, and keeps what was dropped already."""
        given = self.options.get
        remedy = {k: v for k, v in finding.remedy.items() if v is not None or given(k) is not None}
        if "drop" in remedy:
            remedy["drop"] = [*(listed(given("drop")) or []), *remedy["drop"]]
        return replace(finding, remedy=remedy)
