"""Carry values between Python and a spec.

Arrays and views are lists or NumPy arrays, a struct is a dict, an enum is its member's name, a
string is a str, and `null` is None.
"""

import operator
from array import array
from collections.abc import Mapping
from typing import Any

from slopewise.t27 import arithmetic
from slopewise.t27.runtime.machine import Machine
from slopewise.t27.source import RunError, Span
from slopewise.t27.types import (
    BOOL,
    F32,
    F64,
    INTEGERS,
    Array,
    Enum,
    Float,
    Int,
    Optional,
    Slice,
    Struct,
    Type,
)
from slopewise.t27.values import UNDEFINED, View, is_text

# What `from_python` may raise for a value that is not of the type.
MISFITS = (TypeError, ValueError, LookupError, OverflowError, arithmetic.Trap)
_DTYPES: dict[Type, str] = {BOOL: "bool", F32: "f4", F64: "f8"}
_DTYPES |= {kind: f"{name[0]}{kind.bits // 8}" for name, kind in INTEGERS.items()}


def from_python(value: Any, kind: Type) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    match kind:
        case Float():
            return _elements([value], kind)[0]
        case Int():
            return arithmetic.compute("fit", kind, [operator.index(value)])
        case Enum():
            return kind.members[value]
        case Optional():
            return None if value is None else from_python(value, kind.element)
        case Struct() if isinstance(value, Mapping) and value.keys() == kind.fields.keys():
            return [from_python(value[name], part) for name, part in kind.fields.items()]
        case Slice() if is_text(kind) and isinstance(value, str):
            return from_python(list(value.encode()), kind)
        case Slice() if isinstance(value, list | tuple):
            return View(_elements(value, kind.element), 0, len(value))
        case Array() if isinstance(value, list | tuple) and len(value) == kind.length:
            return _elements(value, kind.element)
        case _ if kind is BOOL and isinstance(value, bool):
            return value
    raise TypeError


def _elements(items: list[Any] | tuple[Any, ...], kind: Type) -> list[Any]:
    if isinstance(kind, Float):
        return array("f" if kind is F32 else "d", items).tolist()
    return [from_python(item, kind) for item in items]


def can_receive(target: Any, kind: Slice) -> bool:
    """Whether what a spec writes to a view can be copied back into the caller's object intact."""
    if isinstance(target, list):
        return True
    import numpy as np

    if not isinstance(target, np.ndarray):
        return False
    element = kind.element
    while isinstance(element, Array):
        element = element.element
    dtype = _DTYPES.get(element, "object")
    return target.flags.writeable and np.can_cast(dtype, target.dtype)


def to_python(value: Any, kind: Type, machine: Machine, at: Span) -> Any:
    if value is UNDEFINED:
        raise RunError("t27.run.undefined", at)
    match kind:
        case Enum():
            return kind.names[value]
        case Optional() if value is not None:
            return to_python(value, kind.element, machine, at)
        case Struct():
            machine.allocate(len(value), at)
            fields = zip(kind.fields.items(), value, strict=True)
            return {name: to_python(item, part, machine, at) for (name, part), item in fields}
        case Array() | Slice():
            items = value.contents() if isinstance(value, View) else value
            machine.allocate(len(items), at)
            if not isinstance(kind.element, Float | Int) or UNDEFINED in items:
                return [to_python(item, kind.element, machine, at) for item in items]
            return bytes(items).decode(errors="replace") if is_text(kind) else items
    return value
