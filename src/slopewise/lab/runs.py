"""Many runs on one landscape. `fit` would study the data anew for each, too slowly for a drag."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from slopewise.api import Landscape, analyze
from slopewise.api.models.linear import LinearModel
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, Scale, Trace
from slopewise.engine.diagnosis.linear import LinearEvidence
from slopewise.engine.diagnosis.verdict import Outcome, judge

Numbers = tuple[float, ...]

RUNAWAY = 1e15  # A loss past this teaches nothing more, so a run that is shown ends there.


@lru_cache(maxsize=256)
def line_landscape(x: Numbers, y: Numbers, start: Numbers) -> Landscape:
    """The squared error of a line through these points."""
    return analyze(x, y, start=start)


def gradient(land: Landscape, params: Array) -> Array:
    return land.rates.problem.objective(Scale.NONE).value_and_grad(params)[1]


def predict(land: Landscape, params: Array) -> Array:
    """What these parameters predict for the landscape's own rows."""
    data = land.source.data
    coef = dict(zip(data.names, params[:-1].tolist(), strict=True))
    model = LinearModel(coef, float(params[-1]), target=land.source.target, inputs=data.names)
    return model.predict(data.in_memory.X)


def squared_errors(land: Landscape, params: Array) -> Array:
    """The loss on a bowl at each row of parameters, wherever they were fitted."""
    return land.rates.problem.values(params)


def scaled(land: Landscape, params: Array) -> Array:
    """Parameters in the coordinates that descent moves in."""
    return land.rates.problem.scaling(land.rates.scale).point(params)


def last_tame(losses: Array) -> int:
    """The last step before the loss runs away."""
    return int(np.argmin(np.append(losses < RUNAWAY, False))) - 1


@dataclass(frozen=True, eq=False)
class Walk:
    """A run at a fixed rate, with the landscape's scale and optimiser."""

    land: Landscape
    lr: float
    trace: Trace

    @classmethod
    def on(cls, land: Landscape, lr: float, steps: int, batch_size: int | None = None) -> "Walk":
        rates = land.rates
        plan = Plan(rates.scale, rates.optimizer, lr, steps, batch_size=batch_size)
        return cls(land, lr, rates.problem.run(plan))

    def until(self, step: int) -> "Walk":
        trace, part = self.trace, slice(step + 1)
        plan = replace(trace.plan, steps=step)
        return replace(self, trace=Trace(plan, trace.path[part], trace.losses[part]))

    def tamed(self) -> "Walk":
        return self.until(last_tame(self.trace.losses))

    @property
    def params(self) -> Array:
        return self.trace.path[-1]  # type: ignore[no-any-return]

    @property
    def loss(self) -> float:
        return float(self.trace.losses[-1])

    @cached
    def excess(self) -> Array:
        return self.land.rates.problem.excess(self.trace.path, self.trace.losses)

    @cached
    def outcome(self) -> Outcome:
        return judge(LinearEvidence(self.land.rates.problem, self.trace))
