"""One method for each rule of the grammar, making its node of the tree."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lark import Token as LarkToken
from lark import Transformer, v_args

from slopewise.t27 import limits
from slopewise.t27.source import Span, SpecError
from slopewise.t27.syntax import literals, tree
from slopewise.t27.syntax.tokens import Token
from slopewise.t27.syntax.tree import Block, Labelled, Node

_PUNCTUATION = frozenset(
    """( ) [ ] { } , ; : :: . .? ? = -> => GIVEN HEAD_END
    as assert else enum fn for if in pub return struct switch try while""".split()  # noqa: SIM905
)
_WORDS = {"true": True, "false": False, "null": None}
# The checker counts nesting exactly. This keeps a far deeper tree from being built at all,
# since merely freeing one overflows the stack in a browser.
_TALLEST = 3 * limits.NESTING


def _spanned(method: Callable[..., Any], _rule: str, children: list[Any], _meta: None) -> Any:
    """Call a rule's method with the span of its whole text, and without its punctuation."""
    children = [child.value if isinstance(child, LarkToken) else child for child in children]
    present = [child for child in children if child is not None]
    parts = []
    for child, before in zip(children, [True, *children], strict=False):
        repeats_gap = child is None and before is None  # Lark leaves one for each absent token
        if not (repeats_gap or (isinstance(child, Token) and child.kind in _PUNCTUATION)):
            parts.append(child)
    made = method(present[0].at.through(present[-1].at), *parts)
    for part in parts:
        if isinstance(part, Node) and part is not made and part.height >= made.height:
            made.height = part.height + 1
            if made.height > _TALLEST:
                raise SpecError("t27.limit.nesting", made.at, limit=limits.NESTING)
    return made


@v_args(wrapper=_spanned)
class Builder(Transformer[Any, Any]):
    def only(self, at: Span, part: Node | Token) -> Node | Token:
        part.at = at
        return part

    clause = body = argument = only

    def several(self, at: Span, *parts: Node) -> Block:
        return Block(at, list(parts))

    declarations = block = several

    def function(
        self, at: Span, name: Token, parameters: Any, result: Node | None, body: Block
    ) -> Node:
        return tree.Function(at, name.text, parameters.statements, result, body)

    def labelled(self, at: Span, name: Token, value: Node) -> Node:
        return Labelled(at, name.text, value)

    def named_type(self, at: Span, *parts: Any) -> Node:
        name, definition = parts[-2:]
        return tree.Declare(at, "const", name.text, None, definition)

    def struct_body(self, at: Span, *fields: Labelled) -> Node:
        return tree.StructType(at, list(fields))

    def enum_body(self, at: Span, base: Node | None, *members: Labelled | tree.Tag) -> Node:
        return tree.EnumType(at, base, list(members))

    def borrowed_type(self, at: Span, _sign: Token, name: Token) -> Node:
        if name.text != "str":
            raise SpecError("t27.syntax.pointer", at)
        return tree.Name(at, ("str",))

    def optional_type(self, at: Span, inner: Node) -> Node:
        return tree.OptionalType(at, inner)

    def array_type(self, at: Span, length: Node, element: Node) -> Node:
        return tree.SequenceType(at, length, element)

    def view_type(self, at: Span, const: Token | None, element: Node) -> Node:
        return tree.SequenceType(at, None, element, writable=const is None)

    def if_statement(self, at: Span, condition: Node, body: Node, otherwise: Node | None) -> Node:
        if isinstance(otherwise, tree.If):  # a chain of `else if` is long, not deep
            otherwise.arms.insert(0, (condition, body))
            otherwise.at = at
            return otherwise
        return tree.If(at, [(condition, body)], otherwise)

    def while_loop(self, at: Span, condition: Node, step: Node | None, body: Block) -> Node:
        return tree.While(at, condition, step, body)

    def capturing_loop(
        self, at: Span, over: Node, _left: Token, name: Token, _right: Token, body: Block
    ) -> Node:
        return tree.For(at, name.text, over, body)

    def for_loop(self, at: Span, name: Token, over: Node, body: Block) -> Node:
        return tree.For(at, name.text, over, body)

    def binder(self, at: Span, keyword: Token, mut: Token | None = None) -> Token:
        return Token(keyword.kind, "var" if mut else keyword.text, at)

    def declare(self, at: Span, binder: Token, name: Token, kind: Node | None, value: Node) -> Node:
        return tree.Declare(at, binder.text, name.text, kind, value)

    def assign(self, at: Span, target: Node, value: Node) -> Node:
        return tree.Assign(at, target, "", value)

    def update_assign(self, at: Span, target: Node, sign: Token, value: Node) -> Node:
        return tree.Assign(at, target, sign.text.removesuffix("="), value)

    def assertion(self, at: Span, condition: Node, reason: Node | None = None) -> Node:
        return tree.Assert(at, condition, reason)

    def return_statement(self, at: Span, value: Node | None) -> Node:
        return tree.Return(at, value)

    def jump(self, at: Span, keyword: Token) -> Node:
        return tree.Jump(at, keyword.text)

    def given(self, at: Span, action: Node) -> Node:
        match action:
            case tree.Assign(target=tree.Name(parts=(name,)), sign=""):
                return tree.Declare(at, "given", name, None, action.value)
        return replace(action, at=at)

    def typed_given(self, at: Span, name: Token, kind: Node, value: Node) -> Node:
        return tree.Declare(at, "given", name.text, kind, value)

    def range(self, at: Span, low: Node, dots: Token, high: Node) -> Node:
        return tree.Range(at, low, high, inclusive=dots.text == "..=")

    def binary(self, at: Span, left: Node, sign: Token, right: Node) -> Node:
        return tree.Binary(at, left, {"&&": "and", "||": "or"}.get(sign.text, sign.text), right)

    def cast(self, at: Span, value: Node, kind: Node) -> Node:
        return tree.Cast(at, value, kind)

    def unary(self, at: Span, sign: Token, operand: Node) -> Node:
        return tree.Unary(at, "not" if sign.text == "!" else sign.text, operand)

    def choice(self, at: Span, condition: Node, then: Node, otherwise: Node) -> Node:
        return tree.Choice(at, condition, then, otherwise)

    def switch(self, at: Span, subject: Node, *arms: tree.Arm) -> Node:
        return tree.Switch(at, subject, list(arms))

    def arm(self, at: Span, *parts: Node) -> Node:
        return tree.Arm(at, list(parts[:-1]), parts[-1])

    def index(self, at: Span, base: Node, index: Node) -> Node:
        return tree.Index(at, base, index)

    def open_slice(self, at: Span, base: Node, low: Node, _dots: Token) -> Node:
        return tree.Index(at, base, tree.Range(at, low, None, inclusive=False))

    def member(self, at: Span, base: Node, name: Token) -> Node:
        return tree.Member(at, base, name.text)

    def unwrap(self, at: Span, base: Node) -> Node:
        return tree.Unwrap(at, base)

    def call(self, at: Span, callee: Node, *arguments: Node) -> Node:
        return tree.Call(at, callee, list(arguments))

    def builtin(self, at: Span, name: Token, *arguments: Node) -> Node:
        return tree.Builtin(at, name.text, list(arguments))

    def number(self, _at: Span, token: Token) -> Node:
        return literals.number(token)

    def string(self, at: Span, token: Token) -> Node:
        return tree.Literal(at, literals.string(token))

    def character(self, at: Span, token: Token) -> Node:
        return tree.Literal(at, literals.character(token))

    def word(self, at: Span, token: Token) -> Node:
        return tree.Literal(at, _WORDS[token.text]) if token.text in _WORDS else tree.Undefined(at)

    def tag(self, at: Span, name: Token) -> Node:
        return tree.Tag(at, name.text)

    def array(self, at: Span, *items: Node) -> Node:
        return tree.ArrayLiteral(at, None, list(items))

    def repeat(self, at: Span, item: Node, count: Node) -> Node:
        return tree.Binary(at, tree.ArrayLiteral(at, None, [item]), "**", count)

    def typed_array(self, at: Span, kind: tree.SequenceType, *items: Node) -> Node:
        return tree.ArrayLiteral(at, kind, list(items))

    def struct(self, at: Span, name: Node, *fields: Labelled) -> Node:
        return tree.StructLiteral(at, name, list(fields))

    def name(self, at: Span, *parts: Token) -> Node:
        return tree.Name(at, tuple(part.text for part in parts))
