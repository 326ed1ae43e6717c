"""One exercise of any lesson: its question, and the reply to an answer."""

import re

from slopewise.lab import discovery, exercises
from slopewise.lab.fields import Fields, read_number
from slopewise.lab.mathml import dusted
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator
from slopewise.words import say

EQUALS = "=\N{NO-BREAK SPACE}"  # No line ends with an equals sign.
#: A question's formulas are short, and stay on one line.
OPERATOR, SLASH = re.compile(" ([=+−])[ \N{NO-BREAK SPACE}]"), "/\N{WORD JOINER}"


def scene(fields: Fields, lang: str) -> Json:
    lesson = fields.choice("lesson", discovery.names(exercises.__name__))
    name = fields.choice("name", list(exercises.of(lesson)))
    exercise = exercises.draw(lesson, name, fields.whole("seed", 1, 0, 10**9))
    tell = Translator(discovery.topic(lesson), lang)
    values = {
        key: dusted(value) if isinstance(value, float) else value
        for key, value in {"answer": exercise.answer, **exercise.values}.items()
    }
    asked = {
        part: tell(f"exercises.{name}.{part}", **values).replace("= ", EQUALS)
        for part in ("question", "solution")
    }
    question = OPERATOR.sub("\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", asked["question"])
    asked["question"] = question.replace("/", SLASH)
    if "answer" not in fields.given:
        return asked
    verdict = exercise.judge(read_number(fields.given["answer"], "answer"))
    is_slip = verdict in exercise.slips
    reply = tell(f"slips.{verdict}") if is_slip else say(f"lab.verdicts.{verdict}", lang)
    return asked | {"verdict": verdict, "reply": reply}
