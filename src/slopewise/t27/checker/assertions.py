"""The many spellings of an assertion, each checked so that a failure can show both sides."""

from collections.abc import Container

from slopewise.t27 import arithmetic, limits, typed
from slopewise.t27.checker import operators
from slopewise.t27.checker.conversions import common, convert
from slopewise.t27.checker.expressions import Expressions, require_arguments
from slopewise.t27.source import Span
from slopewise.t27.syntax import tree
from slopewise.t27.typed import Expression, Term
from slopewise.t27.types import BOOL

_ARITY = {
    "@compileAssert": 1,
    "expect": 1,
    "assert_eq": 2,
    "expectEqual": 2,
    "expectApproxEqAbs": 3,
}


def asserting(node: tree.Node, taken: Container[str] = ()) -> tuple[str, list[tree.Node]] | None:
    """The kind of assertion that a statement is, and its arguments. A spec may take the names."""
    match node:
        case tree.Assert():
            return "expect", [node.condition]
        case tree.Builtin() if node.name in _ARITY:
            return node.name, node.arguments
        case tree.Call():
            match tree.dotted(node.callee):
                case (name,) if name in taken:
                    return None
                case ("std", "testing", name) | (name,) if name in _ARITY:
                    return name, node.arguments
    return None


def is_trivial(node: tree.Node) -> bool:
    """Whether an assertion says only `true` or `x != undefined`."""
    match asserting(node):
        case "expect" | "@compileAssert", [condition]:
            return _cannot_fail(condition)
    return False


def _cannot_fail(condition: tree.Node, depth: int = 0) -> bool:
    match condition:
        case tree.Binary(_, left, "and" | "or" as sign, right) if depth < limits.NESTING:
            one, other = _cannot_fail(left, depth + 1), _cannot_fail(right, depth + 1)
            return (one and other) if sign == "and" else (one or other)
        case tree.Literal(value=True):
            return True
    return _compared_with_undefined(condition) is not None


def _compared_with_undefined(node: tree.Node) -> tree.Node | None:
    match node:
        case tree.Binary(_, other, "!=", tree.Undefined()) | tree.Binary(
            _, tree.Undefined(), "!=", other
        ):
            return other
    return None


class Assertions(Expressions):
    def assertion(self, node: tree.Node) -> typed.Assert:
        at, kept = node.at, list[Term]()
        name, arguments = asserting(node) or ("", [])
        require_arguments(at, name, _ARITY[name], arguments)
        match arguments:
            case [claim]:
                condition = self._claim(claim, kept)
            case [left, right]:
                condition = self._claim(tree.Binary(at, left, "==", right), kept)
            case _:
                condition = self._nearly_equal(at, arguments, kept)
        reason = node.reason.at.text if isinstance(node, tree.Assert) and node.reason else ""
        return typed.Assert(at, condition, kept, reason, real=not is_trivial(node))

    def _claim(self, node: tree.Node, kept: list[Term], form: str = "{}") -> Expression:
        at = node.at
        with self.nested(at):
            if value := _compared_with_undefined(node):
                sides = self._keep(
                    at, form.format("{} != undefined"), [self.expression(value)], kept
                )
                return typed.Apply(at, BOOL, "defined", sides)
            match node:
                case tree.Binary(sign="and" | "or") if form == "{}":
                    left, right = self._claim(node.left, kept), self._claim(node.right, kept)
                    return operators.binary(at, node.sign, left, right)
                case tree.Unary(sign="not") if form == "{}":
                    return operators.unary(at, "not", self._claim(node.operand, kept, "!({})"))
                case tree.Binary() if node.sign in arithmetic.COMPARISONS:
                    sides = [*operators.comparable(at, *self.pair(node.left, node.right))]
                    template = form.format(f"{{}} {node.sign} {{}}")
                    return operators.compare(at, node.sign, *self._keep(at, template, sides, kept))
            return self._keep(at, form, [self.value(node, BOOL)], kept)[0]

    def _nearly_equal(self, at: Span, nodes: list[tree.Node], kept: list[Term]) -> Expression:
        want, got, tolerance = (self.expression(node) for node in nodes)
        kind = common(at, [want.type, got.type])
        sides = self._keep(at, "{} ≈ {}", [convert(want, kind), convert(got, kind)], kept)
        gap = operators.calculate(at, "@abs", operators.calculate(at, "-", *sides))
        return operators.binary(at, "<=", gap, tolerance)

    def _keep(
        self, at: Span, template: str, sides: list[Expression], kept: list[Term]
    ) -> list[Expression]:
        variables = [self.variable(side.type) for side in sides]
        kept.append(Term(at, template, variables))
        return [typed.Keep(s.at, s.type, v, s) for s, v in zip(sides, variables, strict=True)]
