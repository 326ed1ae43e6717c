"""A scene's own sentences, in one language."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.lab.scenes import Json
from slopewise.words import say


@dataclass(frozen=True)
class Translator:
    topic: str
    lang: str

    def __call__(self, key: str, **values: object) -> str:
        """A sentence with true minus signs, like the plots'. Code and users' text need `say`."""
        return re.sub(r"-(?=\d)", "−", say(f"{self.topic}.{key}", self.lang, **values))

    def outcome(self, outcome: Outcome) -> Json:
        return {"id": outcome.value, "text": say(f"lab.outcomes.{outcome}", self.lang)}

    def tasks(self, is_done: Mapping[str, object], **values: object) -> list[Json]:
        """The guided tasks under `tasks`, each with its reply if it is done."""
        return [
            {
                "id": name,
                "text": self(f"tasks.{name}.text"),
                "reply": self(f"tasks.{name}.reply", **values) if done else None,
            }
            for name, done in is_done.items()
        ]
