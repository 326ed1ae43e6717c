"""Give each expression its type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from slopewise.t27 import typed, types
from slopewise.t27.checker import operators
from slopewise.t27.checker.conversions import (
    cast,
    common,
    convert,
    element_type,
    lasting,
    stored,
    view_of,
)
from slopewise.t27.checker.names import Names, bounded, distinct
from slopewise.t27.checker.operators import integer
from slopewise.t27.source import Span, SpecError
from slopewise.t27.syntax import tree
from slopewise.t27.typed import Constant, Expression
from slopewise.t27.types import BOOL, USIZE, WHOLE, Array, Enum, Optional, Slice, Struct, Type
from slopewise.t27.values import View, is_text

if TYPE_CHECKING:
    from slopewise.t27.checker.modules import Meaning


class Expressions(Names):
    def value(self, node: tree.Node, wanted: Type) -> Expression:
        """An expression that is about to be kept as the wanted type."""
        return stored(self.expression(node, wanted), wanted)

    def initial(self, node: tree.Node, wanted: Type) -> Expression:
        """The first value of a typed variable or a field, which alone may be `undefined`."""
        if isinstance(node, tree.Undefined):
            return typed.Blank(node.at, wanted)
        return self.value(node, wanted)

    def expression(self, node: tree.Node, hint: Type | None = None) -> Expression:
        """The hint is the type that the context would like; `.on`, `null` and `[]` need one."""
        with self.nested(node.at):
            if isinstance(node, tree.Literal):
                return _literal(node, hint)
            checked = self._expression(node, hint)
            bounded(checked.type, node.at)
            return checked

    def _expression(self, node: tree.Node, context: Type | None) -> Expression:
        at, hint = node.at, context.element if isinstance(context, Optional) else context
        match node:
            case tree.Member() if not tree.dotted(node):
                return self.member(self.expression(node.base), node.name, at)
            case tree.Name() | tree.Member():
                if isinstance(found := self.meaning(node), Expression):
                    return found
            case tree.Binary(sign="**"):
                return self._repeat(node, hint)
            case tree.Binary(sign="/"):
                return self._divide(at, *self.pair(node.left, node.right))
            case tree.Binary():
                return operators.binary(at, node.sign, *self.pair(node.left, node.right))
            case tree.Unary(sign="&"):
                return replace(view_of(self.expression(node.operand, hint)), at=at)
            case tree.Unary():
                return operators.unary(at, node.sign, self.expression(node.operand))
            case tree.Cast():
                kind = self.type(node.type)
                return cast(at, "as", self.expression(node.value, kind), kind)
            case tree.Call():
                return self._call(node)
            case tree.Builtin():
                return self._builtin(node, hint)
            case tree.Index(index=tree.Range() as bounds):
                return replace(self._slice(self.expression(node.base), bounds), at=at)
            case tree.Index():
                return element(at, self.expression(node.base), integer(self.expression(node.index)))
            case tree.Unwrap():
                base = self.expression(node.base)
                if not isinstance(base.type, Optional):
                    raise SpecError("t27.check.operator", at, sign=".?", found=str(base.type))
                return typed.Unwrap(at, base.type.element, base)
            case tree.Tag():
                if not isinstance(hint, Enum):
                    raise SpecError("t27.check.no_context", at)
                return self.member(hint, node.name, at)
            case tree.ArrayLiteral():
                return self._array(node, hint)
            case tree.StructLiteral():
                return self._struct(node)
            case tree.Choice():
                condition = self.value(node.condition, BOOL)
                kind, branches = self._alike(at, [node.then, node.otherwise], context)
                return typed.Choice(at, kind, condition, *branches)
            case tree.Switch():
                return self._switch(node, context)
            case tree.Undefined():
                raise SpecError("t27.check.undefined", at)
        raise SpecError("t27.check.not_value", at)

    def pair(self, left: tree.Node, right: tree.Node) -> tuple[Expression, Expression]:
        """Two operands, each the other's context."""
        if _needs_context(left):
            second = self.expression(right)
            return self.expression(left, second.type), second
        first = self.expression(left)
        return first, self.expression(right, first.type)

    def member(self, base: Meaning, name: str, at: Span) -> Expression:
        match base:
            case Enum() if name in base.members:
                return Constant(at, base, base.members[name])
            case Expression(type=Struct() as struct) if name in struct.fields:
                slot = Constant(at, USIZE, struct.slots[name])
                return typed.Element(at, struct.fields[name], base, slot)
            case typed.Local(type=Array(length=n)) | typed.Global(type=Array(length=n)) if (
                name == "len"
            ):
                return Constant(at, USIZE, n)
            case Expression(type=Array() | Slice()) if name == "len":
                view = base if isinstance(base.type, Slice) else view_of(base)
                return typed.Length(at, USIZE, view)
        owner = base.type if isinstance(base, Expression) else base
        label = owner.name if isinstance(owner, typed.Function) else str(owner)
        raise SpecError("t27.check.member", at, owner=label, name=name)

    def _divide(self, at: Span, left: Expression, right: Expression) -> Expression:
        quotient = operators.binary(at, "/", left, right)
        if not types.is_integer(quotient.type) or _divides_exactly(left, right):
            return quotient
        if self.function.keyword == "argument" and quotient.type is WHOLE:  # 1/2 is a half there.
            return operators.binary(at, "/", convert(left, types.REAL), right)
        quotient.division = typed.Division(at)
        self.module.program.divisions.append(quotient.division)
        return quotient

    def _call(self, node: tree.Call) -> Expression:
        function = self.meaning(node.callee)
        if not isinstance(function, typed.Function):
            raise SpecError("t27.check.not_function", node.callee.at)
        require_arguments(node.at, function.name, len(function.parameters), node.arguments)
        pairs = zip(node.arguments, function.parameters, strict=True)
        arguments = [self.value(argument, parameter.type) for argument, parameter in pairs]
        return typed.Call(node.at, function.result, function, arguments)

    def _builtin(self, node: tree.Builtin, hint: Type | None) -> Expression:
        if node.name not in operators.BUILTIN_ARITY:
            raise SpecError("t27.check.unknown", node.at, name=node.name)
        require_arguments(node.at, node.name, operators.BUILTIN_ARITY[node.name], node.arguments)
        if node.name == "@as":
            kind = self.type(node.arguments[0])
            value = self.expression(node.arguments[1], kind)
            if isinstance(node.arguments[1], tree.Builtin):  # `@as(f32, @floatFromInt(n))`
                types.unify(value.type, kind)
            return cast(node.at, "fit", value, kind)
        operands = [self.expression(argument) for argument in node.arguments]
        return operators.builtin(node.at, node.name, operands, hint)

    def _slice(self, base: Expression, bounds: tree.Range) -> Expression:
        low = integer(self.expression(bounds.low))
        high = integer(self.expression(bounds.high)) if bounds.high else None
        if high and bounds.inclusive:
            high = typed.Apply(high.at, WHOLE, "+", [high, Constant(high.at, WHOLE, 1)])
        return view_of(base, low, high)

    def _array(self, node: tree.ArrayLiteral, hint: Type | None) -> Expression:
        kind = hint.element if isinstance(hint, Array | Slice) else None
        if spelt := node.type:
            kind = self.type(spelt.element)
            stated = spelt.length if spelt.length and spelt.length.at.text != "_" else None
            if stated and self.count(stated) != len(node.items):
                found = str(Array(kind, len(node.items)))
                raise SpecError("t27.check.mismatch", node.at, wanted=spelt.at.text, found=found)
        if kind:
            items = [self.value(item, kind) for item in node.items]
        else:
            kind, items = self._alike(node.at, node.items, None)
            items = [stored(item, kind) for item in items]
            if isinstance(kind, types.Pending) and all(map(_is_bare_literal, items)):
                kind.may_be_float = types.is_integer(kind)
        return typed.Build(node.at, Array(kind, len(items)), list(enumerate(items)))

    def _repeat(self, node: tree.Binary, hint: Type | None) -> Expression:
        array = self.expression(node.left, hint)
        if not isinstance(array.type, Array):
            raise SpecError("t27.check.not_power", node.at)
        count = self.count(node.right)
        kind = Array(array.type.element, array.type.length * count)
        return typed.Repeat(node.at, kind, array, count)

    def _struct(self, node: tree.StructLiteral) -> Expression:
        struct = self.type(node.type)
        if not isinstance(struct, Struct):
            raise SpecError("t27.check.operator", node.at, sign="{…}", found=str(struct))
        items = []
        for field in distinct(node.fields):
            if field.name not in struct.fields:
                raise SpecError("t27.check.member", field.at, owner=struct.name, name=field.name)
            value = self.initial(field.value, struct.fields[field.name])
            items.append((struct.slots[field.name], value))
        given = {field.name for field in node.fields}
        if missing := [name for name in struct.fields if name not in given]:
            raise SpecError("t27.check.missing_fields", node.at, names=missing)
        return typed.Build(node.at, struct, items)

    def _switch(self, node: tree.Switch, hint: Type | None) -> Expression:
        subject = self.expression(node.subject)
        kind = subject.type
        if not (kind is BOOL or isinstance(kind, Enum) or types.is_integer(kind)):
            raise SpecError("t27.check.operator", subject.at, sign="switch", found=str(kind))
        result, values = self._alike(node.at, [arm.value for arm in node.arms], hint)
        arms, otherwise = [], None
        for arm, value in zip(node.arms, values, strict=True):
            patterns = [self.expression(pattern, kind) for pattern in arm.patterns]
            keys = [self.constant(operators.comparable(p.at, subject, p)[1]) for p in patterns]
            if keys:
                arms.append((keys, value))
            else:
                otherwise = otherwise or value
        return typed.Switch(node.at, result, subject, arms, otherwise)

    def _alike(
        self, at: Span, nodes: list[tree.Node], hint: Type | None
    ) -> tuple[Type, list[Expression]]:
        """Branches or elements, all as one type."""
        checked = {}
        for place in sorted(range(len(nodes)), key=lambda place: _needs_context(nodes[place])):
            checked[place] = self.expression(nodes[place], hint)
            hint = hint or checked[place].type
        values = [checked[place] for place in range(len(nodes))]
        kinds = [value.type for value in values]
        kind = hint if isinstance(hint, Optional) else common(at, kinds or [WHOLE])
        if types.is_literal(kind):
            wants_float = hint and types.is_float(hint)
            kind = lasting(types.REAL if wants_float else kind)
        return kind, [convert(value, kind) for value in values]


def element(at: Span, base: Expression, index: Expression) -> Expression:
    if isinstance(kind := types.known(element_type(base)), types.Pending):
        kind.may_be_float = False
    return typed.Element(at, kind, base, index)


def require_arguments(at: Span, name: str, wanted: int, given: Sequence[object]) -> None:
    if len(given) != wanted:
        raise SpecError("t27.check.arguments", at, name=name, wanted=wanted, found=len(given))


def _literal(node: tree.Literal, hint: Type | None) -> Expression:
    match node.value:
        case None:
            if not isinstance(hint, Optional):
                raise SpecError("t27.check.no_context", node.at)
            return Constant(node.at, hint, None)
        case bool():
            return Constant(node.at, BOOL, node.value)
        case bytes(text) if isinstance(hint, Array | Slice) and not is_text(hint):
            items = [Constant(node.at, types.U8, byte) for byte in text]
            return typed.Build(node.at, Array(types.U8, len(text)), list(enumerate(items)))
        case bytes(text):
            return Constant(node.at, types.STRING, View(list(text), 0, len(text)))
    number = Constant(node.at, WHOLE if isinstance(node.value, int) else types.REAL, node.value)
    return convert(number, types.PRIMITIVES[node.suffix]) if node.suffix else number


def _divides_exactly(left: Expression, right: Expression) -> bool:
    """A division by zero counts too, for it is a fault of its own."""
    if isinstance(left, Constant) and isinstance(right, Constant):
        return not (right.value and left.value % right.value)
    return False


def _needs_context(node: tree.Node) -> bool:
    match node:
        case tree.Tag() | tree.Literal(value=None) | tree.Builtin(name="@enumFromInt"):
            return True
    return isinstance(node, tree.ArrayLiteral) and node.type is None


def _is_bare_literal(value: Expression) -> bool:
    match value:
        case typed.Apply(operation="fit", operands=[Constant(type=kind)]):
            return kind is WHOLE
    return False
