"""Closures for arithmetic and indexing, where a running spec spends nearly all its time.

A closure call costs as much as the work inside it, so the commonest shapes read their local
variables straight from the frame.
"""

from typing import Any

from slopewise.t27 import arithmetic, typed
from slopewise.t27.arithmetic import Trap
from slopewise.t27.runtime.machine import Code, Frame, placed
from slopewise.t27.source import RunError, Span
from slopewise.t27.typed import ROUNDER
from slopewise.t27.types import F32, Int, final
from slopewise.t27.values import UNDEFINED


def slot_of(node: typed.Expression) -> int | None:
    """Where a plain variable lives; None for anything that takes more than a look."""
    if isinstance(node, typed.Local) and not node.variable.starts_undefined:
        return node.variable.slot
    return None


def apply(node: typed.Apply, operands: list[Code]) -> Code:
    kind, at = final(node.type), node.at
    compute, finish = arithmetic.operation(node.operation, kind)
    if len(operands) == 1:
        return _unary(compute, finish, operands[0], at)
    left, right = operands

    def rounded(frame: Frame) -> Any:
        rounder = frame[ROUNDER]
        rounder[0] = compute(left(frame), right(frame))
        return rounder[0]

    def guarded(frame: Frame) -> Any:
        try:
            value = compute(left(frame), right(frame))
            if low <= value <= high:
                return value
            raise arithmetic.misfit(value, kind)
        except Trap as trap:
            raise placed(trap, at) from None

    if isinstance(kind, Int):
        low, high = kind.low, kind.high
        return guarded
    return rounded if kind is F32 else lambda frame: compute(left(frame), right(frame))


def _unary(compute: Any, finish: Any, operand: Code, at: Span) -> Code:
    def run(frame: Frame) -> Any:
        try:
            value = compute(operand(frame))
            return finish(value) if finish else value
        except Trap as trap:
            raise placed(trap, at) from None

    return run


def view_element(node: typed.Element, base: Code, index: Code) -> Code:
    at, view_slot, index_slot = node.at, slot_of(node.base), slot_of(node.index)

    def read(frame: Frame) -> Any:
        view = frame[view_slot] if view_slot else base(frame)
        place = frame[index_slot] if index_slot else index(frame)
        if place < 0 or place >= view.length:
            raise out_of_range(place, view.length, at)
        value = view.items[view.start + place]
        if value is UNDEFINED:
            raise RunError("t27.run.undefined", at)
        return value

    return read


def list_element(at: Span, base: Code, index: Code) -> Code:
    def read(frame: Frame) -> Any:
        items, place = base(frame), index(frame)
        if place < 0 or place >= len(items):
            raise out_of_range(place, len(items), at)
        value = items[place]
        if value is UNDEFINED:
            raise RunError("t27.run.undefined", at)
        return value

    return read


def out_of_range(place: object, length: int, at: Span) -> RunError:
    return RunError("t27.run.index", at, index=str(place), length=length)
