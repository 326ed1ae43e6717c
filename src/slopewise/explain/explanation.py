"""An explanation in parts, ready to be laid out as text, in a terminal or on a page."""

import re
from dataclasses import dataclass, field
from typing import Any

from slopewise.words import width

Row = tuple[str, ...]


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
    #: Each row is a name and its values. A table's first row is its heading.
    tables: list[list[Row]] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)
    #: What goes between two sentences.
    space: str = " "
    #: Said after the tables: what was checked, and what cannot be given.
    closing: list[str] = field(default_factory=list)

    def text(self) -> str:
        parts = ["\n".join(map(printable, [self.headline, *self.story]))]
        parts += ["\n".join(map(printable, self.notes))] if self.notes else []
        parts += map("\n".join, self.lines())
        parts += ["\n".join(map(printable, self.closing))] if self.closing else []
        for each in self.advice:
            body = printable(each.cause + self.space + each.remedy).rstrip()
            arrow = f"\n  → {printable(each.arguments())}" if each.changes else ""
            parts.append(f"{each.title}\n{body}{arrow}")
        return "\n\n".join(parts)

    def lines(self) -> list[list[str]]:
        """The lines of each table. The first values of all the tables are lined up."""
        tables = [[tuple(map(printable, row)) for row in table] for table in self.tables]
        widest = max((width("".join(row[:2])) for rows in tables for row in rows), default=0)

        def line(row: Row, widths: list[int]) -> str:
            name, value, *others = row
            first = f"  {name}{' ' * (3 + widest - width(name + value))}{value}"
            rest = (" " * (3 + n - width(v)) + v for v, n in zip(others, widths, strict=True))
            return (first + "".join(rest)).rstrip()

        def lines(rows: list[Row]) -> list[str]:
            widths = [max(map(width, column)) for column in zip(*rows, strict=True)][2:]
            return [line(row, widths) for row in rows]

        return list(map(lines, tables))

    def brief(self) -> str:
        advice = [sentence for each in self.advice for sentence in (each.cause, each.remedy)]
        return printable(self.space.join([self.headline, *advice]))


def printable(text: str) -> str:
    """Show control characters as escapes, so that a user's text cannot drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
