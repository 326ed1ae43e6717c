"""The types of operators and builtins, given operands that are already checked."""

from slopewise.t27 import arithmetic, typed
from slopewise.t27.checker.conversions import apply, common, convert, lasting, mismatch
from slopewise.t27.source import Span, SpecError
from slopewise.t27.typed import Constant, Expression
from slopewise.t27.types import (
    BOOL,
    F64,
    I64,
    REAL,
    VOID,
    WHOLE,
    Container,
    Enum,
    Float,
    Int,
    Pending,
    Struct,
    Type,
    is_float,
    is_integer,
    is_number,
    known,
)

_TAKE_TWO = ("@min", "@max", "@pow", "@rem", "@mod")
_TAKE_ONE = ("@abs", "@sqrt", "@exp", "@exp2", "@log", "@round", "@intFromEnum", "@enumFromInt")
# What each takes, what it does, and what it gives unless the context says otherwise.
_CONVERTERS: dict[str, tuple[Type, str, Int | Float]] = {
    "@intCast": (I64, "fit", I64),
    "@floatCast": (F64, "as", F64),
    "@floatFromInt": (I64, "as", F64),
    "@intFromFloat": (F64, "truncate", I64),
}
BUILTIN_ARITY = dict.fromkeys([*_TAKE_ONE, *_CONVERTERS, "@setEvalBranchQuota"], 1)
BUILTIN_ARITY |= dict.fromkeys([*_TAKE_TWO, "@as"], 2)


def integer(value: Expression) -> Expression:
    if not is_integer(value.type):
        raise SpecError("t27.check.not_integer", value.at, found=str(value.type))
    return value


def unary(at: Span, sign: str, operand: Expression) -> Expression:
    if sign == "not":
        return apply(at, "not", BOOL, convert(operand, BOOL))
    if sign == "~":  # the result depends on the width, so even a literal must wait for a type
        kind = lasting(integer(operand).type)
        return apply(at, "~", kind, convert(operand, kind))
    return calculate(at, "negate", operand)


def binary(at: Span, sign: str, left: Expression, right: Expression) -> Expression:
    if sign in ("and", "or"):
        return typed.Logic(at, BOOL, sign, convert(left, BOOL), convert(right, BOOL))
    if sign in arithmetic.COMPARISONS:
        return compare(at, sign, *comparable(at, left, right))
    if sign in ("<<", ">>"):
        kind = left.type if isinstance(right, Constant) else lasting(left.type)
        return apply(at, sign, kind, convert(integer(left), kind), integer(right))
    return calculate(at, sign, left, right)


def comparable(at: Span, left: Expression, right: Expression) -> tuple[Expression, Expression]:
    if is_integer(left.type) and is_integer(right.type):
        return left, right  # integers of any two types compare exactly
    kind = common(at, [left.type, right.type])
    return convert(left, kind), convert(right, kind)


def compare(at: Span, sign: str, left: Expression, right: Expression) -> Expression:
    kinds = (left.type, right.type)
    if VOID in kinds or (sign not in ("==", "!=") and not all(map(is_number, kinds))):
        raise SpecError("t27.check.operator", at, sign=sign, found=str(left.type))
    if any(isinstance(kind, Container | Struct) for kind in kinds):
        equal = typed.Equal(at, BOOL, left, right)
        return equal if sign == "==" else apply(at, "not", BOOL, equal)
    return apply(at, sign, BOOL, left, right)


def calculate(at: Span, name: str, *operands: Expression) -> Expression:
    kind = common(at, [operand.type for operand in operands])
    if kind is WHOLE and name not in arithmetic.ON_INTEGERS:
        kind = REAL
    operations = arithmetic.ON_FLOATS if is_float(kind) else arithmetic.ON_INTEGERS
    if not is_number(kind) or name not in operations:
        sign = "-" if name == "negate" else name
        raise SpecError("t27.check.operator", at, sign=sign, found=str(kind))
    return apply(at, name, kind, *[convert(operand, kind) for operand in operands])


def builtin(at: Span, name: str, operands: list[Expression], hint: Type | None) -> Expression:
    value = operands[0]
    if name in _CONVERTERS:
        takes, operation, default = _CONVERTERS[name]
        if not is_number(value.type) or is_float(value.type) != is_float(takes):
            raise mismatch(value, str(takes))
        return apply(at, operation, Pending(default), value)
    match name, known(value.type):
        case "@setEvalBranchQuota", _:
            return Constant(at, VOID, None)
        case "@intFromEnum", Enum(base=base):
            return apply(at, "fit", base, value)
        case "@intFromEnum", found:
            raise SpecError("t27.check.operator", at, sign=name, found=str(found))
        case "@enumFromInt", _:
            if not isinstance(hint, Enum):
                raise SpecError("t27.check.no_context", at)
            return apply(at, "fit", hint, integer(value))
    return calculate(at, name, *operands)
