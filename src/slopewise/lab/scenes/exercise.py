"""One exercise of any lesson: its question, and the reply to an answer."""

import re

from slopewise.lab import discovery, exercises
from slopewise.lab.fields import Fields, read_number
from slopewise.lab.scenes import Json
from slopewise.words import say


def scene(fields: Fields, lang: str) -> Json:
    lesson = fields.choice("lesson", discovery.names(exercises.__name__))
    name = fields.choice("name", list(exercises.of(lesson)))
    exercise = exercises.draw(lesson, name, fields.whole("seed", 1, 0, 10**9))
    topic = discovery.topic(lesson)
    question, solution = (
        say(f"{topic}.exercises.{name}.{part}", lang, answer=exercise.answer, **exercise.values)
        for part in ("question", "solution")
    )
    asked = {"question": _typeset(question), "solution": _typeset(solution)}
    if "answer" not in fields.given:
        return asked
    verdict = exercise.judge(read_number(fields.given["answer"], "answer"))
    key = f"{topic}.slips.{verdict}" if verdict in exercise.slips else f"lab.verdicts.{verdict}"
    return asked | {"verdict": verdict, "reply": say(key, lang)}


def _typeset(text: str) -> str:
    """With true minus signs, and no line break after an equals sign."""
    return re.sub(r"-(?=\d)", "−", text).replace("= ", "=\N{NO-BREAK SPACE}")
