"""The explanations of `fit` and `analyze` on a linear model."""

import math

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, Scale, Trace
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.rates import Certainty, RateAnalysis
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.explain.explanation import Explanation, Row
from slopewise.explain.findings import advise, apart, rough
from slopewise.explain.methods import headline, setting, shortened
from slopewise.words import number, say, written


def of_run(
    rates: RateAnalysis,
    trace: Trace,
    outcome: Outcome,
    findings: list[Finding],
    scores: dict[str, float | None],
    automatic: bool,
    target: str,
    notes: list[str],
    lang: str,
) -> Explanation:
    problem, plan, who = rates.problem, trace.plan, "chosen" if automatic else "given"
    story = [say(f"explanation.method.{who}", lang, **setting(plan, lang))]
    if plan.lr:
        story.append(_limit(rates, plan, lang))
    is_exact = plan.is_steady and rates.certainty is Certainty.EXACT
    if outcome is Outcome.UNFINISHED and plan.lr and is_exact and not findings:
        needed = rates.steps_needed(plan.lr) or 0
        story.append(say("explanation.on_course", lang, needed=rough(needed)))
    if trace.overflowed:
        story.append(say("explanation.overflowed", lang))
    if outcome is Outcome.CONVERGED and (arrival := _arrival(rates, trace)) < trace.steps:
        key = "explanation.arrived.polished" if automatic else "explanation.arrived.idle"
        story.insert(0, say(key, lang, steps=arrival))

    figures = [(say("explanation.loss", lang, name=problem.loss.name), number(trace.losses[-1], 6))]
    if outcome is not Outcome.CONVERGED and problem.optimum.exists:
        figures.append((say("explanation.minimum", lang), number(problem.optimum.loss, 6)))
    for name, score in scores.items():
        value = say("explanation.undefined", lang) if score is None else number(score, 6)
        figures.append((say(f"explanation.score.{name}", lang), value))
    heading = "logit" if problem.loss.classifies else "model"
    heading = "last_point" if outcome is Outcome.DIVERGED else heading
    tables: list[list[Row]] = [
        _coefficients(rates, trace.path[-1], heading, target, lang),
        [(say("explanation.fit", lang, rows=len(problem.data.y)), ""), *figures],
    ]
    return Explanation(
        headline(trace, outcome, lang),
        story,
        notes,
        [] if trace.overflowed else tables,  # Numbers near 1e150 tell nobody anything.
        [advise(finding, lang) for finding in findings],
        say("language.space", lang),
    )


def of_rates(
    rates: RateAnalysis, findings: list[Finding], target: str, notes: list[str], lang: str
) -> Explanation:
    problem, kind = rates.problem, rates.certainty.value
    plain = Plan(rates.scale, rates.optimizer, 1.0, 0)
    story = [say("explanation.analysed", lang, loss=problem.loss.name, **setting(plain, lang))]
    rows: list[Row] = [(say("explanation.rates", lang), "")]
    if rates.limit and rates.best and rates.overshoot:
        marks = {"overshoot": rates.overshoot, "best": rates.best, "limit": rates.limit}
        rows += [(say(f"explanation.rate.{k}", lang), number(lr, 6)) for k, lr in marks.items()]
        if rows[-2][1] == rows[-1][1]:
            rows[-2] = rows[-2][0], say("explanation.rate.just_below", lang)
        needed = rates.steps_needed(min(rates.best, (1 - 1e-12) * rates.limit)) or 0
        if needed < math.inf:
            rows.append((say("explanation.needed", lang), written(rough(needed), lang)))
        if needed > 1000 and rates.scale is not Scale.WHITEN and problem.optimum.exists:
            story += _scaling_tip(rates, needed, lang)
    rows.append((say("explanation.condition", lang), number(rates.condition, 4)))
    tables = [rows]
    if problem.optimum.exists:
        optimum = _coefficients(rates, problem.optimum.params, "optimum", target, lang)
        tables += [optimum, [(say("explanation.minimum", lang), number(problem.optimum.loss, 6))]]
    return Explanation(
        say(f"explanation.rates_that_work.{kind}", lang, limit=rates.limit),
        story,
        notes,
        tables,
        [advise(finding, lang) for finding in findings],
        say("language.space", lang),
    )


def _arrival(rates: RateAnalysis, trace: Trace) -> int:
    """The step from which a converged run stayed converged."""
    is_short = rates.problem.excess(trace.path, trace.losses) > rates.problem.tolerance
    return int(np.flatnonzero(is_short).max(initial=-1) + 1) * trace.plan.every


def _limit(rates: RateAnalysis, plan: Plan, lang: str) -> str:
    limit = rates.limit and apart(rates.limit, plan.lr or 0)
    kind = "batches" if limit and plan.batch_size else rates.certainty.value
    return say(f"explanation.limit.{kind}", lang, limit=limit)


def _scaling_tip(rates: RateAnalysis, needed: float, lang: str) -> list[str]:
    for scale in (Scale.STANDARD, Scale.WHITEN):
        scaled = RateAnalysis(rates.problem, scale, rates.optimizer)
        steps = scaled.steps_needed(scaled.best or 1.0) or 0
        if steps < min(needed / 3, 5000):
            return [say(f"explanation.tip.{scale.value}", lang, steps=rough(steps))]
    return []


def _coefficients(
    rates: RateAnalysis, params: Array, heading: str, target: str, lang: str
) -> list[Row]:
    values = [number(value, 6) for value in params.tolist()]
    rows = shortened(list(zip(rates.problem.data.names, values, strict=False)), lang)
    if rates.problem.fit_intercept:
        rows.append((say("explanation.intercept", lang), values[-1]))
    title = say(f"explanation.heading.{heading}", lang, target=target)
    return [(title, say("explanation.coefficient", lang)), *rows]
