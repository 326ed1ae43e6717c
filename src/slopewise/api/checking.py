"""`check_gradient`: a hand-written gradient against finite differences."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slopewise.api.parameters import Layout, flatten, joined, precision_of, scalar
from slopewise.api.result import Result
from slopewise.engine.arrays import Array
from slopewise.engine.diagnosis.gradient_check import Mistake, compare
from slopewise.errors import InputError
from slopewise.explain import functions
from slopewise.explain.explanation import Explanation


@dataclass(frozen=True, eq=False, repr=False)
class GradientCheck(Result):
    """True if the gradient is shown to be right."""

    #: None, "wrong_sign", "constant_factor", "wrong_shape", "wrong_components" or "inconclusive".
    mistake: Mistake | None
    #: Both gradients, laid out like the parameters.
    claimed: Any
    measured: Any
    #: The claimed gradient over the true one, if that is the same in every component.
    factor: float | None
    #: The flat indices of the components that are off.
    components: tuple[int, ...]
    _explain: Callable[[str], Explanation]

    @property
    def ok(self) -> bool:
        return self.mistake is None

    def __bool__(self) -> bool:
        return self.ok

    def _explanation(self, lang: str) -> Explanation:
        return self._explain(lang)


def check_gradient(f: Callable[[Any], Any], grad: Callable[[Any], Any], at: Any) -> GradientCheck:
    """Compare `grad(at)` with the slopes of `f` around `at`, and name the mistake if they differ.

    >>> check_gradient(lambda x: x @ x, lambda x: x, [1.0, 2.0]).factor
    0.5
    """
    layout, point = flatten(at, "at")
    value, answer = scalar(f(layout.restore(point)), "f"), grad(layout.restore(point))
    if not (np.isfinite(value) and np.isfinite(point).all()):
        raise InputError("api.value_not_finite")

    def value_at(moved: Array) -> float:
        try:
            return float(scalar(f(layout.restore(moved)), "f").item())
        except (ArithmeticError, ValueError):  # A long step may leave the function's domain.
            return math.nan

    def gradient_at(moved: Array) -> Array:
        try:
            found = leaves if moved is point else layout.leaves(grad(layout.restore(moved)), "grad")
        except (ArithmeticError, ValueError):
            found = None
        return joined(found) if found else np.full(point.size, np.nan)

    leaves = layout.leaves(answer, "grad")
    precision = precision_of([point, value, *(leaves or [])])
    found = compare(value_at, gradient_at, point, precision)
    measured = layout.restore(found.measured)
    if not leaves:
        shapes = Layout.of(answer, "grad").shapes(), layout.shapes()
        explain = partial(functions.of_wrong_shape, *shapes)
        return GradientCheck(Mistake.WRONG_SHAPE, answer, measured, None, (), explain)
    if found.mistake is not Mistake.INCONCLUSIVE and not np.isfinite(found.measured).all():
        raise InputError("api.value_not_finite")
    explain = partial(functions.of_check, found, layout.names())
    claimed = layout.restore(found.claimed)
    return GradientCheck(found.mistake, claimed, measured, found.factor, found.components, explain)
