"""Turn each statement into an instruction: a closure, and the slot that takes its value."""

from collections.abc import Callable
from copy import copy
from typing import Any

from slopewise.t27 import limits, typed
from slopewise.t27.runtime.expressions import ExpressionCompiler
from slopewise.t27.runtime.machine import Code, Exit, Frame, Instruction, Routine, run
from slopewise.t27.runtime.operations import out_of_range
from slopewise.t27.source import RunError, Span, SpecError
from slopewise.t27.typed import DISCARD, FIRST_VARIABLE, MACHINE, RESULT
from slopewise.t27.types import VOID, is_copied
from slopewise.t27.values import UNDEFINED, View, overwrite, show

BREAK, CONTINUE, RETURN = Exit
_TURN_STEPS, _CALL_STEPS = 4, 20  # the overhead of each, measured in operations

Place = Callable[[Frame], tuple[list[Any], int]]


class Compiler(ExpressionCompiler):
    def compile(self, function: typed.Function) -> Routine:
        """Make a function ready to run, with all that it calls. Each is compiled only once."""
        routine = self.routine(function)
        while self.waiting:
            self.current, before = self.waiting.pop(), self.steps
            function = self.current.function
            first_local = FIRST_VARIABLE + len(function.parameters)
            self.current.slots = [UNDEFINED] * (function.slots - first_local)
            try:
                self.current.body = self.body(function)
            except RecursionError:
                error = SpecError("t27.limit.nesting", function.at, limit=limits.NESTING)
                self.current.body = [_raising(error)]
            self.current.cost = self.steps - before + first_local + _CALL_STEPS
        return routine

    def body(self, function: typed.Function) -> list[Instruction]:
        if function.problem:
            return [_raising(function.problem)]
        no_return = RunError("t27.run.no_return", function.at.last, name=function.name)
        ending = [] if function.result is VOID else [_raising(no_return)]
        return self.statements(function.body) + ending

    def statements(self, nodes: list[typed.Statement]) -> list[Instruction]:
        return [self.statement(node) for node in nodes]

    def condition(self, node: typed.Expression, _owner: typed.Statement) -> Code:
        """The test of an `if` or a `while`, which a trace shows each time that it is made."""
        return self.expression(node)

    def statement(self, node: typed.Statement) -> Instruction:
        self.steps += 1
        match node:
            case typed.Declare():
                return node.variable.slot, self.expression(node.value)
            case typed.Assign(target=typed.Local(variable=local)) if not is_copied(local.type):
                return local.slot, self.expression(node.value)
            case typed.Evaluate():
                return DISCARD, self.expression(node.value)
        return None, self._control(node)

    def _control(self, node: typed.Statement) -> Code:
        match node:
            case typed.Assign():
                return self._assign(node)
            case typed.Block():
                body = self.statements(node.statements)
                return lambda frame: run(body, frame)
            case typed.If():
                return self._if(node)
            case typed.While():
                return self._while(node)
            case typed.Count():
                return self._count(node)
            case typed.Return():
                return _return(self.expression(node.value) if node.value else lambda _: None)
            case typed.Assert():
                return self._assert(node)
        assert isinstance(node, typed.Jump)
        jump = Exit[node.keyword.upper()]
        return lambda _: jump

    def _assign(self, node: typed.Assign) -> Code:
        locate, value, old = self._place(node.target), self.expression(node.value), node.old
        self.steps += 4

        def assign(frame: Frame) -> None:
            items, place = locate(frame)
            if old:
                if items[place] is UNDEFINED:
                    raise RunError("t27.run.undefined", node.target.at)
                frame[old.slot] = items[place]
            overwrite(items, place, value(frame))

        return assign

    def _place(self, node: typed.Expression) -> Place:
        """Code that finds the list, and the place in it, that an assignment writes to."""
        at = node.at
        if isinstance(node, typed.Local):
            return lambda frame: (frame, node.variable.slot)
        if isinstance(node, typed.Global):
            definition = self.routine(node.definition)
            return lambda frame: (frame[MACHINE].cell(definition, at), 0)
        assert isinstance(node, typed.Element)
        base, index = self.expression(node.base), self.expression(node.index)

        def locate(frame: Frame) -> tuple[list[Any], int]:
            whole, place = base(frame), index(frame)
            is_view = type(whole) is View
            length = whole.length if is_view else len(whole)
            if place < 0 or place >= length:
                raise out_of_range(place, length, at)
            return (whole.items, whole.start + place) if is_view else (whole, place)

        return locate

    def _if(self, node: typed.If) -> Code:
        arms = [(self.condition(test, node), self.statements(body)) for test, body in node.arms]
        otherwise = self.statements(node.otherwise)

        def choose(frame: Frame) -> Any:
            for test, body in arms:
                if test(frame):
                    return run(body, frame)
            return run(otherwise, frame) if otherwise else None

        return choose

    def _while(self, node: typed.While) -> Code:
        before = self.steps
        test, body = self.condition(node.condition, node), self.statements(node.body)
        step = self.statements(node.step)
        cost, at = self.steps - before + _TURN_STEPS, node.at

        def loop(frame: Frame) -> Exit | None:
            machine = frame[MACHINE]
            while test(frame):
                machine.steps = left = machine.steps - cost
                if left < 0:
                    raise machine.exhausted(at)
                if (leave := run(body, frame)) and leave is not CONTINUE:
                    return None if leave is BREAK else RETURN
                if step:
                    run(step, frame)
            return None

        return loop

    def _count(self, node: typed.Count) -> Code:
        low, high, before = self.expression(node.low), self.expression(node.high), self.steps
        body, slot = self.statements(node.body), node.variable.slot
        cost, at = self.steps - before + _TURN_STEPS, node.at

        def loop(frame: Frame) -> Exit | None:
            machine = frame[MACHINE]
            for value in range(low(frame), high(frame) + node.inclusive):
                frame[slot] = value
                machine.steps = left = machine.steps - cost
                if left < 0:
                    raise machine.exhausted(at)
                if (leave := run(body, frame)) and leave is not CONTINUE:
                    return None if leave is BREAK else RETURN
            return None

        return loop

    def _assert(self, node: typed.Assert) -> Code:
        holds = self.expression(node.condition)

        def check(frame: Frame) -> None:
            for term in node.terms:
                frame[term.sides[-1].slot] = UNDEFINED
            if not holds(frame):
                raise _false_assertion(node, frame)
            if node.real:
                frame[MACHINE].asserted.add(frame[MACHINE].depth)

        return check


def sides(node: typed.Assert, frame: Frame) -> list[tuple[Span, str]]:
    """The terms that an assertion reached, each with its values in place of its operands."""
    return [
        (at, template.format(*(show(frame[side.slot], side.type) for side in kept)))
        for at, template, kept in node.terms
        if frame[kept[-1].slot] is not UNDEFINED
    ]


def _false_assertion(node: typed.Assert, frame: Frame) -> RunError:
    # `and` and `or` stop at the operand that settles them, so the last term reached is to blame.
    at, values = sides(node, frame)[-1]
    key = "t27.run.false_because" if node.reason else "t27.run.false"
    return RunError(key, at, values=values, reason=node.reason)


def _return(value: Code) -> Code:
    def leave(frame: Frame) -> Exit:
        frame[RESULT] = value(frame)
        return RETURN

    return leave


def _raising(error: SpecError) -> Instruction:
    def fail(_: Frame) -> None:
        raise copy(error)  # a raised error collects a traceback, and this one is shared

    return None, fail
