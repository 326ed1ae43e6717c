"""One closure in place of two or three, for the idioms that numeric loops are made of.

A shortcut reads only variables and changes nothing. So when it meets any trouble it hands over
to the general code, which does the work again and names the fault.
"""

from collections.abc import Callable
from typing import Any

from slopewise.t27 import arithmetic
from slopewise.t27.runtime.machine import Code, Frame
from slopewise.t27.typed import ROUNDER, Apply, Element, Expression, Length
from slopewise.t27.types import F32, Int, Slice, final

SlotOf = Callable[[Expression], int | None]


def shortcut(node: Apply, slot_of: SlotOf, general: Code) -> Code:
    kind = final(node.type)
    match node.operation, node.operands:
        case "<", [counter, Length(view=view)]:
            if (place := slot_of(counter)) and (seen := slot_of(view)):
                return _within(place, seen)
        case "+", [left, right] if isinstance(kind, Int) and _is_unsigned(left, right):
            if (a := slot_of(left)) and (b := slot_of(right)):
                return _count_on(a, b, kind.high, general)
        case "+", [total, Apply(operation="*", operands=[x, y]) as product]:
            slots = slot_of(total), slot_of(x), slot_of(y)
            if final(product.type) is F32 and all(slots):
                return _add_product(*slots, rounds_sum=kind is F32)
        case "+" | "-" | "*", [Element(base=u, index=i), Element(base=v, index=j)] if kind is F32:
            places = slot_of(u), slot_of(i), slot_of(v), slot_of(j)
            are_views = isinstance(u.type, Slice) and isinstance(v.type, Slice)
            if are_views and _is_unsigned(i, j) and all(places):
                return _pairwise(arithmetic.ON_FLOATS[node.operation], places, general)
    return general


def _is_unsigned(*nodes: Expression) -> bool:
    kinds = [final(node.type) for node in nodes]
    return all(isinstance(kind, Int) and not kind.signed for kind in kinds)


def _within(i: int, v: int) -> Code:
    """`i < v.len`"""
    return lambda frame: frame[i] < frame[v].length


def _count_on(a: int, b: int, high: int, general: Code) -> Code:
    """`i + 1`"""

    def add(frame: Frame) -> Any:
        value = frame[a] + frame[b]
        return value if value <= high else general(frame)

    return add


def _add_product(total: Any, x: Any, y: Any, rounds_sum: bool) -> Code:
    """`total + x * y`, with the product rounded first: this is not a fused multiply-add."""

    def into_f32(frame: Frame) -> Any:
        rounder = frame[ROUNDER]
        rounder[0] = frame[x] * frame[y]
        rounder[0] += frame[total]
        return rounder[0]

    def into_f64(frame: Frame) -> Any:
        rounder = frame[ROUNDER]
        rounder[0] = frame[x] * frame[y]
        return frame[total] + rounder[0]

    return into_f32 if rounds_sum else into_f64


def _pairwise(compute: arithmetic.Operation, places: tuple[Any, ...], general: Code) -> Code:
    """`u[i] - v[j]`"""
    u, i, v, j = places

    def pair(frame: Frame) -> Any:
        rounder = frame[ROUNDER]
        try:
            rounder[0] = compute(frame[u].cells[frame[i]], frame[v].cells[frame[j]])
        except (IndexError, TypeError):  # out of range, or undefined
            return general(frame)
        return rounder[0]

    return pair
