"""The explanations of `fit` and `analyze` on a formula."""

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, Scale
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.uncertainty import Uncertainty
from slopewise.engine.nonlinear.best_fit import BestFit, Origin
from slopewise.engine.nonlinear.evidence import FormulaEvidence, LocalRates
from slopewise.engine.nonlinear.objective import FormulaObjective
from slopewise.explain import model
from slopewise.explain.estimates import coefficient_table, figure, rounding, score_table
from slopewise.explain.explanation import Explanation, Row
from slopewise.explain.findings import advise
from slopewise.explain.functions import local_story
from slopewise.explain.runs import headline, rate_table, setting
from slopewise.words import say


def of_run(
    run: FormulaEvidence,
    outcome: Outcome,
    findings: list[Finding],
    formula: str,
    figures: model.Figures,
    at_one: list[str],
    notes: list[str],
    lang: str,
) -> Explanation:
    """`at_one` are the parameters without a starting value."""
    trace, space = run.trace, say("language.space", lang)
    lead = headline(trace, outcome, lang)
    closing = [] if outcome is Outcome.DIVERGED else model.sources(figures, lang)
    if run.fit and run.fit.origin is not Origin.GIVEN:  # The last few steps are not the whole way.
        lead = say(f"curves.outcome.{outcome}", lang)
    if trace.plan.lr:
        story = [say("explanation.local.given", lang, **setting(trace.plan, lang))]
        story += [say("curves.at_one", lang, names=at_one)] if at_one else []
        about_run = [each for each in findings if each.code is not Code.UNIDENTIFIABLE]
        story += local_story(run, outcome, about_run, lang)
    elif not run.fit:  # The user cut it short.
        story = [say("curves.method", lang), *local_story(run, outcome, findings, lang)]
    elif outcome is Outcome.CONVERGED:
        story, closing = [], [*closing, space.join([lead, *_method(run.fit, lang)])]
        lead = model.headline(figures, lang)
    else:
        story = [space.join(_method(run.fit, lang))]
        story += [] if findings else [say("curves.not_a_minimum", lang)]
    tables = [] if trace.overflowed else _tables(run, outcome, formula, figures, lang)
    advice = [advise(finding, lang) for finding in findings]
    return Explanation(lead, story, notes, tables, advice, space, closing)


def of_rates(rates: LocalRates, formula: str, notes: list[str], lang: str) -> Explanation:
    fit, plan = rates.fit, Plan(Scale.NONE, rates.optimizer, 1.0, 0)
    story = [say("curves.analysed", lang, loss=fit.objective.loss.name, **setting(plan, lang))]
    lead, tables = say("explanation.rates_that_work.unknown", lang), list[list[Row]]()
    if rates.limit:
        lead, tables = say("curves.limit", lang, limit=rates.limit), [rate_table(rates, lang)]
        if (rates.condition or 1) > 100:
            story.append(say("curves.steeper", lang, steep=rates.steepest, flat=rates.flattest))
    tables.append(_parameters(fit.objective, fit.coef, formula, None, lang))
    loss = say("trust.score.loss", lang, name=fit.objective.loss.name)
    tables.append([(loss, figure(fit.loss, lang))])
    advice, space = [advise(fit.finding, lang)] if fit.finding else [], say("language.space", lang)
    return Explanation(lead, story, notes, tables, advice, space, [space.join(_method(fit, lang))])


def _method(fit: BestFit, lang: str) -> list[str]:
    sentences = [say("curves.method", lang)]
    # With squared error and the like, a formula that is linear in its parameters has one minimum.
    is_convex = len(fit.objective.curve.linear) == len(fit.coef) and fit.objective.loss.curvature
    return sentences if is_convex else [*sentences, say(f"curves.origin.{fit.origin}", lang)]


def _tables(
    run: FormulaEvidence, outcome: Outcome, formula: str, figures: model.Figures, lang: str
) -> list[list[Row]]:
    objective, params, scores = run.objective, run.trace.path[-1], figures.scores
    if outcome is Outcome.DIVERGED:  # What is not a model has no scores.
        formula, scores = say("explanation.heading.last_point", lang), {"loss": scores["loss"]}
    uncertainty = None if isinstance(figures.uncertainty, Reason) else figures.uncertainty
    held_out = None if isinstance(figures.held_out, Reason) else figures.held_out.scores
    title = say("explanation.fit", lang, rows=objective.rows)
    dust = rounding(params, *_sizes(objective, params)) * (outcome is Outcome.CONVERGED)
    table = score_table(title, objective.loss.name, scores, held_out, lang, dust)
    table += model.commonest_class(figures, lang) if "accuracy" in scores else []
    return [_parameters(objective, params, formula, uncertainty, lang), table]


def _parameters(
    objective: FormulaObjective, params: Array, title: str, known: Uncertainty | None, lang: str
) -> list[Row]:
    errors = (known.stderr, known.intervals(np.append(params, 0), 0.95)) if known else ()
    heading, sizes = (title, say("curves.value", lang)), _sizes(objective, params)
    return coefficient_table(heading, objective.names, params, *sizes, lang, *errors)


@np.errstate(all="ignore")
def _sizes(objective: FormulaObjective, params: Array) -> tuple[Array, float]:
    """How far a unit of each parameter can move a prediction, and the target's spread."""
    slopes = np.abs(objective.derivatives(params, objective.first_order[:-1])).max(axis=1)
    spread = float(objective.y.std() if np.ptp(objective.y) else abs(objective.y[0]))
    # A parameter that has stopped acting, as k has in exp(-k*t) if it is huge, is still no zero.
    is_linear = np.isin(range(len(params)), objective.curve.linear)
    acts = np.isfinite(slopes) & (is_linear | (np.abs(params * slopes) > 1e-9 * spread))
    return np.where(acts, slopes, 0.0), 1.0 if objective.loss.classifies else spread
