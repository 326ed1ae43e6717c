"""A lesson's stages: the sections of its Markdown that end with a `stage` block of TOML."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

SECTION = re.compile(r"^(?=## )", re.MULTILINE)
STAGE = re.compile(r"## (.*?)\n(.*)^```stage\n(.*)^```\s*", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Task:
    """Something to do in the figure or, if it has options, a question to answer."""

    id: str
    text: str
    reply: str
    #: Each has `text`, and perhaps `why` and `right`.
    options: list[dict[str, Any]] = field(default_factory=list)
    #: The parts of the figure that appear once it is done.
    reveal: list[str] = field(default_factory=list)
    #: How the figure's state changes once it is done.
    then: dict[str, Any] = field(default_factory=dict)
    #: The moves that do it, for the browser test.
    solution: list[dict[str, Any]] = field(default_factory=list)

    @property
    def key(self) -> str:
        """Its name in the learner's stored progress."""
        return f"predict-{self.id}" if self.options else self.id


@dataclass(frozen=True)
class Stage:
    title: str
    text: str
    tasks: list[Task]
    #: The parts of the figure that it starts with.
    show: list[str]
    state: dict[str, Any] = field(default_factory=dict)
    #: The fields that come in from the stage before, and that Reset leaves alone.
    keep: list[str] = field(default_factory=list)
    optional: bool = False


def split(markdown: str, english: str) -> tuple[list[Stage], str]:
    """The stages and the remaining text. What a translation leaves out comes from the English."""
    stages = []
    for settings in _merged(_declared(english), _declared(markdown)):
        tasks = [Task(**task) for task in settings.pop("task", [])]
        stages.append(Stage(tasks=tasks, **settings))
    return stages, "".join(part for part in SECTION.split(markdown) if not STAGE.fullmatch(part))


def _declared(markdown: str) -> list[dict[str, Any]]:
    found = filter(None, map(STAGE.fullmatch, SECTION.split(markdown)))
    return [{"title": each[1], "text": each[2], **tomllib.loads(each[3])} for each in found]


def _merged(original: Any, translation: Any) -> Any:
    if isinstance(translation, dict):
        return original | {key: _merged(original.get(key), it) for key, it in translation.items()}
    if isinstance(translation, list):
        return [_merged(*pair) for pair in zip(original, translation, strict=True)]
    return translation
