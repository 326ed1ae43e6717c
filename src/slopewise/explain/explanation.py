"""An explanation in parts, ready to be laid out as text, in a terminal or on a page."""

import re
from dataclasses import dataclass, field
from typing import Any

from slopewise.words import width

Row = tuple[str, str]


@dataclass(frozen=True)
class Advice:
    """A finding in words. `changes` are the arguments of `fit` that its remedy sets."""

    title: str
    cause: str
    remedy: str
    changes: dict[str, Any]

    def arguments(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.changes.items())


@dataclass(frozen=True)
class Explanation:
    headline: str
    story: list[str] = field(default_factory=list)
    #: How the data was read.
    notes: list[str] = field(default_factory=list)
    #: Tables of names and values. The first row of each is its heading.
    tables: list[list[Row]] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)
    #: What goes between two sentences.
    space: str = " "

    def text(self) -> str:
        parts = ["\n".join(map(printable, [self.headline, *self.story]))]
        parts += ["\n".join(map(printable, self.notes))] if self.notes else []
        parts += map("\n".join, self.lines())
        for each in self.advice:
            body = printable(each.cause + self.space + each.remedy)
            parts.append(f"{each.title}\n{body}\n  → {printable(each.arguments())}")
        return "\n\n".join(parts)

    def lines(self) -> list[list[str]]:
        """The lines of each table, with all the values lined up."""
        tables = [[(printable(name), value) for name, value in table] for table in self.tables]
        widest = max((width(name + value) for rows in tables for name, value in rows), default=0)

        def line(name: str, value: str) -> str:
            return f"  {name}{' ' * (3 + widest - width(name + value))}{value}".rstrip()

        return [[line(*row) for row in rows] for rows in tables]

    def brief(self) -> str:
        advice = [sentence for each in self.advice for sentence in (each.cause, each.remedy)]
        return printable(self.space.join([self.headline, *advice]))


def printable(text: str) -> str:
    """Show control characters as escapes, so that a user's text cannot drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
