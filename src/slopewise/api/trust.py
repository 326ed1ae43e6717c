"""How far a converged model can be trusted, in terms of the user's own table."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.api.inputs import Reading, Source, is_table
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.data import Data, as_columns
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.inference.assessment import Assessment
from slopewise.engine.inference.checks import Checks, check
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import HeldOut
from slopewise.engine.inference.uncertainty import Uncertainty
from slopewise.engine.least_squares.summary import summarize
from slopewise.engine.models.linear import LinearProblem
from slopewise.errors import InputError
from slopewise.words import say

if TYPE_CHECKING:
    from slopewise.tables import Place

#: A remedy was tried on an automatic fit, so it clears the options that steer a descent.
AUTOMATIC = dict.fromkeys(
    ["lr", "steps", "scale", "optimizer", "schedule", "batch_size", "epochs", "start"]
)


class Trust:
    """It depends on the rows and the model, and not on the descent, so runs may share one."""

    def __init__(
        self, source: Source, problem: LinearProblem, seed: int, test: Source | None
    ) -> None:
        self.source, self.test = source, test
        self.assessment = Assessment(problem, seed, source.sketch)
        self._work = _work(source)

    @property
    def uncertainty(self) -> Uncertainty | Reason:
        with limit_blas(self._work):
            return self.assessment.uncertainty

    def held_out(self, params: Array) -> HeldOut | Reason:
        with limit_blas(self._work):
            if self.test:
                return self.assessment.tested(params, self.test.data)
            return self.assessment.cross_validated

    @cached
    def checks(self) -> Checks:
        if any(each.code is Code.MISSING_CODE for each in self.source.findings):
            return Checks()  # They would only describe the harm that the code has done.
        held_out = self.held_out(self.assessment.problem.optimum.params)
        with limit_blas(self._work):
            return check(self.assessment, held_out if isinstance(held_out, HeldOut) else None)

    @cached
    def places(self) -> "list[Place]":
        """Where the influential rows are."""
        found = self.checks.found(Code.INFLUENTIAL_ROWS)
        return self.source.lines(found.numbers["rows"]) if found else []

    @cached
    def findings(self) -> list[Finding]:
        return list(map(self._placed, self.checks.findings))

    def _placed(self, finding: Finding) -> Finding:
        numbers, remedy = dict(finding.numbers), finding.remedy
        if finding.code is Code.INFLUENTIAL_ROWS:
            del numbers["rows"]
            numbers["lines"] = [place.number for place in self.places]
            if any(place.part is not None for place in self.places):
                numbers["parts"] = [place.part for place in self.places]
        elif finding.code is Code.CURVED_RESIDUALS:
            column = finding.columns[0]
            features = self.source.with_derived(
                column, "log" if finding.cause == "log" else "square"
            )
            remedy = {"features": features} if features else {}
        return replace(
            finding, numbers=numbers, remedy=remedy and remedy | AUTOMATIC, topic="trust"
        )


def _work(source: Source) -> int:
    """Each fold is decomposed, which starts BLAS's threads on even a small table if it is wide."""
    return max(source.data.size, min(source.data.rows, len(source.data.names)) ** 3)


def chosen_penalty(problem: LinearProblem, source: Source, seed: int) -> float:
    validation = Assessment(problem, seed, source.sketch).validation
    if obstacle := validation.obstacle:
        raise InputError(f"trust.error.auto_{obstacle}")
    with limit_blas(_work(source)):
        return validation.best_penalty[0]


def read_test(source: Source, test: Any, reading: Reading) -> Source:
    """A table with the fitted one's columns, or a pair (X, y)."""
    try:
        if isinstance(test, tuple | list) and len(test) == 2:
            return _of_pair(source, test[0], test[1], reading)
        if not is_table(test):
            raise InputError("trust.error.test_shape")
        return source.like(test, reading)
    except InputError as error:
        raise InTestTableError(error) from None


class InTestTableError(InputError):
    """Says which of the two tables is at fault."""

    def __init__(self, error: InputError) -> None:
        super().__init__("trust.error.in_test")
        self.args = (self.error,) = (error,)

    def explain(self, lang: str = "en") -> str:
        return say(self.key, lang, message=self.error.explain(lang))


def _of_pair(source: Source, X: Any, y: Any, reading: Reading) -> Source:
    if source.dataset and is_table(X):
        from slopewise.api.tabular import opened

        return source.like(opened(X, reading, y=y), reading)
    rows = as_columns(X)
    if rows.shape[1] != len(source.inputs):
        raise InputError("trust.error.test_columns", given=rows.shape[1], size=len(source.inputs))
    if source.classes:
        labels = np.asarray(y)
        y = np.select(
            [labels == each for each in source.classes], range(len(source.classes)), np.nan
        )
    data = Data.of(rows, y, names=source.inputs)
    summarize(data)  # It refuses a NaN, and names its place.
    dropped = [name for name in source.inputs if name not in source.data.names]
    return Source(data, source.target, source.classes, inputs=source.inputs).without(dropped)
