"""Which rates work on a linear model, for one optimiser in one scale, and how fast."""

import math
from dataclasses import dataclass
from enum import StrEnum
from weakref import WeakKeyDictionary

import numpy as np

from slopewise.caching import cached
from slopewise.engine.descent import Scale
from slopewise.engine.diagnosis.spectrum import Spectrum
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.optimizers import LinearOptimizer, Optimizer

#: A spectrum does not depend on the optimiser, so the analyses of one problem share theirs.
_SPECTRA: WeakKeyDictionary[LinearProblem, dict[tuple[Scale, bool], Spectrum]] = WeakKeyDictionary()


class Certainty(StrEnum):
    EXACT = "exact"  # Rates below the limit converge and rates above it diverge.
    BOUND = "bound"  # Rates below the limit converge; higher ones may.
    UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class RateAnalysis:
    problem: LinearProblem
    scale: Scale
    optimizer: Optimizer

    @cached
    def certainty(self) -> Certainty:
        loss = self.problem.loss
        if not (loss.curvature and isinstance(self.optimizer, LinearOptimizer)):
            return Certainty.UNKNOWN
        return Certainty.EXACT if loss.quadratic and not self._is_partial else Certainty.BOUND

    @cached
    def bound(self) -> Spectrum:
        """That of the Hessian if every row curved as much as the loss can."""
        return self._spectrum(at_optimum=False)

    @cached
    def local(self) -> Spectrum:
        """That of the Hessian at the optimum."""
        loss = self.problem.loss
        return self._spectrum(at_optimum=bool(loss.curvature) and not loss.quadratic)

    @cached
    def lambda_max(self) -> float:
        """A curvature that the loss nowhere exceeds."""
        if not self._is_partial:
            return self.bound.lambda_max
        ridge = self.problem.scaling(self.scale).ridge(self.problem.l2)
        return self.bound.lambda_max + 2 * float(ridge.max())

    @property
    def condition(self) -> float:
        flattest, geometry = self.local.lambda_min, self.problem.geometry
        if geometry.is_projected and self.scale is not Scale.WHITEN:
            # Outside the span only the penalty curves. If unequally, then somewhere by no more
            # than on the column that has as many flatter ones as the span has directions.
            ridges = np.sort(self.problem.scaling(self.scale).ridge(self.problem.l2)[:-1])
            flattest = min(flattest, 2 * float(ridges[len(geometry.root) + 1]))
        return self.local.lambda_max / flattest

    @cached
    def limit(self) -> float | None:
        if self.certainty is Certainty.UNKNOWN:
            return None
        exact = self.problem.loss.quadratic
        return (self.linear.limit if exact else self.linear.safe_limit)(self.lambda_max)

    @property
    def overshoot(self) -> float | None:
        return 1 / self.lambda_max if self.limit else None

    @cached
    def best(self) -> float | None:
        """The rate within the limit that shrinks the error fastest in the long run."""
        if self.limit is None:
            return None
        fastest = self.linear.best_rate(self.local.lambda_min, self.local.lambda_max)
        return fastest if self.certainty is Certainty.EXACT else min(fastest, 0.95 * self.limit)

    def steps_needed(self, lr: float, tolerance: float | None = None) -> float | None:
        """Exact where the limit is, and otherwise an estimate from the Hessian at the optimum."""
        if self.certainty is Certainty.UNKNOWN:
            return None
        if self.problem.loss.classifies and not self.problem.optimum.exists:
            return math.inf
        # The margin keeps rounding from leaving a run of just this length a hair short.
        return self.local.steps_needed(self.linear, lr, tolerance or 0.999 * self.problem.tolerance)

    @property
    def linear(self) -> LinearOptimizer:
        assert isinstance(self.optimizer, LinearOptimizer)
        return self.optimizer

    @property
    def _is_partial(self) -> bool:
        """Whether the spectra miss directions that only the penalty curves, and unequally."""
        unequal = Scale.NONE if self.problem.standard_penalty else Scale.STANDARD
        return self.scale is unequal and self.problem.geometry.is_projected

    def _spectrum(self, at_optimum: bool) -> Spectrum:
        known, key = _SPECTRA.setdefault(self.problem, {}), (self.scale, at_optimum)
        return known.get(key) or known.setdefault(key, self._decompose(at_optimum))

    def _decompose(self, at_optimum: bool) -> Spectrum:
        problem = self.problem
        if at_optimum:
            hessian, forward, backward, error = problem.at_optimum(self.scale)
            curvatures, axes = np.linalg.eigh(hessian)
            roots = np.sqrt(np.maximum(curvatures, 1e-16 * problem.curvature))
            factor = (axes * roots).T
            return Spectrum.of(factor @ forward, lambda: backward @ (axes / roots), factor @ error)
        geometry, scale = problem.geometry, self.scale
        forward = geometry.to_whitened(scale)
        size, root = len(forward), math.sqrt(problem.curvature)
        error = np.zeros(size)
        if problem.loss.quadratic:
            error = geometry.whitening.point(problem.start - problem.reference)[:size]
        if scale is Scale.WHITEN:  # There the Hessian is a multiple of the identity.
            return Spectrum(np.full(size, problem.curvature), forward, (root * error) ** 2 / 2)
        return Spectrum.of(
            root * forward, lambda: geometry.from_whitened(scale)[:, :size] / root, root * error
        )
