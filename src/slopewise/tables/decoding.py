"""A file's bytes as lines of UTF-8."""

import codecs
import io
import re
from typing import IO

import numpy as np

from slopewise.errors import InputError
from slopewise.tables.limits import enforce

UNICODE = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32"]
WINDOWS = ["gb18030", "cp1251", "cp1252"]  # in our users' languages
BLOCK = 1 << 20
SAMPLE = 1 << 16
STEPS = 40
GAP = b"    x    "
FILLER = b"the value in this column "


class Lines:
    """Hands out whole lines as UTF-8, and UTF-8 files as they are, without decoding them.

    All the encodings but the wide ones agree on ASCII, so the choice waits for other bytes.
    """

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self.file, self.encoding = file, ""
        self.position = 0  # in the file; another thread may ask
        self._held = b""
        self._decoder: io.IncrementalNewlineDecoder | None = None
        if encoding:
            self._use(encoding)
        elif b"\n\0" in (head := self._peek(BLOCK)).rstrip(b"\0"):  # wide text is its own sample
            self._use(_encoding_of(head[: head.rfind(b"\n", 0, head.find(b"\n\0") + 4096) & -4]))

    @property
    def is_utf8(self) -> bool:
        return self._decoder is None

    def take(self, size: int) -> bytes:
        """About `size` bytes, up to the end of a line; nothing at the end of the file."""
        while not (end := self._held.find(b"\n", size) + 1):
            block = self.file.read(max(size - len(self._held), 0)) + self.file.readline(BLOCK)
            self._held += self._recoded(block)
            self.position = self.file.tell()
            if not block:
                break
            enforce("line", len(self._held) - self._held.rfind(b"\n") - 1)
        end = end or len(self._held)
        chunk, self._held = self._held[:end], self._held[end:]
        return chunk

    def _recoded(self, block: bytes) -> bytes:
        if not self.encoding and not block.isascii():
            self._use(_encoding_of(_sample(block + self._peek(SAMPLE))))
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


def count(chunk: bytes, character: str) -> int:
    """Like `bytes.count`, and several times as fast."""
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))


def _sample(text: bytes) -> bytes:
    """The first cells that are not ASCII, set in something like prose: digits would drown them.

    Repeating them gives enough letters to judge a language by. The English after them keeps odd
    signs from counting against valid UTF-8, and makes a lone € or é Western.
    """
    first = int(np.argmax(np.frombuffer(text, np.uint8) > 127))
    window = (text + b"\n")[max(first - 40, 0) : first + SAMPLE]
    cells = re.split(rb'[\0-\x1f,;"]+', window)[:-1] or [window]  # the last may be cut short
    telling = b"".join([c + GAP for c in dict.fromkeys(cells) if not c.isascii()][:50])
    telling *= 1 + 256 // (len(telling) or 1)
    return telling + FILLER * (STEPS * len(telling) // len(FILLER))


def _encoding_of(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(
        sample,
        steps=STEPS,
        chunk_size=min(len(sample) // (STEPS + 1) + 1, 512),
        threshold=np.inf,
        language_threshold=0.3,
        preemptive_behaviour=False,
        cp_isolation=UNICODE + WINDOWS,
    ).best()
    if match is None:
        raise UnicodeError
    return match.encoding
