"""The result of `fit`."""

from collections.abc import Callable
from dataclasses import asdict
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

from slopewise.api.files import require_html, save_figure, write_atomically
from slopewise.api.inputs import Reading, Source
from slopewise.api.landscape import Landscape
from slopewise.api.models.linear import LinearModel
from slopewise.api.options import Call
from slopewise.api.result import Result, known_language, strict
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.convergence import diagnose
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.linear import LinearEvidence
from slopewise.engine.diagnosis.verdict import Outcome, judge
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.models.scores import scores
from slopewise.explain import linear
from slopewise.explain.explanation import Explanation

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture


class Run(Result):
    """A descent, and the model at its last point. The diagnosis is made on first use."""

    #: Opens the workbench on a run. The lab is a layer above this one, so the package supplies it.
    explorer: ClassVar[Callable[["Run", str], Any]]

    def __init__(self, source: Source, problem: LinearProblem, trace: Trace, call: Call) -> None:
        self.source, self.problem, self.trace, self.call = source, problem, trace, call
        self.automatic, self.names = call.options["lr"] is None, source.data.names
        #: Entry 0 is the start. A row of the path is (*coef, intercept), in the data's own units.
        self.losses, self.path = trace.losses, trace.path
        self.coef: Array = trace.path[-1, :-1].copy()
        self.intercept, self.loss = float(trace.path[-1, -1]), float(trace.losses[-1])
        self.lr, self.steps, self.scale = trace.plan.lr, trace.steps, trace.plan.scale.value
        self.optimizer = trace.plan.optimizer
        if not isinstance(source.data, Data):  # A file or a cluster may be gone by then.
            self.to_dict()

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
    def findings(self) -> list[Finding]:
        with limit_blas(self.source.data.size):
            found = diagnose(self.evidence, self.outcome), *self.landscape.findings
        return [self.call.amending(finding) for finding in found if finding]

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

    @cached
    def model(self) -> LinearModel:
        source = self.source
        return LinearModel(
            dict(zip(self.names, self.coef.tolist(), strict=True)),
            self.intercept,
            target=source.target,
            inputs=source.inputs,
            classes=source.classes,
            encoding=source.dataset.encoding if source.dataset else None,
        )

    def predict(self, X: Any, **reading: Unpack[Reading]) -> Array:
        return self.model.predict(X, **reading)

    def save(self, path: str | PathLike[str]) -> None:
        self.model.save(path)

    def plot(self, path: str | PathLike[str] | None = None, lang: str = "en") -> "Picture":
        """Draw the fit, the loss curve and the path on the contours; save it if given a path."""
        from slopewise.explain import plots

        rates, target = self.landscape.rates, self.source.target
        figure = plots.of_run(rates, self.trace, self.outcome, target, known_language(lang))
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
        return strict(
            {
                "outcome": self.outcome.value,
                "coef": dict(self.model.coef),
                "intercept": self.intercept,
                "loss": self.loss,
                "r2": None,
                **self._scores,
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
        return linear.of_run(
            self.landscape.rates,
            self.trace,
            self.outcome,
            self.findings,
            self._scores,
            self.automatic,
            self.source.target,
            self.source.describe(lang),
            lang,
        )
