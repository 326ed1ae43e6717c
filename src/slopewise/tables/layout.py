"""Where the header and the data are, and how numbers are written, judged from the first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from slopewise.errors import InputError
from slopewise.tables.cells import REMARK, any_number, shape
from slopewise.tables.decimals import find_decimals
from slopewise.tables.limits import enforce
from slopewise.tables.table import Note, name_columns

Row = Sequence[str]
MOST_TITLE_ROWS = 100


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. Whatever is None is worked out from the file itself."""

    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError("tables.bad_decimal", decimal=str(self.decimal))


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int  # the index of the first row of data
    decimals: list[str]  # one mark for each column
    notes: list[Note]

    @property
    def width(self) -> int:
        return len(self.decimals)


def find_layout(rows: Sequence[Row], options: ReadOptions, sep: str = ",") -> Layout:
    filled = {i: row for i, row in enumerate(rows) if any(map(str.strip, row))}
    if not filled:
        raise InputError("tables.empty")
    enforce("columns", max(map(len, rows)))
    lines = [" ".join(row[:50]) for row in islice(filled.values(), 2 * MOST_TITLE_ROWS)]
    top = _Top(dict(islice(filled.items(), above_footer(lines))))
    at = top.header() if options.header is not False else None
    if at is None and options.header:
        at = top.first_untitled()

    notes = []
    first = top.first_untitled() if at is None else at
    if titles := sum(i < first for i in filled):
        notes.append(Note("titles", {"n": titles}))
    if at is None:
        header, start = None, first if titles else 0
        if options.header is None:
            notes.append(Note("no_header", {}))
    else:
        header, start = _uncomment(rows[at], top.width), at + 1
        if top.is_units(start):
            start += 1
            notes.append(Note("units", {}))
        body = [row for i, row in top.rows.items() if i >= start]
        if sep in " \t" and _lacks_index_name(header, body):
            header = ["", *header]
        if at and sum(bool(cell.strip()) for cell in rows[at - 1]) > 1:
            header = _merged_down(rows[at - 1], header, body)

    names = name_columns(header or [""] * len(rows[first]))
    columns = list(islice(zip_longest(*rows[start:], fillvalue=""), len(names)))
    columns += [()] * (len(names) - len(columns))
    decimals = find_decimals(dict(zip(names, columns, strict=True)), options.decimal, sep)
    if any(mark == "," and "," in "".join(c) for mark, c in zip(decimals, columns, strict=True)):
        notes.append(Note("decimal_comma", {}))
    if percents := [name for name, c in zip(names, columns, strict=True) if _has_percents(c)]:
        notes.append(Note("percent", {"columns": percents}))
    return Layout(header, start, decimals, notes)


def _uncomment(header: Row, width: int) -> Row:
    """NumPy writes its header as a comment."""
    if header[0] == "#" and len(header) > width:
        return header[1:]
    return [header[0].removeprefix("# "), *header[1:]]


def _lacks_index_name(header: Row, body: list[Row]) -> bool:
    """R writes row labels with no cell above them."""
    if not body or any(len(row) != len(header) + 1 or not row[-1].strip() for row in body):
        return False
    return _counts_rows(body) or len({row[0] for row in body if shape(row[0]) == "w"}) == len(body)


def _merged_down(above: Row, header: Row, body: list[Row]) -> Row:
    """A name in a cell that spans two rows is saved in the upper one."""
    if len(above) != len(header):
        return header
    names = [name if name.strip() else upper for upper, name in zip(above, header, strict=True)]
    return [header[0], *names[1:]] if _counts_rows(body[:50]) else names


def _counts_rows(body: list[Row]) -> bool:
    """Whether the first column holds row numbers, which are whole and only rise."""
    numbers = [int(row[0]) for row in body if re.fullmatch("[0-9]{1,9}", row[0])]
    return len(numbers) == len(body) and numbers == sorted(set(numbers))


def above_footer(lines: Sequence[str]) -> int:
    """How many lines come before any remarks at the end, which could outnumber a short table."""
    has_numbers = [bool(re.search(r"\d", line)) and not re.match(REMARK, line) for line in lines]
    ends = (n for n in range(len(lines), 2, -1) if has_numbers[n - 1] and has_numbers[n - 2])
    return next(ends, len(lines))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest length of the later rows, which are past any title."""
    counts = Counter(map(len, rows[len(rows) // 2 :]))
    return max(counts, key=lambda width: (counts[width], width))


class _Top:
    """The first rows that are not blank, by index, set against the columns that hold numbers."""

    def __init__(self, rows: dict[int, Row]) -> None:
        self.rows = rows
        self.width = usual_width(list(rows.values()))
        self.shapes = {i: "".join(map(shape, row)).ljust(self.width) for i, row in rows.items()}
        later = list(self.shapes.values())[len(rows) // 2 :]
        self.numeric = [
            i
            for i, column in enumerate(zip(*later, strict=False))
            if column.count("n") >= max(column.count("w"), 1)
        ]

    def header(self) -> int | None:
        above = []
        for i in self._past_preamble():
            if self._is_data(i):
                break
            if not self._is_title(i) and (self._count(i, "w") or not self.numeric):
                above.append(i)
        if above and self.numeric:
            return max(above, key=self._header_rank)
        first = self.first_untitled()
        return first if self._names_columns(first) else None

    def first_untitled(self) -> int:
        return next((i for i in self.rows if not self._is_title(i)), next(iter(self.rows)))

    def is_units(self, i: int) -> bool:
        if i not in self.rows or "n" in self.shapes[i] or len(self.numeric) < 2:
            return False
        return self._count(i, "w") > 1 or self._count(i, "w") == self.shapes[i].count("w") == 1

    def _count(self, i: int, letter: str) -> int:
        """How many such cells a row has in the columns of numbers."""
        return sum(self.shapes[i][column] == letter for column in self.numeric)

    def _is_title(self, i: int) -> bool:
        row = self.rows[i]
        if len(row) == 1 < self.width:
            return self.shapes[i][0] != "n"
        lone = self.shapes[i].strip() == "w" and not any(map(str.strip, row[1:]))
        return lone and self.width > 1 and (self._count(i, "w") > 0 or i == min(self.rows))

    def _is_data(self, i: int) -> bool:
        row, words = self.rows[i], self._count(i, "w")
        if (
            2 * sum(bool(cell.strip()) for cell in row) <= self.width
            or self._count(i, "n") <= words
        ):
            return False
        # Beside a word, numbers in order are names, as years are; otherwise the word is a slip.
        values = [any_number(cell) or 0.0 for cell in row if shape(cell) == "n"]
        if len(values) > 5 or min(values, default=0) >= 1900:
            values = min(values, values[::-1])
        return not words or values != sorted(set(values))

    def _past_preamble(self) -> list[int]:
        """Skip details such as `Year,2024` that a blank row parts from a wordier header."""
        indices, most_words, numbers = list(self.rows), 0, False
        for n, i in enumerate(indices):
            words = self.shapes[i].count("w")
            parted = n and i - 1 not in self.rows and self._count(i, "w")
            if parted and "n" not in self.shapes[i] and words >= most_words + numbers:
                return indices[n:]
            most_words, numbers = max(most_words, words), numbers or "n" in self.shapes[i]
        return indices

    def _header_rank(self, i: int) -> tuple[bool, int, bool]:
        row = self.rows[i]
        named = sum(bool(cell.strip()) for cell in row[1:])  # an index column has no name
        return len(row) == self.width, named, not row[0].startswith("#")

    def _names_columns(self, i: int) -> bool:
        """Whether a row is a header even though none of its words stands over a number."""
        row, below = self.rows[i], [row for j, row in self.rows.items() if j > i]
        if not self.numeric:
            pairs = (pair for other in below for pair in zip(row, other, strict=False))
            return not any(name.strip() and name == cell for name, cell in pairs)
        tops = [row[column].strip() for column in self.numeric if column < len(row)]
        tops = tops[1:] if tops and not tops[0] else tops
        if not below or len(tops) < 2:
            return False
        if tops == [str(n) for n in range(len(tops))]:  # as pandas names the columns of an array
            return not row[0] or (len(tops) > 2 and all("." in "".join(r) for r in below))
        years = all(re.fullmatch(r"(19|20)\d\d", top) for top in tops)
        return (
            years and tops == sorted(set(tops)) and int(tops[-1]) - int(tops[0]) <= 10 * len(tops)
        )


def _has_percents(cells: Row) -> bool:
    return any("%" in cell and shape(cell) == "n" for cell in cells)
