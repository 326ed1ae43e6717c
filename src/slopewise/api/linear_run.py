"""The result of `fit` with a linear model."""

from typing import TYPE_CHECKING, Any

from slopewise.api.inputs import Source
from slopewise.api.landscape import Landscape
from slopewise.api.model import Model
from slopewise.api.models.linear import LinearModel
from slopewise.api.models.softmax import SoftmaxModel
from slopewise.api.options import Call
from slopewise.api.run import Run, by_name
from slopewise.api.trust import Trust
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.columns import of_columns
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.linear import LinearEvidence
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.inference.checks import Checks
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import HeldOut
from slopewise.engine.inference.uncertainty import Uncertainty
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.softmax import SoftmaxProblem
from slopewise.explain import linear
from slopewise.explain.explanation import Explanation
from slopewise.explain.model import ModelFacts

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture


class LinearRun(Run):
    """A row of `path` is (*coef, intercept). With softmax, there is such a row for each class."""

    problem: LinearProblem

    def __init__(
        self,
        source: Source,
        problem: LinearProblem,
        trace: Trace,
        call: Call,
        test: Source | None = None,
    ) -> None:
        super().__init__(source, trace, call, test)
        self.problem, self.names = problem, source.data.names
        self.coef, self.intercept = problem.parts(self.params)
        if isinstance(problem, SoftmaxProblem):
            self.path = trace.path.reshape(len(self.losses), len(problem.classes), -1)
        self.l2, self.penalty = problem.l2, "standard" if problem.standard_penalty else "raw"
        if not isinstance(source.data, Data):  # A file or a cluster may be gone by then.
            _ = self.diagnosis, self._scores, self.landscape.lr_limit

    @cached
    def evidence(self) -> LinearEvidence:
        return LinearEvidence(self.problem, self.trace, chosen=self.automatic)

    @cached
    def landscape(self) -> Landscape:
        with limit_blas(self.source.data.size):
            return Landscape(self.source, self.evidence.rates)

    @cached
    def findings(self) -> list[Finding]:
        about_model = self.trust.findings if self.outcome is Outcome.CONVERGED else []
        diagnosis = self.diagnosis
        if any(each.code is Code.OVERFIT for each in about_model):
            # Columns seem needed there only by the training loss, which overfitting discredits.
            diagnosis = [f for f in diagnosis if (f.code, f.cause) != (Code.COLLINEAR, "needed")]
        return [*diagnosis, *map(self.call.amending, about_model)]

    @cached
    def trust(self) -> Trust:
        return Trust(self.source, self.problem, self._seed, self._test)

    @property
    def intercept_stderr(self) -> float | None:
        if isinstance(found := self._uncertainty, Reason) or not self.problem.fit_intercept:
            return None
        return float(found.stderr[-1])

    @cached
    def model(self) -> Model:
        return self._model(self.trust.assessment.ranges, self._uncertainty)

    @cached
    def _plain_model(self) -> Model:
        is_at_hand = isinstance(self.source.data, Data) or self.source.sketch
        return self._model(self.trust.assessment.ranges if is_at_hand else None, None)

    def _model(self, ranges: Array | None, uncertainty: Uncertainty | Reason | None) -> Model:
        shared: dict[str, Any] = self._model_fields | {"ranges": ranges}
        if isinstance(self.problem, SoftmaxProblem):
            return SoftmaxModel(self.names, self.coef, self.intercept, **shared)
        return LinearModel(by_name(self.names, self.coef), self.intercept, uncertainty, **shared)

    @cached
    def _scores(self) -> dict[str, float | None]:
        with limit_blas(self.source.data.size):
            return self.trust.assessment.scores(self.params)

    @property
    def _shares(self) -> Array:
        return self.problem.shares

    @property
    def _uncertainty(self) -> Uncertainty | Reason:
        return self.trust.uncertainty if self.outcome is Outcome.CONVERGED else self._obstacle

    @cached
    def _held_out(self) -> HeldOut | Reason:
        if self.outcome is Outcome.CONVERGED or (self._test and self.outcome is Outcome.UNFINISHED):
            return self.trust.held_out(self.params)
        return self._obstacle

    @property
    def is_separable(self) -> bool:
        return not self.problem.optimum.exists

    @property
    def _obstacle(self) -> Reason:
        return Reason.NO_OPTIMUM if self.is_separable else Reason.NOT_CONVERGED

    def _standing_findings(self) -> list[Finding]:
        return list(of_columns(self.problem))

    def _estimates(self) -> dict[str, Any]:
        return self.problem.by_name(self.params)

    def _picture(self, lang: str) -> "Picture":
        from slopewise.explain import plots, run_plots

        lang, source = plots.drawable(lang), self.source
        title = self._explanation(lang).headline
        run = self.evidence, self.outcome, self.intervals()
        return run_plots.of_linear(*run, source.target, source.classes, title, lang)

    def _explanation(self, lang: str) -> Explanation:
        is_converged = self.outcome is Outcome.CONVERGED
        model = ModelFacts(
            **vars(self._figures),
            problem=self.problem,
            params=self.params,
            checks=self.trust.checks if is_converged else Checks(),
            places=[place.describe(lang) for place in self.trust.places] if is_converged else [],
            penalty_was_chosen=isinstance(self.call.options.get("l2"), str),
            median_error=self.trust.assessment.median_error if is_converged else None,
        )
        run = self.evidence, self.outcome, self.findings
        return linear.of_run(*run, model, self._notes(lang), lang)
