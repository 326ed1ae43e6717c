"""The result of `fit` with the softmax loss."""

from typing import TYPE_CHECKING, Any

from slopewise.api.linear_run import LinearRun
from slopewise.api.models.softmax import SoftmaxModel
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.inference.scoring import Scores
from slopewise.engine.models.softmax import SoftmaxProblem

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture


class SoftmaxRun(LinearRun):
    """`coef`, `intercept` and each entry of `path` have a row for each class."""

    problem: SoftmaxProblem

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.path = self.trace.path.reshape(len(self.losses), len(self.problem.classes), -1)

    @cached
    def _scores(self) -> Scores:
        problem = self.problem
        tally = self.trust.assessment.tally(self.params, problem.data, problem.summary)
        return {"accuracy": 1 - tally.error / tally.mass}

    def _model(self, ranges: Array | None, uncertainty: object) -> SoftmaxModel:
        return SoftmaxModel(self.names, self.coef, self.intercept, ranges, **self._model_fields)

    def _picture(self, lang: str) -> "Picture":
        from slopewise.explain import model_plots, plots

        title = self._explanation(plots.drawable(lang)).headline
        return model_plots.of_softmax(self.evidence, self.outcome, self.source.target, title, lang)
