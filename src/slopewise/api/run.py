"""The result of `fit`."""

from collections.abc import Callable
from dataclasses import asdict, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

from slopewise.api.files import require_html, save_figure, write_atomically
from slopewise.api.inputs import Reading, Source
from slopewise.api.landscape import Landscape
from slopewise.api.models.linear import LinearModel
from slopewise.api.options import Call
from slopewise.api.result import Result, known_language, strict
from slopewise.api.trust import Trust
from slopewise.caching import cached
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.data import Data
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.convergence import diagnose
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.linear import LinearEvidence
from slopewise.engine.diagnosis.verdict import Outcome, judge
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.inference.assessment import HeldOut
from slopewise.engine.inference.folds import fold_of
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import Scores
from slopewise.engine.inference.uncertainty import Uncertainty
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.scores import scores
from slopewise.errors import InputError
from slopewise.explain import linear
from slopewise.explain.explanation import Explanation
from slopewise.explain.model import ModelFacts

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture


class Run(Result):
    """A descent, and the model at its last point. The diagnosis is made on first use."""

    #: Opens the workbench on a run. The lab is a layer above this one, so the package supplies it.
    explorer: ClassVar[Callable[["Run", str], Any]]

    def __init__(
        self,
        source: Source,
        problem: LinearProblem,
        trace: Trace,
        call: Call,
        test: Source | None = None,
    ) -> None:
        self.source, self.problem, self.trace, self.call = source, problem, trace, call
        self.automatic, self.names = call.options["lr"] is None, source.data.names
        #: Entry 0 is the start. A row of the path is (*coef, intercept), in the data's own units.
        self.losses, self.path = trace.losses, trace.path
        self.coef: Array = trace.path[-1, :-1].copy()
        self.intercept, self.loss = float(trace.path[-1, -1]), float(trace.losses[-1])
        self.lr, self.steps, self.scale = trace.plan.lr, trace.steps, trace.plan.scale.value
        self.optimizer = trace.plan.optimizer
        self.l2, self.penalty = problem.l2, "standard" if problem.standard_penalty else "raw"
        self._test = test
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
    def outcome(self) -> Outcome:
        with limit_blas(self.source.data.size):
            return judge(self.evidence)

    @cached
    def diagnosis(self) -> list[Finding]:
        """The findings about the table, the descent and the columns."""
        with limit_blas(self.source.data.size):
            found = diagnose(self.evidence, self.outcome), *self.landscape.findings
        return [self.call.amending(each) for each in (*self.source.findings, *found) if each]

    @cached
    def findings(self) -> list[Finding]:
        """The diagnosis, and then the findings about the model."""
        about_model = self.trust.findings if self.outcome is Outcome.CONVERGED else []
        return [*self.diagnosis, *map(self.call.amending, about_model)]

    @cached
    def trust(self) -> Trust:
        return Trust(self.source, self.problem, int(self.call.options.get("seed") or 0), self._test)

    @property
    def stderr(self) -> Array | None:
        """The standard error of each coefficient, or None where they have no meaning."""
        return None if isinstance(found := self._uncertainty, Reason) else found.stderr[:-1]

    @property
    def intercept_stderr(self) -> float | None:
        if isinstance(found := self._uncertainty, Reason) or not self.problem.fit_intercept:
            return None
        return float(found.stderr[-1])

    def intervals(self, level: float = 0.95) -> Array | None:
        """A row of (low, high) for each coefficient, and then for any intercept."""
        if not 0 < level < 1:
            raise InputError("trust.error.level", value=str(level))
        if isinstance(found := self._uncertainty, Reason):
            return None
        return found.intervals(self.path[-1], level)[: len(self.names) + self.problem.fit_intercept]

    @property
    def held_out(self) -> Scores | None:
        """The scores on the test table, or without one in five-fold cross-validation."""
        return None if isinstance(found := self._held_out, Reason) else dict(found.scores)

    @property
    def folds(self) -> Indices:
        """The fold, from 0 to 4, in which each row of the fit is held out."""
        return fold_of(0, self.source.data.rows, self.trust.assessment.seed)

    @property
    def _uncertainty(self) -> Uncertainty | Reason:
        return self.trust.uncertainty if self.outcome is Outcome.CONVERGED else self._obstacle

    @cached
    def _held_out(self) -> HeldOut | Reason:
        if self.outcome is Outcome.CONVERGED or (self._test and self.outcome is Outcome.UNFINISHED):
            return self.trust.held_out(self.path[-1])
        return self._obstacle

    @property
    def _obstacle(self) -> Reason:
        return Reason.NOT_CONVERGED if self.problem.optimum.exists else Reason.NO_OPTIMUM

    @property
    def excess(self) -> Array:
        """Each loss minus the minimum. On a log axis it shows a crawl that the losses hide."""
        return self.evidence.excess

    @cached
    def _scores(self) -> dict[str, float | None]:
        with limit_blas(self.source.data.size):
            return scores(self.problem, self.path[-1])

    @property
    def rmse(self) -> float | None:
        return self._scores.get("rmse")

    @property
    def r2(self) -> float | None:
        """None for classes, and where the target is constant."""
        return self._scores.get("r2")

    @property
    def accuracy(self) -> float | None:
        return self._scores.get("accuracy")

    @property
    def baseline_accuracy(self) -> float | None:
        """That of always guessing the commonest class."""
        share = float(self.problem.summary.mean[-1])
        return max(share, 1 - share) if self.problem.loss.classifies else None

    @cached
    def model(self) -> LinearModel:
        ranges = self.trust.assessment.ranges
        return replace(self._plain_model, ranges=ranges, uncertainty=self._uncertainty)

    @cached
    def _plain_model(self) -> LinearModel:
        """It gives no intervals, and so needs nothing more of a file or a cluster."""
        source = self.source
        is_at_hand = isinstance(source.data, Data) or source.sketch
        return LinearModel(
            dict(zip(self.names, self.coef.tolist(), strict=True)),
            self.intercept,
            self.trust.assessment.ranges if is_at_hand else None,
            target=source.target,
            inputs=source.inputs,
            classes=source.classes,
            encoding=source.dataset.encoding if source.dataset else None,
        )

    def predict(self, X: Any, interval: float | None = None, **reading: Unpack[Reading]) -> Array:
        """With an `interval` such as 0.95, the columns are the prediction, its low and its high."""
        return (self._plain_model if interval is None else self.model).predict(
            X, interval, **reading
        )

    def save(self, path: str | PathLike[str]) -> None:
        self.model.save(path)

    def plot(self, path: str | PathLike[str] | None = None, lang: str = "en") -> "Picture":
        """Draw the fit, the coefficients, the loss and the path; save it if given a path."""
        from slopewise.explain import plots

        run = self.landscape.rates, self.trace, self.outcome
        figure = plots.of_run(*run, self.intervals(), self.source.target, known_language(lang))
        return save_figure(figure, path)

    def report(self, path: str | PathLike[str], lang: str = "en") -> None:
        """Write one self-contained HTML page: the data, the model, the figures and the findings."""
        from slopewise.explain import pages

        require_html(path)
        lang = known_language(lang)
        page = pages.report(
            self.explanation(lang),
            self.plot(lang=lang),
            self.source.target,
            self.call.file,
            self.call.options,
            lang,
        )
        write_atomically(path, page.encode(errors="replace"))

    def explore(self, lang: str = "en") -> Any:
        """Open the workbench on this run, as a notebook's widget. It needs the extra `notebook`."""
        return self.explorer(lang)

    def to_dict(self) -> dict[str, Any]:
        def by_name(values: Array | None) -> dict[str, float] | None:
            return None if values is None else dict(zip(self.names, values.tolist(), strict=True))

        return strict(
            {
                "outcome": self.outcome.value,
                "coef": by_name(self.coef),
                "intercept": self.intercept,
                "stderr": by_name(self.stderr),
                "intercept_stderr": self.intercept_stderr,
                "loss": self.loss,
                "r2": None,
                **self._scores,
                **({"baseline_accuracy": self.baseline_accuracy} if self.source.classes else {}),
                "held_out": self.held_out,
                "l2": self.l2,
                "penalty": self.penalty,
                "steps": self.steps,
                "lr": self.lr,
                "lr_limit": self.landscape.lr_limit,
                "limit_kind": self.landscape.limit_kind,
                "scale": self.scale,
                "optimizer": {"name": self.optimizer.name, **asdict(self.optimizer)},
                "classes": self.source.classes and list(self.source.classes),
                **self.source.to_dict(),
                "findings": [finding.to_dict() for finding in self.findings],
            }
        )

    def _explanation(self, lang: str) -> Explanation:
        is_converged, source = self.outcome is Outcome.CONVERGED, self.source
        model = ModelFacts(
            self.problem,
            self.path[-1],
            source.target,
            source.classes,
            {"loss": self.loss, **self._scores},
            self._uncertainty,
            self._held_out,
            passed=self.trust.checks.passed if is_converged else [],
            places=[place.describe(lang) for place in self.trust.places] if is_converged else [],
            test_rows_dropped=self._test.to_dict()["rows_dropped"] if self._test else None,
            penalty_was_chosen=isinstance(self.call.options.get("l2"), str),
        )
        run = self.landscape.rates, self.trace, self.outcome, self.findings, self.automatic
        return linear.of_run(*run, model, source.describe(lang), lang)
