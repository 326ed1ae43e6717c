"""A formula's automatic fit: from the values given, or else by a search."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Scale, Trace
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.nonlinear.gauss_newton import Linearization
from slopewise.engine.nonlinear.identifiability import undetermined
from slopewise.engine.nonlinear.levenberg_marquardt import (
    LevenbergMarquardt,
    LinearizedSolution,
    levenberg_marquardt,
)
from slopewise.engine.nonlinear.multistart import search
from slopewise.engine.nonlinear.objective import FormulaObjective


class Origin(StrEnum):
    """Where the run that won began. The values are also keys of `words`."""

    GIVEN = "given"
    SEARCH = "search"
    FALLBACK = "fallback"  # A search, after the given values had led to no clear minimum.


@dataclass(frozen=True, eq=False)
class BestFit:
    objective: FormulaObjective
    solution: LinearizedSolution
    origin: Origin

    @property
    def coef(self) -> Array:
        return self.solution.last.params

    @property
    def loss(self) -> float:
        return float(self.solution.losses[-1])

    @cached
    def finding(self) -> Finding | None:
        with limit_blas(self.objective.work):
            return undetermined(self.objective, self.solution)

    @cached
    def is_minimum(self) -> bool:
        """Redundant parameters leave a valley of minima, any of which will do."""
        if not (self.solution.converged and self.solution.last.is_finite):
            return False
        if self.finding and self.finding.cause != "redundant":
            return False
        return not (self._curves_down(self._sample) and self._curves_down(self.objective))

    def trace(self, most: int | None = None) -> Trace:
        return self.solution.trace(LevenbergMarquardt(), Scale.NONE, most)

    @property
    @np.errstate(all="ignore")
    def _sample(self) -> FormulaObjective:
        """Some of the rows if they show the loss and every parameter as the whole does, or all."""
        whole, last = self.objective, self.solution.last
        if not whole.loss.quadratic or (sample := whole.sample) is whole:
            return whole
        seen = Linearization(sample, last.params)
        is_alike = np.allclose([seen.value, *seen.norms], [last.value, *last.norms], 0.2, 0)
        return sample if is_alike else whole

    @np.errstate(all="ignore")
    def _curves_down(self, objective: FormulaObjective) -> bool:
        """Gauss-Newton leaves out the formula's own curvature, so it can rest on a saddle."""
        point = self.solution.last
        if not objective.loss.curvature:
            return False
        norms = np.where(point.norms > 0, point.norms, 1.0)
        hessian = objective.hessian(point.params) / norms / norms[:, None]
        return bool(np.isfinite(hessian).all() and np.linalg.eigvalsh(hessian)[0] < -1e-3)


def best_fit(objective: FormulaObjective, given: Mapping[str, float], seed: int) -> BestFit | None:
    """From the `given` values, with a search for any others. None if no start is finite."""
    start = np.array([given.get(name, np.nan) for name in objective.names])
    is_whole, first = len(given) == len(start), None
    found = levenberg_marquardt(objective, start) if is_whole else search(objective, given, seed)
    if found and found.last.is_finite:
        first = BestFit(objective, found, Origin.GIVEN if is_whole else Origin.SEARCH)
    is_done = not given or (first and first.is_minimum)
    if is_done or not (found := search(objective, {}, seed, start)):
        return first
    second = BestFit(objective, found, Origin.FALLBACK)
    if first and second.is_minimum:  # A minimum wins a near tie, and any other point loses it.
        return second if second.loss <= 1.001 * first.loss else first
    return first if first and second.loss >= 0.999 * first.loss else second
