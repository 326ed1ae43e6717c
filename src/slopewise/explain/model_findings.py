"""The findings about a model in words, and what was checked without a finding."""

from collections.abc import Sequence

from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.explain.estimates import figure
from slopewise.explain.explanation import Advice
from slopewise.words import say

MOST_PLACES = 6


def advise(finding: Finding, rows: int, places: Sequence[str], lang: str) -> Advice:
    """`rows` is the size of the fit, and `places` say where its influential rows are."""
    numbers, stem = finding.numbers, f"trust.{finding.code}"
    given = (finding.remedy | numbers).items()
    values = {k: figure(v, lang, 3) if isinstance(v, float) else v for k, v in given}
    values |= {"column": next(iter(finding.columns), ""), "places": list(places[:MOST_PLACES])}
    if "measure" in numbers:
        values["measure"] = say(f"trust.measure.{numbers['measure']}", lang)
    cause, remedy = ["cause"], finding.cause
    if finding.code is Code.INFLUENTIAL_ROWS:
        cause = ["rows" if numbers["count"] <= MOST_PLACES else "worst", "without"]
        cause += ["column"] * bool(finding.columns)
    elif finding.code is Code.NO_BETTER_THAN_CONSTANT:
        cause, remedy = [finding.cause], "test_remedy" if finding.cause == "test" else "remedy"
    causes = [say(f"{stem}.{key}", lang, **values) for key in cause]
    remedies = [say(f"{stem}.{remedy}", lang, **values)]
    if numbers.get("rows_tried", rows) < rows:
        remedies.append(say("trust.trial.sample", lang, **values))
    title, space = say(f"{stem}.title", lang), say("language.space", lang)
    return Advice(title, space.join(causes), space.join(remedies), finding.remedy)


def checked(passed: Sequence[Code], lang: str) -> list[str]:
    checks = [say(f"trust.checked.{code}", lang) for code in passed]
    return [say("trust.checked.passed", lang, checks=checks)] if checks else []
