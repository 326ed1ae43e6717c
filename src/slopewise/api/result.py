"""What all results share: they explain themselves, in text and in notebooks."""

import math
from typing import Any

from slopewise.engine.arrays import named
from slopewise.explain.explanation import Explanation
from slopewise.words import languages


class ConvergenceWarning(UserWarning):
    """An automatic fit did not reach the optimum."""


class Result:
    def explanation(self, lang: str = "en") -> Explanation:
        """The parts of the explanation, for those who lay it out themselves."""
        return self._explanation(known_language(lang))

    def explain(self, lang: str = "en") -> str:
        """Say what happened and what to change, in "en", "zh" or "ru"."""
        return self.explanation(lang).text()

    def __repr__(self) -> str:
        return self.explain()

    def _repr_html_(self) -> str:
        from slopewise.explain import pages

        return pages.card(self.explanation())

    def _explanation(self, lang: str) -> Explanation:
        raise NotImplementedError


def known_language(lang: str) -> str:
    return named(lang, {each: each for each in languages()}, "lang")


def strict(record: dict[str, Any]) -> dict[str, Any]:
    """Replace the numbers that JSON lacks with None."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return strict(value)
        if isinstance(value, list):
            return [cleaned(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {key: cleaned(value) for key, value in record.items()}
