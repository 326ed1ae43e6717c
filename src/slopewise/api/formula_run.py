"""The results of `fit` and `analyze` with a formula."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.api.formula_problem import FormulaProblem
from slopewise.api.inputs import Source
from slopewise.api.landscape import Landscape
from slopewise.api.models.formula import FormulaModel
from slopewise.api.options import Call, Method
from slopewise.api.run import Run, by_name
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import HeldOut, Scores
from slopewise.engine.inference.uncertainty import Uncertainty
from slopewise.engine.nonlinear.assessment import FormulaAssessment
from slopewise.engine.nonlinear.best_fit import BestFit
from slopewise.engine.nonlinear.evidence import FormulaEvidence, LocalRates
from slopewise.engine.optimizers import GradientDescent, Optimizer, Solver
from slopewise.explain import formulas
from slopewise.explain.explanation import Explanation

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture


class FormulaRun(Run):
    """`names` and `coef` are the formula's parameters. It has no intercept apart from those."""

    def __init__(
        self, problem: FormulaProblem, method: Method, call: Call, test: Source | None
    ) -> None:
        trace, self.fit = problem.descend(method)
        super().__init__(problem.source, trace, call, test)
        self.problem, self.objective = problem, problem.objective
        self.formula, self.names = problem.equation.text, problem.equation.parameters
        self.coef, self.intercept = self.params.copy(), None
        self._test_objective = problem.on(test) if test else None

    @cached
    def evidence(self) -> FormulaEvidence:
        return FormulaEvidence(self.objective, self.trace, self.automatic, self.fit)

    @cached
    def landscape(self) -> "FormulaLandscape":
        fit = self.evidence.best or self.problem.best_fit(self._seed)
        is_solver = isinstance(self.optimizer, Solver)
        return FormulaLandscape(self.problem, fit, None if is_solver else self.optimizer)

    @cached
    def findings(self) -> list[Finding]:
        if self.outcome is not Outcome.CONVERGED:
            return self.diagnosis
        return [*self.diagnosis, *self._assessment.findings(self._held_out)]

    @cached
    def model(self) -> FormulaModel:
        return replace(self._plain_model, uncertainty=self._uncertainty)

    @cached
    def _plain_model(self) -> FormulaModel:
        X, coef = self.source.data.in_memory.X, by_name(self.names, self.coef)
        ranges = np.array([X.min(axis=0), X.max(axis=0)], float)
        return FormulaModel(self.problem.equation.model, coef, ranges=ranges, **self._model_fields)

    @cached
    def _assessment(self) -> FormulaAssessment:
        data = self.source.data.in_memory
        return FormulaAssessment(self.objective, data, self.params, self._seed)

    @cached
    def _scores(self) -> Scores:
        return self._assessment.scores()

    @property
    def _shares(self) -> Array:
        return self._assessment.null.shares

    @cached
    def _uncertainty(self) -> Uncertainty | Reason:
        if self.evidence.best and self.evidence.best.finding:
            return Reason.COLLINEAR
        if self.outcome is not Outcome.CONVERGED:
            return Reason.NOT_CONVERGED
        return self._assessment.uncertainty()

    @cached
    def _held_out(self) -> HeldOut | Reason:
        if self._test and self._test_objective and self.outcome is not Outcome.DIVERGED:
            return self._assessment.tested(self._test_objective, self._test.data)
        if self.outcome is not Outcome.CONVERGED:
            return Reason.NOT_CONVERGED
        return self._assessment.cross_validated()

    def _standing_findings(self) -> list[Finding]:
        best = self.evidence.best
        return [best.finding] if best and best.finding else []

    def _estimates(self) -> dict[str, Any]:
        return {"formula": self.formula, "coef": by_name(self.names, self.coef), "intercept": None}

    def _picture(self, lang: str) -> "Picture":
        from slopewise.explain import plots, run_plots

        classes = (self.source.classes or (0, 1)) if self.objective.loss.classifies else None
        model = self.problem.equation, self.source.data.in_memory, classes
        return run_plots.of_formula(self.evidence, self.outcome, *model, plots.drawable(lang))

    @np.errstate(all="ignore")
    def _explanation(self, lang: str) -> Explanation:
        at_one = [name for name in self.names if name not in self.problem.given]
        run = self.evidence, self.outcome, self.findings
        return formulas.of_run(*run, self.formula, self._figures, at_one, self._notes(lang), lang)


class FormulaLandscape(Landscape):
    """The rates that work close to a formula's best fit, which is its `optimum`."""

    rates: LocalRates  # type: ignore[assignment]
    optimum: BestFit  # type: ignore[assignment]

    def __init__(self, problem: FormulaProblem, fit: BestFit, optimizer: Optimizer | None) -> None:
        self.problem, self.source, self.optimum = problem, problem.source, fit
        start = problem.start if problem.given else None
        self.rates = LocalRates(fit, optimizer or GradientDescent(), start)

    @property
    def limit_kind(self) -> str:
        return "local" if self.lr_limit else "unknown"

    @cached
    def findings(self) -> list[Finding]:
        return [self.optimum.finding] if self.optimum.finding else []

    def _optimum(self) -> dict[str, Any]:
        fit, names = self.optimum, self.problem.equation.parameters
        return {"coef": by_name(names, fit.coef), "loss": fit.loss, "exists": fit.is_minimum}

    def _explanation(self, lang: str) -> Explanation:
        notes = self.source.describe(lang)
        return formulas.of_rates(self.rates, self.problem.equation.text, notes, lang)
