"""A formula as a list of steps, each of which uses earlier ones, and its derivatives."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from slopewise.formula.rules import RULES

OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}


class Step(NamedTuple):
    """An operation on the results at earlier positions. With no arguments, a name or a number."""

    symbol: str | float
    arguments: tuple[int, ...] = ()


class Tape:
    """A step that is asked for twice is recorded once, so derivatives reuse the value's work."""

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps: list[Step] = []
        #: The names that each step depends on.
        self.names: list[frozenset[str]] = []
        self._positions: dict[Step, int] = {}
        for step in steps:
            self.record(step.symbol, *step.arguments)

    def record(self, symbol: str | float, *arguments: int) -> int:
        """The position of this step. An operation on plain numbers is done at once."""
        names = frozenset[str]().union(*(self.names[each] for each in arguments))
        if arguments and not names:
            numbers = [np.float64(self.steps[each].symbol) for each in arguments]
            with np.errstate(all="ignore"):
                return self.record(float(RULES[str(symbol)].value(*numbers)))
        step = Step(symbol, arguments)
        if step not in self._positions:
            self._positions[step] = len(self.steps)
            self.steps.append(step)
            self.names.append(names or frozenset([symbol] if isinstance(symbol, str) else []))
        return self._positions[step]

    def derivative(self, output: int, name: str, *, guarded: bool = True) -> int:
        """Record the derivative of a step, carrying tangents forward from `name`.

        Unguarded, it takes about half the steps, and is either the same or NaN.
        """
        zero = self.record(0.0)
        tangents = {self.record(name): self.record(1.0)}
        for position in self.needed([output]):
            symbol, arguments = self.steps[position]
            if not arguments:
                continue
            total, known = zero, dict(zip("yuv", (position, *arguments), strict=False))
            for argument, rule in zip(arguments, RULES[str(symbol)].tangents, strict=True):
                if (d := tangents.get(argument, zero)) != zero:
                    change = self._apply(_tree(rule), known | {"d": d})
                    if guarded and self.names[change]:
                        change = self.record("guard", change, position)
                    total = self._simplified("+", total, change)
            tangents[position] = total
        return tangents.get(output, zero)

    def needed(self, outputs: Sequence[int]) -> list[int]:
        """The positions of the steps that lead to the outputs, in order."""
        found = set(outputs)
        for position in range(max(outputs), -1, -1):
            if position in found:
                found.update(self.steps[position].arguments)
        return sorted(found)

    def function(
        self, outputs: Sequence[int], fixed: Mapping[str, Any], free: Sequence[str] = ()
    ) -> Callable[[Any], list[Any]]:
        """A function from the values of the `free` names to the outputs.

        Steps that need only the `fixed` values are done now, once. All values must be NumPy's,
        and the caller decides whether overflow warns.
        """
        prepared: list[Any] = [None] * len(self.steps)
        inputs, work = [], []
        for position in self.needed(outputs):
            symbol, arguments = self.steps[position]
            if not isinstance(symbol, str):
                prepared[position] = np.float64(symbol)
            elif self.names[position].isdisjoint(free):
                values = [prepared[each] for each in arguments]
                prepared[position] = RULES[symbol].value(*values) if values else fixed[symbol]
            elif arguments:
                second = arguments[1] if len(arguments) > 1 else None
                work.append((position, RULES[symbol].value, arguments[0], second))
            else:
                inputs.append((position, free.index(symbol)))

        def run(values: Any) -> list[Any]:
            results = prepared.copy()
            for position, index in inputs:
                results[position] = values[index]
            for position, do, u, v in work:
                results[position] = do(results[u]) if v is None else do(results[u], results[v])
            return [results[each] for each in outputs]

        return run

    def _apply(self, rule: ast.expr, known: Mapping[str, int]) -> int:
        match rule:
            case ast.Name(name):
                return known[name]
            case ast.Constant(int(number) | float(number)):
                return self.record(float(number))
            case _:
                symbol, arguments = operation(rule)
                return self._simplified(symbol, *(self._apply(each, known) for each in arguments))

    def _simplified(self, symbol: str, *arguments: int) -> int:
        """Record a step, unless a 0 or a 1 among its arguments makes it needless."""
        match symbol, *(self.steps[each].symbol for each in arguments):
            case ("+", 0, _) | ("*", 1, _) | ("*", _, 0):
                return arguments[1]
            case ("+", _, 0) | ("*" | "/" | "^", _, 1) | ("*" | "/", 0, _):
                return arguments[0]
        return self.record(symbol, *arguments)


def operation(node: ast.expr) -> tuple[str, list[ast.expr]]:
    """The rule that a node of Python's syntax tree stands for, and its arguments."""
    match node:
        case ast.BinOp(left, sign, right):
            return OPERATORS[type(sign)], [left, right]
        case ast.UnaryOp(ast.USub(), operand):
            return "negative", [operand]
        case ast.Call(ast.Name(name), arguments):
            return name, arguments
    raise LookupError(node)


@cache
def _tree(rule: str) -> ast.expr:
    return ast.parse(rule, mode="eval").body
