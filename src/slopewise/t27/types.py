"""The types of t27 values."""

from __future__ import annotations

from dataclasses import dataclass

from slopewise.caching import cached
from slopewise.t27 import limits


class Type:
    @cached
    def parts(self) -> list[Type]:
        return []

    @cached
    def cells(self) -> int:
        """How many values one value of this type is made of."""
        return 1 + sum(part.cells for part in self.parts)

    @cached
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.parts), default=0)


@dataclass(eq=False)
class Named(Type):
    name: str

    def __str__(self) -> str:
        return self.name


class Float(Named):
    pass


@dataclass(eq=False)
class Int(Named):
    bits: int
    signed: bool

    def __post_init__(self) -> None:
        self.low: int = -(1 << self.bits - 1) if self.signed else 0
        self.high: int = self.low + (1 << self.bits) - 1


@dataclass(eq=False)
class Enum(Named):
    base: Int
    members: dict[str, int]

    @cached
    def names(self) -> dict[int, str]:
        return {value: name for name, value in self.members.items()}


@dataclass(eq=False)
class Struct(Named):
    fields: dict[str, Type]

    @cached
    def parts(self) -> list[Type]:
        return list(self.fields.values())

    @cached
    def slots(self) -> dict[str, int]:
        return {name: slot for slot, name in enumerate(self.fields)}


@dataclass(eq=False)
class Container(Type):
    element: Type

    @cached
    def parts(self) -> list[Type]:
        return [self.element]


@dataclass(eq=False)
class Array(Container):
    length: int

    @cached
    def cells(self) -> int:
        return 1 + self.length * self.element.cells

    def __str__(self) -> str:
        return f"[{self.length}]{self.element}"


@dataclass(eq=False)
class Slice(Container):
    """The type of a view."""

    writable: bool

    @cached
    def cells(self) -> int:
        return 1

    def __str__(self) -> str:
        return f"[]{'' if self.writable else 'const '}{self.element}"


class Optional(Container):
    def __str__(self) -> str:
        return f"?{self.element}"


@dataclass(eq=False)
class Pending(Type):
    """The type of a variable that began as a literal: it takes the first type that it meets."""

    default: Int | Float
    met: Type | None = None
    may_be_float: bool = False  # true of `[1, 2]` until an element is used as an integer
    followers: int = 1  # pending types that have met this one; the fewer follow the more

    def __str__(self) -> str:
        return str(self.met or self.default)


BOOL, VOID = Named("bool"), Named("void")
F32, F64 = Float("f32"), Float("f64")
INTEGERS = {
    f"{letter}{width}": Int(f"{letter}{width}", bits, signed=letter == "i")
    for letter in "iu"
    for width, bits in {"8": 8, "16": 16, "32": 32, "64": 64, "size": 64}.items()
}
U8, I64, USIZE = INTEGERS["u8"], INTEGERS["i64"], INTEGERS["usize"]
STRING = Slice(U8, writable=False)
PRIMITIVES = {"bool": BOOL, "void": VOID, "f32": F32, "f64": F64, "str": STRING, **INTEGERS}

# The types of literals, named after what they become if they meet no other.
WHOLE, REAL = Int("i64", limits.LITERAL_BITS + 1, signed=True), Float("f64")


def known(kind: Type) -> Type:
    """What a type has turned out to be so far."""
    while isinstance(kind, Pending) and kind.met:
        kind = kind.met
    return kind


def final(kind: Type) -> Type:
    """What a type is once checking is over: one that met no other takes its default."""
    kind = known(kind)
    if isinstance(kind, Pending):
        kind.met = kind.default
    return known(kind)


def _likely(kind: Type) -> Type:
    kind = known(kind)
    return kind.default if isinstance(kind, Pending) else kind


def is_integer(kind: Type) -> bool:
    return isinstance(_likely(kind), Int)


def is_float(kind: Type) -> bool:
    return isinstance(_likely(kind), Float)


def is_number(kind: Type) -> bool:
    return isinstance(_likely(kind), Int | Float)


def is_literal(kind: Type) -> bool:
    return kind is WHOLE or kind is REAL


def is_copied(kind: Type) -> bool:
    """Whether values of a type are held in lists, which assignment has to copy."""
    return (
        is_copied(kind.element) if isinstance(kind, Optional) else isinstance(kind, Array | Struct)
    )


def unify(one: Type, other: Type) -> bool:
    """Whether two types are the same, making them so where one is still pending."""
    one, other = known(one), known(other)
    match one, other:
        case _ if one is other:
            return True
        case Pending() as p, Pending() as q if p.default is q.default and p.followers > q.followers:
            return unify(q, p)
        case Pending() as pending, _:
            same_kind = is_float(one) == is_float(other) or pending.may_be_float
            if not (is_number(other) and same_kind):
                return isinstance(other, Pending) and other.may_be_float and unify(other, one)
            pending.met = other
            if isinstance(other, Pending):
                other.followers += pending.followers
                other.may_be_float &= pending.may_be_float
            return True
        case _, Pending():
            return unify(other, one)
        case (Array(a, n), Array(b, m)) | (Slice(a, n), Slice(b, m)):
            return n == m and unify(a, b)
        case Optional(a), Optional(b):
            return unify(a, b)
    return False
