"""Delimited text, read piece by piece.

The `csv` module is the reference reader. In a large file, Polars takes each piece that is regular
enough for the two to agree, which leaves every message and every odd line to one place.
"""

import csv
import io
from collections.abc import Iterator
from importlib.util import find_spec
from typing import IO, NamedTuple

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.cells import NO_WORD, Codes, Floats, Mask, Vocabulary, read_cells
from slopewise.tables.decoding import Lines
from slopewise.tables.layout import ReadOptions, find_layout
from slopewise.tables.limits import LIMITS, enforce
from slopewise.tables.separator import find_separator
from slopewise.tables.table import Note, Table, Words

POLARS_FROM = 2_500_000  # bytes; below this, importing Polars takes longer than it saves
HEAD = 64_000  # bytes that the layout is judged by, or else HEAD_LINES lines if those are more
HEAD_LINES = 6
PIECE = 4_000_000  # bytes


class Piece(NamedTuple):
    """Consecutive rows of a file."""

    numbers: list[Floats]  # one array for each column
    codes: dict[int, Codes]
    lines: Codes
    blank: Mask


def read_text(file: IO[bytes], options: ReadOptions) -> Table:
    try:
        return TextReader(Lines(file, options.encoding), options).table()
    except UnicodeError:
        if options.encoding:
            raise InputError("tables.wrong_encoding", encoding=options.encoding) from None
        raise InputError("tables.unknown_encoding") from None


class TextReader:
    def __init__(self, source: Lines, options: ReadOptions) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LIMITS["cell"]))
        self.source = source
        head = source.take(HEAD)
        while head.count(b"\n") < HEAD_LINES and (more := source.take(0)):
            head += more
        lines = _split(head.removeprefix("\ufeff".encode()))
        self.sep = find_separator(lines, options.sep)
        self.lines_read = 0
        starts, rows = self._parse(lines)
        self.layout = find_layout(rows, options, self.sep)
        self._head = starts[self.layout.start :], rows[self.layout.start :]
        self.vocabularies = [Vocabulary() for _ in range(self.layout.width)]

    def pieces(self) -> Iterator[Piece]:
        yield self._convert(*self._head)
        fast = None
        large = self.source.size >= POLARS_FROM and find_spec("polars")  # a browser has none
        if large and self.sep.isascii() and self.sep != " ":
            from slopewise.tables.fast import FastReader

            fast = FastReader(self.sep, self.layout.decimals, self.vocabularies)
        # Each column costs something in each piece, so wide tables come in larger ones.
        while chunk := self.source.take(PIECE * (1 + self.layout.width // 2000)):
            if fast and (cells := fast.read(chunk)):
                first, rows = self.lines_read + 1, len(cells[0][0])
                self.lines_read += rows
                lines = np.arange(first, first + rows, dtype=np.int32)
                yield Piece(*cells, lines, np.zeros(rows, bool))
                self.lines_read += fast.trailing
            else:
                yield self._convert(*self._parse(_split(chunk)))

    def table(self) -> Table:
        width, starts = self.layout.width, self._head[0]
        most = self.source.most - (starts[0] - 1 if starts else self.lines_read)
        most = min(most, self.source.size // max(width - 1, 1))
        enforce("cells", most * width)
        numbers = np.empty((most, width), order="F")
        lines, blank = np.empty(most, np.int32), np.empty(most, bool)
        codes: dict[int, Codes] = {}
        end = 0
        for piece in self.pieces():
            rows = slice(end, end := end + len(piece.lines))
            lines[rows], blank[rows] = piece.lines, piece.blank
            for column, values in enumerate(piece.numbers):
                numbers[rows, column] = values
            for column, part in piece.codes.items():
                if column not in codes:
                    codes[column] = np.full(most, NO_WORD, np.int32)
                codes[column][rows] = part
        if not end or (width == 1 and blank[:end].all()):
            raise InputError("tables.header_alone")
        if width == 1:  # empty lines count as rows, but not those that only end the file
            end -= int(np.argmin(blank[:end][::-1]))
        words = {i: Words(c[:end], list(self.vocabularies[i].labels)) for i, c in codes.items()}
        notes = [] if self.source.is_utf8 else [Note("encoding", {"name": self.source.encoding})]
        return Table(
            self.layout.header,
            numbers[:end],
            words,
            blank=blank[:end],
            lines=lines[:end],
            unit="line",
            notes=(*notes, *self.layout.notes),
        ).without_totals()

    def _parse(self, lines: list[str]) -> tuple[list[int], list[list[str]]]:
        """Split lines into rows, reading on if the last one ends inside quotation marks."""

        def feed() -> Iterator[str]:
            yield from lines
            while more := _split(self.source.take(0)):
                lines.extend(more)
                yield from more

        reader = csv.reader(feed(), delimiter=self.sep, skipinitialspace=True)
        starts, rows, done = [], [], 0
        try:
            while done < len(lines):
                row = next(reader)
                if reader.line_num > done + 1 or (row and row[-1].endswith("\n")):
                    # A cell may span lines, but a stray quotation mark must not swallow rows.
                    spanned = lines[done : reader.line_num]
                    next(csv.reader(spanned, reader.dialect, strict=True))
                starts.append(self.lines_read + done + 1)
                rows.append(row)
                done = reader.line_num
        except csv.Error:
            line = str(self.lines_read + done + 1)
            if '"' in lines[done]:
                raise InputError("tables.open_quote", line=line, limit=LIMITS["cell"]) from None
            raise InputError("tables.limit.cell", limit=LIMITS["cell"]) from None
        self.lines_read += done
        return starts, rows

    def _convert(self, starts: list[int], rows: list[list[str]]) -> Piece:
        width = self.layout.width
        kept = {
            line: fitted
            for line, row in zip(starts, rows, strict=True)
            if (fitted := row if len(row) == width else self._fit(row, line))
        }
        numbers, codes = [], {}
        for i, cells in enumerate(zip(*kept.values(), strict=True)):
            values, words = read_cells(cells, self.layout.decimals[i], self.vocabularies[i])
            numbers.append(values)
            if words is not None:
                codes[i] = words
        blank = np.array([not any(map(str.strip, row)) for row in kept.values()], bool)
        return Piece(numbers, codes, np.array(list(kept), np.int32), blank)

    def _fit(self, row: list[str], line: int) -> list[str] | None:
        """Mend a row whose length is wrong for a harmless reason; None if it is no row at all."""
        width, header = self.layout.width, self.layout.header
        if len(row) > width and not "".join(row[width:]).strip():
            return row[:width]
        if not "".join(row).strip(" \t\x1a\0"):
            return [""] if width == 1 else None
        if row[0].startswith(("#", "```")):
            return None
        if len(row) < width and header and not "".join(header[len(row) :]).strip():
            return row + [""] * (width - len(row))
        raise InputError("tables.ragged", line=str(line), found=len(row), expected=width)


def _split(chunk: bytes) -> list[str]:
    return io.StringIO(chunk.decode()).readlines()
