"""The result of `fit`."""

from dataclasses import asdict
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack

from slopewise.api.call import Call
from slopewise.api.files import save_figure, write_atomically
from slopewise.api.inputs import Reading, Source
from slopewise.api.landscape import Landscape
from slopewise.api.models.linear import LinearModel
from slopewise.api.result import Result, known_language, strict
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.pace import of_pace
from slopewise.engine.diagnosis.rates import RateAnalysis
from slopewise.engine.diagnosis.verdict import judge
from slopewise.engine.models.linear import LinearProblem
from slopewise.engine.scores import scores
from slopewise.explain import accounts
from slopewise.explain.explanation import Explanation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Run(Result):
    """A descent, the model at its last point, and the diagnosis."""

    def __init__(self, source: Source, problem: LinearProblem, trace: Trace, call: Call) -> None:
        plan, automatic = trace.plan, call.options["lr"] is None
        self.source, self.trace, self.automatic, self.call = source, trace, automatic, call
        self.landscape = Landscape(source, RateAnalysis(problem, plan.scale, plan.optimizer))
        self.names = source.data.names
        #: Entry 0 is the start. A row of the path is (*coef, intercept), in the data's own units.
        self.losses, self.path = trace.losses, trace.path
        self.coef: Array = trace.path[-1, :-1].copy()
        self.intercept, self.loss = float(trace.path[-1, -1]), float(trace.losses[-1])
        self.lr, self.steps, self.scale = plan.lr, trace.steps, plan.scale.value
        self.optimizer = plan.optimizer
        self.outcome = judge(self.landscape.rates, trace)
        pace = of_pace(self.landscape.rates, trace, self.outcome, chosen=automatic)
        self.findings = [call.amending(each) for each in (pace, *self.landscape.findings) if each]
        self._scores = scores(problem, trace.path[-1])
        #: None where the loss has no such score, and for R² where the target is constant.
        self.rmse, self.r2, self.accuracy = map(self._scores.get, ("rmse", "r2", "accuracy"))
        problem.release()

    @cached
    def excess(self) -> Array:
        """Each loss minus the minimum. On a log axis it shows a crawl that the losses hide."""
        return self.landscape.rates.problem.excess(self.path, self.losses)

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

    def plot(self, path: str | PathLike[str] | None = None, lang: str = "en") -> "Figure":
        """Draw the fit, the loss curve and the path on the contours; save it if given a path."""
        from slopewise.explain import plots

        terrain, target = self.landscape.rates, self.source.target
        figure = plots.of_run(terrain, self.trace, self.outcome, target, known_language(lang))
        return save_figure(figure, path)

    def report(self, path: str | PathLike[str], lang: str = "en") -> None:
        """Write one self-contained HTML page: the data, the model, the figures and the findings."""
        from slopewise.explain import pages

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
        # The lab is a layer above this one, so it is reached by name, and only when asked for.
        return import_module("slopewise.lab.notebook").explore(self, lang)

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
                "findings": [asdict(finding) for finding in self.findings],
            }
        )

    def _explanation(self, lang: str) -> Explanation:
        return accounts.of_run(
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
