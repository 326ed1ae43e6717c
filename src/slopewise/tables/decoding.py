"""A file's bytes as lines of UTF-8."""

import codecs
import io
import re
from typing import IO

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.limits import LIMITS, enforce

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp1251", "cp1252"]
BLOCK = 1 << 20
SAMPLE = 1 << 12


class Lines:
    """Hands out whole lines as UTF-8, and UTF-8 files as they are, without decoding them."""

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self.size, self.most, sample = _survey(file)
        self.encoding = encoding or _detect(sample)
        file.seek(0)
        head = file.read(BLOCK)
        file.seek(0)
        self._stream: IO[bytes] | IO[str] = file
        try:
            self.is_utf8 = codecs.lookup(self.encoding).name.startswith("utf-8")
            if not self.is_utf8 or b"\n" not in head:  # old Macs end lines with CR alone
                self._stream = io.TextIOWrapper(file, self.encoding)
        except (LookupError, ValueError):
            raise InputError("tables.bad_encoding", encoding=self.encoding) from None

    def take(self, size: int) -> bytes:
        """About `size` bytes, up to the end of a line; nothing at the end of the file."""
        body, rest = self._stream.read(size), self._stream.readline(LIMITS["line"] + 1)
        enforce("line", len(rest))
        chunk = b"".join(part.encode() if isinstance(part, str) else part for part in (body, rest))
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return chunk


def count(chunk: bytes, character: str) -> int:
    """Like `bytes.count`, and several times as fast."""
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))


def _survey(file: IO[bytes]) -> tuple[int, int, bytes]:
    """The file's size, a bound on its number of lines, and a sample that shows its encoding."""
    size, lines, block = 0, 0, b""
    telling: dict[bytes, None] = {}
    head = file.read(SAMPLE)
    file.seek(0)
    while following := file.read(BLOCK) + file.readline(BLOCK):
        block = following
        size += len(block)
        lines += count(block, "\n")
        if b"\r" in block:
            lines += block.count(b"\r") - block.count(b"\r\n")
        if not telling and not block.isascii():
            # A table is mostly digits, which say nothing of its encoding and drown what does.
            first = int(np.argmax(np.frombuffer(block, np.uint8) > 127))
            cells = re.split(rb'[\0-\x1f,;"]+', block[max(first - 40, 0) : first + 16 * SAMPLE])
            telling = dict.fromkeys(
                c
                for c in cells[: -1 if len(block) > first + 16 * SAMPLE else None]
                if not c.isascii()
            )
    wide = b"\0" in head[:4] or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return size, lines + (not block.endswith(b"\n")), head if wide else b" ".join(telling)


def _detect(sample: bytes) -> str:
    if not sample:
        return "utf_8"
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InputError("tables.unknown_encoding")
    return match.encoding
