"""The one record of what became of each line and column of a table."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from slopewise.errors import InputError
from slopewise.words import say

MOST_LINES = 1_000  # that a note lists; it counts them all
DROPPED = {"dropped", "zero_weight", "unusable"}
SKIPPED = {"units", "totals", "remarks", "repeated_header"}

Part = str | int | None  # a file of a folder, or a partition


class Place(NamedTuple):
    """Where a row is in its source."""

    number: int
    unit: str = "row"  # or "line"
    part: Part = None

    def describe(self, lang: str = "en") -> str:
        place = say(f"tables.place.{self.unit}", lang, n=str(self.number))
        key = "tables.place.file" if isinstance(self.part, str) else "tables.place.partition"
        return place if self.part is None else say(key, lang, place=place, part=self.part)


@dataclass(frozen=True)
class Note:
    """One choice, with the lines or columns that it concerns."""

    code: str
    columns: tuple[str, ...] = ()
    values: dict[str, Any] = field(default_factory=dict)  # the rest of its sentence
    lines: tuple[int, ...] = ()
    rows: int = 0
    part: Part = None

    @classmethod
    def about(cls, code: str, lines: Any, *columns: str, **values: Any) -> list["Note"]:
        """The note on some lines, or none if there are none."""
        listed = tuple(map(int, lines[:MOST_LINES]))
        return [cls(code, columns, values, listed, len(lines))] if len(lines) else []

    def describe(self, lang: str = "en") -> str:
        lines = [*map(str, self.lines)]
        if self.rows > len(lines) > 0:
            shown = say("language.comma", lang).join(lines[:6])
            lines = [say("language.more", lang, shown=shown, n=self.rows - 6)]
        values = {"columns": [*self.columns], "lines": lines, "n": self.rows, **self.values}
        if "unit" in values:
            values["where"] = say(f"tables.places.{values['unit']}", lang, n=self.rows, lines=lines)
        if "words" in values:
            blank = say("tables.blank", lang)
            quoted = partial(say, "language.quoted", lang)
            values["words"] = [quoted(text=word) if word else blank for word in values["words"]]
        return in_part(self.part, say(f"tables.note.{self.code}", lang, **values), lang)

    def to_dict(self) -> dict[str, Any]:
        counted = {"rows": self.rows} if self.rows else {}
        placed = {} if self.part is None else {"part": self.part}
        listed = {"lines": [*self.lines], "columns": [*self.columns]}
        return {"code": self.code, **listed, **counted, **placed, **self.values}


@dataclass(frozen=True)
class Ledger:
    """Each line below the header is blank, used, dropped or skipped. Chunks' ledgers add up."""

    notes: tuple[Note, ...] = ()
    rows_used: int = 0

    @property
    def rows_dropped(self) -> int:
        return sum(note.rows for note in self.notes if note.code in DROPPED)

    @property
    def rows_skipped(self) -> int:
        return sum(note.rows for note in self.notes if note.code in SKIPPED)

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that is not used."""
        parts = ((note.code.partition("left_out.")[2], note.columns) for note in self.notes)
        return {column: reason for reason, columns in parts if reason for column in columns}

    def __add__(self, other: "Ledger") -> "Ledger":
        merged: dict[object, Note] = {}
        for note in (*self.notes, *other.notes):
            key = note.code, note.columns, note.part, None if note.rows else repr(note.values)
            if first := merged.get(key):
                lines = tuple(sorted(first.lines + note.lines)[:MOST_LINES])
                note = replace(first, lines=lines, rows=first.rows + note.rows)
            merged[key] = note
        # By line, so that the order does not depend on where the chunks were cut.
        notes = sorted(merged.values(), key=lambda note: note.lines[:1] * (note.part is None))
        return Ledger(tuple(notes), self.rows_used + other.rows_used)

    def describe(self, lang: str = "en") -> list[str]:
        return [note.describe(lang) for note in self.notes]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows_used": self.rows_used,
            "rows_dropped": self.rows_dropped,
            "rows_skipped": self.rows_skipped,
            "columns_left_out": list(self.left_out),
            "notes": [note.to_dict() for note in self.notes],
        }


class TableError(InputError):
    """Bad input, told with any `part`, the `line` and `column` of a cell, and `notes` on why."""

    def explain(self, lang: str = "en") -> str:
        values: dict[str, Any] = self.values
        fault = super().explain(lang)
        if "unit" in values:
            place = {"n": str(values["line"]), "column": values["column"]}
            fault = say(f"tables.at.{values['unit']}", lang, **place, fault=fault)
        reasons = [note.describe(lang) for note in values.get("notes", ())]
        fault = say("language.space", lang).join([fault, *reasons])
        return in_part(values.get("part"), fault, lang)


def in_part(part: object, sentence: str, lang: str) -> str:
    key = "large.in_file" if isinstance(part, str) else "large.in_partition"
    return sentence if part is None else say(key, lang, part=part, fault=sentence)
