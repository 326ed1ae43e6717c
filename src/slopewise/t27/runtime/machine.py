"""The state of one run. Closures are shared between threads; all that changes lives here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from slopewise.t27 import limits, typed
from slopewise.t27.arithmetic import Trap
from slopewise.t27.source import RunError, Span
from slopewise.t27.values import UNDEFINED, View

Frame = list[Any]
Code = Callable[[Frame], Any]
#: A statement: code whose value goes to a slot or, with no slot, code that may return an `Exit`.
Instruction = tuple[int | None, Code]


class Exit(IntEnum):
    """What a statement returns when control does not go on to the next one."""

    BREAK = auto()
    CONTINUE = auto()
    RETURN = auto()


@dataclass(slots=True)
class Routine:
    """A function made ready to run."""

    function: typed.Function
    body: list[Instruction] = field(default_factory=list)
    slots: list[Any] = field(default_factory=list)  # the frame after the parameters, at the start
    cost: int = 0  # the steps of one pass through the body


class Machine:
    __slots__ = ("asserted", "budget", "depth", "globals", "rounder", "steps")

    def __init__(self, steps: int = limits.STEPS) -> None:
        self.budget = self.steps = steps
        self.depth = 0
        self.asserted: set[int] = set()  # the depths at which a real assertion has held
        self.globals: dict[typed.Function, list[Any]] = {}
        # Storing a float here and reading it back is Python's quickest way to round it to f32.
        self.rounder = memoryview(bytearray(4)).cast("f")

    def frame(self, routine: Routine, arguments: list[Any]) -> Frame:
        return [self, self.rounder, None, None, *arguments, *routine.slots]

    def call(self, routine: Routine, arguments: list[Any], at: Span) -> Any:
        self.spend(routine.cost, at)
        if self.depth >= limits.CALL_DEPTH:
            raise too_deep(at)
        frame = self.frame(routine, arguments)
        self.depth += 1
        try:
            run(routine.body, frame)
        except RecursionError:  # deep expressions can use up Python's stack before our limit
            raise too_deep(at) from None
        self.depth -= 1
        return frame[typed.RESULT]

    def cell(self, definition: Routine, at: Span) -> list[Any]:
        """The box that holds a module's variable, filled on first use."""
        state = self.globals
        if definition.function not in state:
            self.globals = {}  # a definition sees the other variables as they started
            state[definition.function] = [self.call(definition, [], at)]
            self.globals = state
        return state[definition.function]

    def spend(self, steps: int, at: Span) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise self.exhausted(at)

    def allocate(self, cells: int, at: Span) -> None:
        self.steps -= cells * limits.STEPS_PER_CELL
        if self.steps < 0:
            raise RunError("t27.limit.memory", at, limit=self.budget)

    def exhausted(self, at: Span) -> RunError:
        late = self.budget == limits.LATE_STEPS
        return RunError("t27.limit.late" if late else "t27.limit.steps", at, limit=self.budget)

    def equal(self, one: Any, other: Any, at: Span) -> bool:
        if one is UNDEFINED or other is UNDEFINED:
            raise RunError("t27.run.undefined", at)
        if type(one) not in (list, View) or type(other) not in (list, View):
            return bool(one == other)
        one, other = (v.contents() if type(v) is View else v for v in (one, other))
        self.allocate(len(one) + len(other), at)
        if len(one) != len(other):
            return False
        for a, b in zip(one, other, strict=True):  # noqa: SIM110 (all() would use the C stack)
            if not self.equal(a, b, at):
                return False
        return True


def run(instructions: list[Instruction], frame: Frame) -> Any:
    for slot, code in instructions:
        if slot:
            frame[slot] = code(frame)
        elif leave := code(frame):
            return leave
    return None


def too_deep(at: Span) -> RunError:
    return RunError("t27.limit.depth", at, limit=limits.CALL_DEPTH)


def placed(trap: Trap, at: Span) -> RunError:
    return RunError(trap.key, at, **trap.values)
