"""A recorded history in words."""

from dataclasses import replace

import numpy as np

from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.history import History
from slopewise.explain.explanation import Advice, Explanation
from slopewise.explain.findings import advise
from slopewise.words import say


def explain(
    history: History, findings: list[Finding], unit: str, columns: list[str], lang: str
) -> Explanation:
    def when(time: float) -> str:
        return say(f"history.summary.{unit}", lang, time=int(time) if time % 1 == 0 else time)

    def advice(finding: Finding) -> Advice:
        time = {"when": when(finding.numbers["time"])} if "time" in finding.numbers else {}
        return advise(replace(finding, numbers=finding.numbers | time), lang)

    curve, steps, losses = history.curve, history.steps, history.losses.values
    codes, broken = {each.code for each in findings}, len(losses) - len(curve.finite)
    story: dict[str, dict[str, object]] = {}
    if broken:
        story["broke"] = {"broken": broken, "n": len(losses)}
    else:
        story["went"] = {"first": float(losses[0]), "last": float(losses[-1]), "n": len(losses)}
    if not codes:
        story["short" if len(losses) < 8 else "falling" if curve.is_falling else "level"] = {}
        if len(losses) >= 20 and curve.noise > 0.1 * abs(curve.end) and not curve.is_smooth:
            story["noisy"] = {"noise": curve.noise}
    if history.validation and Code.OVERFIT not in codes:
        times, values = history.validation
        if np.isfinite(values).any():
            best = np.where(np.isfinite(values), values, np.inf).argmin()
            ends = {"best": float(values[best]), "last": float(values[-1])}
            story["validation"] = {"when": when(float(times[best])), **ends}
    if history.has_right_gradient:
        story["right_gradient"] = {}
        if steps and steps.limit and not findings:
            story["limit"] = {"limit": steps.limit}
    elif history.has_steps and Code.WRONG_GRADIENT not in codes:
        story["inconclusive"] = {}
    headline, *rest = (say(f"history.summary.{k}", lang, **values) for k, values in story.items())
    is_unexplained = codes - {Code.OVERFIT, Code.RATE_TOO_HIGH} and not history.has_steps
    return Explanation(
        headline,
        rest,
        notes=[say("history.summary.columns", lang, columns=columns)] if columns else [],
        advice=[advice(finding) for finding in findings],
        closing=[say("history.summary.record", lang)] if is_unexplained else [],
        space=say("language.space", lang),
    )
