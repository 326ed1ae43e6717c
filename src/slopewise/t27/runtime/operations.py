"""Closures for arithmetic and indexing, where a running spec spends nearly all its time.

A closure call costs more than the work inside it, so these read an operand straight from the
frame whenever it is there.
"""

from typing import Any

from slopewise.t27 import arithmetic, typed
from slopewise.t27.arithmetic import Trap
from slopewise.t27.runtime.machine import Code, Frame, placed
from slopewise.t27.source import RunError, Span
from slopewise.t27.typed import ROUNDER
from slopewise.t27.types import F32, Int, final
from slopewise.t27.values import UNDEFINED

#: The slot that holds a variable or a literal, if it is one, and the code that gives it anyway.
Operand = tuple[int | None, Code]


def apply(node: typed.Apply, operands: list[Operand]) -> Code:
    kind, at = final(node.type), node.at
    compute, finish = arithmetic.operation(node.operation, kind)
    if len(operands) == 1:
        return _unary(compute, finish, operands[0][1], at)
    (a, left), (b, right) = operands

    def plain(frame: Frame) -> Any:
        return compute(frame[a] if a else left(frame), frame[b] if b else right(frame))

    def rounded(frame: Frame) -> Any:
        rounder = frame[ROUNDER]
        rounder[0] = compute(frame[a] if a else left(frame), frame[b] if b else right(frame))
        return rounder[0]

    def guarded(frame: Frame) -> Any:
        try:
            value = compute(frame[a] if a else left(frame), frame[b] if b else right(frame))
            if low <= value <= high:
                return value
            raise arithmetic.misfit(value, kind)
        except Trap as trap:
            raise placed(trap, at) from None

    if isinstance(kind, Int):
        low, high = kind.low, kind.high
        return guarded
    return rounded if kind is F32 else plain


def _unary(compute: Any, finish: Any, operand: Code, at: Span) -> Code:
    def run(frame: Frame) -> Any:
        try:
            value = compute(operand(frame))
            return finish(value) if finish else value
        except Trap as trap:
            raise placed(trap, at) from None

    return run


def view_element(at: Span, of: Operand, by: Operand) -> Code:
    (view_slot, base), (index_slot, index) = of, by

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


def list_element(at: Span, of: Operand, by: Operand) -> Code:
    (items_slot, base), (index_slot, index) = of, by

    def read(frame: Frame) -> Any:
        items = frame[items_slot] if items_slot else base(frame)
        place = frame[index_slot] if index_slot else index(frame)
        if place < 0 or place >= len(items):
            raise out_of_range(place, len(items), at)
        value = items[place]
        if value is UNDEFINED:
            raise RunError("t27.run.undefined", at)
        return value

    return read


def out_of_range(place: object, length: int, at: Span) -> RunError:
    return RunError("t27.run.index", at, index=str(place), length=length)
