"""How a run ended."""

from enum import StrEnum

from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.rates import Certainty, RateAnalysis
from slopewise.engine.models.linear import LinearProblem


class Outcome(StrEnum):  # The values are also keys of `words`.
    CONVERGED = "converged"
    UNFINISHED = "unfinished"
    DIVERGED = "diverged"

    def __repr__(self) -> str:
        return repr(self.value)


def judge(terrain: RateAnalysis, trace: Trace) -> Outcome:
    if trace.overflowed or _diverges(terrain, trace):
        return Outcome.DIVERGED
    return Outcome.CONVERGED if has_arrived(terrain.problem, trace) else Outcome.UNFINISHED


def has_arrived(problem: LinearProblem, trace: Trace) -> bool:
    if not problem.loss.quadratic and (not problem.search.settled or problem.escape is not None):
        return False
    return bool(problem.excess(trace.path[-1:], trace.losses[-1:])[0] <= problem.tolerance)


def _diverges(terrain: RateAnalysis, trace: Trace) -> bool:
    lr = trace.plan.lr
    if lr and trace.plan.is_steady and terrain.limit:
        if lr <= terrain.limit * (1 + 1e-12):  # The limit itself is only known to rounding.
            return False
        if terrain.certainty is Certainty.EXACT:
            return True
    # With no proof either way, it must end far worse than both its start and a featureless model.
    return bool(trace.losses[-1] > 2 * max(trace.losses[0], terrain.problem.typical.loss))
