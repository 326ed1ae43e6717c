"""The words and tables that the explanations of all runs share."""

import math
from typing import TYPE_CHECKING

from slopewise.engine.descent import Plan, Trace
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.optimizers import Optimizer
from slopewise.explain.explanation import Row
from slopewise.explain.findings import rough
from slopewise.words import catalogue, number, say, written

if TYPE_CHECKING:
    from slopewise.engine.diagnosis.rates import RateAnalysis
    from slopewise.engine.nonlinear.evidence import LocalRates


def headline(trace: Trace, outcome: Outcome, lang: str) -> str:
    return say(f"explanation.outcome.{outcome.value}", lang, steps=trace.steps)


def setting(plan: Plan, lang: str) -> dict[str, object]:
    """A plan's `optimizer`, `rate` and `scale`, as parts of a sentence."""
    if plan.lr is None:
        rate = say("explanation.line_search", lang)
    else:
        schedule = plan.schedule.name if plan.schedule else "steady"
        rate = say(f"explanation.schedule.{schedule}", lang, lr=plan.lr)
    if plan.batch_size:
        rate = say("explanation.batches", lang, rate=rate, size=plan.batch_size)
    scale = say(f"explanation.scale.{plan.scale.value}", lang)
    return {"optimizer": _optimizer(plan.optimizer, lang), "rate": rate, "scale": scale}


def rate_table(rates: "RateAnalysis | LocalRates", lang: str) -> list[Row]:
    rows: list[Row] = [(say("explanation.rates", lang), "")]
    if rates.limit and rates.best and rates.overshoot:
        marks = {"overshoot": rates.overshoot, "best": rates.best, "limit": rates.limit}
        texts = {key: number(lr, 6) for key, lr in marks.items()}
        if texts["best"] == texts["limit"]:
            texts["best"] = say("explanation.rate.just_below", lang)
        rows += [(say(f"explanation.rate.{key}", lang), text) for key, text in texts.items()]
    if (needed := fewest_steps(rates)) < math.inf:
        rows.append((say("explanation.needed", lang), written(rough(needed), lang)))
    return [*rows, (say("explanation.condition", lang), number(rates.condition or 1.0, 4))]


def fewest_steps(rates: "RateAnalysis | LocalRates") -> float:
    """The steps needed at the best rate; infinite if they are not known."""
    if not (rates.limit and rates.best):
        return math.inf
    needed = rates.steps_needed(min(rates.best, (1 - 1e-12) * rates.limit))
    return math.inf if needed is None else needed


def _optimizer(optimizer: Optimizer, lang: str) -> str:
    is_ours = type(optimizer).__module__.startswith("slopewise.")
    if is_ours and optimizer.name in catalogue("explanation", lang)["optimizer"]:
        return say(f"explanation.optimizer.{optimizer.name}", lang, **vars(optimizer))
    return say("explanation.optimizer.other", lang, name=optimizer.name)
