"""A table's cells, read but not yet judged. A large table comes as many of these, its chunks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.infer import cells
from slopewise.tables.infer.cells import MISSING, NO_WORD, Codes, Floats, Lines, Mask, fold
from slopewise.tables.infer.notation import Notation
from slopewise.tables.ledger import Ledger, Note, Part, TableError
from slopewise.tables.names import Header
from slopewise.tables.options import Hints

NO_MATRIX = np.empty((1, 0))


class Kind(StrEnum):
    """What a column is. All but the first two are reasons to leave it out."""

    NUMBER = "number"
    CATEGORY = "category"
    NAMES = "names"
    DATE = "date"
    EMPTY = "empty"
    OTHER = "other"
    CONSTANT = "constant"
    INDEX = "index"
    IDENTIFIER = "identifier"
    HIDDEN = "hidden"
    IN_TARGET = "in_target"
    DROPPED = "dropped"
    NOT_NAMED = "not_named"


class Categorical(NamedTuple):
    codes: Codes  # for each row, an index into labels or NO_WORD
    labels: list[str]

    def counts(self) -> Counter[str]:
        counts = np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.labels) + 1)
        total = Counter[str]()
        for code in np.flatnonzero(counts[1:]).tolist():
            total[self.labels[code]] += int(counts[code + 1])
        return total

    def where(self, is_chosen: Callable[[str], object]) -> Mask:
        chosen = np.array([*(bool(is_chosen(label)) for label in self.labels), False])
        return chosen.take(self.codes) if chosen.any() else np.zeros(len(self.codes), bool)

    def take(self, rows: Any) -> "Categorical":
        return Categorical(self.codes[rows], self.labels)


class Column(NamedTuple):
    numbers: Floats  # NaN where a cell is not a number
    words: Categorical | None = None  # the other cells, unless they are empty
    text: Categorical | None = None  # every cell, if `Hints.labels` asked for that
    notation: Notation = Notation()
    declared: Kind | None = None  # what the source says that it is
    excluded: Kind | None = None  # why it is used only if it is named
    fault: InputError | None = None
    inputs: tuple[int, ...] = ()  # the columns that it is derived from
    original: tuple[Any, ...] = ()  # its cells as they were, block by block, if that was asked for

    def without(self, codes: Sequence[str], values: list[float]) -> "Column":
        """The same column, with words in place of the numbers that stand for a gap."""
        if not (is_code := np.isin(self.numbers, values)).any():
            return self
        old, labels = self.words or (NO_WORD, [])
        new = len(labels) + (self.numbers[:, None] == values).argmax(axis=1)
        words = Categorical(np.where(is_code, new, old).astype(np.int32), [*labels, *codes])
        return self._replace(numbers=np.where(is_code, np.nan, self.numbers), words=words)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    header: Header
    columns: list[Column]
    #: The numbers of the first columns as one array, so that features can be a view of it.
    matrix: Floats = field(default_factory=lambda: NO_MATRIX)
    lines: Lines | None = None  # where each row is in its file
    unit: str = "row"  # or "line"
    blank: Mask | None = None  # rows that are empty, or are not data
    ledger: Ledger = Ledger()  # noqa: RUF009
    missing: frozenset[str] = MISSING  # the words that mean a gap even among text, folded
    reread: "Callable[[Hints], Table] | None" = None
    # If this is a chunk of a larger table:
    is_whole: bool = True
    part: Part = None
    before: int = 0  # the rows of that part that came earlier

    def __repr__(self) -> str:
        return f"<Table of {self.rows} rows and {len(self.names)} columns>"

    @property
    def names(self) -> list[str]:
        return self.header.names

    @property
    def rows(self) -> int:
        return len(self.columns[0].numbers)

    @property
    def is_filled(self) -> Mask:
        return np.ones(self.rows, bool) if self.blank is None else ~self.blank

    def view(self, columns: list[int]) -> Floats | None:
        """These columns without a copy, if they are plain numbers that lie side by side."""
        chosen = [self.columns[i] for i in columns]
        if not chosen or any(each.words or each.declared or each.fault for each in chosen):
            return None
        span = slice(columns[0], columns[-1] + 1)
        return self.matrix[:, span] if columns == [*range(self.matrix.shape[1])[span]] else None

    def with_blanks(self) -> "Table":
        blank = np.isnan(self.columns[0].numbers)
        for column in self.columns:
            if not blank.any():
                break
            blank &= column.words.codes == NO_WORD if column.words else True
            blank &= np.isnan(column.numbers)
        return replace(self, blank=blank)

    def with_originals(self, originals: Iterable[Any]) -> "Table":
        for i, each in enumerate(originals):
            self.columns[i] = self.columns[i]._replace(original=(each,))
        return self

    def lines_of(self, rows: Mask | list[int]) -> Lines:
        return (np.arange(self.rows) + self.before + 1 if self.lines is None else self.lines)[rows]

    def fault(self, key: str, row: int, column: int, **values: object) -> TableError:
        line = int(self.lines_of([row])[0])
        place = {"part": self.part, "unit": self.unit, "line": line, "column": self.names[column]}
        return TableError(key, **place, **values)

    def noting(self, *notes: Note) -> "Table":
        return replace(self, ledger=Ledger(notes) + self.ledger) if notes else self

    def beside(self, name: str, column: Column) -> "Table":
        if len(column.numbers) != self.rows:
            lengths = {"found": len(column.numbers), "expected": self.rows}
            raise InputError("tables.uneven", column=name, **lengths)
        header = Header([*self.header.cells, name], self.header.is_absent)
        return replace(self, header=header, columns=[*self.columns, column])

    def with_missing(self, words: Sequence[str] | None) -> "Table":
        """The same table, in which just these words and numbers mean a gap."""
        if words is None:
            return self
        table = replace(self, missing=frozenset(map(fold, words)))
        codes = {word: value for word in words if (value := cells.any_number(word)) is not None}
        if not codes:
            return table
        columns = [column.without([*codes], [*codes.values()]) for column in self.columns]
        return replace(table, columns=columns, matrix=NO_MATRIX)


def of_matrix(header: Header, columns: Sequence[Column], **fields: Any) -> Table:
    """A table whose numbers are copied into one array."""
    matrix = np.array([column.numbers for column in columns], np.float64).T
    columns = [column._replace(numbers=matrix[:, i]) for i, column in enumerate(columns)]
    return Table(header, columns, matrix, **fields)


def stacked(tables: Sequence[Table]) -> Table:
    """Consecutive blocks of a file as one table. The later have all the labels of the earlier."""
    if len(tables) == 1:
        return tables[0]
    last, rows = tables[-1], sum(table.rows for table in tables)

    def joined(name: str, out: Floats | None = None) -> Any:
        return np.concatenate([getattr(table, name) for table in tables], out=out)

    def labelled(parts: list[Categorical | None]) -> Categorical | None:
        pairs = zip(parts, tables, strict=True)
        codes = (p.codes if p else np.full(t.rows, NO_WORD, np.int32) for p, t in pairs)
        known = [*filter(None, parts)]
        return Categorical(np.concatenate([*codes]), known[-1].labels) if known else None

    matrix, columns = joined("matrix", np.empty((rows, len(last.columns)), order="F")), []
    for i, parts in enumerate(zip(*(table.columns for table in tables), strict=True)):
        words, text = labelled([p.words for p in parts]), labelled([p.text for p in parts])
        original = tuple(block for p in parts for block in p.original)
        whole = parts[-1]._replace(numbers=matrix[:, i], words=words, text=text, original=original)
        columns.append(whole)
    return replace(
        last, columns=columns, matrix=matrix, lines=joined("lines"), blank=joined("blank")
    )


@contextmanager
def within(part: Part) -> Iterator[None]:
    """Name a file or a partition in any error."""
    try:
        yield
    except InputError as error:
        raise TableError(error.key, **error.values | {"part": part}) from None
