"""Turn each expression into a closure that takes the frame and returns the value."""

from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any

from slopewise.t27 import arithmetic, typed, values
from slopewise.t27.runtime import operations
from slopewise.t27.runtime.machine import Code, Frame, Routine
from slopewise.t27.source import RunError, Span
from slopewise.t27.typed import FIRST_VARIABLE, MACHINE
from slopewise.t27.types import F64, Slice, final, is_float
from slopewise.t27.values import UNDEFINED, View


class ExpressionCompiler:
    def __init__(self) -> None:
        self.routines: dict[typed.Function, Routine] = {}
        self.waiting: list[Routine] = []
        self.current: Routine
        self.steps = 0  # nodes compiled so far; a loop's share of them is what a turn costs

    def __del__(self) -> None:
        for routine in self.routines.values():  # for the reason given in `Program.__del__`
            routine.body.clear()

    def routine(self, function: typed.Function) -> Routine:
        """A function's routine, whose body may be filled in later, so that it can call itself."""
        if function not in self.routines:
            self.routines[function] = Routine(function)
            self.waiting.append(self.routines[function])
        return self.routines[function]

    def slot_of(self, node: typed.Expression) -> int | None:
        """Where in the frame a plain variable is, or a literal once it has been put there."""
        match node := _simplified(node):
            case typed.Local(variable=variable) if not variable.starts_undefined:
                return variable.slot
            case typed.Constant():
                self.current.slots.append(node.value)
                parameters = len(self.current.function.parameters)
                return FIRST_VARIABLE + parameters + len(self.current.slots) - 1
        return None

    def operand(self, node: typed.Expression) -> operations.Operand:
        return self.slot_of(node), self.expression(node)

    def expression(self, node: typed.Expression) -> Code:
        self.steps += 1
        at, code = node.at, self.expression
        match node := _simplified(node):
            case typed.Constant(value=value):
                return lambda _: value
            case typed.Local(variable=variable):
                read = itemgetter(variable.slot)
                return _present(read, UNDEFINED, at) if variable.starts_undefined else read
            case typed.Global():
                definition = self.routine(node.definition)
                return _present(lambda f: f[MACHINE].cell(definition, at)[0], UNDEFINED, at)
            case typed.Apply():
                node = replace(node, operands=[_simplified(each) for each in node.operands])
                return operations.apply(node, [self.operand(each) for each in node.operands])
            case typed.Logic():
                left, right = code(node.left), code(node.right)
                if node.sign == "and":
                    return lambda frame: left(frame) and right(frame)
                return lambda frame: left(frame) or right(frame)
            case typed.Equal():
                left, right = code(node.left), code(node.right)
                return lambda frame: frame[MACHINE].equal(left(frame), right(frame), at)
            case typed.Choice():
                test, then, otherwise = code(node.condition), code(node.then), code(node.otherwise)
                return lambda frame: then(frame) if test(frame) else otherwise(frame)
            case typed.Element(base=typed.Expression(type=Slice())):
                return operations.view_element(
                    at, self.operand(node.base), self.operand(node.index)
                )
            case typed.Element():
                return operations.list_element(
                    at, self.operand(node.base), self.operand(node.index)
                )
            case typed.Length():
                slot, view = self.operand(node.view)
                return (lambda f: f[slot].length) if slot else (lambda f: view(f).length)
            case typed.Unwrap():
                return _present(code(node.base), None, at)
            case typed.Keep():
                return _keep(node.variable.slot, code(node.value))
            case typed.Switch():
                return self._switch(node)
            case typed.Call():
                return self._call(node)
            case typed.MakeView():
                return self._view(node)
        return _allocating(self._new_value(node), node.type.cells, at)

    def _new_value(self, node: typed.Expression) -> Code:
        match node:
            case typed.Build():
                return _build([(place, self.expression(item)) for place, item in node.items])
            case typed.Repeat(count=count):
                array = self.expression(node.array)
                return lambda frame: values.repeated(array(frame), count)
            case typed.Copy():
                original = self.expression(node.value)
                return lambda frame: values.copied(original(frame))
        return lambda _: values.blank(node.type)

    def _call(self, node: typed.Call) -> Code:
        routine, at = self.routine(node.function), node.at
        arguments = [self.expression(argument) for argument in node.arguments]
        return lambda frame: frame[MACHINE].call(routine, [each(frame) for each in arguments], at)

    def _switch(self, node: typed.Switch) -> Code:
        subject = self.expression(node.subject)
        otherwise = self.expression(node.otherwise) if node.otherwise else None
        arms: dict[Any, Code] = {}
        for keys, value in reversed(node.arms):  # so that the first match wins
            arms |= dict.fromkeys(keys, self.expression(value))

        def choose(frame: Frame) -> Any:
            key = subject(frame)
            if arm := arms.get(key, otherwise):
                return arm(frame)
            raise RunError("t27.run.no_arm", node.at, value=values.show(key, node.subject.type))

        return choose

    def _view(self, node: typed.MakeView) -> Code:
        base = self.expression(node.base)
        low, high = (self.expression(end) if end else None for end in (node.low, node.high))
        self.steps += 10

        def make(frame: Frame) -> View:
            whole = base(frame)
            if type(whole) is list:
                whole = View(whole, 0, len(whole))
            start, stop = low(frame) if low else 0, high(frame) if high else whole.length
            if not 0 <= start <= stop <= whole.length:
                raise operations.out_of_range(f"{start}..{stop}", whole.length, node.at)
            return View(whole.items, whole.start + start, stop - start)

        return make


def _simplified(node: typed.Expression) -> typed.Expression:
    """Drop a conversion that needs no code, now that every type is final."""
    match node:
        case typed.Apply(operation="fit", operands=[typed.Constant(value=literal)]):
            with suppress(arithmetic.Trap):
                value = arithmetic.compute("fit", final(node.type), [literal])
                return typed.Constant(node.at, node.type, value)
        case typed.Apply(operation="as", operands=[widened]):
            if final(node.type) is F64 and is_float(final(widened.type)):
                return _simplified(widened)
    return node


def _present(read: Code, absent: object, at: Span) -> Code:
    def checked(frame: Frame) -> Any:
        value = read(frame)
        if value is absent:
            raise RunError("t27.run.null" if absent is None else "t27.run.undefined", at)
        return value

    return checked


def _keep(slot: int, value: Code) -> Code:
    def keep(frame: Frame) -> Any:
        frame[slot] = value(frame)
        return frame[slot]

    return keep


def _build(items: list[tuple[int, Code]]) -> Code:
    def build(frame: Frame) -> list[Any]:
        made = [None] * len(items)
        for place, item in items:
            made[place] = item(frame)
        return made

    return build


def _allocating(make: Code, cells: int, at: Span) -> Code:
    def paid(frame: Frame) -> Any:
        frame[MACHINE].allocate(cells, at)
        return make(frame)

    return paid
