"""The explanation of each kind of result."""

import math
from collections.abc import Sequence

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, Trace
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.rates import Certainty, RateAnalysis
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.differences import Mistake
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.local import Surroundings
from slopewise.engine.optimizers import LinearOptimizer
from slopewise.explain.explanation import Explanation, Row
from slopewise.explain.findings import advise, apart, rough
from slopewise.words import number, say, written

LONGEST_TABLE = 60


def of_run(
    terrain: RateAnalysis,
    trace: Trace,
    outcome: Outcome,
    findings: list[Finding],
    scores: dict[str, float | None],
    automatic: bool,
    target: str,
    notes: list[str],
    lang: str,
) -> Explanation:
    problem, plan, who = terrain.problem, trace.plan, "chosen" if automatic else "given"
    story = [say(f"explanation.method.{who}", lang, **_setting(plan, lang))]
    if plan.lr:
        story.append(_limit(terrain, plan, lang))
    is_exact = plan.is_steady and terrain.certainty is Certainty.EXACT
    if outcome is Outcome.UNFINISHED and plan.lr and is_exact and not findings:
        needed = terrain.steps_needed(plan.lr) or 0
        story.append(say("explanation.on_course", lang, needed=rough(needed)))
    if trace.overflowed:
        story.append(say("explanation.overflowed", lang))
    if outcome is Outcome.CONVERGED and (arrival := _arrival(terrain, trace)) < trace.steps:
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
    tables = [
        _coefficients(terrain, trace.path[-1], heading, target, lang),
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


def of_terrain(
    terrain: RateAnalysis, findings: list[Finding], target: str, notes: list[str], lang: str
) -> Explanation:
    problem, kind = terrain.problem, terrain.certainty.value
    plain = Plan(terrain.scale, terrain.optimizer, 1.0, 0)
    story = [say("explanation.analysed", lang, loss=problem.loss.name, **_setting(plain, lang))]
    rows = [(say("explanation.rates", lang), "")]
    if terrain.limit and terrain.best and terrain.overshoot:
        rates = {"overshoot": terrain.overshoot, "best": terrain.best, "limit": terrain.limit}
        rows += [(say(f"explanation.rate.{k}", lang), number(lr, 6)) for k, lr in rates.items()]
        if rows[-2][1] == rows[-1][1]:
            rows[-2] = rows[-2][0], say("explanation.rate.just_below", lang)
        needed = terrain.steps_needed(min(terrain.best, (1 - 1e-12) * terrain.limit)) or 0
        if needed < math.inf:
            rows.append((say("explanation.needed", lang), written(rough(needed), lang)))
        if needed > 1000 and terrain.scale is not Scale.WHITEN and problem.optimum.exists:
            story += _scaling_tip(terrain, needed, lang)
    rows.append((say("explanation.condition", lang), number(terrain.condition, 4)))
    tables = [rows]
    if problem.optimum.exists:
        optimum = _coefficients(terrain, problem.optimum.params, "optimum", target, lang)
        tables += [optimum, [(say("explanation.minimum", lang), number(problem.optimum.loss, 6))]]
    return Explanation(
        say(f"explanation.rates_that_work.{kind}", lang, limit=terrain.limit),
        story,
        notes,
        tables,
        [advise(finding, lang) for finding in findings],
        say("language.space", lang),
    )


def of_descent(
    trace: Trace, outcome: Outcome, around: Surroundings | None, lang: str
) -> Explanation:
    plan, story = trace.plan, [say("explanation.local.method", lang, **_setting(trace.plan, lang))]
    if outcome is Outcome.CONVERGED:
        story.append(say("explanation.local.only", lang))
    elif trace.overflowed:
        story.append(say("explanation.overflowed", lang))
    elif around and around.is_saddle:
        story.append(say("explanation.local.saddle", lang))
    if around and 0 < around.steepest < math.inf and isinstance(plan.optimizer, LinearOptimizer):
        limit = apart(plan.optimizer.limit(around.steepest), plan.lr or 0)
        story.append(say("explanation.local.limit", lang, limit=limit))
    point = [(f"x{index}", number(value, 6)) for index, value in enumerate(trace.path[-1])]
    tables = [
        [(say("explanation.local.point", lang), ""), *_shortened(point, lang)],
        [(say("explanation.local.value", lang), number(trace.losses[-1], 6))],
    ]
    return Explanation(headline(trace, outcome, lang), story, tables=tables)


def of_check(
    mistake: Mistake | None,
    claimed: Array,
    measured: Array,
    factor: float | None,
    components: Sequence[int],
    lang: str,
) -> Explanation:
    if mistake is None:
        return Explanation(say("explanation.check.ok", lang))
    values = {"shape": claimed.shape, "expected": measured.shape, "components": list(components)}
    text = say(f"explanation.check.{mistake.value}", lang, factor=factor, **values)
    size = abs(factor or 1.0)
    if size in (2, 0.5):
        story = [say("explanation.check.two", lang)]
    elif size != 1 and round(n := max(size, 1 / size), 6) % 1 == 0:
        story = [
            say("explanation.check.sum" if size > 1 else "explanation.check.mean", lang, n=round(n))
        ]
    else:
        story = []
    rows = [
        (str(index), f"{number(claimed.flat[index], 6)} / {number(measured.flat[index], 6)}")
        for index in components[:8]
    ]
    heading = say("explanation.check.component", lang), say("explanation.check.versus", lang)
    return Explanation(text, story, tables=[[heading, *rows]] if rows else [])


def headline(trace: Trace, outcome: Outcome, lang: str) -> str:
    return say(f"explanation.outcome.{outcome.value}", lang, steps=trace.steps)


def _setting(plan: Plan, lang: str) -> dict[str, object]:
    optimizer = say(f"explanation.optimizer.{plan.optimizer.name}", lang, **vars(plan.optimizer))
    if plan.lr is None:
        rate = say("explanation.line_search", lang)
    else:
        schedule = plan.schedule.name if plan.schedule else "steady"
        rate = say(f"explanation.schedule.{schedule}", lang, lr=plan.lr)
    if plan.batch_size:
        rate = say("explanation.batches", lang, rate=rate, size=plan.batch_size)
    scale = say(f"explanation.scale.{plan.scale.value if plan.lr else 'adaptive'}", lang)
    return {"optimizer": optimizer, "rate": rate, "scale": scale}


def _arrival(terrain: RateAnalysis, trace: Trace) -> int:
    """The step from which a converged run stayed converged."""
    is_short = terrain.problem.excess(trace.path, trace.losses) > terrain.problem.tolerance
    return int(np.flatnonzero(is_short).max(initial=-1) + 1) * trace.plan.every


def _limit(terrain: RateAnalysis, plan: Plan, lang: str) -> str:
    limit = terrain.limit and apart(terrain.limit, plan.lr or 0)
    kind = "batches" if limit and plan.batch_size else terrain.certainty.value
    return say(f"explanation.limit.{kind}", lang, limit=limit)


def _scaling_tip(terrain: RateAnalysis, needed: float, lang: str) -> list[str]:
    for scale in (Scale.STANDARD, Scale.WHITEN):
        scaled = RateAnalysis(terrain.problem, scale, terrain.optimizer)
        steps = scaled.steps_needed(scaled.best or 1.0) or 0
        if steps < min(needed / 3, 5000):
            return [say(f"explanation.tip.{scale.value}", lang, steps=rough(steps))]
    return []


def _coefficients(
    terrain: RateAnalysis, params: Array, heading: str, target: str, lang: str
) -> list[Row]:
    values = [number(value, 6) for value in params.tolist()]
    rows = _shortened(list(zip(terrain.problem.data.names, values, strict=False)), lang)
    if terrain.problem.fit_intercept:
        rows.append((say("explanation.intercept", lang), values[-1]))
    title = say(f"explanation.heading.{heading}", lang, target=target)
    return [(title, say("explanation.coefficient", lang)), *rows]


def _shortened(rows: list[Row], lang: str) -> list[Row]:
    if len(rows) <= LONGEST_TABLE:
        return rows
    shown = LONGEST_TABLE // 3
    return [*rows[:shown], (say("explanation.more", lang, n=len(rows) - shown), "…")]
