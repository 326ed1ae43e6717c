"""A file's bytes as whole lines of UTF-8."""

import codecs
import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from slopewise.errors import InputError
from slopewise.tables.limits import enforce

BLOCK = 1 << 20
SAMPLE_LINES = 50  # that an encoding is judged by
#: Unicode, and what Excel saves in our users' languages. KOI8-R is not here, since Windows-1251
#: capitals would be taken for its small letters.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"]
ENCODINGS += ["gb18030", "cp1251", "cp1252", "cp866"]
WORD = rb"(?:[\x81-\xfe]\d[\x81-\xfe]\d|[@-~\x80-\xff])+"  # GB18030 has digits inside characters.


def encoding_of(content: bytes) -> str:
    from chardet import detect

    found = detect(
        content,
        max_bytes=len(content),
        include_encodings=ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )
    if not found["encoding"]:
        raise UnicodeError
    return found["encoding"]


def _words(block: bytes) -> bytes:
    """The different words of some lines. The detector knows prose, and numbers mislead it."""
    lines = (line for n, line in enumerate(block.splitlines()) if not (n and line.isascii()))
    words = re.findall(WORD, b"\n".join(islice(lines, SAMPLE_LINES)))
    return b"".join(word + b"\n" for word in dict.fromkeys(words))


class LineReader:
    """Hands out whole lines as UTF-8, and UTF-8 files as they are, without decoding them.

    All the encodings but the wide ones agree on ASCII, so the choice waits for other bytes.
    """

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self.file, self.encoding = file, ""
        self.position = 0  # in the file; another thread may ask
        self._held, self._lock = b"", threading.Lock()
        self._decoder: io.IncrementalNewlineDecoder | None = None
        if encoding:
            self._use(encoding)
        elif b"\n\0" in (head := self._peek(BLOCK)).rstrip(b"\0"):
            self._use(encoding_of(head))

    @property
    def is_utf8(self) -> bool:
        return self._decoder is None

    def take(self, size: int) -> bytes:
        """About `size` bytes of whole lines, without the blank ones that end the file."""
        chunk = self._take(size)
        while not chunk[chunk.rfind(b"\n", 0, -1) + 1 :].strip(b" \n"):
            if not (more := self._take(len(chunk) // 8)):
                end = chunk.find(b"\n", len(chunk.rstrip(b" \n"))) + 1
                return chunk[:end] if chunk.strip() else b""
            chunk += more
        return chunk

    @contextmanager
    def rewound(self) -> Iterator[IO[bytes]]:
        """Lend the file to another reader."""
        with self._lock:
            self.file.seek(0)
            yield self.file
            self.file.seek(self.position)

    def _take(self, size: int) -> bytes:
        while not (end := self._held.find(b"\n", size) + 1):
            with self._lock:
                block = self._read(max(size - len(self._held), 0))
                self._held += self._recoded(block)
                self.position = self.file.tell()
            if not block:
                break
            enforce("line", len(self._held) - self._held.rfind(b"\n") - 1)
        end = end or len(self._held)
        chunk, self._held = self._held[:end], self._held[end:]
        return chunk

    def _read(self, size: int) -> bytes:
        """So many bytes and the rest of their line, in one read, since joining two would copy."""
        start = self.file.seek(size, io.SEEK_CUR) - size
        size += len(self.file.readline(BLOCK))
        self.file.seek(start)
        return self.file.read(size)

    def _recoded(self, block: bytes) -> bytes:
        if not self.encoding and not block.isascii():
            self._use(encoding_of(_words(block)))
        if self._decoder:
            return self._decoder.decode(block, final=not block).encode()
        if block.endswith(b"\r") and self._peek(1) == b"\n":
            block += self.file.read(1)
        return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block

    def _peek(self, size: int) -> bytes:
        ahead = self.file.read(size)
        self.file.seek(-len(ahead), io.SEEK_CUR)
        return ahead

    def _use(self, encoding: str) -> None:
        try:
            "x".encode(encoding)  # refuses codecs that are not for text, such as hex
        except (LookupError, ValueError):
            raise InputError("tables.bad_encoding", encoding=encoding) from None
        self.encoding, codec = encoding, codecs.lookup(encoding)
        if not codec.name.startswith("utf-8"):
            self._decoder = io.IncrementalNewlineDecoder(codec.incrementaldecoder(), translate=True)
