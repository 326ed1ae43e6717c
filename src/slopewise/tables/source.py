"""Opening a source, and knowing its format by its first bytes."""

import io
import os
import re
import sys
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import IO, Any

from slopewise.engine import progress
from slopewise.errors import InputError
from slopewise.tables import frames
from slopewise.tables.layout import ReadOptions
from slopewise.tables.limits import enforce
from slopewise.tables.lines import BLOCK
from slopewise.tables.optional import has_polars
from slopewise.tables.stream import Scratch
from slopewise.tables.table import Note, Table, within
from slopewise.tables.text import read_text

GZIP, PARQUET = b"\x1f\x8b", rb"PAR1[^\s -~]"  # a column may be named PAR1
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
OTHER_BINARIES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-", b"\xfd7zXZ", GZIP)
PART = r"(?i)[^._].*\.(csv|tsv|parquet|parq|pq|part)(\.gz)?"
STREAM_FROM = 32_000_000  # bytes of text, or of a Parquet file's numbers

Tables = Generator[Table, None, None]


def read_table(source: object, options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Read a path, "-" for standard input, a file's bytes, a data frame or a dict of columns."""
    if isinstance(source, Table):
        return source
    if isinstance(source, Mapping):
        return frames.read_columns(source, options)
    if not isinstance(source, str | os.PathLike | bytes | bytearray):
        return frames.read_frame(source, options)
    [table] = File(source, options).tables(whole_up_to=sys.maxsize)
    return table


def open_files(source: object, options: ReadOptions) -> "File | Folder | None":
    """The files that a source names, if it is a path."""
    if not isinstance(source, str | os.PathLike):
        return None
    file = File(source, options)
    is_folder = file.name not in ("", "-") and os.path.isdir(file.path)  # noqa: PTH112, Path's can raise
    return Folder(file.path, options) if is_folder else file


class File:
    """A file that can be read more than once."""

    def __init__(self, source: str | os.PathLike[Any] | bytes | bytearray, options: ReadOptions):
        self.source, self.options = source, options
        self.name = "" if isinstance(source, bytes | bytearray) else os.fsdecode(source)
        self.path = Path(os.path.expanduser(self.name)).absolute()  # noqa: PTH111, Path's can raise
        self._copy: Scratch | None = None  # of a pipe, or of gzip's output
        self._stamp: tuple[int, int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_copy": None}

    def tables(self, whole_up_to: int | None = None) -> Tables:
        """The table in pieces, or a small one as a single piece."""
        most = STREAM_FROM if whole_up_to is None else whole_up_to
        try:
            with ExitStack() as stack:
                yield from _read(self._open(stack), self.options, most)
        except FileNotFoundError:
            raise InputError("tables.no_file", path=self.name) from None
        except OSError as error:
            if Path(self.name[:255]).is_dir():
                raise InputError("tables.folder", path=self.name) from None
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
        copy = Scratch()
        with progress.task("read") as advance:
            while block := stream.read(BLOCK):
                with copy.writing() as file:
                    file.write(block)
                advance()
                if limit:
                    enforce(limit, file.tell())
        self._copy = copy
        copy.file.seek(0)
        return copy.file


class Folder:
    """The parts of one table, in the order of their names."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        try:
            names = [each.name for each in path.iterdir() if re.fullmatch(PART, each.name)]
        except OSError as error:
            raise InputError("tables.unreadable", path=str(path), reason=error.strerror) from None
        if not names:
            raise InputError("large.no_parts", path=str(path))
        names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(30), name))
        self.files = {name: File(path / name, options) for name in names}

    def tables(self) -> Tables:
        first, notes = None, (Note("parts", {"files": list(self.files)}),)
        with progress.task("read", len(self.files)) as advance:
            for name, file in self.files.items():
                with _part(name), closing(file.tables(whole_up_to=0)) as tables:
                    for table in tables:
                        first = first or (name, table.names)
                        table = replace(table, part=name, notes=notes + table.notes)
                        yield _arranged(table, *first)
                file.forget()
                advance()
        if not first:
            raise InputError("tables.header_alone")


@contextmanager
def _part(name: str) -> Iterator[None]:
    """Name the part in any error. Programs that write in parallel leave parts without rows."""
    with within(name):
        try:
            yield
        except InputError as error:
            if error.key != "tables.header_alone":
                raise


def _arranged(table: Table, first: str, names: list[str]) -> Table:
    if table.names == names:
        return table
    if odd := [n for n in chain(names, table.names) if (n in names) != (n in table.names)]:
        raise InputError("large.columns_differ", first=first, columns=odd)
    return table.reordered([table.require(name) for name in names])


def _read(file: IO[bytes], options: ReadOptions, whole_up_to: int) -> Tables:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    magic = file.read(8)
    file.seek(0)
    if re.match(PARQUET, magic):
        with _by_polars("Parquet"):
            from slopewise.tables.parquet import read_parquet

            yield from read_parquet(file, options, whole_up_to)
    elif magic.startswith(WORKBOOKS):
        with _by_polars("Excel"):
            from slopewise.tables.workbooks import read_workbook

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
