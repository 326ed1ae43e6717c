"""Delimited text, read chunk by chunk.

The `csv` module is the reference reader. In a large file, Polars takes each chunk that is regular
enough for the two to agree, which leaves every message and every odd line to one place.
"""

import csv
import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, repeat, takewhile
from math import isqrt
from typing import IO, Any

import numpy as np

from slopewise.engine import progress
from slopewise.errors import InputError
from slopewise.forking import has_polars
from slopewise.tables.chunks import read_ahead
from slopewise.tables.infer.cells import Floats, Lines, shape
from slopewise.tables.infer.dialect import find_separator, is_wrapped, spaced, unwrapped
from slopewise.tables.infer.header import find_layout
from slopewise.tables.infer.non_data_rows import NEARBY, NonDataRows, is_remark
from slopewise.tables.infer.parser import parsers_for
from slopewise.tables.ledger import Note
from slopewise.tables.limits import LIMITS, enforce
from slopewise.tables.options import ReadOptions
from slopewise.tables.read.lines import LineReader
from slopewise.tables.table import Table, of_matrix, stacked

POLARS_FROM = 2_500_000  # bytes; below this, importing Polars takes longer than it saves
HEAD = 64_000  # bytes that the layout is judged by, or else HEAD_LINES lines if those are more
HEAD_LINES = 6
CHUNK = 6_000_000  # bytes

#: Rows that are split but not parsed: their lines, and each column as a tuple or a Polars series.
Block = tuple[Lines, list[Any]]


def read_text(file: IO[bytes], options: ReadOptions, size: int, whole: bool) -> Iterator[Table]:
    try:
        reader = TextReader(file, options, size)
        with closing(reader.blocks()) as blocks:
            yield from reader.tables(blocks, whole)
    except UnicodeError:
        if options.encoding:
            raise InputError("tables.wrong_encoding", encoding=options.encoding) from None
        file.seek(0)
        key = "tables.binary" if b"\0" in file.read(HEAD) else "tables.unknown_encoding"
        raise InputError(key) from None


class TextReader:
    def __init__(self, file: IO[bytes], options: ReadOptions, size: int) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LIMITS["cell"]))
        self.size, self.options = size, options
        self.source = source = LineReader(file, options.encoding)
        head = source.take(HEAD)
        while head.count(b"\n") < HEAD_LINES and (more := source.take(0)):
            head += more
        if len(re.findall(rb"[\0-\x08\x0e-\x19]", head[:1000])) > max(len(head[:1000]) / 20, 1):
            raise InputError("tables.binary")
        lines = _lines(head.removeprefix("\ufeff".encode()))
        self.is_wrapped = is_wrapped(lines)
        lines = [*map(unwrapped, lines)] if self.is_wrapped else lines
        self.sep = find_separator(lines, options.sep)
        self.lines_read, self.remarks = 0, list[int]()
        starts, rows = self._rows(lines)
        self.layout = find_layout(rows, starts, options, self.sep)
        self.parsers = parsers_for(self.layout.header, options, self.sep)
        self.width, self._last_row, self.fast = len(self.parsers), 0, None
        self._head = self._block(starts[self.layout.start :], rows[self.layout.start :])
        if size >= POLARS_FROM and self.sep.isascii() and self.sep != " " and has_polars():
            from slopewise.tables.read.polars_text import RegularReader

            self.fast = RegularReader(self.sep, self.parsers, options.hints.keep_original)

    def blocks(self) -> Generator[Table, None, None]:
        """Polars splits without the interpreter's lock, so it can work while we parse and fit."""
        # The head and the two small blocks after it are all that a first look needs.
        blocks, done = read_ahead(self._split(), after=3) if self.fast else self._split(), 0
        with progress.task("read", self.size) as advance, closing(blocks):
            for lines, cells in blocks:
                position = self.source.position
                advance(position - done)
                done = position
                yield self._parsed(lines, cells)

    def tables(self, blocks: Iterator[Table], whole: bool) -> Iterator[Table]:
        """The rows as one table, or as several. The file's last rows stay together."""
        others = NonDataRows(self.width, self.layout.numeric, self.options.hints, self._numbers)
        held: list[Table] = []
        before = cells = 0
        for n, block in enumerate(blocks):
            # The head is too short to stand for the file, so it goes with the next block.
            if not whole and n > 1 and held and np.count_nonzero(block.is_filled) >= NEARBY:
                table = replace(stacked(held), is_whole=False, before=before)
                yield others.cleared(table, following=block)
                held, before, cells = [], before + table.rows, 0
            enforce("cells", cells := cells + block.rows * self.width)
            held += [block] if block.rows else []
        if not held:
            raise InputError("tables.header_alone")
        notes = [*self.layout.notes, *Note.about("remarks", self.remarks)]
        if not self.source.is_utf8:
            notes.insert(0, Note("encoding", values={"name": self.source.encoding}))
        table = replace(stacked(held), is_whole=not before, before=before).noting(*notes)
        yield others.cleared(table, following=None)

    def _numbers(self) -> Iterator[Floats]:
        """The whole file's numbers, read apart from this reading."""
        with self.source.rewound() as file:
            reader = TextReader(file, self.options, self.size)
            yield from (block.matrix for block in reader.blocks() if block.rows)

    def _split(self) -> Generator[Block, None, None]:
        yield self._head
        # Each column costs something in each chunk, so wide tables come in larger ones.
        size = CHUNK * (1 + isqrt(self.width) // 8)
        # The first are small, since a stream reads them twice: for a first look, and in its pass.
        sizes = chain([size // 8] * 2, repeat(size))
        for chunk in takewhile(bool, map(self.source.take, sizes)):
            if self.is_wrapped:
                chunk = "".join(map(unwrapped, _lines(chunk))).encode()
            if self.fast and (cells := self.fast.split(chunk)):
                lines = np.arange(len(cells[0]), dtype=np.int64) + self.lines_read + 1
                self._last_row = self.lines_read = int(lines[-1])
                yield lines, cells
            else:
                yield self._block(*self._rows(_lines(chunk)))

    def _parsed(self, lines: Lines, cells: list[Any]) -> Table:
        if isinstance(cells[0], tuple):
            columns = [parser.parse(each) for parser, each in zip(self.parsers, cells, strict=True)]
        else:
            assert self.fast
            columns = [*self.fast.parse(cells)]
        originals = cells if self.options.hints.keep_original else ()
        table = of_matrix(self.layout.header, columns, lines=lines, unit="line")
        return table.with_originals(originals).with_blanks()

    def _rows(self, lines: list[str]) -> tuple[list[int], list[list[str]]]:
        """Split lines into rows, reading on if the last one ends inside quotation marks."""
        lines = spaced(lines) if self.sep == " " else lines

        def feed() -> Iterator[str]:
            yield from lines
            while more := _lines(self.source.take(0)):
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

    def _block(self, starts: list[int], rows: list[list[str]]) -> Block:
        kept = {}
        for line, row in zip(starts, rows, strict=True):
            if fitted := row if len(row) == self.width else self._mended(row, line):
                kept[line], self._last_row = fitted, line
        return np.array([*kept], np.int64), [*zip(*kept.values(), strict=True)] or [()] * self.width

    def _mended(self, row: list[str], line: int) -> list[str] | None:
        """Mend a row whose length is wrong for a harmless reason; None if it is no row at all."""
        width, header = self.width, self.layout.header
        if len(row) > width and not "".join(row[width:]).strip():
            return row[:width]
        if not "".join(row).strip(" \t\x1a\0"):
            return [""] if width == 1 else None
        is_short = len(row) < width
        if is_short and not header.is_absent and not "".join(header.cells[len(row) :]).strip():
            return row + [""] * (width - len(row))
        is_cut = is_short and line == self._unended
        may_be_cut = is_cut and line == self._last_row + 1 and 0 not in self.layout.numeric
        # An address such as `#4, Oak St` begins as a comment does.
        is_comment = re.match(r"#+(\s|$)", row[0]) and (
            is_short or self.sep == " " or shape(row[-1]) != "n"
        )
        if is_comment or is_remark(row, may_be_cut):
            self.remarks.append(line)
            return None
        key = "large.cut_short" if is_cut else "tables.ragged"
        raise InputError(key, line=str(line), found=len(row), expected=width)


def _lines(chunk: bytes) -> list[str]:
    return io.StringIO(chunk.decode()).readlines()
