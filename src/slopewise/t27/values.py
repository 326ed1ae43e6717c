"""Values as a running spec holds them, and as a reader sees them.

Numbers and bools are Python's own, an enum is its integer, and `null` is None. Arrays and
structs are lists, and a view is a window on one.
"""

import json
import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat
from typing import Any

from slopewise.t27 import limits
from slopewise.t27.arithmetic import to_f32
from slopewise.t27.source import printable
from slopewise.t27.types import F32, U8, Array, Enum, Optional, Slice, Struct, Type, final

UNDEFINED: Any = object()
_LONGEST_TEXT = 200


class View:
    __slots__ = ("items", "length", "start")

    def __init__(self, items: list[Any], start: int, length: int) -> None:
        self.items, self.start, self.length = items, start, length

    def first(self, count: int) -> list[Any]:
        return self.items[self.start : self.start + min(count, self.length)]

    def contents(self) -> list[Any]:
        return self.first(self.length)


def blank(kind: Type) -> Any:
    if isinstance(kind, Array):
        return repeated([blank(kind.element)], kind.length) if kind.length else []
    return [blank(part) for part in kind.parts] if isinstance(kind, Struct) else UNDEFINED


def copied(value: Any) -> Any:
    if type(value) is not list:
        return value
    return [copied(item) if type(item) is list else item for item in value]


def repeated(items: list[Any], count: int) -> list[Any]:
    return copied(items * count) if list in map(type, items) else items * count


def overwrite(items: list[Any], place: int, value: Any) -> None:
    """Store a value, keeping the lists already there, since views may be looking at them."""
    old = items[place]
    if type(old) is list and type(value) is list:
        for inner, item in enumerate(value):
            overwrite(old, inner, item)
    else:
        items[place] = value


def is_text(kind: Type) -> bool:
    return isinstance(kind, Slice) and kind.element is U8 and not kind.writable


def show(value: Any, kind: Type) -> str:
    """A value as t27 would spell it, cut short if it is large."""
    return _Writer().write(value, kind)


class _Writer:
    room = limits.SHOWN_CELLS

    def write(self, value: Any, kind: Type) -> str:
        kind = final(kind)
        self.room -= 1
        if value is UNDEFINED:
            return "undefined"
        match kind:
            case Optional():
                return "null" if value is None else self.write(value, kind.element)
            case Enum():
                return f".{kind.names[value]}"
            case Struct():
                fields = ((f".{name} = ", part) for name, part in kind.fields.items())
                return f"{kind.name}{{ {self.listed(value, fields)} }}"
            case Slice() if is_text(kind) and UNDEFINED not in value.first(_LONGEST_TEXT):
                text = bytes(value.first(_LONGEST_TEXT)).decode(errors="replace")
                more = "…" if value.length > _LONGEST_TEXT else ""
                return printable(json.dumps(text + more, ensure_ascii=False))
            case Array() | Slice():
                items = value.first(limits.SHOWN_CELLS) if isinstance(value, View) else value
                return f"[{self.listed(items, repeat(('', kind.element)))}]"
        if isinstance(value, float):
            return (
                _shortest_f32(value) if kind is F32 and 0 < abs(value) < math.inf else repr(value)
            )
        return "void" if value is None else str(value).lower()

    def listed(self, items: list[Any], labels: Iterable[tuple[str, Type]]) -> str:
        parts = []
        for item, (label, kind) in zip(items, labels, strict=False):
            if self.room <= 0:
                parts.append("…")
                break
            parts.append(label + self.write(item, kind))
        return ", ".join(parts)


@lru_cache(maxsize=4096)  # a trace shows the same numbers at every step
def _shortest_f32(value: float) -> str:
    """The fewest digits that read back as this f32: 0.1, not 0.10000000149011612."""
    spellings = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return repr(next(short for short in spellings if to_f32(short) == value))
