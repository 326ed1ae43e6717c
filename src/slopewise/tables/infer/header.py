"""Where the header and the data are, judged from the first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from slopewise.errors import InputError
from slopewise.tables.infer.cells import any_number, fold, shape
from slopewise.tables.infer.non_data_rows import REMARK
from slopewise.tables.ledger import Note
from slopewise.tables.limits import enforce
from slopewise.tables.names import Header
from slopewise.tables.options import Hints, ReadOptions

Row = Sequence[str]
MOST_TITLE_ROWS = 100
UNDERLINE = r"[-–—=:+ ]+"


class Layout(NamedTuple):
    header: Header
    start: int  # the index of the first row of data
    numeric: list[int]  # the columns that hold numbers
    notes: list[Note]


def find_layout(
    rows: Sequence[Row], lines: Sequence[int], options: ReadOptions, sep: str = ","
) -> Layout:
    filled = {i: row for i, row in enumerate(rows) if any(map(str.strip, row))}
    if not filled:
        raise InputError("tables.empty")
    enforce("columns", max(map(len, rows)))
    texts = [" ".join(row[:50]) for row in islice(filled.values(), 2 * MOST_TITLE_ROWS)]
    top = _FirstRows(dict(islice(filled.items(), above_footer(texts))))
    at = top.header() if options.header is not False else None
    if at is None and options.header:
        at = top.first_untitled()
    names, span = ([], range(0)) if at is None else top.names(at, sep)
    is_predicting = bool(options.hints.needed)
    if is_predicting and options.header is None:
        names, span = _for_model(filled, names, span, options.hints)

    if span:
        first, start, header = span.start, span.stop, Header(names)
    else:
        is_full = (i for i, row in filled.items() if len(row) >= top.width)
        first = next(is_full) if is_predicting else top.first_untitled()
        start, header = first * (first > min(filled)), Header([""] * len(rows[first]), True)
    notes = Note.about("titles", [lines[i] for i in filled if i < first])
    notes += [Note("no_header")] * (not span and options.header is None)
    if span and not is_predicting:
        start = top.past_units(start)
        notes += Note.about("units", lines[span.stop : start])
    return Layout(header, start, top.numeric, notes)


def _for_model(rows: dict[int, Row], names: Row, span: range, hints: Hints) -> tuple[Row, range]:
    """A model knows its columns and categories, which tell a header from a row of data."""
    others = ((row, range(i, i + 1)) for i, row in islice(rows.items(), MOST_TITLE_ROWS))
    for cells, place in [(names, span), *others]:
        if len(cells) >= len(hints.needed) and None not in map(Header(cells).find, hints.needed):
            return cells, place
    has_column = any(Header(names).find(name) is not None for name in hints.needed)
    is_data = not has_column and not hints.categories.isdisjoint(map(fold, names))
    return ([], range(0)) if is_data else (names, span)


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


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


def _joined(upper: Row, lower: Row) -> Row:
    """Names from two rows. A name that spans several columns is saved in the first."""
    names, group = [], ""
    for above, below in zip(map(str.strip, upper), map(str.strip, lower), strict=True):
        group = (above or group) if below else ""
        names.append(f"{group} {below}".strip() if below and below != group else above)
    return names


def _are_unclear(names: Row, others: Row) -> bool:
    """Whether another row has a name for a column whose own is missing or repeated."""
    counts = Counter(map(str.strip, names)) + Counter(["", ""])
    pairs = zip(names[1:], others[1:], strict=False)
    return len(names) == len(others) and any(counts[a.strip()] > 1 and b.strip() for a, b in pairs)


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


class _FirstRows:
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

    def names(self, at: int, sep: str) -> tuple[Row, range]:
        """The columns' names, and the rows that they take."""
        names, above = _uncomment(self.rows[at], self.width), self.rows.get(at - 1, [])
        start = self.past_units(at + 1)
        body = [row for i, row in self.rows.items() if i >= start]
        if sep in " \t" and _lacks_index_name(names, body):
            return ["", *names], range(at, at + 1)
        if self._has_no_numbers(at + 1) and _are_unclear(names, self.rows[at + 1]):
            return _joined(names, self.rows[at + 1]), range(at, at + 2)
        if len(above) != len(names) or _filled(above) < 2:
            return names, range(at, at + 1)
        if len(named := [*filter(str.strip, names)]) > len(set(named)):
            return _joined(above, names), range(at - 1, at + 1)
        # A name in a cell that spans two rows is saved in the upper one.
        merged = [name if name.strip() else upper for upper, name in zip(above, names, strict=True)]
        merged[0] = names[0] if _counts_rows(body[:50]) else merged[0]
        return merged, range(at - (merged != [*names]), at + 1)

    def first_untitled(self) -> int:
        return next((i for i in self.rows if not self._is_title(i)), next(iter(self.rows)))

    def past_units(self, i: int) -> int:
        """The row after any units and any line of dashes that begin here."""
        i += self._is_units(i)
        # In a table without numbers, + and - may be the data.
        return i + bool(self.numeric and re.fullmatch(UNDERLINE, "".join(self.rows.get(i, ""))))

    def _is_units(self, i: int) -> bool:
        if not self._has_no_numbers(i) or len(self.numeric) < 2:
            return False
        return self._count(i, "w") > 1 or self._count(i, "w") == self.shapes[i].count("w") == 1

    def _has_no_numbers(self, i: int) -> bool:
        return i in self.rows and "n" not in self.shapes[i] and self._count(i, "w") > 0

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
        if 2 * _filled(row) <= self.width or self._count(i, "n") <= words:
            return False
        if not words:
            return True
        # Beside a word, numbers in order are names, as years are; otherwise the word is a slip.
        values = [any_number(cell) or 0.0 for cell in row if shape(cell) == "n"]
        if len(values) > 5 or min(values, default=0) >= 1900:
            values = min(values, values[::-1])
        return values != sorted(set(values))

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
        # The first cell does not count, since an index column has no name.
        return len(row) == self.width, _filled(row[1:]), not row[0].startswith("#")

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
        if not all(top.isdecimal() and len(top) < 10 for top in tops):
            return False
        steps = {b - a for a, b in pairwise(map(int, tops))}
        if all(re.fullmatch(r"(19|20)\d\d", top) for top in tops):
            return min(steps) > 0 and int(tops[-1]) - int(tops[0]) <= 10 * len(tops)
        # Doses or wavelengths rise, beside a name for the first column, far from their values.
        is_named = shape(row[0]) == "w" and all(other[0] != row[0] for other in below)
        far = sum(_is_far(row, below, column) for column in self.numeric)
        enough = 1 if len(steps) == 1 and len(tops) > 2 else len(tops)  # Even steps are evidence.
        return is_named and min(steps) > 0 and len(below) > 2 and far >= enough


def _is_far(row: Row, below: list[Row], column: int) -> bool:
    cells = (cell for each in (row, *below) for cell in each[column : column + 1])
    top, *values = [value for value in map(any_number, cells) if value is not None] or [0.0]
    low, high = min(values, default=top), max(values, default=top)
    return not 2 * low - high <= top <= 2 * high - low
