"""Record a call step by step. Traced code is compiled apart, so that plain code pays nothing."""

from dataclasses import dataclass
from typing import Any

from slopewise.t27 import limits, typed
from slopewise.t27.runtime.machine import Code, Frame, Instruction, Machine, run
from slopewise.t27.runtime.statements import Compiler
from slopewise.t27.source import Span
from slopewise.t27.typed import DISCARD, MACHINE, RESULT
from slopewise.t27.types import VOID
from slopewise.t27.values import UNDEFINED, show


@dataclass(frozen=True)
class Step:
    """The state just before a line runs or, on a function's last line, as it returns."""

    path: str
    line: int
    function: str
    depth: int  # 1 in the function that was called
    variables: dict[str, str]
    returned: str | None = None


class Recorder(Machine):
    def __init__(self) -> None:
        super().__init__()
        self.trace: list[Step] = []
        self.recording = False
        self.truncated = False

    def record(
        self, frame: Frame, at: Span, function: typed.Function, scope: typed.Scope, end: bool
    ) -> None:
        if len(self.trace) >= limits.TRACE_STEPS:
            self.recording, self.truncated = False, True
            return
        state = [
            (d.name, box[0], d.result) for d, box in self.globals.items() if d.keyword != "const"
        ]
        state += [(variable.name, frame[variable.slot], variable.type) for variable in scope]
        variables = {
            name: show(value, kind)
            for name, value, kind in state[-limits.TRACE_VARIABLES :]
            if not (end and value is UNDEFINED)  # an early return never declared it
        }
        gives = end and function.result is not VOID
        returned = show(frame[RESULT], function.result) if gives else None
        self.trace.append(Step(at.path, at.line, function.name, self.depth, variables, returned))


class TracingCompiler(Compiler):
    def body(self, function: typed.Function) -> list[Instruction]:
        body = super().body(function)
        finish = self._recorded(lambda _: None, function.at.last, function.final_scope, end=True)
        return [(DISCARD, lambda frame: run(body, frame)), (None, finish)]

    def statement(self, node: typed.Statement) -> Instruction:
        slot, code = super().statement(node)
        has_own_steps = isinstance(node, typed.Block | typed.If | typed.While)
        return slot, code if has_own_steps else self._recorded(code, node.at, node.scope)

    def condition(self, node: typed.Expression, owner: typed.Statement) -> Code:
        return self._recorded(self.expression(node), node.at, owner.scope)

    def _recorded(self, code: Code, at: Span, scope: typed.Scope, end: bool = False) -> Code:
        function = self.current.function

        def recorded(frame: Frame) -> Any:
            if frame[MACHINE].recording:
                frame[MACHINE].record(frame, at, function, scope, end)
            return code(frame)

        return code if function.keyword != "fn" else recorded
