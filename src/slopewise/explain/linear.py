"""The explanations of `fit` and `analyze` on a linear model."""

from dataclasses import replace

import numpy as np

from slopewise.engine.descent import Plan, Scale
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.linear import LinearEvidence
from slopewise.engine.diagnosis.rates import RateAnalysis
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.inference.reasons import Reason
from slopewise.explain import model, model_findings
from slopewise.explain.estimates import figure
from slopewise.explain.explanation import Explanation, Row
from slopewise.explain.findings import advise, apart, rough
from slopewise.explain.runs import fewest_steps, headline, rate_table, setting
from slopewise.words import say


def of_run(
    run: LinearEvidence,
    outcome: Outcome,
    findings: list[Finding],
    facts: model.ModelFacts,
    notes: list[str],
    lang: str,
) -> Explanation:
    """An automatic fit that converged leads with its model, and any other with what happened."""
    trace, space, rows = run.trace, say("language.space", lang), run.problem.data.rows
    who = "chosen" if run.chosen else "given"
    method = say(f"explanation.method.{who}", lang, **setting(trace.plan, lang))
    lead, story = headline(trace, outcome, lang), []
    closing = [] if outcome is Outcome.DIVERGED else model.closing(facts, lang)
    if run.chosen and outcome is Outcome.CONVERGED:
        lead, closing = model.linear_headline(facts, lang), [*closing, lead + space + method]
    else:
        story = _story(run, outcome, method, bool(findings), lang)
    advice = [
        model_findings.advise(each, rows, facts.places, lang)
        if each.topic == "trust"
        else advise(each, lang)
        for each in findings
    ]
    # Numbers near 1e150 tell nobody anything.
    tables = [] if trace.overflowed else _tables(facts, outcome, lang)
    return Explanation(lead, story, notes, tables, advice, space, closing)


def _story(
    run: LinearEvidence, outcome: Outcome, method: str, has_findings: bool, lang: str
) -> list[str]:
    plan, story = run.plan, [method]
    if plan.lr:
        limit = run.safe_limit and apart(run.safe_limit, plan.lr)
        kind = "batches" if limit and plan.batch_size else run.rates.certainty.value
        story.append(say(f"explanation.limit.{kind}", lang, limit=limit))
    if outcome is Outcome.UNFINISHED and run.exact and not has_findings:
        story.append(say("explanation.on_course", lang, needed=rough(run.steps_needed)))
    if run.trace.overflowed:
        story.append(say("explanation.overflowed", lang))
    if outcome is Outcome.CONVERGED:
        last_short = np.flatnonzero(run.excess > run.tolerance).max(initial=-1)
        if (arrival := int(last_short + 1) * plan.every) < run.trace.steps:
            story.insert(0, say("explanation.arrived.idle", lang, steps=arrival))
    return story


def _tables(facts: model.ModelFacts, outcome: Outcome, lang: str) -> list[list[Row]]:
    problem = facts.problem
    heading = "logit" if problem.loss.classifies else "model"
    heading = "scores" if problem.loss.name == "softmax" else heading
    if outcome is Outcome.DIVERGED:  # What is not a model has no scores.
        heading = "last_point"
        facts = replace(facts, scores={"loss": facts.scores["loss"]}, classes=None)
    title = say(f"explanation.heading.{heading}", lang, target=facts.target)
    uncertainty = None if isinstance(facts.uncertainty, Reason) else facts.uncertainty
    is_short = outcome is not Outcome.CONVERGED and problem.optimum.exists
    return [
        model.coefficients(problem, facts.params, title, lang, uncertainty),
        model.scores(facts, problem.optimum.loss if is_short else None, lang),
    ]


def of_rates(
    rates: RateAnalysis, findings: list[Finding], target: str, notes: list[str], lang: str
) -> Explanation:
    problem, kind = rates.problem, rates.certainty.value
    plain = Plan(rates.scale, rates.optimizer, 1.0, 0)
    story = [say("explanation.analysed", lang, loss=problem.loss.name, **setting(plain, lang))]
    if rates.limit and rates.scale is not Scale.WHITEN and problem.optimum.exists:
        story += _scaling_tip(rates, lang)
    tables = [rate_table(rates, lang)]
    if problem.optimum.exists:
        title = say("explanation.heading.optimum", lang, target=target)
        tables.append(model.coefficients(problem, problem.optimum.params, title, lang))
        lowest = problem.optimum.loss * (problem.optimum.loss > 1e-24 * problem.typical.loss)
        tables.append([(say("trust.score.minimum", lang), figure(lowest, lang))])
    return Explanation(
        say(f"explanation.rates_that_work.{kind}", lang, limit=rates.limit),
        story,
        notes,
        tables,
        [advise(finding, lang) for finding in findings],
        say("language.space", lang),
    )


def _scaling_tip(rates: RateAnalysis, lang: str) -> list[str]:
    if (needed := fewest_steps(rates)) <= 1000:
        return []
    for scale in (Scale.STANDARD, Scale.WHITEN):
        steps = fewest_steps(replace(rates, scale=scale))
        if steps < min(needed / 3, 5000):
            return [say(f"explanation.tip.{scale.value}", lang, steps=rough(steps))]
    return []
