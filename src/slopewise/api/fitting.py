"""`fit` and `analyze`."""

import warnings
from dataclasses import replace
from typing import Any, Unpack

from numpy.typing import ArrayLike

from slopewise.api.inputs import Names, Reading, Source, gather, starting_point
from slopewise.api.landscape import Landscape
from slopewise.api.options import loss_from, optimizer_from, scale_from, schedule_from
from slopewise.api.run import Run
from slopewise.engine import automatic
from slopewise.engine.arrays import count, positive
from slopewise.engine.descent import follow
from slopewise.engine.drivers import own_threads
from slopewise.engine.loss import Loss
from slopewise.engine.optimizers import GradientDescent, Optimizer
from slopewise.engine.outcome import Outcome
from slopewise.engine.plan import Plan
from slopewise.engine.problem import Problem
from slopewise.engine.scaling import Scale
from slopewise.engine.schedules import Schedule
from slopewise.engine.terrain import Terrain
from slopewise.errors import InputError

DEFAULT_STEPS = 1000
DEFAULT_EPOCHS = 100


class ConvergenceWarning(UserWarning):
    """An automatic fit did not reach the optimum."""


def fit(
    X: Any,
    y: Any = None,
    loss: str | Loss = "mse",
    lr: float | None = None,
    steps: int | None = None,
    optimizer: str | Optimizer | None = None,
    scale: str | None = None,
    intercept: bool = True,
    l2: float = 0.0,
    weights: Any = None,
    start: ArrayLike | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    *,
    schedule: str | Schedule | None = None,
    target: str | None = None,
    features: Names = None,
    drop: Names = None,
    **reading: Unpack[Reading],
) -> Run:
    """Fit a linear model by gradient descent, to arrays `X` and `y` or to a file or data frame.

    With `lr`, this is the textbook run: exactly `steps` updates on the numbers as given. Without
    it, Slopewise chooses the scaling, rate and momentum that reach the optimum.

    >>> fit([0, 1], [1, 3], lr=0.1, steps=1).losses.round(3)
    array([5.   , 2.825])
    """
    asked = {name: value for name, value in locals().items() if name not in ("X", "y", "reading")}
    loss, optimizer, scale = loss_from(loss), optimizer_from(optimizer), scale_from(scale)
    schedule, l2 = schedule_from(schedule), positive(l2, "l2", or_zero=True)
    lr = None if lr is None else positive(lr, "lr")
    steps = None if steps is None else count(steps, "steps", least=0)
    epochs = None if epochs is None else count(epochs, "epochs", least=0)
    batch_size = None if batch_size is None else count(batch_size, "batch_size")
    if steps is not None and epochs is not None:
        raise InputError("api.steps_and_epochs")

    source = gather(X, y, target, features, drop, weights, loss, reading)
    rows, every = source.data.rows, 1
    batch_size = batch_size if batch_size and batch_size < rows else None
    if batch_size:  # Each batch is drawn from all the rows.
        source = replace(source, data=source.data.whole)
    if batch_size and steps is None:
        every, epochs = -(-rows // batch_size), DEFAULT_EPOCHS if epochs is None else epochs
    if epochs is not None:
        steps = epochs * every
    plan = Plan(
        scale or (Scale.NONE if lr else Scale.WHITEN),
        optimizer or GradientDescent(),
        lr,
        DEFAULT_STEPS if steps is None else steps,
        schedule,
        batch_size,
        every,
        count(seed, "seed", least=0),
    )

    with own_threads(source.data.size):
        problem = _problem(source, loss, intercept, l2, start)
        if lr:
            trace = follow(problem, plan)
        elif batch_size or schedule:
            trace = follow(problem, automatic.calm_plan(problem, plan))
        else:
            trace = automatic.solve(problem, scale, optimizer, steps)
        run = Run(source, problem, trace, automatic=lr is None)
    run.remember(X, y, asked | reading)
    if run.automatic and run.outcome is not Outcome.CONVERGED:
        warnings.warn(run.account().brief(), ConvergenceWarning, stacklevel=2)
    return run


def analyze(
    X: Any,
    y: Any = None,
    loss: str | Loss = "mse",
    scale: str | None = None,
    *,
    optimizer: str | Optimizer | None = None,
    intercept: bool = True,
    l2: float = 0.0,
    weights: Any = None,
    start: ArrayLike | None = None,
    target: str | None = None,
    features: Names = None,
    drop: Names = None,
    **reading: Unpack[Reading],
) -> Landscape:
    """Find which rates work on this data, how fast, and where they lead, without running them.

    >>> round(analyze([0, 1], [1, 3]).lr_limit, 3)
    0.764
    """
    loss, optimizer, scale = loss_from(loss), optimizer_from(optimizer), scale_from(scale)
    source = gather(X, y, target, features, drop, weights, loss, reading)
    with own_threads(source.data.size):
        problem = _problem(source, loss, intercept, positive(l2, "l2", or_zero=True), start)
        return Landscape(
            source, Terrain(problem, scale or Scale.NONE, optimizer or GradientDescent())
        )


def _problem(source: Source, loss: Loss, intercept: bool, l2: float, start: Any) -> Problem:
    params = starting_point(start, len(source.data.names), bool(intercept))
    return Problem(source.data, loss, bool(intercept), l2, params)
