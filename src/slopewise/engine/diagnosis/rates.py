"""What a problem looks like to one optimiser in one scale: which rates work, and how fast."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.modes import Modes
from slopewise.engine.optimizers import LinearOptimizer, Optimizer


class Certainty(StrEnum):
    EXACT = "exact"  # Rates below the limit converge and rates above it diverge.
    BOUND = "bound"  # Rates below the limit converge; higher ones may.
    UNKNOWN = "unknown"


def _once_a_scale(
    decompose: "Callable[[RateAnalysis], Modes]",
) -> "Callable[[RateAnalysis], Modes]":
    """A bowl's modes do not depend on the optimiser, so the problem keeps them for all."""

    @wraps(decompose)
    def kept(terrain: "RateAnalysis") -> Modes:
        known, key = terrain.problem.modes, (decompose.__name__, terrain.scale)
        if key not in known:
            known[key] = decompose(terrain)
        return known[key]

    return kept


@dataclass(frozen=True, eq=False)
class RateAnalysis:
    problem: LinearProblem
    scale: Scale
    optimizer: Optimizer

    @property
    def certainty(self) -> Certainty:
        loss, geometry = self.problem.loss, self.problem.geometry
        if not (loss.curvature and isinstance(self.optimizer, LinearOptimizer)):
            return Certainty.UNKNOWN
        blurred = geometry.partial and self.scale is Scale.STANDARD
        return Certainty.EXACT if loss.quadratic and not blurred else Certainty.BOUND

    @property
    @_once_a_scale
    def outer(self) -> Modes:
        """The bowl in which every row curves as much as the loss can."""
        forward, backward = self._to_whitened
        root = math.sqrt(self.problem.curvature)
        error = self._error if self.problem.loss.quadratic else np.zeros(len(forward))
        if self.scale is Scale.WHITEN:  # It is round.
            return Modes(
                np.full(len(error), self.problem.curvature), forward, (root * error) ** 2 / 2
            )
        return Modes.of(root * forward, backward / root, root * error)

    @property
    @_once_a_scale
    def local(self) -> Modes:
        """The bowl that matches the loss at its optimum."""
        if self.problem.loss.quadratic or not self.problem.loss.curvature:
            return self.outer
        forward, backward = self._to_whitened
        curvatures, axes = np.linalg.eigh(
            self.problem.search.hessian[: len(forward), : len(forward)]
        )
        roots = np.sqrt(np.maximum(curvatures, 1e-16 * self.problem.curvature))
        turn = (axes * roots).T
        return Modes.of(turn @ forward, backward @ (axes / roots), turn @ self._error)

    @property
    def steepest(self) -> float:
        """A curvature that the loss nowhere exceeds."""
        geometry = self.problem.geometry
        if geometry.partial and self.scale is Scale.STANDARD:
            ridge = geometry.scaling(self.scale).ridge(self.problem.l2)
            return self.outer.steepest + 2 * float(ridge.max())
        return self.outer.steepest

    @property
    def condition(self) -> float:
        return self.local.steepest / self.local.flattest

    @property
    def limit(self) -> float | None:
        if self.certainty is Certainty.UNKNOWN:
            return None
        exact = self.problem.loss.quadratic
        return (self._linear.limit if exact else self._linear.safe_limit)(self.steepest)

    @property
    def overshoot(self) -> float | None:
        return 1 / self.steepest if self.limit else None

    @cached
    def best(self) -> float | None:
        """The fastest rate within the limit."""
        if self.limit is None:
            return None
        fastest = self._linear.fastest(self.local.flattest, self.local.steepest)
        return fastest if self.certainty is Certainty.EXACT else min(fastest, 0.95 * self.limit)

    def steps_needed(self, lr: float, tolerance: float | None = None) -> float | None:
        """Exact where the limit is, and otherwise an estimate from the bowl at the optimum."""
        if self.certainty is Certainty.UNKNOWN:
            return None
        if self.problem.escape is not None:
            return math.inf
        # The margin keeps rounding from leaving a run of just this length a hair short.
        goal = tolerance or 0.999 * self.problem.tolerance
        return self.local.steps_needed(self._linear, lr, goal)

    @property
    def _linear(self) -> LinearOptimizer:
        assert isinstance(self.optimizer, LinearOptimizer)
        return self.optimizer

    @cached
    def _to_whitened(self) -> tuple[Array, Array]:
        return self.problem.geometry.to_whitened(self.scale)

    @property
    def _error(self) -> Array:
        """The way from the optimum to the start, whitened."""
        problem = self.problem
        error = problem.geometry.whitening.point(problem.start - problem.target)
        return error[: len(self._to_whitened[0])]
