"""`fit` and `analyze`."""

import warnings
from dataclasses import replace
from typing import Any, Unpack

from numpy.typing import ArrayLike

from slopewise.api.call import Call
from slopewise.api.inputs import Names, Reading, Source, gather, starting_point
from slopewise.api.landscape import Landscape
from slopewise.api.method import Method
from slopewise.api.options import loss_from, optimizer_from, scale_from
from slopewise.api.run import Run
from slopewise.engine.arrays import positive
from slopewise.engine.diagnosis.rates import RateAnalysis
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.losses import Loss
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import GradientDescent, Optimizer
from slopewise.engine.schedules import Schedule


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
    call = Call.of(X, y, asked | reading)
    loss, l2 = loss_from(loss), positive(l2, "l2", or_zero=True)
    method = Method(lr, steps, optimizer, scale, schedule, batch_size, epochs, seed)
    source = gather(X, y, target, features, drop, weights, loss, reading)
    run = run_on(source, loss, method, intercept, l2, start, call)
    if run.automatic and run.outcome is not Outcome.CONVERGED:
        warnings.warn(run.explanation().brief(), ConvergenceWarning, stacklevel=2)
    return run


def run_on(
    source: Source, loss: Loss, method: Method, intercept: bool, l2: float, start: Any, call: Call
) -> Run:
    """`fit`, once its arguments have been read. It leaves any warning to its caller."""
    if method.plan(source.data.rows).batch_size:  # Each batch is drawn from all the rows.
        source = replace(source, data=source.data.in_memory)
    with limit_blas(source.data.size):
        problem = _problem(source, loss, intercept, l2, start)
        return Run(source, problem, method.descend(problem), call)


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
    with limit_blas(source.data.size):
        problem = _problem(source, loss, intercept, positive(l2, "l2", or_zero=True), start)
        return Landscape(
            source, RateAnalysis(problem, scale or Scale.NONE, optimizer or GradientDescent())
        )


def _problem(source: Source, loss: Loss, intercept: bool, l2: float, start: Any) -> LinearProblem:
    params = starting_point(start, len(source.data.names), bool(intercept))
    return LinearProblem(source.data, loss, bool(intercept), l2, params)
