"""How to descend, as the user asked for it."""

from dataclasses import dataclass

from slopewise.api.options import optimizer_from, scale_from, schedule_from
from slopewise.engine import automatic
from slopewise.engine.arrays import count, positive
from slopewise.engine.descent import Plan, Trace
from slopewise.engine.following import follow
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import GradientDescent, Optimizer
from slopewise.engine.schedules import Schedule
from slopewise.errors import InputError

DEFAULT_STEPS = 1000
DEFAULT_EPOCHS = 100


@dataclass
class Method:
    """The options of `fit` that govern the descent. None leaves a choice open."""

    lr: float | None = None
    steps: int | None = None
    optimizer: str | Optimizer | None = None
    scale: str | None = None
    schedule: str | Schedule | None = None
    batch_size: int | None = None
    epochs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self.lr = None if self.lr is None else positive(self.lr, "lr")
        for name, least in (("steps", 0), ("epochs", 0), ("batch_size", 1), ("seed", 0)):
            if (value := getattr(self, name)) is not None:
                setattr(self, name, count(value, name, least))
        if self.steps is not None and self.epochs is not None:
            raise InputError("api.steps_and_epochs")
        self.plan(rows=1)  # An unknown name is refused before any data is read.

    def plan(self, rows: int) -> Plan:
        """The plan with the usual values for whatever is open, except the rate."""
        batch_size = self.batch_size if self.batch_size and self.batch_size < rows else None
        every, epochs = 1, self.epochs
        if batch_size and self.steps is None:
            every, epochs = -(-rows // batch_size), DEFAULT_EPOCHS if epochs is None else epochs
        steps = self.steps if epochs is None else epochs * every
        return Plan(
            scale_from(self.scale) or (Scale.NONE if self.lr else Scale.WHITEN),
            optimizer_from(self.optimizer) or GradientDescent(),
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
            return follow(problem, plan)
        if plan.batch_size or plan.schedule:
            return follow(problem, automatic.calm_plan(problem, plan))
        most = self.epochs if self.steps is None else self.steps
        return automatic.solve(
            problem, scale_from(self.scale), optimizer_from(self.optimizer), most
        )
