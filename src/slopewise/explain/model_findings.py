"""The findings about a model in words, and what was checked without a finding."""

from collections.abc import Mapping, Sequence
from typing import Any

from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.inference.checks import Checks
from slopewise.explain.estimates import figure
from slopewise.explain.explanation import Advice
from slopewise.words import say

MOST_PLACES = 6
COMPARED = ("before", "after"), ("model", "constant"), ("rmse", "rmse_huber")


def advise(finding: Finding, rows: int, places: Sequence[str], lang: str) -> Advice:
    """`rows` is the size of the fit, and `places` say where its influential rows are."""
    numbers, stem = finding.numbers, f"trust.{finding.code}"
    given = (finding.remedy | numbers).items()
    digits = _digits_apart(numbers, lang)
    values = {k: figure(v, lang, digits) if isinstance(v, float) else v for k, v in given}
    values["column"] = next(iter(finding.columns), "")
    if "measure" in numbers:
        values["measure"] = say(f"trust.measure.{numbers['measure']}", lang)
    cause, remedy = ["cause"], finding.cause
    if finding.code is Code.INFLUENTIAL_ROWS:
        cause = ["rows" if numbers["count"] <= MOST_PLACES else "worst", "without"]
        cause += ["column"] * bool(finding.columns)
        furthest = sorted(range(len(places)), key=numbers["surprise"].__getitem__)[-MOST_PLACES:]
        values["places"] = [places[index] for index in sorted(furthest)]
    elif finding.code is Code.NO_BETTER_THAN_CONSTANT:
        cause, remedy = [finding.cause], "test_remedy" if finding.cause == "test" else "remedy"
    causes = [say(f"{stem}.{key}", lang, **values) for key in cause]
    remedies = [say(f"{stem}.{remedy}", lang, **values)]
    if numbers.get("rows_left_out"):
        remedies.append(say("trust.trial.without_outliers", lang))
    if numbers.get("rows_tried", rows) < rows:
        remedies.append(say("trust.trial.sample", lang, **values))
    title, space = say(f"{stem}.title", lang), say("language.space", lang)
    return Advice(title, space.join(causes), space.join(remedies), finding.remedy)


def checked(checks: Checks, lang: str) -> list[str]:
    passed = [say(f"trust.checked.{code}", lang) for code in checks.passed]
    sentences = [say("trust.checked.passed", lang, checks=passed)] if passed else []
    return sentences + [say(f"trust.undecided.{code}", lang) for code in checks.undecided]


def _digits_apart(numbers: Mapping[str, Any], lang: str) -> int:
    """Three, or up to six if two figures that are compared would look the same."""
    pairs = [(numbers[a], numbers[b]) for a, b in COMPARED if b in numbers]
    for digits in range(3, 7):
        if all(figure(a, lang, digits) != figure(b, lang, digits) for a, b in pairs):
            return digits
    return 3
