"""`minimize`: any optimiser on the user's own function."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.api.files import save_figure
from slopewise.api.options import Call, Method
from slopewise.api.parameters import Layout, flatten, joined, precision_of, scalar
from slopewise.api.result import ConvergenceWarning, Result, known_language
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.descent import descend
from slopewise.engine.diagnosis import local
from slopewise.engine.diagnosis.convergence import diagnose
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.last_point import LastPoint
from slopewise.engine.diagnosis.verdict import Outcome, judge
from slopewise.engine.objective import Objective
from slopewise.engine.optimizers import Optimizer
from slopewise.engine.schedules import Schedule
from slopewise.engine.solvers.lbfgs import LBFGS
from slopewise.errors import InputError
from slopewise.explain import functions
from slopewise.explain.explanation import Explanation
from slopewise.explain.runs import headline
from slopewise.words import say

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture


class UserFunction(Objective):
    """The user's function, taking and giving flat float64 arrays, with its answers checked."""

    def __init__(self, function: Callable[[Any], Any], layout: Layout, start: Array) -> None:
        self.function, self.layout, self.names = function, layout, tuple(layout.names())
        # At the start, any error of the function's is the user's to see.
        value, leaves = self._checked(function(layout.restore(start.astype(np.float64))))
        self.precision = precision_of([value, *leaves])

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        try:
            answer = self.function(self.layout.restore(point.astype(np.float64, copy=False)))
        except (ArithmeticError, ValueError):  # Python's `math` raises where NumPy gives NaN.
            return np.nan, np.full(len(point), np.nan)
        value, leaves = self._checked(answer)
        return float(value.item()), joined(leaves)

    def _checked(self, answer: Any) -> tuple[Array, list[Array]]:
        if not (isinstance(answer, tuple | list) and len(answer) == 2):
            raise InputError("api.not_a_pair")
        value = scalar(answer[0], "value")
        if not (leaves := self.layout.leaves(answer[1], "gradient")):
            shapes = Layout.of(answer[1], "gradient").shapes()
            raise InputError(
                "api.gradient_shape", gradient=str(shapes), point=str(self.layout.shapes())
            )
        return value, leaves


class Descent(Result):
    """A run of `minimize`. Its outcome speaks only of the surroundings of its last point."""

    def __init__(self, function: UserFunction, last: LastPoint, call: Call) -> None:
        self.trace = trace = last.trace
        self._call = call
        self.evidence = local.LocalEvidence(last, chosen=call.options["lr"] is None)
        #: Both are laid out like the start, and the path's arrays have one more axis in front.
        self.path, self.point = map(function.layout.restore, (trace.path, trace.path[-1]))
        self.losses, self.loss, self.steps = trace.losses, float(trace.losses[-1]), trace.steps
        self.lr, self.optimizer = trace.plan.lr, trace.plan.optimizer

    @cached
    @np.errstate(all="ignore")
    def outcome(self) -> Outcome:
        return judge(self.evidence)

    @cached
    @np.errstate(all="ignore")
    def findings(self) -> list[Finding]:
        if self._has_changed:
            raise InputError("engine.function_changed")
        finding = diagnose(self.evidence, self.outcome)
        return [self._call.amending(finding)] if finding else []

    @cached
    @np.errstate(all="ignore")
    def _has_changed(self) -> bool:
        """Whether the function, which may read any variable, is no longer the one that was run."""
        function, point = self.evidence.objective, self.trace.path[-1]
        first, is_random = function.value(point), self.evidence.last.is_random
        return not (math.isclose(first, self.loss, rel_tol=1e-5) or is_random)

    def plot(self, path: str | PathLike[str] | None = None, lang: str = "en") -> "Picture":
        """Draw the loss curve and the path on the contours, and save it if given a path."""
        from slopewise.explain import plots, run_plots

        lang = plots.drawable(known_language(lang))
        return save_figure(run_plots.of_function(self.evidence, self.outcome, lang), path)

    @np.errstate(all="ignore")
    def _explanation(self, lang: str) -> Explanation:
        if self._has_changed:
            return Explanation(
                headline(self.trace, self.outcome, lang), [say("engine.function_changed", lang)]
            )
        return functions.of_descent(self.evidence, self.outcome, self.findings, lang)


def minimize(
    value_and_grad: Callable[[Any], tuple[Any, Any]],
    start: Any,
    lr: float | None = None,
    steps: int | None = None,
    optimizer: str | Optimizer | None = None,
    *,
    schedule: str | Schedule | None = None,
) -> Descent:
    """Descend on a function that returns its value and its gradient.

    With `lr`, it takes exactly `steps` updates. Without, it goes on to a local minimum.

    >>> minimize(lambda x: (x @ x, 2 * x), [3.0, 4.0], lr=0.25, steps=2).losses
    array([25.    ,  6.25  ,  1.5625])
    """
    call = Call(None, {"lr": lr, "steps": steps, "optimizer": optimizer, "schedule": schedule})
    method = Method(lr, steps, optimizer, "none", schedule, solver=LBFGS())
    layout, point = flatten(start, "start")
    with np.errstate(all="ignore"):
        function, point = UserFunction(value_and_grad, layout, point), point.astype(np.float64)
        run = Descent(function, _descend(function, point, method), call)
    # The function may read variables that the caller changes next, so the verdict cannot wait.
    if run.outcome is not Outcome.CONVERGED and lr is None:
        warnings.warn(run.explanation().brief(), ConvergenceWarning, stacklevel=2)
    return run


def _descend(objective: Objective, start: Array, method: Method) -> LastPoint:
    plan = method.plan(rows=1)
    if method.lr:
        return LastPoint(objective, descend(objective, start, plan))
    if method.rule in (None, LBFGS()) and not method.schedule:
        return local.solve(
            objective, start, local.MOST_STEPS if method.steps is None else method.steps
        )
    chosen = local.choose_plan(objective, start, plan.optimizer)
    steps = chosen.steps if method.steps is None else method.steps
    plan = replace(chosen, steps=steps, schedule=plan.schedule or chosen.schedule)
    return LastPoint(objective, descend(objective, start, plan))
