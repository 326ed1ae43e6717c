"""A table's cells, read but not yet judged."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slopewise.caching import cached
from slopewise.errors import InputError
from slopewise.tables.cells import NO_WORD, Codes, Floats, Mask, Places, fold, tidy
from slopewise.words import say


class Note(NamedTuple):
    """A sentence under `tables.note`, not yet in any language."""

    key: str
    values: dict[str, Any]


class Words(NamedTuple):
    """The cells of one column that are neither numbers nor missing."""

    codes: Codes  # for each row, an index into labels or NO_WORD
    labels: list[str]

    def counts(self) -> NDArray[np.intp]:
        """How many cells have each label."""
        return np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.labels) + 1)[1:]

    def compact(self) -> "Words":
        """The same cells, without the labels that none of them has."""
        present = self.counts() > 0
        if present.all():
            return self
        codes = np.append(present.cumsum() - 1, NO_WORD).astype(np.int32)[self.codes]
        return Words(codes, [self.labels[code] for code in np.flatnonzero(present)])


class CellError(InputError):
    """Bad input in one cell, told together with the cell's place."""

    def explain(self, lang: str = "en") -> str:
        place = {"n": str(self.values["line"]), "column": self.values["column"]}
        fault = say(f"tables.at.{self.values['unit']}", lang, **place, fault=super().explain(lang))
        return _in_part(self.values["part"], fault, lang)


class PartError(InputError):
    """Bad input in one file of a folder, or in one partition."""

    def explain(self, lang: str = "en") -> str:
        return _in_part(self.values["part"], super().explain(lang), lang)


@contextmanager
def within(part: str | int) -> Iterator[None]:
    """Name a file or a partition in any error."""
    try:
        yield
    except InputError as error:
        raise PartError(error.key, **error.values | {"part": part}) from None


def _in_part(part: object, fault: str, lang: str) -> str:
    key = "large.in_file" if isinstance(part, str) else "large.in_partition"
    return fault if part is None else say(key, lang, part=part, fault=fault)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """All numbers in one matrix, so that features can be a view of it, and words beside it."""

    header: Sequence[str] | None
    numbers: Floats  # NaN where a cell is missing or a word
    words: dict[int, Words] = field(default_factory=dict)
    declared: dict[int, str] = field(default_factory=dict)  # kinds that a frame's dtypes settle
    blank: Mask | None = None  # rows of a file that have nothing in them
    lines: Places | None = None  # where each row is in its file
    unit: Literal["line", "row"] = "row"
    notes: tuple[Note, ...] = ()
    apart: list[Floats] = field(default_factory=list)  # more columns, kept so to spare a copy
    decimals: dict[int, str] = field(default_factory=dict)  # the marks in a frame's text
    # If this is a piece of a larger table:
    is_whole: bool = True
    part: str | int | None = None  # its file in a folder, or its partition
    before: int = 0  # the rows of that file that came earlier

    def __repr__(self) -> str:
        return f"<Table of {self.rows} rows and {len(self.names)} columns>"

    @property
    def rows(self) -> int:
        return len(self.numbers)

    @cached
    def filled(self) -> int:
        """The number of rows that are not blank."""
        return self.rows - (0 if self.blank is None else int(np.count_nonzero(self.blank)))

    def column(self, index: int) -> Floats:
        width = self.numbers.shape[1]
        return self.numbers[:, index] if index < width else self.apart[index - width]

    @cached
    def names(self) -> list[str]:
        return name_columns(self.header or [""] * self.numbers.shape[1])

    def unnamed(self, column: int) -> bool:
        return self.header is None or not tidy(self.header[column])

    def is_index(self, column: int) -> bool:
        """Whether this is the column of row labels that pandas and R write without a name."""
        if column == 0 and self.header is not None and self.unnamed(0):
            return True
        return bool(re.fullmatch(r"Unnamed: 0(\.\d+)?|__index_level_\d+__", self.names[column]))

    def find(self, name: object) -> int | None:
        """A column by its name as typed or, failing that, as loosely as leaves only one."""
        text = str(name)
        if text in self._positions:
            return self._positions[text]
        if self.header is None and f"column{text}" in self._positions:
            return self._positions[f"column{text}"]
        return self._loose_positions.get(_loosely(text))

    def rejoined(self, names: Iterable[str]) -> list[str]:
        """Mend a list that was cut at the commas inside its names, as `Area, m2` would be."""
        pieces, mended = list(names), []
        while pieces:
            joined = (
                ", ".join(map(str, pieces[:end])) for end in range(1, min(len(pieces), 5) + 1)
            )
            ends = [end for end, name in enumerate(joined, 1) if self.find(name) is not None]
            is_cut = ends and any(self.find(piece) is None for piece in pieces[: ends[-1]])
            end = ends[-1] if is_cut else 1
            mended.append(", ".join(map(str, pieces[:end])) if is_cut else pieces[0])
            del pieces[:end]
        return mended

    def require(self, name: object) -> int:
        if (column := self.find(name)) is not None:
            return column
        from difflib import get_close_matches

        spelled = {fold(known): known for known in self.names}
        wanted = fold(str(name))
        near = get_close_matches(wanted, spelled, 1) or [s for s in spelled if wanted in s]
        if near:
            raise InputError("tables.column_misspelt", column=str(name), nearest=spelled[near[0]])
        raise InputError("tables.column_unknown", column=str(name), columns=self.names)

    def fault(self, key: str, row: int, column: int, **values: object) -> CellError:
        line = int(self.before + row + 1 if self.lines is None else self.lines[row])
        place = {"part": self.part, "unit": self.unit, "line": line, "column": self.names[column]}
        return CellError(key, **place, **values)

    def packed(self) -> "Table":
        """The same table, with all its numbers in the one matrix."""
        return self.reordered([*range(len(self.names))]) if self.apart else self

    def reordered(self, order: list[int]) -> "Table":
        return replace(
            self,
            header=self.header and [self.header[i] for i in order],
            numbers=np.array([self.column(i) for i in order], np.float64).T,
            apart=[],
            words={new: self.words[i] for new, i in enumerate(order) if i in self.words},
            declared={new: self.declared[i] for new, i in enumerate(order) if i in self.declared},
        )

    def beside(self, other: "Table") -> "Table":
        """This table, with the columns of another of the same height after its own."""
        if other.rows != self.rows:
            lengths = {"found": other.rows, "expected": self.rows}
            raise InputError("tables.uneven", column=other.names[0], **lengths)
        first = len(self.names)
        words = self.words | {first + i: each for i, each in other.words.items()}
        header = [*(self.header or self.names), *other.names]
        return replace(self, header=header, words=words, apart=[*self.apart, *other.numbers.T])

    @cached
    def _positions(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @cached
    def _loose_positions(self) -> dict[str, int]:
        keys = [_loosely(name) for name in self.names]
        counts = Counter(keys)
        return {key: column for column, key in enumerate(keys) if counts[key] == 1}


def name_columns(header: Sequence[str]) -> list[str]:
    return distinct([tidy(cell) or f"column{n}" for n, cell in enumerate(header, 1)])


def distinct(names: list[str]) -> list[str]:
    """Number each repeat of a name: x, x (2), x (3)."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            name = f"{name} ({seen[name]})"
        result.append(name)
    return result


def _loosely(name: str) -> str:
    return re.sub("[ _]", "", fold(name))
