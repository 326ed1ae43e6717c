"""Opening a source, and knowing its format by its first bytes."""

import io
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from slopewise.errors import InputError
from slopewise.tables import frames
from slopewise.tables.decoding import BLOCK
from slopewise.tables.layout import ReadOptions
from slopewise.tables.limits import enforce
from slopewise.tables.table import Table
from slopewise.tables.text import read_text

GZIP, PARQUET = b"\x1f\x8b", rb"PAR1[^\s -~]"  # a column may be named PAR1
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
OTHER_BINARIES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-", b"\xfd7zXZ", GZIP)
SPOOL = 32_000_000  # bytes of a pipe or of gzip's output that stay in memory


def read_table(source: object, options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Read a path, "-" for standard input, a file's bytes, a data frame or a dict of columns."""
    if isinstance(source, Table):
        return source
    if isinstance(source, bytes | bytearray):
        return _read_file(io.BytesIO(source), options)
    if isinstance(source, Mapping):
        return frames.read_columns(source, options)
    if not isinstance(source, str | os.PathLike):
        return frames.read_frame(source, options)
    path = os.fsdecode(source)
    try:
        with ExitStack() as stack:
            if source == "-":
                file = stack.enter_context(_spooled(sys.stdin.buffer))
            else:
                file = stack.enter_context(_open(path))
            if not file.seekable():
                file = stack.enter_context(_spooled(file))
            return _read_file(file, options)
    except FileNotFoundError:
        raise InputError("tables.no_file", path=path) from None
    except OSError as error:
        if Path(path[:255]).is_dir():
            raise InputError("tables.folder", path=path) from None
        raise InputError("tables.unreadable", path=path, reason=error.strerror) from None


def _open(path: str) -> IO[bytes]:
    if "\0" in path:
        raise FileNotFoundError(path)
    return Path(os.path.expanduser(path)).open("rb")  # noqa: PTH111, Path's can raise


def _read_file(file: IO[bytes], options: ReadOptions, packed: bool = True) -> Table:
    magic = file.read(8)
    file.seek(0)
    if packed and magic.startswith(GZIP):
        import gzip
        import zlib

        try:
            with gzip.open(file) as stream, _spooled(stream, "gzip") as unpacked:
                return _read_file(unpacked, options, packed=False)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError("tables.damaged", format="gzip") from None
    parquet = re.match(PARQUET, magic)
    if parquet or magic.startswith(WORKBOOKS):
        if not find_spec("polars"):
            raise InputError("tables.text_only")
        from slopewise.tables.workbooks import read_parquet, read_workbook

        return (read_parquet if parquet else read_workbook)(file, options)
    if magic.startswith(OTHER_BINARIES):
        raise InputError("tables.binary")
    return read_text(file, options)


@contextmanager
def _spooled(
    stream: io.BufferedIOBase | IO[bytes], limit: str | None = None
) -> Iterator[IO[bytes]]:
    """A copy that can be read twice. A large one is a nameless file, so none is left behind."""
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(SPOOL) as copy:
        while block := stream.read(BLOCK):
            copy.write(block)
            if limit:
                enforce(limit, copy.tell())
        copy.seek(0)
        yield copy
