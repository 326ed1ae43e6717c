"""The encoding of a file's text, as charset-normalizer judges it."""

import re

UNICODE = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32"]
WINDOWS = ["gb18030", "cp1251", "cp1252", "cp866"]  # what Excel saves in our users' languages


def encoding_of(lines: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(
        lines if b"\n\0" in lines else _as_prose(lines),  # UTF-16 cannot be cut into cells yet
        steps=26,
        chunk_size=256,
        threshold=float("inf"),
        language_threshold=0.3,
        preemptive_behaviour=False,
        cp_isolation=UNICODE + WINDOWS,
    ).best()
    if match is None:
        raise UnicodeError
    return match.encoding


def _as_prose(lines: bytes) -> bytes:
    """The library expects running text: among digits, it takes £ for Ј and even doubts UTF-8."""
    cells = dict.fromkeys(re.split(rb'[\0-\x1f,;"]+', lines))
    words = b"".join([cell + b"    of    " for cell in cells if not cell.isascii()][:50])
    words *= 1 + 512 // max(len(words), 1)
    return words + b"the value in this column " * (2 * len(words))
