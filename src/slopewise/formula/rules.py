"""Every operation that a formula may use, each value beside its derivative."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np


class Rule:
    """An operation, and for each argument the change in the result when that one changes by `d`.

    The changes are formulas themselves, in the arguments `u` and `v` and the result `y`.
    """

    def __init__(self, value: Callable[..., Any], *tangents: str) -> None:
        self.value, self.tangents = value, tangents


def _sigmoid(u: Any) -> Any:
    return 1 / (1 + np.exp(-u))


def _broadcast(u: Any, v: Any) -> Any:
    return u + np.zeros(np.shape(v))


def _guard(change: Any, result: Any) -> Any:
    """Zero times infinity, as sqrt(k*x) meets at x = 0, marks a result that does not move."""
    return np.where(np.isnan(change) & np.isfinite(result), 0.0, change)


FUNCTIONS = {
    "exp": Rule(np.exp, "y * d"),
    "log": Rule(np.log, "d / u"),
    "log10": Rule(np.log10, "d / u / log(10)"),
    "sqrt": Rule(np.sqrt, "0.5 * d / y"),
    "abs": Rule(np.abs, "sign(u) * d"),
    "sin": Rule(np.sin, "cos(u) * d"),
    "cos": Rule(np.cos, "sin(u) * -d"),
    "tan": Rule(np.tan, "(1 + y * y) * d"),
    "arctan": Rule(np.arctan, "d / (1 + u * u)"),
    "tanh": Rule(np.tanh, "(1 - y * y) * d"),
    "sigmoid": Rule(_sigmoid, "y * sigmoid(-u) * d"),
}
REDUCTIONS = {
    "sum": Rule(np.sum, "sum(broadcast(d, u))"),
    "mean": Rule(np.mean, "mean(d)"),
}
RULES = {
    "+": Rule(operator.add, "d", "d"),
    "-": Rule(operator.sub, "d", "-d"),
    "*": Rule(operator.mul, "d * v", "u * d"),
    "/": Rule(operator.truediv, "d / v", "y / v * -d"),
    "^": Rule(operator.pow, "v * d * u ** (v - 1)", "y * log(u) * d"),
    "negative": Rule(operator.neg, "-d"),
    **FUNCTIONS,
    **REDUCTIONS,
    # Only derivatives use these.
    "sign": Rule(np.sign, "0"),
    "broadcast": Rule(_broadcast, "broadcast(d, v)", "0"),
    "guard": Rule(_guard, "d", "0"),
}
