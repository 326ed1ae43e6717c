"""The arguments of a call in the player, which a link holds as one `name=value` on each line.

They go by name, so that the same numbers serve `forward` and `backward`.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from slopewise.errors import InputError
from slopewise.words import number

if TYPE_CHECKING:  # The lessons use `link`, and need not load the language for it.
    from slopewise.t27 import Signature, Spec

F32_DIGITS = 9
SEQUENCE = re.compile(r"\[(\d*)\](const )?(.+)")


def link(spec: str, function: str, **arguments: object) -> str:
    """The query that opens the player on this call. Values are numbers, lists or t27 text."""
    lines = "\n".join(f"{name}={spelt(value)}" for name, value in arguments.items())
    return urlencode({"spec": spec, "call": function, "args": lines}, safe=",")


def spelt(value: object) -> str:
    if isinstance(value, float):
        return number(value, F32_DIGITS)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{', '.join(map(spelt, value))}]"
    return str(value)


def read(lines: str) -> dict[str, str]:
    pairs = (line.partition("=") for line in lines.split("\n"))
    return {name: value for name, sign, value in pairs if sign}


def filled(spec: "Spec", function: "Signature", known: Mapping[str, str]) -> dict[str, str]:
    """Text for each parameter. A view that is not known is made as long as the first that is."""
    parameters, length = function.parameters, 3
    for name in parameters:
        with suppress(InputError):  # The call will say what is wrong with it.
            if name in known and (found := spec.length(function.name, name, known[name])):
                length = found
                break
    return {name: known.get(name, _example(kind, length)) for name, kind in parameters.items()}


def _example(kind: str, length: int) -> str:
    """A value of this type, or nothing for a struct or an enum, which only the user can spell."""
    if kind == "[]const u8":
        return '"abc"'
    if match := SEQUENCE.fullmatch(kind):
        size, is_constant, element = match.groups()
        item = _example(element, length)
        if item == "1" and not (size or is_constant):
            item = "0"  # The function is to fill it.
        return item and f"[{item}] ** {size or length}"
    if re.fullmatch(r"[fiu](\d+|size)", kind):
        return "1"
    return "true" if kind == "bool" else "null" if kind.startswith("?") else ""
