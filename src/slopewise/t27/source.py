"""Spec text, places in it, and the errors that point at them."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from slopewise.caching import cached
from slopewise.errors import InputError
from slopewise.t27 import limits
from slopewise.words import say, width

EXCERPT_WIDTH = 100


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    text: str = ""

    @classmethod
    def of(cls, text: str, path: str) -> "Source":
        if len(text) > limits.FILE_BYTES:
            raise SpecError("t27.limit.file", cls(path).start, limit=limits.FILE_BYTES)
        return cls(path, re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))

    @classmethod
    def read(cls, path: Path) -> "Source":
        start = cls(str(path)).start
        try:
            with path.open("rb") as file:
                data = file.read(limits.FILE_BYTES + 1)
        except FileNotFoundError:
            raise SpecError("t27.file.missing", start) from None
        except OSError as error:
            raise SpecError("t27.file.unreadable", start, reason=error.strerror) from None
        if len(data) > limits.FILE_BYTES:
            raise SpecError("t27.limit.file", start, limit=limits.FILE_BYTES)
        try:
            return cls.of(data.decode(), str(path))
        except UnicodeDecodeError as error:
            readable = cls.of(data[: error.start].decode(), str(path))
            end = len(readable.text)
            raise SpecError("t27.file.not_text", Span(readable, end, end)) from None

    @property
    def start(self) -> "Span":
        return Span(self, 0, 0)

    @cached
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]


class Span(NamedTuple):
    """A stretch of source text. Lines and columns count from 1."""

    source: Source
    start: int
    end: int

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def last(self) -> "Span":
        return Span(self.source, self.end - 1, self.end)

    def through(self, other: "Span") -> "Span":
        return Span(self.source, self.start, other.end)

    def excerpt(self) -> str:
        """The line that holds the span, or a window on a long one, over a row of carets."""
        left = self.start - min(self.column - 1, EXCERPT_WIDTH // 2 + 20)
        line = printable(self.source.text[left : left + EXCERPT_WIDTH].partition("\n")[0])
        before, marked = line[: self.start - left], line[self.start - left : self.end - left]
        if not line.strip():
            return ""
        return f"{line.strip()}\n{' ' * width(before.lstrip())}{'^' * max(1, width(marked))}"

    def __repr__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


def printable(text: str) -> str:
    """Blank out control characters, so that a spec cannot drive the terminal that shows it."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


NOWHERE = Source("").start


class SpecError(InputError):
    """Something wrong in a spec, and where."""

    def __init__(self, key: str, at: Span = NOWHERE, /, **values: object) -> None:
        super().__init__(key, **values)
        self.at = at

    def message(self, lang: str = "en") -> str:
        """The sentence alone, without the place."""
        values = {
            name: value.message(lang) if isinstance(value, SpecError) else value
            for name, value in self.values.items()
        }
        return printable(say(self.key, lang, **values))

    def explain(self, lang: str = "en") -> str:
        place = str(self.at) if self.at.source.text else self.at.path
        heading = f"{printable(place)}: {self.message(lang)}"
        return "\n    ".join([heading, *self.at.excerpt().splitlines()])

    def to_dict(self, lang: str = "en") -> dict[str, object]:
        return {
            "code": self.key.removeprefix("t27."),
            "message": self.message(lang),
            "path": self.at.path,
            "line": self.at.line,
            "column": self.at.column,
        }


class RunError(SpecError):
    """A false assertion, a fault such as an overflow, or a limit reached, while a spec ran."""
