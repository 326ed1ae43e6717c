"""A finding in words."""

import math

from slopewise.engine.diagnosis.finding import Finding
from slopewise.explain.explanation import Advice
from slopewise.words import number, say


def advise(finding: Finding, lang: str = "en") -> Advice:
    code, columns, values = finding.code.value, finding.columns, dict(finding.numbers)
    if "limit" in values:
        values["limit"] = apart(values["limit"], values["lr"])
    if "needed" in values:
        values["needed"] = rough(values["needed"])
    if values.get("percent", 0) >= 1:
        values["percent"] = float(f"{values['percent']:.0f}")
    if columns:
        values |= {"columns": columns, "column": columns[0]}
    cause = [say(f"findings.{code}.{finding.cause}", lang, **values)]
    remedy = _remedy(finding, lang)
    if code == "crawling":
        pace = "stalled" if values["needed"] == math.inf else "pace"
        cause.insert(0, say(f"findings.crawling.{pace}", lang, **values))
    if columns and code in ("rate_too_high", "overshooting"):
        cause.insert(0, say("findings.steepest", lang, columns=columns))
    title, space = say(f"findings.{code}.title", lang), say("language.space", lang)
    return Advice(title, space.join(cause), space.join(remedy), finding.remedy)


def apart(value: float, other: float) -> str:
    """Write a number with just enough digits to fall on its own side of another."""
    texts = (number(value, digits) for digits in range(3, 13))
    on_its_side = (text for text in texts if (float(text) - other) * (value - other) > 0)
    return next(on_its_side, number(value, 6))


def rough(steps: float) -> int | float:
    """A count of steps, in scientific notation once its digits stop meaning anything."""
    return int(steps) if steps < 1e9 else float(steps)


def _remedy(finding: Finding, lang: str) -> list[str]:
    changes, keys = finding.remedy, []
    if all(value is None for value in changes.values()):
        keys.append("automatic")
    elif "lr" in changes:
        keys += ["all_rows"] * ("batch_size" in changes) + [changes.get("scale", "rate")]
        keys += ["fading" if changes["schedule"] else "steady"] if "schedule" in changes else []
    keys += [key for key in ("l2", "drop") if key in changes]
    sentences = [say(f"findings.remedy.{key}", lang, **changes) for key in keys]
    if "cured_in" in finding.numbers:
        sentences.append(say("findings.remedy.cured", lang, steps=finding.numbers["cured_in"]))
    return sentences
