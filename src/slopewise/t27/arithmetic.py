"""What operators, conversions and builtins do to numbers.

An f32 is a Python float that binary32 can hold. Computing `+ - * /` or a square root in f64 and
rounding once more gives exactly the binary32 result, as f64 has more than twice the digits.
"""

import math
import operator
from array import array
from collections.abc import Callable
from typing import Any

from slopewise.t27.types import F32, WHOLE, Enum, Float, Int, Type

Operation = Callable[..., Any]


class Trap(Exception):
    """A run-time fault, on its way to the code that knows where in the spec it happened."""

    def __init__(self, key: str, **values: object) -> None:
        self.key, self.values = key, values


def to_f32(value: float) -> float:
    if isinstance(value, int) and (excess := value.bit_length() - 53) > 0:
        # Going through f64 would round twice, so keep the lost bits as one sticky bit.
        value = (value >> excess | bool(value % (1 << excess))) << excess
    return array("f", [value])[0]


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _total(function: Operation) -> Operation:
    """Answer as IEEE 754 does where Python's math raises."""

    def answer(*operands: float) -> float:
        try:
            return float(function(*operands))
        except OverflowError:
            return math.inf
        except (ValueError, ZeroDivisionError):
            return math.nan

    return answer


def _power(base: float, exponent: float) -> float:
    size = math.inf if base == 0 and exponent < 0 else _total(math.pow)(base, exponent)
    return math.copysign(size, base) if math.isinf(size) and exponent % 2 == 1 else size


def _round(x: float) -> float:
    """To the nearest whole number, and halves away from zero."""
    fraction, whole = math.modf(x)
    return whole + math.copysign(abs(fraction) >= 0.5, x)


def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise Trap("t27.run.division")
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _modulo(a: int, b: int) -> int:
    if b == 0:
        raise Trap("t27.run.division")
    return a % b


def _whole_power(base: int, exponent: int) -> int:
    if exponent < 0 or (abs(base) > 1 and exponent > WHOLE.bits):
        raise Trap("t27.run.power", base=str(base), exponent=str(exponent))
    return int(base**exponent)


COMPARISONS: dict[str, Operation] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ON_ANY_NUMBER: dict[str, Operation] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "negate": operator.neg,
    "@abs": abs,
    "@min": lambda a, b: b if b < a or a != a else a,  # a NaN loses to a number
    "@max": lambda a, b: b if b > a or a != a else a,
}
ON_FLOATS: dict[str, Operation] = _ON_ANY_NUMBER | {
    "/": _divide,
    "%": _total(math.fmod),
    "@rem": _total(math.fmod),
    "@mod": _total(operator.mod),
    "@pow": _power,
    "@round": _round,
    "@sqrt": _total(math.sqrt),
    "@exp": _total(math.exp),
    "@exp2": _total(math.exp2),
    "@log": _total(lambda x: math.log(x) if x else -math.inf),
}
ON_INTEGERS: dict[str, Operation] = _ON_ANY_NUMBER | {
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "@rem": lambda a, b: a - b * _quotient(a, b),
    "@mod": _modulo,
    "@pow": _whole_power,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def operation(name: str, result: Type) -> tuple[Operation, Operation | None]:
    """An operation as two parts: what it computes, and how that is brought into its type."""
    if name in COMPARISONS:
        return COMPARISONS[name], None
    match name, result:
        case "defined", _:  # `x != undefined`: reading an undefined x would have faulted
            return (lambda _value: True), None
        case "fit", Enum() as enum:
            return (lambda value: _member(value, enum)), None
        case "fit" | "as", Float():
            convert = float if result is not F32 else to_f32 if name == "as" else _fit_f32
            return convert, None
        case "fit" | "truncate", Int() as kind:
            return (lambda value: _fit(value, kind, exactly=name == "fit")), None
        case "as", Int() as kind:
            return (lambda value: _force(value, kind)), None
        case "~", Int() as kind:
            return (lambda value: _force(~value, kind)), None
        case "<<" | ">>", Int() as kind:
            return (lambda value, count: _shift(value, name, count, kind)), None
        case _, Int() as kind:
            return ON_INTEGERS[name], lambda value: _fit(value, kind)
        case _, Float():
            return ON_FLOATS[name], to_f32 if result is F32 else None
    return operator.not_, None


def compute(name: str, result: Type, operands: list[Any]) -> Any:
    function, finish = operation(name, result)
    return finish(function(*operands)) if finish else function(*operands)


def misfit(value: float, kind: Type) -> Trap:
    return Trap("t27.run.overflow", value=str(value)[:80], type=str(kind))


def _fit(value: float, kind: Int, exactly: bool = True) -> int:
    if not kind.low - 1 < value < kind.high + 1 or (exactly and value != int(value)):
        raise misfit(value, kind)
    return int(value)


def _fit_f32(value: float) -> float:
    if math.isinf(rounded := to_f32(value)) and math.isfinite(value):
        raise misfit(value, F32)
    return rounded


def _force(value: float, kind: Int) -> int:
    """What `as` does: a float saturates, and an integer keeps its low bits."""
    if isinstance(value, int):
        return (value - kind.low) % (1 << kind.bits) + kind.low
    return 0 if math.isnan(value) else int(min(max(value, kind.low), kind.high))


def _shift(value: int, sign: str, count: int, kind: Int) -> int:
    if not 0 <= count < kind.bits:
        raise Trap("t27.run.shift", count=str(count), type=str(kind))
    if sign == ">>":
        return value >> count
    return _fit(value << count, kind) if kind is WHOLE else _force(value << count, kind)


def _member(value: int, enum: Enum) -> int:
    if value not in enum.names:
        raise misfit(value, enum)
    return value
