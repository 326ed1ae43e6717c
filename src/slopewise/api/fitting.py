"""`fit` and `analyze`."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from slopewise.api.inputs import Names, Reading, Source, gather, starting_point
from slopewise.api.landscape import Landscape
from slopewise.api.linear_run import LinearRun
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
from slopewise.engine.losses import Loss, logistic, mse
from slopewise.engine.models.cross_entropy import Softmax
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.softmax import SoftmaxProblem
from slopewise.engine.optimizers import GradientDescent, Optimizer
from slopewise.engine.reduction import check_classes
from slopewise.engine.schedules import Schedule
from slopewise.errors import InputError


def fit(
    X: Any,
    y: Any = None,
    loss: str | Loss | None = None,
    lr: float | None = None,
    steps: int | None = None,
    optimizer: str | Optimizer | None = None,
    scale: str | None = None,
    intercept: bool = True,
    l2: float | str = 0.0,
    weights: Any = None,
    start: ArrayLike | Mapping[str, float] | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    *,
    schedule: str | Schedule | None = None,
    formula: str | None = None,
    target: str | None = None,
    features: Names = None,
    drop: Names = None,
    delta: float | None = None,
    penalty: str | None = None,
    test: Any = None,
    **reading: Unpack[Reading],
) -> Run:
    """Fit a linear model or a `formula`, to arrays `X` and `y` or to a file or data frame.

    With `lr`, this is the textbook run: exactly `steps` updates on the numbers as given. Without
    it, Slopewise chooses a method that reaches the optimum. Without `loss`, a target of numbers
    takes squared error, and one of text the logistic or the softmax loss.

    >>> fit([0, 1], [1, 3], lr=0.1, steps=1).losses.round(3)
    array([5.   , 2.825])
    """
    asked = {name: value for name, value in locals().items() if name not in ("X", "y", "reading")}
    call = Call.of(X, y, asked | reading)
    named, ridge = _named_loss(loss, delta), penalty_from(l2, penalty)
    steering = lr, steps, optimizer, scale, schedule, batch_size, epochs, seed
    run: Run
    if formula is None:
        method = Method(*steering)
        source, loss = _read(X, y, named, asked, reading, method.seed)
        test = None if test is None else read_test(source, test, reading)
        run = run_on(source, loss, method, intercept, ridge, start, call, test)
    else:  # Formulas are imported late, because that takes longer than a small linear fit.
        from slopewise.api.formula_problem import read_problem
        from slopewise.api.formula_run import FormulaRun
        from slopewise.engine.nonlinear.levenberg_marquardt import LevenbergMarquardt

        method = Method(*steering, solver=LevenbergMarquardt())
        problem = read_problem(X, y, named, asked, reading)
        test = None if test is None else read_test(problem.source, problem.as_test(test), reading)
        with limit_blas(problem.source.data.size):
            run = FormulaRun(problem, method, call, test)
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
) -> LinearRun:
    """`fit`, once its arguments have been read. It leaves any warning to its caller."""
    # Each batch is drawn from all the rows.
    if method.batch_size and method.batch_size < source.data.rows:
        source = replace(source, data=source.data.in_memory)
    with limit_blas(source.data.size):
        problem = _problem(source, loss, intercept, penalty, start, method.seed)
        return LinearRun(source, problem, method.descend(problem), call, test)


def analyze(
    X: Any,
    y: Any = None,
    loss: str | Loss | None = None,
    scale: str | None = None,
    *,
    optimizer: str | Optimizer | None = None,
    intercept: bool = True,
    l2: float | str = 0.0,
    weights: Any = None,
    start: ArrayLike | Mapping[str, float] | None = None,
    formula: str | None = None,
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
    asked = dict(locals())
    named, ridge = _named_loss(loss, delta), penalty_from(l2, penalty)
    optimizer, scale = optimizer_from(optimizer), scale_from(scale)
    if formula is not None:
        from slopewise.api.formula_problem import read_problem
        from slopewise.api.formula_run import FormulaLandscape

        curve = read_problem(X, y, named, asked, reading)
        return FormulaLandscape(curve, curve.best_fit(seed=0), optimizer)
    source, loss = _read(X, y, named, asked, reading, seed=0)
    with limit_blas(source.data.size):
        problem = _problem(source, loss, intercept, ridge, start, seed=0)
        return Landscape(
            source, RateAnalysis(problem, scale or Scale.NONE, optimizer or GradientDescent())
        )


def _named_loss(loss: str | Loss | None, delta: float | None) -> Loss | None:
    return None if loss is None and delta is None else loss_from(loss or mse, delta)


def _read(
    X: Any, y: Any, loss: Loss | None, options: Mapping[str, Any], reading: Reading, seed: int
) -> tuple[Source, Loss]:
    """The rows, and the loss, which if the user named none is the one that suits the target."""
    target, features, drop, weights = map(options.get, ("target", "features", "drop", "weights"))
    classes: Any = "any" if isinstance(loss, Softmax) else None if loss else "if_text"
    given = X, y, target, features, drop, weights, loss or mse, reading
    source = gather(*given, classes=classes, seed=seed)
    count = len(source.classes or ())
    return source, loss or (Softmax() if count > 2 else logistic if count else mse)


def _problem(
    source: Source, loss: Loss, intercept: bool, penalty: Penalty, start: Any, seed: int
) -> LinearProblem:
    l2, is_standard = penalty
    size, intercept = len(source.data.names), bool(intercept)
    if isinstance(start, Mapping):
        raise InputError("curves.error.start_by_name")
    if isinstance(loss, Softmax):
        classes = tuple(map(str, source.classes or ()))
        if not classes:  # Only a gap among an array's targets leaves them unread.
            raise source.data.in_memory.fault()
        is_whole = start is not None and np.size(start) in (
            len(classes) * size,
            len(classes) * (size + 1),
        )
        rows = np.reshape(start, (len(classes), -1)) if is_whole else [start]
        params = np.concatenate([starting_point(row, size, intercept) for row in rows])
        settings = source.data, loss, intercept, l2 or 0.0, params, is_standard
        problem: LinearProblem = SoftmaxProblem(*settings, classes=classes)
    else:
        params = starting_point(start, size, intercept)
        problem = LinearProblem(source.data, loss, intercept, l2 or 0.0, params, is_standard)
    _validate(problem)
    return replace(problem, l2=chosen_penalty(problem, source, seed)) if l2 is None else problem


def _validate(problem: LinearProblem) -> None:
    data, loss = problem.data, problem.loss
    # A brief run on a small table needs no summary.
    sizes = data.sizes() if isinstance(data, Data) and problem.is_small else problem.summary.sizes
    if loss.classifies:
        # Chunks come with their classes as 0, 1 and so on.
        if isinstance(data, Data) and not isinstance(loss, Softmax):
            check_classes(loss.name, data.y)
        if np.count_nonzero(problem.shares > 0) < 2:
            raise InputError("engine.one_class")
    # Without a bound on the curvature, a typical residual sets the penalty's weight.
    penalty = math.sqrt(problem.l2) * (1 if loss.curvature else math.sqrt(sizes[-1] or 1))
    check_sizes([*data.names, "y"], sizes, {"l2": penalty, "intercept": problem.fit_intercept})
    if not (problem.fit_intercept or sizes[:-1].any()):
        raise InputError("engine.nothing_to_fit")
