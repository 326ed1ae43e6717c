"""The values that numbers and quoted text spell."""

import re

from slopewise.t27 import limits
from slopewise.t27.source import SpecError
from slopewise.t27.syntax.tokens import Token
from slopewise.t27.syntax.tree import Literal

_NUMBER = re.compile(
    r"""(?: (?P<based> 0x[0-9A-Fa-f]++ | 0b[01]++ )
          | (?P<whole> [0-9]++ ) (?P<fraction> (?:\.[0-9]++)? (?:[eE][+-]?[0-9]++)? ) )
        (?P<suffix> [iu](?:8|16|32|64|size) | f32 | f64 )?""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\(x[0-9A-Fa-f]{2}|.)")
_ESCAPED = dict(zip(b"nrt0\\\"'", b"\n\r\t\0\\\"'", strict=True))


def number(token: Token) -> Literal:
    found = _NUMBER.fullmatch(token.text.replace("_", ""))
    if not found:
        raise SpecError("t27.syntax.number", token.at)
    suffix = found["suffix"] or ""
    if found["fraction"]:
        return Literal(token.at, float(found["whole"] + found["fraction"]), suffix)
    if len(found[0]) <= 2 * limits.LITERAL_BITS:  # int() refuses very long text
        value = int(found["based"], 0) if found["based"] else int(found["whole"])
        if value.bit_length() <= limits.LITERAL_BITS:
            return Literal(token.at, value, suffix)
    raise SpecError("t27.limit.literal", token.at, limit=limits.LITERAL_BITS)


def string(token: Token) -> bytes:
    def unescape(found: re.Match[bytes]) -> bytes:
        code = found[1]
        if len(code) == 1 and code[0] not in _ESCAPED:
            raise SpecError("t27.syntax.escape", token.at)
        return bytes([_ESCAPED[code[0]] if len(code) == 1 else int(code[1:], 16)])

    return _ESCAPE.sub(unescape, token.text[1:-1].encode(errors="replace"))


def character(token: Token) -> int:
    return string(token)[0] if token.text[1] == "\\" else ord(token.text[1])
