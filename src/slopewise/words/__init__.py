"""Every sentence that a user reads, in every language.

`say("explanation.fit", "ru", rows=3)` fills the template `fit` of `ru/explanation.toml`.
A language is a folder here. Templates use `str.format` fields, with these specs:

    {rate}              a float to 3 significant digits, a whole number grouped, a list joined
    {loss:.6}           a float to 6 significant digits
    {columns:q}         text, or each item of a list, in the language's quotation marks
    {n:step|steps}      the word that agrees with n; three forms are one, few and many
    {--sep}             an option, as the reader gives it: sep= in Python, --sep in a command
    {--loss:logistic}   an option with a value, which is text or True

A `reason` that the operating system gave in English is translated too, if it is a common one.
"""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple
from unicodedata import combining, east_asian_width

FOLDER = Path(__file__).parent
LONGEST_LIST = 8

#: Writes an option from its name and its value, which may be None.
Spelling = Callable[[str, object], str]


def keyword(name: str, value: object) -> str:
    return f"{name}=" if value is None else f"{name}={value!r}"


_spelling = ContextVar[Spelling]("spelling", default=keyword)


def spelling() -> Spelling:
    """How the interface that is in use writes an option."""
    return _spelling.get()


@contextmanager
def options_as(spelling: Spelling) -> Iterator[None]:
    """Have sentences name options as another interface than Python does."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


@cache
def languages() -> tuple[str, ...]:
    return tuple(sorted(path.parent.name for path in FOLDER.glob("*/language.toml")))


@cache
def catalogue(topic: str, lang: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / lang / f"{topic}.toml").read_text(encoding="utf-8"))


def say(key: str, lang: str = "en", /, **values: object) -> str:
    """Fill the template at a dotted key, whose first part names the file."""
    topic, *parts = key.split(".")
    template: Any = catalogue(topic, lang)
    for part in parts:
        template = template[part]
    if isinstance(reason := values.get("reason"), str):
        values["reason"] = catalogue("language", lang)["reason"].get(reason, reason)
    return _Writer(lang).vformat(template, (), values)


def written(value: object, lang: str) -> str:
    """A value on its own, as a sentence would show it."""
    return _Writer(lang).format_field(value, "")


def number(value: float, digits: int = 3) -> str:
    """Write a number as it can be typed back in: 0.667, 4210, 1.2e-7."""
    text = f"{value + 0.0:.{digits}g}"
    mantissa, _, exponent = text.partition("e")
    if not exponent:
        return text
    return f"{value:.0f}" if 0 < int(exponent) < 6 else f"{mantissa}e{int(exponent)}"


def width(text: str) -> int:
    """The columns that text takes in a terminal."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text if not combining(letter))


class _Option(NamedTuple):
    name: str


class _Writer(Formatter):
    def __init__(self, lang: str) -> None:
        self.lang = lang
        self.marks = catalogue("language", lang)

    def get_value(self, key: Any, args: Any, kwargs: Any) -> Any:
        return _Option(key[2:]) if key.startswith("--") else kwargs[key]

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, _Option):
            return spelling()(value.name, format_spec == "True" or format_spec or None)
        if "|" in format_spec:
            return _agreeing(value, format_spec.split("|"))
        if isinstance(value, list):
            return self._join([self.format_field(item, format_spec) for item in value])
        if format_spec == "q":
            return str(self.marks["quoted"].format(text=value))
        if isinstance(value, float):
            return number(value, int(format_spec.lstrip(".") or 3))
        if isinstance(value, Integral) and not isinstance(value, bool):
            return f"{value:,}".replace(",", self.marks["thousands"])
        return str(value)

    def _join(self, items: list[str]) -> str:
        if len(items) > LONGEST_LIST:
            shown = self.marks["comma"].join(items[: LONGEST_LIST - 2])
            return say("language.more", self.lang, shown=shown, n=len(items) - LONGEST_LIST + 2)
        if len(items) < 2:
            return "".join(items)
        return str(self.marks["comma"].join(items[:-1]) + self.marks["and"] + items[-1])


def _agreeing(count: float | list[Any], forms: list[str]) -> str:
    n = len(count) if isinstance(count, list) else count
    if len(forms) == 2:
        return forms[n != 1]
    is_rounded = isinstance(n, float) and n >= 1e6  # Its last digits are not shown.
    if is_rounded or n % 100 in range(11, 15):
        return forms[2]
    return forms[0] if n % 10 == 1 else forms[1] if n % 10 in (2, 3, 4) else forms[2]
