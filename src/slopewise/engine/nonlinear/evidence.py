"""The evidence about a run on a formula, and the rates that work near its best fit."""

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Scale, Trace
from slopewise.engine.diagnosis import curvature
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.last_point import NEGLIGIBLE, LastPoint, sizes_at
from slopewise.engine.diagnosis.local import LocalEvidence
from slopewise.engine.nonlinear.best_fit import BestFit, best_fit
from slopewise.engine.nonlinear.objective import FormulaObjective
from slopewise.engine.optimizers import LinearOptimizer, Optimizer, Solver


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
        is_smooth_minimum = fit.is_minimum and fit.objective.loss.curvature
        if not (is_smooth_minimum and isinstance(optimizer, LinearOptimizer)):
            return
        at = curvature.measure(fit.objective, fit.coef, sizes_at(fit.coef))
        if not at or at.is_flat.all():
            return
        self.spectrum = spectrum = at.spectrum(fit.coef if start is None else start - fit.coef)
        self.limit, self.overshoot = optimizer.limit(spectrum.lambda_max), 1 / spectrum.lambda_max
        fastest = optimizer.best_rate(spectrum.lambda_min, spectrum.lambda_max)
        self.best = min(fastest, 0.98 * self.limit)
        self.condition = spectrum.lambda_max / spectrum.lambda_min
        ends = np.abs(spectrum.directions[[0, -1]]).argmax(axis=1)
        self.steepest, self.flattest = (fit.objective.names[index] for index in ends)

    def steps_needed(self, lr: float) -> float | None:
        spectrum, optimizer = self.spectrum, self.optimizer
        if self.start is None or not (spectrum and isinstance(optimizer, LinearOptimizer)):
            return None
        return spectrum.steps_needed(optimizer, lr, NEGLIGIBLE**2 * spectrum.excess.sum())
