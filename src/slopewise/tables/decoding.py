"""A file's bytes as lines of UTF-8."""

import codecs
import io
import re
from typing import IO

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.limits import LIMITS, enforce

LEGACY = ["gb18030", "cp1251", "cp1252"]  # what Windows writes in our users' languages
WIDE = ["utf_16", "utf_16_le", "utf_32"]
BLOCK = 1 << 20
SAMPLE = 1 << 16


class Lines:
    """Hands out whole lines as UTF-8, and UTF-8 files as they are, without decoding them."""

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self.size, self.most, telling = _survey(file)
        file.seek(0)
        head = file.read(BLOCK)
        file.seek(0)
        self.encoding = encoding or _detect(head[:4096], telling)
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
    """The file's size, a bound on its number of lines, and its first cells that are not ASCII."""
    size, lines, last, telling = 0, 0, b"", b""
    while block := file.read(BLOCK) + file.readline(BLOCK):
        size, last = size + len(block), block[-1:]
        lines += count(block, "\n")
        if b"\r" in block:
            data = np.frombuffer(block + b" ", np.uint8)
            lines += int(np.count_nonzero(data[np.flatnonzero(data == 13) + 1] != 10))
        if not telling and not block.isascii():
            first = int(np.argmax(np.frombuffer(block, np.uint8) > 127))
            window = (block + b"\n")[max(first - 40, 0) : first + SAMPLE]
            cells = re.split(rb'[\0-\x1f,;"]+', window)[:-1]  # the last may be cut short
            telling = b" ".join(cell for cell in dict.fromkeys(cells) if not cell.isascii())
    return size, lines + (last != b"\n"), telling


def _detect(head: bytes, telling: bytes) -> str:
    """Show charset-normalizer only what tells encodings apart: a table's digits would drown it."""
    marked = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if marked or (b"\n\0" in head and b"\0\0" not in head):
        sample, candidates = head[: head.rfind(b"\n") // 2 * 2], WIDE
    elif _is_binary(head):
        raise InputError("tables.binary")
    elif telling.decode(errors="ignore").encode() == telling:
        return "utf_8"
    else:
        # It weighs the language only of a text past 32 letters, so a short one is repeated. A lone
        # € or é has no language, but Russian and Chinese words are runs of such bytes.
        sample = (telling + b" ") * (1 + 256 // len(telling))
        candidates = LEGACY if re.search(rb"[\x80-\xff]{2}", telling) else ["cp1252"]
    from charset_normalizer import from_bytes

    match = from_bytes(
        sample, threshold=np.inf, language_threshold=0.5, cp_isolation=candidates
    ).best()
    if match is None:
        raise InputError("tables.binary" if candidates is WIDE else "tables.unknown_encoding")
    return match.encoding


def _is_binary(head: bytes) -> bool:
    return len(re.findall(rb"[\0-\x08\x0e-\x19]", head[:1000])) > max(len(head[:1000]) / 20, 1)
