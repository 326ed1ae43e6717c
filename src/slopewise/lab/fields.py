"""Reading a figure's state, whose values may be JSON, typed text or pieces of a link."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from slopewise.errors import InputError

T = TypeVar("T")

DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
NUMBER = re.compile(rf"({DECIMAL})(?:\s*/\s*({DECIMAL}))?", re.IGNORECASE)
LOOKALIKES = str.maketrans(",。−–⁄", "..--/")
GROUPED = re.compile(r"[1-9]\d{0,2}([,.\s])\d{3}(?:\1\d{3})*")
LONGEST_NUMBER = 60


class FieldError(InputError):
    """Bad input that belongs beside one control: `lr`, or `x.1` for an item of a list."""

    def __init__(self, key: str, /, field: str, **values: object) -> None:
        super().__init__(key, **values)
        self.field = field


def read_number(value: object, field: str) -> float:
    """Read a number as people type it: 0.4167, 0,4167, 5/12, −3 or 1e-3."""
    typed = str(value).strip()
    if not typed:
        raise FieldError("lab.errors.empty", field)
    text = unicodedata.normalize("NFKC", typed).translate(LOOKALIKES)
    if len(text) <= LONGEST_NUMBER and (match := NUMBER.fullmatch(text)):
        divisor = float(match[2] or 1)
        if divisor and math.isfinite(number := float(match[1]) / divisor):
            return number
    raise FieldError("lab.errors.not_a_number", field, text=_excerpt(typed))


class Fields:
    """Checks each value as a scene asks for it, and gathers the results in `state`."""

    def __init__(self, given: Mapping[str, object]) -> None:
        self.given = given
        self.state: dict[str, Any] = {}

    def number(self, name: str, default: float, low: float, high: float) -> float:
        return self._keep(name, _within(self.given.get(name, default), name, low, high))

    def number_or_blank(self, name: str, low: float, high: float) -> float | None:
        """A number that may not have been typed yet. The state keeps it as it was typed."""
        typed = self.text(name, "", LONGEST_NUMBER)
        return _within(typed, name, low, high) if typed.strip() else None

    def whole(self, name: str, default: int, low: int, high: int) -> int:
        """A count has no decimals, so `5,000`, `5.000` and `5 000` are all five thousand."""
        value = self.given.get(name, default)
        if isinstance(value, str) and (grouped := GROUPED.fullmatch(value.strip())):
            value = value.replace(grouped[1], "")
        number = _within(value, name, low, high)
        if not number.is_integer():
            raise FieldError("lab.errors.not_whole", name, value=number)
        return self._keep(name, int(number))

    def step(self, default: int, last: int) -> int:
        """The step on show. Asking for one past the end is no error: it shows the last."""
        return self._keep("step", min(self.whole("step", default, 0, 10**9), last))

    def numbers(
        self, name: str, default: Sequence[float], low: float, high: float, sizes: Sequence[int]
    ) -> tuple[float, ...]:
        """A list whose length is one of `sizes`. In a link its items are joined by commas."""
        items = self.given.get(name, default)
        if isinstance(items, str):
            items = items.split(",") if items else []
        if not isinstance(items, Sequence) or len(items) not in sizes:
            raise FieldError("lab.errors.wrong_length", name, name=name)
        numbers = (_within(item, f"{name}.{i}", low, high) for i, item in enumerate(items))
        return self._keep(name, tuple(numbers))

    def choice(self, name: str, options: Sequence[str]) -> str:
        """One of `options`; the first is the default."""
        value = str(self.given.get(name, options[0]))
        if value not in options:
            raise FieldError("lab.errors.unknown", name, text=_excerpt(value), known=list(options))
        return self._keep(name, value)

    def text(self, name: str, default: str, longest: int) -> str:
        """Free text of at most `longest` characters, kept exactly as typed."""
        value = self.given.get(name, default)
        if not isinstance(value, str):
            raise FieldError("lab.errors.bad_request", name)
        if len(value) > longest:
            raise FieldError("lab_lesson.too_long", name, length=len(value), longest=longest)
        return self._keep(name, value)

    def _keep(self, name: str, value: T) -> T:
        self.state[name] = value
        return value


def _within(value: object, field: str, low: float, high: float) -> float:
    number = read_number(value, field)
    if not low <= number <= high:
        raise FieldError("lab.errors.out_of_range", field, low=low, high=high)
    return number


def _excerpt(text: str) -> str:
    return text if len(text) <= 20 else text[:19] + "…"
