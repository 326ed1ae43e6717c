"""Delimited text, read piece by piece.

The `csv` module is the reference reader. In a large file, Polars takes each piece that is regular
enough for the two to agree, which leaves every message and every odd line to one place.
"""

import csv
import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from math import isqrt
from typing import IO

import numpy as np

from slopewise.engine import progress
from slopewise.engine.fast.threads import IN_BROWSER
from slopewise.errors import InputError
from slopewise.tables.asides import CLOSING_ROWS, Asides, is_remark
from slopewise.tables.cells import Vocabulary, read_cells
from slopewise.tables.layout import ReadOptions, find_layout
from slopewise.tables.limits import LIMITS, enforce
from slopewise.tables.lines import Lines
from slopewise.tables.optional import has_polars
from slopewise.tables.piece import Piece, drop_closing_blanks, joined
from slopewise.tables.separator import find_separator, is_wrapped, unwrapped
from slopewise.tables.stream import read_ahead
from slopewise.tables.table import Note, Table, Words

POLARS_FROM = 2_500_000  # bytes; below this, importing Polars takes longer than it saves
HEAD = 64_000  # bytes that the layout is judged by, or else HEAD_LINES lines if those are more
HEAD_LINES = 6
PIECE = 4_000_000  # bytes


def read_text(file: IO[bytes], options: ReadOptions, size: int, whole: bool) -> Iterator[Table]:
    try:
        reader = TextReader(Lines(file, options.encoding), options, size)
        tables = reader.tables(whole)
        tables = tables if size < POLARS_FROM or whole or IN_BROWSER else read_ahead(tables)
        with progress.task("read", size) as advance, closing(tables):
            done = 0
            for table in tables:
                position = reader.source.position
                advance(position - done)
                done = position
                yield table
    except UnicodeError:
        if options.encoding:
            raise InputError("tables.wrong_encoding", encoding=options.encoding) from None
        file.seek(0)
        key = "tables.binary" if b"\0" in file.read(HEAD) else "tables.unknown_encoding"
        raise InputError(key) from None


class TextReader:
    def __init__(self, source: Lines, options: ReadOptions, size: int) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LIMITS["cell"]))
        self.source, self.size = source, size
        head = source.take(HEAD)
        while head.count(b"\n") < HEAD_LINES and (more := source.take(0)):
            head += more
        if len(re.findall(rb"[\0-\x08\x0e-\x19]", head[:1000])) > max(len(head[:1000]) / 20, 1):
            raise InputError("tables.binary")
        lines = _split(head.removeprefix("\ufeff".encode()))
        self.is_wrapped = is_wrapped(lines)
        lines = [*map(unwrapped, lines)] if self.is_wrapped else lines
        self.sep = find_separator(lines, options.sep)
        self.lines_read = 0
        starts, rows = self._parse(lines)
        self.layout = find_layout(rows, options, self.sep)
        self._head = starts[self.layout.start :], rows[self.layout.start :]
        self.vocabularies = [Vocabulary() for _ in range(self.layout.width)]
        self.asides = Asides()

    def pieces(self) -> Iterator[Piece]:
        yield self._convert(*self._head)
        fast = None
        if self.size >= POLARS_FROM and self.sep.isascii() and self.sep != " " and has_polars():
            from slopewise.tables.fast import FastReader

            fast = FastReader(self.sep, self.layout.decimals, self.vocabularies)
        # Each column costs something in each piece, so wide tables come in larger ones.
        while chunk := self.source.take(PIECE * (1 + isqrt(self.layout.width) // 8)):
            if self.is_wrapped:
                chunk = "".join(map(unwrapped, _split(chunk))).encode()
            if fast and (cells := fast.read(chunk)):
                first, rows = self.lines_read + 1, len(cells[0])
                self.lines_read += rows
                lines = np.arange(first, first + rows, dtype=np.int64)
                yield Piece(*cells, lines, np.zeros(rows, bool))
                self.lines_read += fast.trailing
            else:
                yield self._convert(*self._parse(_split(chunk)))

    def tables(self, whole: bool) -> Generator[Table, None, None]:
        """The rows as one table, or as several. The file's last rows stay together."""
        held: list[Piece] = []
        before = cells = 0
        for n, piece in enumerate(self.pieces()):
            # The head is too short to stand for the file, so it goes with the next piece.
            if not whole and n > 1 and held and np.count_nonzero(~piece.blank) >= CLOSING_ROWS:
                table = self.asides.cleared(self._joined(held, before), is_last=False)
                yield replace(table, is_whole=False)
                before, cells = before + table.rows, 0
            enforce("cells", cells := cells + len(piece.lines) * self.layout.width)
            held += [piece] if len(piece.lines) else []
        if self.layout.width == 1:
            drop_closing_blanks(held)
        if not held:
            raise InputError("tables.header_alone")
        notes = [] if self.source.is_utf8 else [Note("encoding", {"name": self.source.encoding})]
        table = self._joined(held, before)
        table = replace(table, notes=(*notes, *self.layout.notes), is_whole=not before)
        yield self.asides.cleared(table)

    def _joined(self, pieces: list[Piece], before: int) -> Table:
        numbers, codes, lines, blank = joined(pieces)
        words = {i: Words(c, [*self.vocabularies[i].labels]).compact() for i, c in codes.items()}
        header = self.layout.header
        return Table(header, numbers, words, blank=blank, lines=lines, unit="line", before=before)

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
        # Only a file's last line can lack its end.
        self._unended = starts[-1] if starts and not lines[-1].endswith("\n") else None
        return starts, rows

    def _convert(self, starts: list[int], rows: list[list[str]]) -> Piece:
        width = self.layout.width
        kept = {
            line: fitted
            for line, row in zip(starts, rows, strict=True)
            if (fitted := row if len(row) == width else self._fit(row, line))
        }
        numbers, codes = np.empty((len(kept), width), order="F"), {}
        for i, cells in enumerate(zip(*kept.values(), strict=True)):
            numbers[:, i], words = read_cells(cells, self.layout.decimals[i], self.vocabularies[i])
            if words is not None:
                codes[i] = words
        blank = np.array([not any(map(str.strip, row)) for row in kept.values()], bool)
        return Piece(numbers, codes, np.array(list(kept), np.int64), blank)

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
        is_cut = len(row) < width and line == self._unended
        if is_remark(row, may_be_cut=is_cut):
            self.asides.lines.append(line)
            return None
        key = "large.cut_short" if is_cut else "tables.ragged"
        raise InputError(key, line=str(line), found=len(row), expected=width)


def _split(chunk: bytes) -> list[str]:
    return io.StringIO(chunk.decode()).readlines()
