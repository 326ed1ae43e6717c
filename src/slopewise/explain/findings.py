"""A finding in words."""

import math
from typing import Any

from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.explain.explanation import Advice
from slopewise.words import catalogue, number, say


def advise(finding: Finding, lang: str = "en") -> Advice:
    """The sentences are TOPIC.CODE.title, TOPIC.CODE.CAUSE, and a remedy.

    That is TOPIC.CODE.CAUSE_remedy or TOPIC.CODE.remedy if there is one, and otherwise is put
    together from the arguments that the finding changes.
    """
    stem, values = f"{finding.topic}.{finding.code}", _values(finding)
    cause = [*_preface(finding, values, lang), say(f"{stem}.{finding.cause}", lang, **values)]
    cause += _afterword(finding, values, lang)
    own = [key for key in (f"{finding.cause}_remedy", "remedy") if key in _section(stem, lang)]
    remedy = [say(f"{stem}.{own[0]}", lang, **finding.remedy | values)] if own else []
    if not own or "lr" in finding.remedy:
        remedy += _changes(finding, lang)
    if "half_limit" in values:
        remedy.append(say("findings.rate_too_high.half", lang, **values))
    own = [key for key in (f"{finding.cause}_title", "title") if key in _section(stem, lang)]
    title, space = say(f"{stem}.{own[0]}", lang), say("language.space", lang)
    return Advice(title, space.join(cause), space.join(remedy), finding.remedy)


def apart(value: float, other: float) -> str:
    """Write a number with just enough digits to fall on its own side of another."""
    texts = (number(value, digits) for digits in range(3, 13))
    on_its_side = (text for text in texts if (float(text) - other) * (value - other) > 0)
    return next(on_its_side, number(value, 6))


def rough(steps: float) -> int | float:
    """A count of steps, in scientific notation once its digits stop meaning anything."""
    return int(steps) if steps < 1e9 else float(steps)


def usual_slip(factor: float | None, offset: float | None, lang: str) -> list[str]:
    """What usually lies behind a gradient that is off by this factor, or by this constant."""
    if offset:
        return [say("explanation.check.offset", lang, offset=offset)]
    size = abs(factor or 1.0)
    if size in (2, 0.5):
        return [say("explanation.check.two", lang)]
    if size != 1 and round(n := max(size, 1 / size), 6) % 1 == 0:
        return [say(f"explanation.check.{'sum' if size > 1 else 'mean'}", lang, n=round(n))]
    return []


def _values(finding: Finding) -> dict[str, Any]:
    values = dict(finding.numbers)
    if "limit" in values:
        values["limit"] = apart(values["limit"], values["lr"])
    if "needed" in values:
        values["needed"] = rough(values["needed"])
    if values.get("percent", 0) >= 1:
        values["percent"] = float(f"{values['percent']:.0f}")
    if finding.columns:
        values |= {"columns": finding.columns, "column": finding.columns[0]}
    return values


def _preface(finding: Finding, values: dict[str, Any], lang: str) -> list[str]:
    if finding.topic != "findings":
        return []
    if finding.cause == "unconfirmed":
        return [say("findings.crawling.fall", lang, **values)]
    if finding.code is Code.CRAWLING:
        pace = "stalled" if values["needed"] == math.inf else "pace"
        kind = "local_" * ("distance" in values)
        return [say(f"findings.crawling.{kind}{pace}", lang, **values)]
    if finding.columns and finding.code in (Code.RATE_TOO_HIGH, Code.OVERSHOOTING):
        return [say("findings.steepest", lang, columns=finding.columns)]
    return []


def _afterword(finding: Finding, values: dict[str, Any], lang: str) -> list[str]:
    if finding.topic != "findings":
        return []
    if "rate_is_cause" in values:
        key = "rate" if values["rate_is_cause"] else "not_rate"
        return [say(f"findings.not_finite.{key}", lang, **values)]
    return usual_slip(values["factor"], values["offset"], lang) if "offset" in values else []


def _section(stem: str, lang: str) -> dict[str, Any]:
    topic, *parts = stem.split(".")
    section = catalogue(topic, lang)
    for part in parts:
        section = section[part]
    return section


def _changes(finding: Finding, lang: str) -> list[str]:
    changes, keys = finding.remedy, []
    if changes and all(value is None for value in changes.values()):
        keys.append("automatic")
    elif "lr" in changes:
        is_new = "scale" in changes or changes["lr"] != finding.numbers.get("lr")
        keys += ["all_rows"] * ("batch_size" in changes) + [changes.get("scale", "rate")] * is_new
        keys += ["fading" if changes["schedule"] else "steady"] if "schedule" in changes else []
    keys += [key for key in ("l2", "drop") if key in changes]
    sentences = [say(f"findings.remedy.{key}", lang, **changes) for key in keys]
    if "cured_in" in finding.numbers and changes:
        sentences.append(say("findings.remedy.cured", lang, steps=finding.numbers["cured_in"]))
    if "falls_to" in finding.numbers:
        sentences.append(say("findings.remedy.lower", lang, loss=finding.numbers["falls_to"]))
    return sentences
