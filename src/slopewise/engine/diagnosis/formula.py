"""A formula's automatic fit, and the evidence about any run on a formula."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, Scale, Trace
from slopewise.engine.diagnosis import curvature
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.identifiability import undetermined
from slopewise.engine.diagnosis.local import LocalEvidence
from slopewise.engine.diagnosis.minimum import NEGLIGIBLE, LastPoint, sizes_at
from slopewise.engine.nonlinear import FormulaObjective
from slopewise.engine.optimizers import LinearOptimizer, Optimizer, Solver
from slopewise.engine.solvers.levenberg_marquardt import (
    LevenbergMarquardt,
    Solution,
    levenberg_marquardt,
)
from slopewise.engine.solvers.multistart import search


class Origin(StrEnum):
    """Where the run that won began. The values are also keys of `words`."""

    GIVEN = "given"
    SEARCH = "search"
    FALLBACK = "fallback"  # A search, after the given values had led to no clear minimum.


@dataclass(frozen=True, eq=False)
class BestFit:
    objective: FormulaObjective
    solution: Solution
    origin: Origin

    @property
    def coef(self) -> Array:
        return self.solution.last.params

    @property
    def loss(self) -> float:
        return float(self.solution.losses[-1])

    @cached
    def finding(self) -> Finding | None:
        return undetermined(self.objective, self.solution)

    @cached
    def is_minimum(self) -> bool:
        """Redundant parameters leave a valley of minima, any of which will do."""
        if not (self.solution.converged and self.solution.last.is_finite):
            return False
        if self.finding and self.finding.cause != "redundant":
            return False
        return not (self._curves_down(self.objective.sample) and self._curves_down(self.objective))

    def trace(self, most: int | None = None) -> Trace:
        entries = slice(None if most is None else most + 1)
        path, losses = self.solution.path[entries], self.solution.losses[entries]
        return Trace(Plan(Scale.NONE, LevenbergMarquardt(), None, len(path) - 1), path, losses)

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
    if first and not second.is_minimum and found.losses[-1] >= 0.999 * first.solution.losses[-1]:
        return first
    return first if first and found.losses[-1] > 1.001 * first.solution.losses[-1] else second


class FormulaEvidence(LocalEvidence):
    objective: FormulaObjective

    def __init__(
        self, objective: FormulaObjective, trace: Trace, chosen: bool, fit: BestFit | None = None
    ) -> None:
        """`fit` is the automatic fit, if the trace is the whole of that."""
        super().__init__(LastPoint(objective, trace), chosen)
        self.fit, self._fits = fit, dict[bytes, BestFit | None]()

    def fit_from(self, start: Array) -> BestFit | None:
        if start.tobytes() not in self._fits:
            given = dict(zip(self.objective.names, start.tolist(), strict=True))
            self._fits[start.tobytes()] = best_fit(self.objective, given, self.plan.seed)
        return self._fits[start.tobytes()]

    def solve(self, start: Array) -> LastPoint:
        if fit := self.fit_from(start):
            return LastPoint(self.objective, fit.trace())
        return LastPoint.at(self.objective, start)

    def converges(self, end: LastPoint) -> bool:
        if not isinstance(end.trace.plan.optimizer, Solver):
            return super().converges(end)
        return bool((fit := self.fit_from(self.trace.path[0])) and fit.is_minimum)

    @property
    def is_at_minimum(self) -> bool:
        return self.fit.is_minimum if self.fit else super().is_at_minimum

    @property
    def rounding(self) -> float:
        return self.fit.solution.last.noise if self.fit else super().rounding

    @property
    def has_minimum(self) -> bool:
        """Where the automatic fit stops short, its pace is not to blame."""
        return not self.fit

    def obstacle(self) -> Finding | None:
        return None if self.fit else super().obstacle()

    @property
    def best(self) -> BestFit | None:
        """The best fit that this run leads to."""
        return self.fit or self.fit_from(self.best_point)


class LocalRates:
    """What the Hessian at a minimum says of an optimiser's rates. What it cannot say is None."""

    scale = Scale.NONE

    @np.errstate(all="ignore")
    def __init__(self, fit: BestFit, optimizer: Optimizer, start: Array | None) -> None:
        self.fit, self.optimizer, self.start, self.spectrum = fit, optimizer, start, None
        self.limit = self.best = self.overshoot = self.condition = None
        if not (fit.is_minimum and fit.objective.loss.curvature):
            return
        if not (at := curvature.measure(fit.objective, fit.coef, sizes_at(fit.coef))):
            return
        if at.is_flat.all() or not isinstance(optimizer, LinearOptimizer):
            return
        self.spectrum = spectrum = at.spectrum(fit.coef if start is None else start - fit.coef)
        self.limit, self.overshoot = optimizer.limit(spectrum.lambda_max), 1 / spectrum.lambda_max
        fastest = optimizer.fastest(spectrum.lambda_min, spectrum.lambda_max)
        self.best = min(fastest, 0.98 * self.limit)
        self.condition = spectrum.lambda_max / spectrum.lambda_min
        ends = np.abs(spectrum.directions[[0, -1]]).argmax(axis=1)
        self.steepest, self.flattest = (fit.objective.names[index] for index in ends)

    def steps_needed(self, lr: float) -> float | None:
        spectrum, optimizer = self.spectrum, self.optimizer
        if self.start is None or not (spectrum and isinstance(optimizer, LinearOptimizer)):
            return None
        return spectrum.steps_needed(optimizer, lr, NEGLIGIBLE**2 * spectrum.excess.sum())
