"""How a run ended."""

from enum import StrEnum

from slopewise.engine.diagnosis.evidence import Evidence


class Outcome(StrEnum):  # The values are also keys of `words`.
    CONVERGED = "converged"
    UNFINISHED = "unfinished"
    DIVERGED = "diverged"

    __repr__ = str.__repr__


def judge(evidence: Evidence) -> Outcome:
    trace, plan = evidence.trace, evidence.plan
    if trace.overflowed:
        return Outcome.UNFINISHED if evidence.left_domain else Outcome.DIVERGED
    limit = evidence.safe_limit if plan.is_steady else None
    # The limit itself is only known to rounding.
    is_safe = bool(limit and plan.lr and plan.lr <= limit * (1 + 1e-12))
    if not is_safe and evidence.exact:  # That is a proof, even if the loss has not risen yet.
        return Outcome.DIVERGED
    if trace.losses[-1] <= trace.losses[0] + evidence.rounding and evidence.is_at_minimum:
        return Outcome.CONVERGED
    return Outcome.DIVERGED if not is_safe and evidence.has_blown_up else Outcome.UNFINISHED
