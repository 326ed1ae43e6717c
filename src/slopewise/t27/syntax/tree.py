"""The syntax tree: what a spec says, before any name or type is known."""

from __future__ import annotations

from dataclasses import dataclass, field

from slopewise.t27.source import Span, SpecError


@dataclass
class Node:
    at: Span
    height: int = field(default=1, kw_only=True, repr=False)


# Expressions. Types are among them, since `const Row = [4]f32;` looks like any other constant.


@dataclass
class Literal(Node):
    value: bool | int | float | bytes | None
    suffix: str = ""


class Undefined(Node):
    pass


@dataclass
class Name(Node):
    parts: tuple[str, ...]


@dataclass
class Tag(Node):
    name: str


@dataclass
class Unary(Node):
    sign: str
    operand: Node


@dataclass
class Binary(Node):
    left: Node
    sign: str
    right: Node


@dataclass
class Cast(Node):
    value: Node
    type: Node


@dataclass
class Call(Node):
    callee: Node
    arguments: list[Node]


@dataclass
class Builtin(Node):
    name: str
    arguments: list[Node]


@dataclass
class Index(Node):
    base: Node
    index: Node


@dataclass
class Range(Node):
    low: Node
    high: Node | None
    inclusive: bool


@dataclass
class Member(Node):
    base: Node
    name: str


@dataclass
class Unwrap(Node):
    base: Node


@dataclass
class ArrayLiteral(Node):
    type: SequenceType | None
    items: list[Node]


@dataclass
class StructLiteral(Node):
    type: Node
    fields: list[Labelled]


@dataclass
class Labelled(Node):
    """A name with a type or a value: a parameter, a field or a member of an enum."""

    name: str
    value: Node


@dataclass
class Choice(Node):
    condition: Node
    then: Node
    otherwise: Node


@dataclass
class Arm(Node):
    patterns: list[Node]  # none for `else`
    value: Node


@dataclass
class Switch(Node):
    subject: Node
    arms: list[Arm]


@dataclass
class SequenceType(Node):
    length: Node | None  # None for a view
    element: Node
    writable: bool = True


@dataclass
class OptionalType(Node):
    inner: Node


@dataclass
class StructType(Node):
    fields: list[Labelled]


@dataclass
class EnumType(Node):
    base: Node | None
    members: list[Labelled | Tag]


TYPES = (SequenceType, OptionalType, StructType, EnumType)


# Statements. A call is one too.


@dataclass
class Block(Node):
    statements: list[Node]


@dataclass
class Declare(Node):
    keyword: str  # const, var, let or given
    name: str
    type: Node | None
    value: Node


@dataclass
class Assign(Node):
    target: Node
    sign: str  # the `+` of `+=`; empty for `=`
    value: Node


@dataclass
class If(Node):
    arms: list[tuple[Node, Node]]
    otherwise: Node | None


@dataclass
class While(Node):
    condition: Node
    step: Node | None
    body: Block


@dataclass
class For(Node):
    name: str
    over: Node
    body: Block


@dataclass
class Return(Node):
    value: Node | None


@dataclass
class Jump(Node):
    keyword: str


@dataclass
class Assert(Node):
    condition: Node
    reason: Node | None = None


# The items of a module.


@dataclass
class Function(Node):
    name: str
    parameters: list[Labelled]
    result: Node | None
    body: Block


@dataclass
class Use(Node):
    parts: tuple[str, ...]


@dataclass
class Check(Node):
    kind: str  # test, invariant or bench
    name: str
    clauses: list[Node] = field(default_factory=list)
    unreadable: SpecError | None = None


@dataclass
class Module:
    name: str = ""
    uses: list[Use] = field(default_factory=list)
    declarations: list[Declare | Function] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)


def statements_in(statements: list[Node]) -> list[Node]:
    """These statements and all those inside them."""
    found: list[Node | None] = list(statements)
    for node in found:
        match node:
            case Block():
                found += node.statements
            case If():
                found += [*(body for _, body in node.arms), node.otherwise]
            case While():
                found += [node.step, node.body]
            case For():
                found.append(node.body)
    return [node for node in found if node]


def dotted(node: Node) -> tuple[str, ...]:
    """The names in `a::b.c`; none if the node is anything more than a chain of names."""
    members = []
    while isinstance(node, Member):
        members.append(node.name)
        node = node.base
    return (*node.parts, *reversed(members)) if isinstance(node, Name) else ()
