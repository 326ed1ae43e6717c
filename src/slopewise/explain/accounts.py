"""The explanation of each kind of result."""

import math
from collections.abc import Sequence

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.diagnosis import Finding
from slopewise.engine.differences import Mistake
from slopewise.engine.local import Surroundings
from slopewise.engine.optimizers import LinearOptimizer
from slopewise.engine.outcome import Outcome
from slopewise.engine.plan import Plan, Trace
from slopewise.engine.scaling import Scale
from slopewise.engine.terrain import Certainty, Terrain
from slopewise.explain.account import Account, Row
from slopewise.explain.findings import advise, apart, rough
from slopewise.words import number, say, written

LONGEST_TABLE = 60


def of_run(
    terrain: Terrain,
    trace: Trace,
    outcome: Outcome,
    findings: list[Finding],
    scores: dict[str, float | None],
    automatic: bool,
    target: str,
    notes: list[str],
    lang: str,
) -> Account:
    problem, plan, who = terrain.problem, trace.plan, "chosen" if automatic else "given"
    story = [say(f"account.method.{who}", lang, **_setting(plan, lang))]
    if plan.lr:
        story.append(_limit(terrain, plan, lang))
    is_exact = plan.is_steady and terrain.certainty is Certainty.EXACT
    if outcome is Outcome.UNFINISHED and plan.lr and is_exact and not findings:
        needed = terrain.steps_needed(plan.lr) or 0
        story.append(say("account.on_course", lang, needed=rough(needed)))
    if trace.overflowed:
        story.append(say("account.overflowed", lang))
    if outcome is Outcome.CONVERGED and (arrival := _arrival(terrain, trace)) < trace.steps:
        key = "account.arrived.polished" if automatic else "account.arrived.idle"
        story.insert(0, say(key, lang, steps=arrival))

    figures = [(say("account.loss", lang, name=problem.loss.name), number(trace.losses[-1], 6))]
    if outcome is not Outcome.CONVERGED and problem.optimum.exists:
        figures.append((say("account.minimum", lang), number(problem.optimum.loss, 6)))
    for name, score in scores.items():
        value = say("account.undefined", lang) if score is None else number(score, 6)
        figures.append((say(f"account.score.{name}", lang), value))
    heading = "logit" if problem.loss.classifies else "model"
    heading = "last_point" if outcome is Outcome.DIVERGED else heading
    tables = [
        _coefficients(terrain, trace.path[-1], heading, target, lang),
        [(say("account.fit", lang, rows=len(problem.data.y)), ""), *figures],
    ]
    return Account(
        headline(trace, outcome, lang),
        story,
        notes,
        [] if trace.overflowed else tables,  # Numbers near 1e150 tell nobody anything.
        [advise(finding, lang) for finding in findings],
        say("language.space", lang),
    )


def of_terrain(
    terrain: Terrain, findings: list[Finding], target: str, notes: list[str], lang: str
) -> Account:
    problem, kind = terrain.problem, terrain.certainty.value
    plain = Plan(terrain.scale, terrain.optimizer, 1.0, 0)
    story = [say("account.analysed", lang, loss=problem.loss.name, **_setting(plain, lang))]
    rows = [(say("account.rates", lang), "")]
    if terrain.limit and terrain.best and terrain.overshoot:
        rates = {"overshoot": terrain.overshoot, "best": terrain.best, "limit": terrain.limit}
        rows += [(say(f"account.rate.{k}", lang), number(lr, 6)) for k, lr in rates.items()]
        if rows[-2][1] == rows[-1][1]:
            rows[-2] = rows[-2][0], say("account.rate.just_below", lang)
        needed = terrain.steps_needed(min(terrain.best, (1 - 1e-12) * terrain.limit)) or 0
        if needed < math.inf:
            rows.append((say("account.needed", lang), written(rough(needed), lang)))
        if needed > 1000 and terrain.scale is not Scale.WHITEN and problem.optimum.exists:
            story += _scaling_tip(terrain, needed, lang)
    rows.append((say("account.condition", lang), number(terrain.condition, 4)))
    tables = [rows]
    if problem.optimum.exists:
        optimum = _coefficients(terrain, problem.optimum.params, "optimum", target, lang)
        tables += [optimum, [(say("account.minimum", lang), number(problem.optimum.loss, 6))]]
    return Account(
        say(f"account.rates_that_work.{kind}", lang, limit=terrain.limit),
        story,
        notes,
        tables,
        [advise(finding, lang) for finding in findings],
        say("language.space", lang),
    )


def of_descent(trace: Trace, outcome: Outcome, around: Surroundings | None, lang: str) -> Account:
    plan, story = trace.plan, [say("account.local.method", lang, **_setting(trace.plan, lang))]
    if outcome is Outcome.CONVERGED:
        story.append(say("account.local.only", lang))
    elif trace.overflowed:
        story.append(say("account.overflowed", lang))
    elif around and around.is_saddle:
        story.append(say("account.local.saddle", lang))
    if around and 0 < around.steepest < math.inf and isinstance(plan.optimizer, LinearOptimizer):
        limit = apart(plan.optimizer.limit(around.steepest), plan.lr or 0)
        story.append(say("account.local.limit", lang, limit=limit))
    point = [(f"x{index}", number(value, 6)) for index, value in enumerate(trace.path[-1])]
    tables = [
        [(say("account.local.point", lang), ""), *_shortened(point, lang)],
        [(say("account.local.value", lang), number(trace.losses[-1], 6))],
    ]
    return Account(headline(trace, outcome, lang), story, tables=tables)


def of_check(
    mistake: Mistake | None,
    claimed: Array,
    measured: Array,
    factor: float | None,
    components: Sequence[int],
    lang: str,
) -> Account:
    if mistake is None:
        return Account(say("account.check.ok", lang))
    values = {"shape": claimed.shape, "expected": measured.shape, "components": list(components)}
    text = say(f"account.check.{mistake.value}", lang, factor=factor, **values)
    size = abs(factor or 1.0)
    if size in (2, 0.5):
        story = [say("account.check.two", lang)]
    elif size != 1 and round(n := max(size, 1 / size), 6) % 1 == 0:
        story = [say("account.check.sum" if size > 1 else "account.check.mean", lang, n=round(n))]
    else:
        story = []
    rows = [
        (str(index), f"{number(claimed.flat[index], 6)} / {number(measured.flat[index], 6)}")
        for index in components[:8]
    ]
    heading = say("account.check.component", lang), say("account.check.versus", lang)
    return Account(text, story, tables=[[heading, *rows]] if rows else [])


def headline(trace: Trace, outcome: Outcome, lang: str) -> str:
    return say(f"account.outcome.{outcome.value}", lang, steps=trace.steps)


def _setting(plan: Plan, lang: str) -> dict[str, object]:
    optimizer = say(f"account.optimizer.{plan.optimizer.name}", lang, **vars(plan.optimizer))
    if plan.lr is None:
        rate = say("account.line_search", lang)
    else:
        schedule = plan.schedule.name if plan.schedule else "steady"
        rate = say(f"account.schedule.{schedule}", lang, lr=plan.lr)
    if plan.batch_size:
        rate = say("account.batches", lang, rate=rate, size=plan.batch_size)
    scale = say(f"account.scale.{plan.scale.value if plan.lr else 'adaptive'}", lang)
    return {"optimizer": optimizer, "rate": rate, "scale": scale}


def _arrival(terrain: Terrain, trace: Trace) -> int:
    """The step from which a converged run stayed converged."""
    is_short = terrain.problem.excess(trace.path, trace.losses) > terrain.problem.tolerance
    return int(np.flatnonzero(is_short).max(initial=-1) + 1) * trace.plan.every


def _limit(terrain: Terrain, plan: Plan, lang: str) -> str:
    limit = terrain.limit and apart(terrain.limit, plan.lr or 0)
    kind = "batches" if limit and plan.batch_size else terrain.certainty.value
    return say(f"account.limit.{kind}", lang, limit=limit)


def _scaling_tip(terrain: Terrain, needed: float, lang: str) -> list[str]:
    for scale in (Scale.STANDARD, Scale.WHITEN):
        scaled = Terrain(terrain.problem, scale, terrain.optimizer)
        steps = scaled.steps_needed(scaled.best or 1.0) or 0
        if steps < min(needed / 3, 5000):
            return [say(f"account.tip.{scale.value}", lang, steps=rough(steps))]
    return []


def _coefficients(
    terrain: Terrain, params: Array, heading: str, target: str, lang: str
) -> list[Row]:
    values = [number(value, 6) for value in params.tolist()]
    rows = _shortened(list(zip(terrain.problem.data.names, values, strict=False)), lang)
    if terrain.problem.geometry.unit:
        rows.append((say("account.intercept", lang), values[-1]))
    title = say(f"account.heading.{heading}", lang, target=target)
    return [(title, say("account.coefficient", lang)), *rows]


def _shortened(rows: list[Row], lang: str) -> list[Row]:
    if len(rows) <= LONGEST_TABLE:
        return rows
    shown = LONGEST_TABLE // 3
    return [*rows[:shown], (say("account.more", lang, n=len(rows) - shown), "…")]
