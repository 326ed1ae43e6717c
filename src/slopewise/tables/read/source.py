"""Opening a file or a folder, and knowing a format by its first bytes."""

import io
import os
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from slopewise.engine import progress
from slopewise.errors import InputError
from slopewise.forking import has_polars
from slopewise.tables.chunks import Scratch
from slopewise.tables.ledger import Ledger, Note
from slopewise.tables.limits import enforce
from slopewise.tables.names import Header
from slopewise.tables.options import ReadOptions
from slopewise.tables.read.delimited import read_text
from slopewise.tables.read.lines import BLOCK
from slopewise.tables.table import NO_MATRIX, Table, within

GZIP, PARQUET = b"\x1f\x8b", rb"PAR1[^\s -~]"  # a column may be named PAR1
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
OTHER_BINARIES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-", b"\xfd7zXZ", GZIP)
PART = r"(?i)[^._].*\.(csv|tsv|parquet|parq|pq|part)(\.gz)?"
STREAM_FROM = 32_000_000  # bytes of text, or of a Parquet file's numbers

Tables = Generator[Table, None, None]


class File:
    """A path, "-" for standard input, or a file's bytes. It can be read more than once."""

    def __init__(self, source: str | os.PathLike[Any] | bytes | bytearray) -> None:
        self.source = source
        self.name = "" if isinstance(source, bytes | bytearray) else os.fsdecode(source)
        self.path = Path(os.path.expanduser(self.name)).absolute()  # noqa: PTH111, Path's can raise
        self._copy: Scratch | None = None  # of a pipe, or of gzip's output
        self._stamp: tuple[int, int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_copy": None}

    @property
    def is_folder(self) -> bool:
        return self.name not in ("", "-") and os.path.isdir(self.path)  # noqa: PTH112

    def tables(self, options: ReadOptions, whole_up_to: int | None = None) -> Tables:
        """The table in chunks, or a small one as a single chunk."""
        most = STREAM_FROM if whole_up_to is None else whole_up_to
        if self.is_folder:
            raise InputError("tables.folder", path=self.name)
        try:
            with ExitStack() as stack:
                yield from _read(self._open(stack), options, most)
        except FileNotFoundError:
            raise InputError("tables.no_file", path=self.name) from None
        except OSError as error:
            raise InputError("tables.unreadable", path=self.name, reason=error.strerror) from None

    def forget(self) -> None:
        self._copy = None

    def _open(self, stack: ExitStack) -> IO[bytes]:
        if self._copy:
            return self._copy.file
        file: IO[bytes]
        if isinstance(self.source, bytes | bytearray):
            file = io.BytesIO(self.source)
        elif self.source == "-":
            if sys.stdin is None or sys.stdin.closed:
                raise InputError("tables.no_input")
            file = self._copied(sys.stdin.buffer)
        elif "\0" in self.name or not self.name:
            raise FileNotFoundError(self.path)
        else:
            file = stack.enter_context(self.path.open("rb"))
            status = os.fstat(file.fileno())
            if self._stamp not in (None, stamp := (status.st_size, status.st_mtime_ns)):
                raise InputError("large.changed", path=self.name)
            self._stamp = stamp
            file = file if file.seekable() else self._copied(file)
        is_packed = file.read(len(GZIP)) == GZIP
        file.seek(0)
        if not is_packed:
            return file
        import gzip
        import zlib

        try:
            with gzip.open(file) as stream:
                return self._copied(stream, "gzip")
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError("tables.damaged", format="gzip") from None

    def _copied(self, stream: io.BufferedIOBase | IO[bytes], limit: str | None = None) -> IO[bytes]:
        copy, unbroken = Scratch(), 0
        with progress.task("read") as advance:
            while block := stream.read(BLOCK):
                with copy.writing() as file:
                    file.write(block)
                advance()
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
                enforce("line", unbroken)
                if limit:
                    enforce(limit, file.tell())
        self._copy = copy
        copy.file.seek(0)
        return copy.file


class Folder:
    """The parts of one table, in the order of their names."""

    def __init__(self, path: Path) -> None:
        try:
            names = [each.name for each in path.iterdir() if re.fullmatch(PART, each.name)]
        except OSError as error:
            raise InputError("tables.unreadable", path=str(path), reason=error.strerror) from None
        if not names:
            raise InputError("large.no_parts", path=str(path))
        names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(30), name))
        self.files = {name: File(path / name) for name in names}

    def tables(self, options: ReadOptions) -> Tables:
        first, listing = None, Note("parts", values={"files": [*self.files]})
        with progress.task("read", len(self.files)) as advance:
            for name, file in self.files.items():
                try:
                    with within(name), closing(file.tables(options, whole_up_to=0)) as tables:
                        for table in tables:
                            notes, first = [] if first else [listing], first or (name, table.header)
                            yield _as_part(table, name, *first).noting(*notes)
                except InputError as error:
                    if error.key != "tables.header_alone":  # Parallel writers leave empty parts.
                        raise
                file.forget()
                advance()
        if not first:
            raise InputError("tables.header_alone")


def _as_part(table: Table, part: str, first_part: str, first: Header) -> Table:
    """A chunk that knows its file, with its columns in the order of the first file's."""
    notes = tuple(replace(note, part=part) if note.lines else note for note in table.ledger.notes)
    table = replace(table, part=part, ledger=Ledger(notes), is_whole=False)
    if table.names == first.names:
        return table
    if odd := [n for n in first.names + table.names if (n in first.names) != (n in table.names)]:
        raise InputError("large.columns_differ", first=first_part, columns=odd)
    columns = [table.columns[table.header.require(name)] for name in first.names]
    return replace(table, header=first, columns=columns, matrix=NO_MATRIX)


def _read(file: IO[bytes], options: ReadOptions, whole_up_to: int) -> Tables:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    magic = file.read(8)
    file.seek(0)
    if re.match(PARQUET, magic):
        with _by_polars("Parquet"):
            from slopewise.tables.read.parquet import read_parquet

            yield from read_parquet(file, options, whole_up_to)
    elif magic.startswith(WORKBOOKS):
        with _by_polars("Excel"):
            from slopewise.tables.read.workbook import read_workbook

            yield read_workbook(file, options)
    elif magic.startswith(OTHER_BINARIES):
        raise InputError("tables.binary")
    else:
        yield from read_text(file, options, size, size <= whole_up_to)


@contextmanager
def _by_polars(format: str) -> Iterator[None]:
    """Damage surfaces as any kind of exception, even as a Rust panic, which is no Exception."""
    if not has_polars():
        raise InputError("tables.forked" if find_spec("polars") else "tables.text_only")
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError, ImportError):
        raise
    except BaseException as error:
        raise InputError("tables.damaged", format=format) from error
