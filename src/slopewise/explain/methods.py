"""The words and tables that the explanations of all runs share."""

from slopewise.engine.descent import Plan, Trace
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.optimizers import Optimizer
from slopewise.explain.explanation import Row
from slopewise.words import catalogue, say

LONGEST_TABLE = 60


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


def shortened(rows: list[Row], lang: str) -> list[Row]:
    if len(rows) <= LONGEST_TABLE:
        return rows
    shown = LONGEST_TABLE // 3
    more = say("explanation.more", lang, n=len(rows) - shown)
    return [*rows[:shown], (more, *["…"] * (len(rows[0]) - 1))]


def _optimizer(optimizer: Optimizer, lang: str) -> str:
    is_ours = type(optimizer).__module__.startswith("slopewise.")
    if is_ours and optimizer.name in catalogue("explanation", lang)["optimizer"]:
        return say(f"explanation.optimizer.{optimizer.name}", lang, **vars(optimizer))
    return say("explanation.optimizer.other", lang, name=optimizer.name)
