"""The explanations of `minimize` and `check_gradient`."""

import math
from collections.abc import Sequence

from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.gradient_check import Comparison, Mistake
from slopewise.engine.diagnosis.last_point import Doubt
from slopewise.engine.diagnosis.local import LocalEvidence
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.explain.estimates import listing
from slopewise.explain.explanation import Explanation, Row
from slopewise.explain.findings import advise, apart, rough, usual_slip
from slopewise.explain.runs import headline, setting
from slopewise.words import number, say


def of_descent(
    run: LocalEvidence, outcome: Outcome, findings: list[Finding], lang: str
) -> Explanation:
    trace, who = run.trace, "chosen" if run.chosen else "given"
    story = [say(f"explanation.local.{who}", lang, **setting(run.plan, lang))]
    story += local_story(run, outcome, findings, lang)
    names, point = run.objective.names, trace.path[-1]
    heading = say("explanation.local.point", lang), ""
    tables: list[list[Row]] = [
        listing(heading, len(names), lambda i: (names[i], number(point[i], 6)), lang),
        [(say("explanation.local.value", lang), number(trace.losses[-1], 6))],
    ]
    advice = [advise(finding, lang) for finding in findings]
    space = say("language.space", lang)
    return Explanation(headline(trace, outcome, lang), story, [], tables, advice, space)


def local_story(
    run: LocalEvidence, outcome: Outcome, findings: list[Finding], lang: str
) -> list[str]:
    """What the measurements at the last point show, where no finding says it."""
    if run.trace.overflowed:
        return [] if run.left_domain else [say("explanation.overflowed", lang)]
    if outcome is Outcome.CONVERGED:
        story = [say("explanation.local.only", lang)]
        if run.plan.lr and not findings and (limit := run.limit(run.last.curvature)):
            story.append(say("explanation.local.limit", lang, limit=apart(limit, run.plan.lr)))
        return story
    if findings:
        return []
    if run.last.doubt is Doubt.FAR and run.excess[-1] > run.rounding:
        if run.nearest_minimum.doubt:
            excess = float(run.excess[-1])
            return [
                say(f"findings.crawling.{key}", lang, excess=excess)
                for key in ("fall", "unconfirmed")
            ]
        if run.trace.steps < run.steps_needed < math.inf:
            return [say("explanation.local.on_course", lang, needed=rough(run.steps_needed))]
        return [say("explanation.local.short", lang, excess=float(run.excess[-1]))]
    return [say(f"explanation.local.doubt.{run.last.doubt or 'above_start'}", lang)]


def of_check(found: Comparison, names: Sequence[str], lang: str) -> Explanation:
    if found.mistake is None:
        return Explanation(say("explanation.check.ok", lang))
    if found.mistake is Mistake.INCONCLUSIVE:
        return Explanation(say(f"explanation.check.{found.reason}", lang))
    wrong = [names[index] for index in found.components]
    text = say(f"explanation.check.{found.mistake}", lang, factor=found.factor, components=wrong)
    rows: list[Row] = [
        (names[index], f"{number(found.claimed[index], 6)} / {number(found.measured[index], 6)}")
        for index in found.components[:8]
    ]
    heading = say("explanation.check.component", lang), say("explanation.check.versus", lang)
    return Explanation(
        text, usual_slip(found.factor, found.offset, lang), tables=[[heading, *rows]]
    )


def of_wrong_shape(shape: object, expected: object, lang: str) -> Explanation:
    shapes = {"shape": str(shape), "expected": str(expected)}
    return Explanation(say("explanation.check.wrong_shape", lang, **shapes))
