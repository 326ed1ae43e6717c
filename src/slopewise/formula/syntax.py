"""Reading a formula onto a tape, and saying where it goes wrong.

Python's parser supplies the grammar. It sees only operators, brackets and placeholders, so
`lambda`, `yield` and `µ` are names like any other.
"""

import ast
import math
import re
from bisect import bisect_right
from collections.abc import Collection
from itertools import accumulate

from slopewise.errors import InputError
from slopewise.formula.rules import FUNCTIONS, REDUCTIONS
from slopewise.formula.tape import Tape, operation

MAX_LENGTH, MAX_TOKENS, MAX_DEPTH = 4000, 500, 30

TOKEN = re.compile(
    r"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d][\w.]*)|(?P<quoted>`([^`]|``)+`)|\*\*|\S"
)
#: With the signs that word processors and Chinese keyboards put in their place.
SIGNS = {sign: sign for sign in ("+", "-", "*", "/", "**", "(", ")")} | {
    "^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "（": "(", "）": ")",
}  # fmt: skip


class Reader:
    """Reads `text[start:end]`. Afterwards `tape`, `output` and `names` describe it."""

    def __init__(
        self, text: str, start: int, end: int, columns: Collection[str], reductions: bool
    ) -> None:
        self.text, self.end, self.columns = text, end, columns
        self.functions = [*FUNCTIONS, *(REDUCTIONS if reductions else ())]
        self.tape = Tape()
        self.names: list[str] = []
        if (whole := text[start:end].strip()) in columns:
            self.output = self._name(whole)
            return
        if len(text) > MAX_LENGTH:
            raise InputError("formula.too_long", characters=MAX_LENGTH, tokens=MAX_TOKENS)
        self.tokens = list(TOKEN.finditer(text, start, end))
        if len(self.tokens) > MAX_TOKENS:
            raise InputError("formula.too_long", characters=MAX_LENGTH, tokens=MAX_TOKENS)
        words = self._as_python()
        self.offsets = [0, *accumulate(len(word) + 1 for word in words)]
        self.output = self._record(ast.parse(" ".join(words), mode="eval").body)

    def _as_python(self) -> list[str]:
        """The tokens as Python spells them. Their order is checked here, to name the place."""
        words: list[str] = []
        unclosed: list[int] = []
        has_operand = False
        for index, token in enumerate(self.tokens):
            word = "_" if token.lastgroup else SIGNS.get(token[0])
            if word is None:
                raise self._error("comma" if token[0] in ",，" else "character", index)
            is_call = word == "(" and has_operand and self.tokens[index - 1].lastgroup == "name"
            if has_operand and word in ("_", "(") and not is_call:
                raise self._error("no_operator", index)
            if not has_operand and word not in ("_", "(", "+", "-"):
                raise self._error("no_operand", index)
            if word == "(":
                unclosed.append(index)
                if len(unclosed) > MAX_DEPTH:
                    raise self._error("too_deep", index, most=MAX_DEPTH)
            elif word == ")":
                if not unclosed:
                    raise self._error("unopened", index)
                unclosed.pop()
            has_operand = word in ("_", ")")
            words.append(word)
        if not has_operand:
            raise self._error("no_operand", len(words))
        if unclosed:
            raise self._error("unclosed", unclosed[-1])
        return words

    def _record(self, node: ast.expr) -> int:
        index = bisect_right(self.offsets, node.col_offset) - 1
        match node:
            case ast.Name():
                position = self._operand(index)
            case ast.UnaryOp(ast.UAdd(), operand):
                position = self._record(operand)
            case ast.Call(_, [argument]):
                if (name := self.tokens[index][0]) not in self.functions:
                    raise self._error("function", index, known=", ".join(self.functions))
                position = self.tape.record(name, self._record(argument))
            case _:
                symbol, arguments = operation(node)
                position = self.tape.record(symbol, *map(self._record, arguments))
        number = self.tape.steps[position].symbol
        if isinstance(number, float) and not math.isfinite(number):
            raise self._error("not_finite", index)
        return position

    def _operand(self, index: int) -> int:
        kind, word = self.tokens[index].lastgroup, self.tokens[index][0]
        if kind == "number":
            return self.tape.record(float(word))
        if kind == "quoted":
            return self._name(word[1:-1].replace("``", "`"))
        if word not in self.columns:
            if word in ("pi", "π"):
                return self.tape.record(math.pi)
            if word in self.functions:
                raise self._error("no_argument", index)
            if not word.isidentifier():
                raise self._error("name", index)
        return self._name(word)

    def _name(self, name: str) -> int:
        if name not in self.names:
            self.names.append(name)
        return self.tape.record(name)

    def _error(self, key: str, index: int, **values: object) -> InputError:
        """An error that quotes the formula with a mark before the token at fault."""
        start, end = self.tokens[index].span() if index < len(self.tokens) else (self.end,) * 2
        before, after = self.text[:start], self.text[start:]
        before = before if len(before) <= 40 else "…" + before[-40:]
        after = after if len(after) <= 40 else after[:40] + "…"
        marked = "".join(c if c.isprintable() else " " for c in f"{before}▶{after}")
        found = self.text[start:end][:40].encode(errors="replace").decode()
        found = found if found.isprintable() else ascii(found)[1:-1]
        return InputError(f"formula.{key}", place=start + 1, marked=marked, found=found, **values)
