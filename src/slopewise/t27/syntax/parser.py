"""Run the Lark grammar over one piece of a file."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, UnexpectedToken
from lark import Token as LarkToken

from slopewise.t27.source import SpecError
from slopewise.t27.syntax.builder import Builder
from slopewise.t27.syntax.tokens import CLOSERS, OPENERS, Token

_FOLDER = Path(__file__).parent
_HEADS = frozenset({"if", "while", "for", "switch"})
_ENDS_OF_HEAD = _HEADS | CLOSERS | {"{", ";", ",", "else", "return"}
_INFIX = frozenset(
    "or || and && == != < <= > >= | ^ & << >> + - * / % as . .?".split()  # noqa: SIM905
)


@cache
def _grammar() -> tuple[Lark, dict[str, str]]:
    """The parser, and Lark's names for the signs and keywords."""
    lark = Lark(
        (_FOLDER / "grammar.lark").read_text(encoding="utf-8"),
        start=["declarations", "clause", "body", "argument"],
        parser="lalr",
        lexer="basic",
        keep_all_tokens=True,
        transformer=Builder(),
        # Lark's cache is a pickle, so it belongs with the bytecode and not in a shared /tmp.
        cache=str(_FOLDER / "__pycache__" / "grammar.pickle"),
    )
    return lark, {terminal.pattern.value: terminal.name for terminal in lark.terminals}


def parse(tokens: list[Token], start: str) -> Any:
    """The node that some tokens, at least one, make under a start rule of the grammar."""
    lark, names = _grammar()
    parser: Any = lark.parse_interactive("", start=start)
    partners = _partners(tokens)
    previous = ";"
    try:
        for token in _with_head_ends(tokens, partners):
            parser.feed_token(LarkToken(names.get(token.kind, token.kind), token))
            previous = token.kind
    except UnexpectedToken as error:
        could_end = names[";"] in error.expected and previous not in (";", "{", "}")
        forgotten = could_end and token.starts_line and start != "clause"
        key = "t27.syntax.semicolon" if forgotten else "t27.syntax.unexpected"
        problem = SpecError(key, token.at, text=token.text[:40])
    else:
        with suppress(UnexpectedToken):
            return parser.feed_eof()
        unclosed = [t for i, t in enumerate(tokens) if t.kind in OPENERS and i not in partners]
        problem = SpecError("t27.syntax.unfinished", tokens[-1].at)
        if unclosed:
            problem = SpecError("t27.syntax.unclosed", unclosed[-1].at, text=unclosed[-1].text)
    raise problem  # Raised out here, it does not drag Lark's error and the parser along.


def _partners(tokens: list[Token]) -> dict[int, int]:
    """Where each opening bracket closes."""
    partners, opened = {}, []
    for place, token in enumerate(tokens):
        if token.kind in OPENERS:
            opened.append(place)
        elif token.kind in CLOSERS and opened:
            partners[opened.pop()] = place
    return partners


def _with_head_ends(tokens: list[Token], partners: dict[int, int]) -> Iterator[Token]:
    kinds = [*(token.kind for token in tokens), ";"]
    ends = {_head_end(kinds, partners, place) for place, kind in enumerate(kinds) if kind in _HEADS}
    for place, token in enumerate(tokens):
        if place in ends:
            yield Token("HEAD_END", token.text, token.at)
        yield token


def _head_end(kinds: list[str], partners: dict[int, int], keyword: int) -> int | None:
    """A head ends at its block's brace, except that `if (c)` may go on without one."""
    place = keyword + 1
    while kinds[place] not in _ENDS_OF_HEAD:
        place = partners.get(place, place) + 1
    brace = place if kinds[place] == "{" else None
    if kinds[keyword : keyword + 2] == ["if", "("] and keyword + 1 in partners:
        after = partners[keyword + 1] + 1
        return brace if brace and kinds[after] in _INFIX else after
    return brace
