"""`fit` and `analyze`."""

import math
import warnings
from dataclasses import replace
from typing import Any, Unpack

from numpy.typing import ArrayLike

from slopewise.api.inputs import Names, Reading, Source, gather, starting_point
from slopewise.api.landscape import Landscape
from slopewise.api.options import (
    Call,
    Method,
    Penalty,
    loss_from,
    optimizer_from,
    penalty_from,
    scale_from,
)
from slopewise.api.result import ConvergenceWarning
from slopewise.api.run import Run
from slopewise.api.trust import chosen_penalty, read_test
from slopewise.engine.data import Data, check_sizes
from slopewise.engine.descent import Scale
from slopewise.engine.diagnosis.rates import RateAnalysis
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.losses import Loss
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import GradientDescent, Optimizer
from slopewise.engine.reduction import check_classes
from slopewise.engine.schedules import Schedule
from slopewise.errors import InputError


def fit(
    X: Any,
    y: Any = None,
    loss: str | Loss = "mse",
    lr: float | None = None,
    steps: int | None = None,
    optimizer: str | Optimizer | None = None,
    scale: str | None = None,
    intercept: bool = True,
    l2: float | str = 0.0,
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
    delta: float | None = None,
    penalty: str | None = None,
    test: Any = None,
    **reading: Unpack[Reading],
) -> Run:
    """Fit a linear model by gradient descent, to arrays `X` and `y` or to a file or data frame.

    With `lr`, this is the textbook run: exactly `steps` updates on the numbers as given. Without
    it, Slopewise chooses the scaling, rate and momentum that reach the optimum.

    >>> fit([0, 1], [1, 3], lr=0.1, steps=1).losses.round(3)
    array([5.   , 2.825])
    """
    asked = {name: value for name, value in locals().items() if name not in ("X", "y", "reading")}
    call = Call.of(X, y, asked | reading)
    loss, ridge = loss_from(loss, delta), penalty_from(l2, penalty)
    method = Method(lr, steps, optimizer, scale, schedule, batch_size, epochs, seed)
    source = gather(X, y, target, features, drop, weights, loss, reading, seed=method.seed)
    test = None if test is None else read_test(source, test, reading)
    run = run_on(source, loss, method, intercept, ridge, start, call, test)
    if run.automatic and run.outcome is not Outcome.CONVERGED:
        warnings.warn(run.explanation().brief(), ConvergenceWarning, stacklevel=2)
    return run


def run_on(
    source: Source,
    loss: Loss,
    method: Method,
    intercept: bool,
    penalty: Penalty,
    start: Any,
    call: Call,
    test: Source | None = None,
) -> Run:
    """`fit`, once its arguments have been read. It leaves any warning to its caller."""
    if method.plan(source.data.rows).batch_size:  # Each batch is drawn from all the rows.
        source = replace(source, data=source.data.in_memory)
    with limit_blas(source.data.size):
        problem = _problem(source, loss, intercept, penalty, start, method.seed)
        return Run(source, problem, method.descend(problem), call, test)


def analyze(
    X: Any,
    y: Any = None,
    loss: str | Loss = "mse",
    scale: str | None = None,
    *,
    optimizer: str | Optimizer | None = None,
    intercept: bool = True,
    l2: float | str = 0.0,
    weights: Any = None,
    start: ArrayLike | None = None,
    target: str | None = None,
    features: Names = None,
    drop: Names = None,
    delta: float | None = None,
    penalty: str | None = None,
    **reading: Unpack[Reading],
) -> Landscape:
    """Find which rates work on this data, how fast, and where they lead, without running them.

    >>> round(analyze([0, 1], [1, 3]).lr_limit, 3)
    0.764
    """
    loss, ridge = loss_from(loss, delta), penalty_from(l2, penalty)
    optimizer, scale = optimizer_from(optimizer), scale_from(scale)
    source = gather(X, y, target, features, drop, weights, loss, reading)
    with limit_blas(source.data.size):
        problem = _problem(source, loss, intercept, ridge, start, seed=0)
        return Landscape(
            source, RateAnalysis(problem, scale or Scale.NONE, optimizer or GradientDescent())
        )


def _problem(
    source: Source, loss: Loss, intercept: bool, penalty: Penalty, start: Any, seed: int
) -> LinearProblem:
    params = starting_point(start, len(source.data.names), bool(intercept))
    l2, is_standard = penalty
    problem = LinearProblem(source.data, loss, bool(intercept), l2 or 0.0, params, is_standard)
    _validate(problem)
    return replace(problem, l2=chosen_penalty(problem, source, seed)) if l2 is None else problem


def _validate(problem: LinearProblem) -> None:
    data, loss = problem.data, problem.loss
    # A brief run on a small table needs no summary.
    sizes = data.sizes() if isinstance(data, Data) and problem.is_small else problem.summary.sizes
    if loss.classifies:
        if isinstance(data, Data):  # Chunks come with their classes as 0 and 1.
            check_classes(loss.name, data.y)
        if not 0 < (mean := float(problem.summary.mean[-1])) < 1:
            raise InputError("engine.one_class", value=mean)
    # Without a bound on the curvature, a typical residual sets the penalty's weight.
    penalty = math.sqrt(problem.l2) * (1 if loss.curvature else math.sqrt(sizes[-1] or 1))
    check_sizes([*data.names, "y"], sizes, {"l2": penalty, "intercept": problem.fit_intercept})
    if not (problem.fit_intercept or sizes[:-1].any()):
        raise InputError("engine.nothing_to_fit")
