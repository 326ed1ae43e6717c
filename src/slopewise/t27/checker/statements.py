"""Check statements, and the things made of them: functions, checks and definitions."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from slopewise.t27 import typed
from slopewise.t27.checker import operators
from slopewise.t27.checker.assertions import Assertions, asserting
from slopewise.t27.checker.conversions import common, convert, is_writable, lasting, stored, view_of
from slopewise.t27.checker.expressions import element
from slopewise.t27.checker.names import distinct
from slopewise.t27.checker.operators import integer
from slopewise.t27.source import SpecError
from slopewise.t27.syntax import tree
from slopewise.t27.typed import Constant, Expression, Local, Statement
from slopewise.t27.types import BOOL, I64, USIZE, VOID, WHOLE, Slice, Type

if TYPE_CHECKING:
    from slopewise.t27.checker.modules import Meaning


class Statements(Assertions):
    in_loop = False
    reassigned: frozenset[tuple[str, ...]] = frozenset()

    def definition(self, node: tree.Declare) -> Meaning:
        """A module's constant, variable or type."""
        if node.keyword == "const" and not node.type:
            if isinstance(node.value, tree.TYPES):
                return self.type(node.value, node.name)
            if tree.dotted(node.value) and not isinstance(
                alias := self.meaning(node.value), Expression
            ):
                return alias
        kind, value = self._first_value(node, fixed=node.keyword == "const")
        if node.keyword == "const" and isinstance(value, Constant):
            return replace(value, type=kind)
        self.function.result, self.function.body = kind, [typed.Return(node.at, value)]
        return typed.Global(node.at, kind, self.function)

    def signature(self, node: tree.Function) -> None:
        self.function.parameters = [
            self.variable(self.type(parameter.value), parameter.name, "parameter")
            for parameter in distinct(node.parameters)
        ]
        self.function.result = self.type(node.result) if node.result else VOID

    def function_body(self, node: tree.Function) -> None:
        if node.body.statements or self.function.result is VOID:
            self.body(node.body.statements)
        else:
            self.function.problem = SpecError("t27.check.stub", node.at, name=node.name)

    def body(self, nodes: list[tree.Node]) -> None:
        everything = tree.statements_in(nodes)
        targets = [node.target for node in everything if isinstance(node, tree.Assign)]
        self.reassigned = frozenset(map(tree.dotted, targets))
        try:
            self.function.body = [self.statement(node) for node in nodes]
            self.function.final_scope = self.scope
        except SpecError as error:
            self.function.problem = error.with_traceback(None)

    def statement(self, node: tree.Node) -> Statement:
        scope = self.scope
        with self.nested(node.at):
            checked = self._statement(node)
        checked.scope = scope
        return checked

    def _statement(self, node: tree.Node) -> Statement:
        at = node.at
        if asserting(node, self.module.declared):
            return self.assertion(node)
        match node:
            case tree.Declare():
                return self._declare(node)
            case tree.Assign(target=tree.Name(parts=("_",)), sign=""):
                return typed.Evaluate(at, self.expression(node.value))
            case tree.Assign():
                return self._assign(node)
            case tree.Block():
                return typed.Block(at, self._block(node))
            case tree.If():
                arms = [(self.value(test, BOOL), self._block(body)) for test, body in node.arms]
                return typed.If(at, arms, self._block(node.otherwise) if node.otherwise else [])
            case tree.While():
                condition = self.value(node.condition, BOOL)
                step = self._block(node.step) if node.step else []
                return typed.While(at, condition, step, self._loop_body(node.body))
            case tree.For():
                with self.inner_scope():
                    return self._for(node)
            case tree.Return(value=None):
                if self.function.result is not VOID:
                    raise SpecError("t27.run.no_return", at, name=self.function.name)
                return typed.Return(at, None)
            case tree.Return(value=tree.Node() as value):
                return typed.Return(at, self.value(value, self.function.result))
            case tree.Jump():
                if not self.in_loop:
                    raise SpecError("t27.check.no_loop", at, name=node.keyword)
                return typed.Jump(at, node.keyword)
        return typed.Evaluate(at, self.expression(node))

    def _block(self, node: tree.Node) -> list[Statement]:
        nodes = node.statements if isinstance(node, tree.Block) else [node]
        with self.inner_scope():
            return [self.statement(inner) for inner in nodes]

    def _loop_body(self, node: tree.Block) -> list[Statement]:
        was_in_loop, self.in_loop = self.in_loop, True
        block = self._block(node)
        self.in_loop = was_in_loop
        return block

    def _first_value(self, node: tree.Declare, fixed: bool) -> tuple[Type, Expression]:
        """A name that never changes may stay a literal, and so meet a new type at each use."""
        if node.type:
            kind = self.type(node.type)
            return kind, self.initial(node.value, kind)
        value = self.expression(node.value)
        kind = value.type if fixed and isinstance(value, Constant) else lasting(value.type)
        return kind, stored(value, kind)

    def _declare(self, node: tree.Declare) -> Statement:
        fixed = node.keyword != "var" and (node.name,) not in self.reassigned
        kind, value = self._first_value(node, fixed)
        variable = self.variable(kind, node.name, node.keyword)
        variable.starts_undefined = isinstance(value, typed.Blank)
        if fixed and isinstance(value, Constant) and value.type is kind:
            variable.constant = value
        self.reveal(variable)
        return typed.Declare(node.at, variable, value)

    def _assign(self, node: tree.Assign) -> Statement:
        target = self.expression(node.target)
        is_place = isinstance(target, Local | typed.Global | typed.Element)
        if not (is_place and is_writable(target)):
            raise SpecError("t27.check.constant", target.at, name=target.at.text[:40])
        if isinstance(target, Local) and target.variable.keyword in ("let", "parameter"):
            warning = SpecError("t27.check.reassigned", target.at, name=target.variable.name)
            self.module.program.warnings.append(warning)
        if not node.sign:
            return typed.Assign(node.at, target, self.value(node.value, target.type))
        old = self.variable(target.type) if isinstance(target, typed.Element) else None
        current = Local(target.at, target.type, old) if old else target
        value = operators.binary(node.at, node.sign, current, self.expression(node.value))
        return typed.Assign(node.at, target, convert(value, target.type), old)

    def _for(self, node: tree.For) -> Statement:
        at, over = node.at, node.over
        if isinstance(over, tree.Range) and over.high:
            bounds = [integer(self.expression(end)) for end in (over.low, over.high)]
            kind = common(over.at, [bound.type for bound in bounds])
            counter = self.variable(I64 if kind is WHOLE else kind, node.name)
            low, high = (convert(bound, counter.type) for bound in bounds)
            self.reveal(counter)
            return typed.Count(at, counter, low, high, over.inclusive, self._loop_body(node.body))
        # Going over items is counting through a view of them.
        items = self.expression(over)
        items = items if isinstance(items.type, Slice) else view_of(items)
        view, place = self.variable(items.type), self.variable(USIZE)
        item = element(at, Local(at, view.type, view), Local(at, USIZE, place))
        current = self.variable(item.type, node.name)
        fetch = typed.Declare(at, current, stored(item, item.type), scope=self.scope)
        self.reveal(current)
        length = typed.Length(at, USIZE, typed.Keep(at, view.type, view, items))
        body = [fetch, *self._loop_body(node.body)]
        return typed.Count(at, place, Constant(at, USIZE, 0), length, False, body)
