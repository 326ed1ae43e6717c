"""Text to tokens. Prose is common in checks, so a stray character is a token and not an error."""

import re
from dataclasses import dataclass

from slopewise.t27.source import Source, Span, SpecError

KEYWORDS = frozenset(
    """and as assert break const continue else enum false fn for if in let mut not null or pub
    return struct switch true try undefined var while""".split()  # noqa: SIM905
)
OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")

_TOKEN = re.compile(
    r"""
      (?P<remark>   //.* | ^[^\S\n]*+;[ \t].* )
    | (?P<newline>  \n )
    | (?P<blank>    [^\S\n]+ )
    | (?P<comment>  /\* )
    | (?P<NAME>     assert(?:_eq)?!(?!=) | [A-Za-z_][A-Za-z0-9_]* )
    | (?P<BUILTIN>  @[A-Za-z_][A-Za-z0-9_]* )
    | (?P<NUMBER>   [0-9][0-9_]*+ (?:\.[0-9][0-9_]*+)? (?:[eE][+-][0-9])? [A-Za-z0-9_]* )
    | (?P<STRING>   "(?:[^"\\\n]|\\.)*+" )
    | (?P<CHAR>     '(?:[^'\\\n]|\\x[0-9A-Fa-f]{2}|\\.)' )
    | (?P<sign>     \.\.=? | \.\? | :: | -> | => | \*\* | && | \|\|
                  | (?:<<|>>|[-+*/%&|^<>=!])=? | [][(){},;:.?~] )
    | (?P<JUNK>     ".* | . )
    """,
    re.VERBOSE | re.MULTILINE,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


@dataclass(slots=True)
class Token:
    kind: str  # a sign or a keyword is its own kind
    text: str
    at: Span
    starts_line: bool = False

    def __str__(self) -> str:
        return self.text


def tokenize(source: Source) -> list[Token]:
    tokens: list[Token] = []
    position, starts_line = 0, True
    while found := _TOKEN.match(source.text, position):
        kind, position = str(found.lastgroup), found.end()
        if kind == "newline":
            starts_line = True
        elif kind == "comment":
            position = _comment_end(Span(source, *found.span()))
            starts_line = starts_line or "\n" in source.text[found.start() : position]
        elif kind not in ("blank", "remark"):
            text = found[0].removesuffix("!") if kind == "NAME" else found[0]
            is_member = bool(tokens) and not starts_line and tokens[-1].kind in (".", "::")
            if kind == "sign" or (text in KEYWORDS and not is_member):
                kind = text
            tokens.append(Token(kind, text, Span(source, *found.span()), starts_line))
            starts_line = False
    return tokens


def _comment_end(opening: Span) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(opening.source.text, opening.start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    raise SpecError("t27.syntax.unclosed", opening, text="/*")
