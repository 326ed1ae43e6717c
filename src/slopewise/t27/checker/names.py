"""The names in sight inside one frame, and the types that a spec spells with them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from slopewise.t27 import limits, typed
from slopewise.t27.checker.conversions import convert
from slopewise.t27.checker.operators import integer
from slopewise.t27.source import Span, SpecError
from slopewise.t27.syntax import tree
from slopewise.t27.typed import Constant, Expression, Variable
from slopewise.t27.types import I64, Array, Enum, Int, Optional, Slice, Struct, Type

if TYPE_CHECKING:
    from slopewise.t27.checker.modules import Meaning, Module


class Names(ABC):
    def __init__(self, module: Module, function: typed.Function) -> None:
        self.module = module
        self.function = function
        self.nested = module.program.nested
        self.revealed: list[Variable] = []
        self.visible: dict[str, list[Variable]] = {}
        for parameter in function.parameters:
            self.reveal(parameter)

    @abstractmethod
    def expression(self, node: tree.Node, hint: Type | None = None) -> Expression: ...

    @abstractmethod
    def member(self, base: Meaning, name: str, at: Span) -> Meaning: ...

    def variable(self, kind: Type, name: str = "", keyword: str = "const") -> Variable:
        """A new slot in the frame. It has no name in the spec until it is revealed."""
        self.function.slots += 1
        return Variable(name, kind, keyword, self.function.slots - 1)

    def reveal(self, variable: Variable) -> None:
        self.visible.setdefault(variable.name, []).append(variable)
        self.revealed.append(variable)

    @property
    def scope(self) -> typed.Scope:
        return tuple(self.revealed[-limits.TRACE_VARIABLES :])

    @contextmanager
    def inner_scope(self) -> Iterator[None]:
        outer = len(self.revealed)
        yield
        while len(self.revealed) > outer:
            self.visible[self.revealed.pop().name].pop()

    def meaning(self, node: tree.Node) -> Meaning:
        """What a node stands for: a value, a function or a type."""
        if not (parts := tree.dotted(node)):
            return self.type(node) if isinstance(node, tree.TYPES) else self.expression(node)
        found: Meaning
        if shadows := self.visible.get(parts[0]):
            variable, rest = shadows[-1], parts[1:]
            found = variable.constant or typed.Local(node.at, variable.type, variable)
        else:
            found, rest = self.module.find(parts, node.at)
        for name in rest:
            found = self.member(found, name, node.at)
        return replace(found, at=node.at) if isinstance(found, Expression) else found

    def constant(self, value: Expression) -> Any:
        if not isinstance(value, Constant):
            raise SpecError("t27.check.not_constant", value.at)
        return value.value

    def count(self, node: tree.Node) -> int:
        value: int = self.constant(integer(self.expression(node)))
        if not 0 <= value <= limits.VALUE_CELLS:
            raise SpecError("t27.limit.length", node.at, limit=limits.VALUE_CELLS)
        return value

    def type(self, node: tree.Node, name: str = "") -> Type:
        with self.nested(node.at):
            return bounded(self._type(node, name), node.at)

    def _type(self, node: tree.Node, name: str) -> Type:
        match node:
            case tree.SequenceType(length=tree.Node() as length):
                return Array(self.type(node.element), self.count(length))
            case tree.SequenceType():
                return Slice(self.type(node.element), node.writable)
            case tree.OptionalType():
                return Optional(self.type(node.inner))
            case tree.StructType():
                return Struct(name, {f.name: self.type(f.value) for f in distinct(node.fields)})
            case tree.EnumType():
                return self._enum(node, name)
        if not isinstance(found := self.meaning(node), Type):
            raise SpecError("t27.check.not_type", node.at)
        return found

    def _enum(self, node: tree.EnumType, name: str) -> Enum:
        base = self.type(node.base) if node.base else I64
        if not isinstance(base, Int):
            raise SpecError("t27.check.not_integer", node.at, found=str(base))
        members, value = {}, -1
        for member in distinct(node.members):
            spelt = member.value if isinstance(member, tree.Labelled) else None
            given = self.expression(spelt or tree.Literal(member.at, value + 1))
            value = members[member.name] = self.constant(integer(given))
            if not isinstance(convert(given, base), Constant):
                raise SpecError("t27.run.overflow", member.at, value=str(value), type=str(base))
        return Enum(name, base, members)


def bounded(kind: Type, at: Span) -> Type:
    if kind.depth > limits.NESTING:
        raise SpecError("t27.limit.nesting", at, limit=limits.NESTING)
    if kind.cells - 1 > limits.VALUE_CELLS:
        raise SpecError("t27.limit.size", at, limit=limits.VALUE_CELLS)
    return kind


def distinct(nodes: Sequence[Any]) -> Sequence[Any]:
    """The same nodes, once it is known that no two have one name."""
    seen = set()
    for node in nodes:
        if node.name in seen and node.name != "_":
            raise SpecError("t27.check.twice", node.at, name=node.name)
        seen.add(node.name)
    return nodes
