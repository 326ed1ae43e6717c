"""The typed tree: what the checker makes and the runtime turns into closures.

Every name is resolved, and every conversion and copy is spelt out.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from slopewise.t27.source import Span, SpecError
from slopewise.t27.types import VOID, Slice, Type

# A frame is a list: these four slots, then a function's parameters, then its other variables.
MACHINE, ROUNDER, RESULT, DISCARD, FIRST_VARIABLE = range(5)


@dataclass(eq=False)
class Variable:
    name: str
    type: Type
    keyword: str  # const, var, let, given or parameter
    slot: int
    constant: Constant | None = None
    starts_undefined: bool = False

    @property
    def is_writable_view(self) -> bool:
        return isinstance(self.type, Slice) and self.type.writable


#: The newest of the variables in sight, as many as a trace shows.
Scope = tuple[Variable, ...]


@dataclass(eq=False)
class Function:
    """A function, or anything else that runs in a frame: a check, or a constant's definition."""

    at: Span
    name: str
    keyword: str  # fn, const, var, let, test, invariant, or argument for one that is typed in
    parameters: list[Variable] = field(default_factory=list)
    result: Type = VOID
    body: list[Statement] = field(default_factory=list)
    slots: int = FIRST_VARIABLE
    final_scope: Scope = ()
    problem: SpecError | None = None  # why it cannot run


@dataclass(eq=False)
class Division:
    """A division of integers that may drop a remainder, and the types that its result goes into."""

    at: Span
    flows_into: list[Type] = field(default_factory=list)


@dataclass
class Expression:
    at: Span
    type: Type
    #: The division that an integer's value comes from, if there is one.
    division: Division | None = field(default=None, kw_only=True, repr=False, compare=False)


@dataclass
class Constant(Expression):
    value: Any


@dataclass
class Local(Expression):
    variable: Variable


@dataclass
class Global(Expression):
    definition: Function


@dataclass
class Apply(Expression):
    """An operator, conversion or builtin: see `arithmetic.operation`."""

    operation: str
    operands: list[Expression]


@dataclass
class Logic(Expression):
    sign: str
    left: Expression
    right: Expression


@dataclass
class Equal(Expression):
    """Equality of arrays, views, structs or optionals, by their contents."""

    left: Expression
    right: Expression


@dataclass
class Choice(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass
class Switch(Expression):
    subject: Expression
    arms: list[tuple[list[Any], Expression]]
    otherwise: Expression | None


@dataclass
class Call(Expression):
    function: Function = field(repr=False)
    arguments: list[Expression]


@dataclass
class Element(Expression):
    """An element of an array or a view, or a field of a struct."""

    base: Expression
    index: Expression


@dataclass
class Length(Expression):
    view: Expression


@dataclass
class MakeView(Expression):
    base: Expression
    low: Expression | None = None
    high: Expression | None = None


@dataclass
class Unwrap(Expression):
    base: Expression


@dataclass
class Build(Expression):
    """An array or a struct, from its items in the order written and the place of each."""

    items: list[tuple[int, Expression]]


@dataclass
class Repeat(Expression):
    array: Expression
    count: int


class Blank(Expression):
    """`undefined`, in the shape of its type."""


@dataclass
class Copy(Expression):
    value: Expression


@dataclass
class Keep(Expression):
    """A value that is also left in a variable, so that a report can show it."""

    variable: Variable
    value: Expression


@dataclass
class Statement:
    at: Span
    scope: Scope = field(default=(), kw_only=True, repr=False)


@dataclass
class Block(Statement):
    statements: list[Statement]


@dataclass
class Evaluate(Statement):
    value: Expression


@dataclass
class Declare(Statement):
    variable: Variable
    value: Expression


@dataclass
class Assign(Statement):
    target: Expression
    value: Expression
    old: Variable | None = None  # where `v[f()] += 1` finds the element, as f must run once


@dataclass
class If(Statement):
    arms: list[tuple[Expression, list[Statement]]]
    otherwise: list[Statement]


@dataclass
class While(Statement):
    condition: Expression
    step: list[Statement]
    body: list[Statement]


@dataclass
class Count(Statement):
    variable: Variable
    low: Expression
    high: Expression
    inclusive: bool
    body: list[Statement]


@dataclass
class Return(Statement):
    value: Expression | None


@dataclass
class Jump(Statement):
    keyword: str


class Term(NamedTuple):
    """What an assertion joins with `and` and `or`, and the variables that keep its sides."""

    at: Span
    template: str
    sides: list[Variable]


@dataclass
class Assert(Statement):
    condition: Expression
    terms: list[Term]
    reason: str
    real: bool  # false of `true` and `x != undefined`
