"""`minimize`: any optimiser on the user's own function."""

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from slopewise.api.files import save_figure
from slopewise.api.options import optimizer_from, schedule_from
from slopewise.api.result import Result, known_language
from slopewise.engine import local
from slopewise.engine.arrays import EPS, Array, count, positive, real_array
from slopewise.engine.descent import Plan, Trace
from slopewise.engine.following import descend
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.optimizers import GradientDescent, Optimizer
from slopewise.engine.schedules import Schedule
from slopewise.errors import InputError
from slopewise.explain import accounts
from slopewise.explain.explanation import Explanation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Flattened:
    """The user's function, taking and giving flat float64 arrays, with its answers checked."""

    def __init__(self, function: Callable[[Array], Any], shape: tuple[int, ...]) -> None:
        self.function, self.shape, self.precision = function, shape, EPS

    def __call__(self, point: Array) -> tuple[float, Array]:
        try:
            answer = self.function(point.reshape(self.shape).copy())
        except OverflowError:  # Python's floats raise where NumPy's become infinite.
            return np.inf, np.full_like(point, np.nan)
        if not (isinstance(answer, tuple | list) and len(answer) == 2):
            raise InputError("api.not_a_pair")
        value, gradient = real_array(answer[0], "value"), real_array(answer[1], "gradient")
        if value.size != 1:
            raise InputError("api.value_shape", shape=value.shape)
        if gradient.shape != self.shape and not gradient.size == point.size == 1:
            raise InputError("api.gradient_shape", gradient=gradient.shape, point=self.shape)
        if gradient.dtype.kind == "f":
            self.precision = max(self.precision, float(np.finfo(gradient.dtype).eps))
        return float(value.item()), gradient.astype(np.float64).ravel()


class Descent(Result):
    """A run of `minimize`. Its outcome speaks only of the surroundings of its last point."""

    def __init__(self, function: _Flattened, trace: Trace) -> None:
        self._function, self.trace = function, trace
        self.losses, self.path = trace.losses, trace.path.reshape(-1, *function.shape)
        self.point, self.loss, self.steps = self.path[-1], float(trace.losses[-1]), trace.steps
        self._around = local.survey(function, trace.path[-1], function.precision)
        self.outcome = local.judge(trace, self._around, function.precision)

    def plot(self, path: str | PathLike[str] | None = None, lang: str = "en") -> "Figure":
        """Draw the loss curve and the path on the contours, and save it if given a path."""
        from slopewise.explain import plots

        figure = plots.of_descent(self._function, self.trace, self.outcome, known_language(lang))
        return save_figure(figure, path)

    def _explanation(self, lang: str) -> Explanation:
        return accounts.of_descent(self.trace, self.outcome, self._around, lang)


def minimize(
    value_and_grad: Callable[[Array], tuple[Any, ArrayLike]],
    start: ArrayLike,
    lr: float,
    steps: int = 1000,
    optimizer: str | Optimizer | None = None,
    *,
    schedule: str | Schedule | None = None,
) -> Descent:
    """Take `steps` updates on a function that returns its value and its gradient.

    >>> minimize(lambda x: (x @ x, 2 * x), [3.0, 4.0], lr=0.25, steps=2).losses
    array([25.    ,  6.25  ,  1.5625])
    """
    point = real_array(start, "start").astype(np.float64)
    if not point.size:
        raise InputError("api.empty_point", name="start")
    plan = Plan(
        Scale.NONE,
        optimizer_from(optimizer) or GradientDescent(),
        positive(lr, "lr"),
        count(steps, "steps", least=0),
        schedule_from(schedule),
    )
    plan.check_size(point.size)
    function = _Flattened(value_and_grad, point.shape)
    with np.errstate(all="ignore"):
        return Descent(
            function, Trace.until_overflow(plan, *descend(function, point.ravel(), plan))
        )
