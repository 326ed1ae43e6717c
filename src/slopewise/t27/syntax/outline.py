"""Cut a file into its header, imports, checks and declarations, and parse each on its own.

That is what lets an unreadable check leave the others running. Everything that depends on
line breaks or indentation is settled here, so the grammar knows nothing of either.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from slopewise.t27.source import Source, SpecError, printable
from slopewise.t27.syntax import tree
from slopewise.t27.syntax.parser import parse
from slopewise.t27.syntax.tokens import CLOSERS, OPENERS, Token, tokenize

_CHECKS = ("test", "invariant", "bench")
_ITEMS = ("fn", "pub", "struct", "enum")
_CLAUSE_KINDS = {"given": "GIVEN", "when": "GIVEN", "then": "assert", "assert": "assert"}
_BINDERS = ("const", "var", "let")
_IMPORT_PATH = re.compile(r"[\w-]+(::[\w-]+)*", re.ASCII)


def read_module(source: Source) -> tree.Module:
    return _Outline(tokenize(source)).read()


def read_expression(source: Source) -> tree.Node:
    tokens = tokenize(source)
    if not tokens:
        raise SpecError("t27.syntax.empty", source.start)
    node: tree.Node = parse(tokens, "argument")
    return node


class _Outline:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.place = 0
        self.module = tree.Module()
        self.open_brace: Token | None = None

    def read(self) -> tree.Module:
        while self.place < len(self.tokens):
            keyword = self.keyword()
            if keyword:
                first = self.take()
                self.place += first.kind == "pub"
                self.item(keyword, first)
            elif self.open_brace and self.next_kind() == "}":
                self.place += 1
                self.open_brace = None
            else:
                run = [*self.take_until(self.keyword)] or [self.take()]
                self.module.declarations += parse(run, "declarations").statements
        if self.open_brace:
            raise SpecError("t27.syntax.unclosed", self.open_brace.at, text="{")
        return self.module

    def item(self, keyword: str, first: Token) -> None:
        if keyword in _CHECKS:
            self.module.checks.append(self.check(keyword, first))
        elif keyword == "use":
            self.module.uses.append(self.use(first))
        elif self.module.name:
            raise SpecError("t27.syntax.second_module", first.at)
        else:
            self.module.name = self.name()
            if self.next_kind() not in (";", "{"):
                raise SpecError("t27.syntax.header", first.at)
            ending = self.take()
            self.open_brace = ending if ending.kind == "{" else None

    def use(self, first: Token) -> tree.Use:
        path = self.name()
        at = first.at.through(self.tokens[self.place - 1].at)
        if not _IMPORT_PATH.fullmatch(path) or self.next_kind() != ";":
            raise SpecError("t27.syntax.use", at)
        self.place += 1
        return tree.Use(at, tuple(path.split("::")))

    def check(self, kind: str, first: Token) -> tree.Check:
        name = printable(self.name().strip('"'))
        check = tree.Check(first.at.through(self.tokens[self.place - 1].at), kind, name)
        braced = self.next_kind() == "{"
        body = self.braced_body(first) if braced else self.clause_body(first)
        if kind != "bench":
            try:
                check.clauses = (
                    parse(body, "body").statements
                    if braced
                    else [parse(clause, "clause") for clause in _clauses(body)]
                )
            except SpecError as error:
                check.unreadable = error.with_traceback(None)
        return check

    def braced_body(self, header: Token) -> list[Token]:
        def left_open() -> bool:  # then the next check is where the damage stops
            return bool(self.keyword()) and self.is_outdented(header)

        body = [self.take(), *self.take_until(left_open, inside_braces=True)]
        return [*body, self.take()] if self.next_kind() == "}" else body

    def clause_body(self, header: Token) -> list[Token]:
        def is_over() -> bool:
            kind = self.next_kind() if self.tokens[self.place].starts_line else ""
            declares = kind in ("const", "var") and self.is_outdented(header)
            return bool(self.keyword()) or kind in _ITEMS or declares

        return [*self.take_until(is_over)]

    def is_outdented(self, header: Token) -> bool:
        return self.tokens[self.place].at.column <= header.at.column

    def take_until(
        self, stop: Callable[[], object], inside_braces: bool = False
    ) -> Iterator[Token]:
        """Tokens up to `stop`, the end of the file, or the enclosing brace."""
        depth, enclosed = 0, inside_braces or self.open_brace
        while self.place < len(self.tokens) and not stop():
            depth += {"{": 1, "}": -1}.get(self.next_kind(), 0)
            if depth < 0 and enclosed:
                return
            yield self.take()

    def name(self) -> str:
        """A string, or tokens that touch one another, such as `ternary-add`."""
        parts = [self.take()]
        while self.next_kind() not in ("", ";", ":", "{") and (
            self.tokens[self.place].at.start == parts[-1].at.end
        ):
            parts.append(self.take())
        return "".join(part.text for part in parts)

    def keyword(self) -> str:
        """The word that opens a header, an import or a check here. A name must follow it."""
        if not self.tokens[self.place].starts_line:
            return ""
        start = self.place + (self.next_kind() == "pub")
        match self.tokens[start : start + 2]:
            case [word, name] if word.text in ("module", "use", *_CHECKS) and not name.starts_line:
                return word.text if name.text[0].isalnum() or name.text[0] in '_"' else ""
        return ""

    def next_kind(self) -> str:
        return self.tokens[self.place].kind if self.place < len(self.tokens) else ""

    def take(self) -> Token:
        self.place += 1
        return self.tokens[self.place - 1]


def _clauses(body: list[Token]) -> list[list[Token]]:
    """Split a check at its clause words, each retagged as the grammar knows it."""
    clauses: list[list[Token]] = []
    kind, depth = "", 0
    for token in body:
        leads = token.starts_line and depth <= 0
        if token.kind == ":" and not clauses:  # `invariant name : condition;`
            kind = "assert"
            clauses.append([replace(token, kind=kind)])
        elif leads and (token.text in _CLAUSE_KINDS or (token.kind == "and" and kind)):
            kind = _CLAUSE_KINDS.get(token.text, kind)
            clauses.append([replace(token, kind=kind)])
        elif leads and token.kind in _BINDERS:
            kind = "GIVEN"
            clauses.append([token])
        elif clauses:
            clauses[-1].append(token)
        else:
            clauses.append([token])
        depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
    return [clause for clause in clauses if [token.text for token in clause] not in ([":"], [";"])]
