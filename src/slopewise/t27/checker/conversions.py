"""How types meet: the conversions that need no cast, and those that a cast allows."""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce

from slopewise.t27 import arithmetic, typed
from slopewise.t27.source import Span, SpecError
from slopewise.t27.typed import Constant, Expression
from slopewise.t27.types import (
    BOOL,
    F32,
    F64,
    I64,
    REAL,
    WHOLE,
    Array,
    Enum,
    Int,
    Optional,
    Pending,
    Slice,
    Type,
    is_copied,
    is_float,
    is_integer,
    is_literal,
    is_number,
    known,
    unify,
)


def apply(at: Span, operation: str, result: Type, *operands: Expression) -> Expression:
    applied = _folded(at, operation, result, *operands)
    for division in filter(None, (operand.division for operand in operands)):
        division.flows_into.append(result)
        applied.division = division if is_integer(result) else None
    return applied


def _folded(at: Span, operation: str, result: Type, *operands: Expression) -> Expression:
    """An operation, done now if it can be. One that faults is left to fault when it runs."""
    values = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(values) == len(operands) and not isinstance(known(result), Pending):
        with suppress(arithmetic.Trap):
            return Constant(at, result, arithmetic.compute(operation, known(result), values))
    return typed.Apply(at, result, operation, list(operands))


def mismatch(value: Expression, wanted: object) -> SpecError:
    castable = isinstance(wanted, Type) and is_number(wanted) and is_number(value.type)
    key = "t27.check.needs_cast" if castable else "t27.check.mismatch"
    return SpecError(key, value.at, wanted=str(wanted), found=str(value.type))


def convert(value: Expression, wanted: Type) -> Expression:
    """The value as the wanted type, where that needs no cast."""
    have, wanted = known(value.type), known(wanted)
    if is_literal(have):
        if have is wanted:
            return value
        if is_float(wanted) or (have is WHOLE and is_integer(wanted)):
            return apply(value.at, "fit", wanted, value)
    elif unify(have, wanted):
        return value
    match have, wanted:
        case _ if have is F32 and wanted is F64:
            return apply(value.at, "as", F64, value)
        case Int(), Int():
            return apply(value.at, "fit", wanted, value)
        case Array(element), Slice(wanted_element) if unify(element, wanted_element):
            return convert(view_of(value), wanted)
        case Slice(element, has), Slice(wanted_element, needs) if unify(element, wanted_element):
            if needs and not has:
                raise SpecError("t27.check.read_only", value.at)
            return value
        case _, Optional(element):
            return convert(value, element)
    raise mismatch(value, wanted)


def stored(value: Expression, wanted: Type) -> Expression:
    """The value made ready to be kept: converted, and copied if something else holds it."""
    value = convert(value, wanted)
    is_fresh = isinstance(value, typed.Build | typed.Repeat | typed.Blank | typed.Call | Constant)
    return typed.Copy(value.at, wanted, value) if is_copied(wanted) and not is_fresh else value


def cast(at: Span, operation: str, value: Expression, wanted: Type) -> Expression:
    """`as`, which forces a value into a type, or `fit`, which refuses one that does not fit."""
    have = known(value.type)
    is_counted = have is BOOL or isinstance(have, Enum)
    if (is_number(wanted) and is_number(have)) or (is_integer(wanted) and is_counted):
        return apply(at, operation, wanted, value)
    if isinstance(wanted, Enum) and is_integer(have):
        return apply(at, "fit", wanted, value)
    return convert(value, wanted)


def lasting(kind: Type) -> Type:
    """The type that a variable takes from its first value."""
    return Pending(I64) if kind is WHOLE else Pending(F64) if kind is REAL else kind


def common(at: Span, kinds: Iterable[Type]) -> Type:
    """The type that all of these convert to."""
    return reduce(lambda one, other: _meet(at, known(one), known(other)), kinds)


def _meet(at: Span, one: Type, other: Type) -> Type:
    if is_literal(other) and one is not WHOLE:
        one, other = other, one
    match one, other:
        case _ if one is WHOLE and is_number(other):
            return other
        case _ if one is REAL and is_number(other):
            if is_float(other) or other is WHOLE:
                return REAL if other is WHOLE else other
        case _ if unify(one, other):
            return one
        case _ if is_float(one) and is_float(other):
            return F64
        case Int() as a, Int() as b:
            holding = [
                c for c in (a, b) if c.low <= min(a.low, b.low) and c.high >= max(a.high, b.high)
            ]
            return holding[0] if holding else I64
        case (Optional() as optional, _) | (_, Optional() as optional):
            return optional
        case (Array(element) | Slice(element), Array() | Slice()):
            return Slice(element, writable=False)
    numbers = is_number(one) and is_number(other)
    key = "t27.check.mixed_numbers" if numbers else "t27.check.mixed"
    raise SpecError(key, at, one=str(one), other=str(other))


def element_type(sequence: Expression) -> Type:
    if not isinstance(sequence.type, Array | Slice):
        raise SpecError("t27.check.not_sequence", sequence.at, found=str(sequence.type))
    return sequence.type.element


def view_of(
    base: Expression, low: Expression | None = None, high: Expression | None = None
) -> Expression:
    writable = base.type.writable if isinstance(base.type, Slice) else is_writable(base)
    return typed.MakeView(base.at, Slice(element_type(base), writable), base, low, high)


def is_writable(place: Expression) -> bool:
    match place:
        case typed.Local(variable=variable):
            return variable.keyword != "const"
        case typed.Global(definition=definition):
            return definition.keyword != "const"
        case typed.Element(base=Expression(type=Slice(writable=writable))):
            return writable
        case typed.Element(base=base) | typed.Unwrap(base=base):
            return is_writable(base)
        case typed.Choice() | typed.Switch() | Constant():
            return False
    return True  # a temporary, which nothing else can see
