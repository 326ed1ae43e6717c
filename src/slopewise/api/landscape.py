"""The result of `analyze`."""

from typing import Any

from slopewise.api.inputs import Source
from slopewise.api.result import Result, strict
from slopewise.caching import cached
from slopewise.engine.arrays import positive
from slopewise.engine.diagnosis.columns import of_columns
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.rates import RateAnalysis
from slopewise.explain import linear
from slopewise.explain.explanation import Explanation


class Landscape(Result):
    """The shape of a loss on some data. A figure that theory cannot give is None."""

    def __init__(self, source: Source, rates: RateAnalysis) -> None:
        self.source, self.rates = source, rates
        #: The best model, with `coef`, `intercept` and `loss`.
        self.optimum = rates.problem.optimum

    @property
    def lr_limit(self) -> float | None:
        """Rates below this converge. If `limit_kind` is "exact", rates above it diverge."""
        return self.rates.limit

    @property
    def limit_kind(self) -> str:
        """Whether the limit is "exact", a safe "bound" or "unknown"."""
        return self.rates.certainty.value

    @property
    def lr_best(self) -> float | None:
        """The rate that converges fastest."""
        return self.rates.best

    @property
    def lr_overshoot(self) -> float | None:
        """The rate above which a plain step can pass the minimum along the steepest direction."""
        return self.rates.overshoot

    @property
    def condition(self) -> float:
        """The Hessian's largest eigenvalue over its smallest that is not zero."""
        return self.rates.condition

    def steps_needed(self, lr: float) -> float | None:
        """The number of steps after which a run at this rate has converged, or infinity."""
        return self.rates.steps_needed(positive(lr, "lr"))

    @cached
    def findings(self) -> list[Finding]:
        return list(of_columns(self.rates.problem))

    def to_dict(self) -> dict[str, Any]:
        return strict(
            {
                "lr_limit": self.lr_limit,
                "limit_kind": self.limit_kind,
                "lr_best": self.lr_best,
                "lr_overshoot": self.lr_overshoot,
                "condition": self.condition,
                "steps_needed": self.lr_best and self.steps_needed(self.lr_best),
                "scale": self.rates.scale.value,
                "optimum": self._optimum(),
                **self.source.to_dict(),
                "findings": [finding.to_dict() for finding in self.findings],
            }
        )

    def _optimum(self) -> dict[str, Any]:
        best = self.optimum
        return {**self.rates.problem.by_name(best.params), "loss": best.loss, "exists": best.exists}

    def _explanation(self, lang: str) -> Explanation:
        notes, target = self.source.describe(lang), self.source.target
        return linear.of_rates(self.rates, self.findings, target, notes, lang)
