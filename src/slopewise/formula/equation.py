"""A model as users write it, `y = a*exp(-k*t) + c`: which names are data, and which are fitted."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches

from slopewise.errors import InputError
from slopewise.formula.expression import Expression

MAX_PARAMETERS = 50
LEFT_SIDE = re.compile(r"(?:`[^`]*`|[^`=~＝～])*+[=~＝～]")
#: Cyrillic letters, and the Latin ones that look the same.
LOOKALIKES = str.maketrans("авекмнорстух", "abekmhopctyx")


@dataclass(frozen=True)
class Equation:
    text: str
    target: Expression
    model: Expression
    #: The columns on the right, in the table's order, and the other names, in the formula's.
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]


def parse_equation(
    text: str, columns: Collection[str], parameters: Collection[str] = ()
) -> Equation:
    """Read `target = model`. Names in `parameters` are meant so, however like a column they are."""
    if not (left := LEFT_SIDE.match(text)):
        Expression.read(text, 0, len(text), columns)  # A fault within it says more.
        raise InputError("formula.no_target", text=text)
    target = Expression.read(text, 0, left.end() - 1, columns)
    model = Expression.read(text, left.end(), len(text), columns)
    inputs = tuple(name for name in columns if name in model.names)
    fitted = tuple(name for name in model.names if name not in columns)
    for name in target.names or [target.text]:
        if name not in columns:
            close = get_close_matches(name, list(columns), 1)
            raise InputError("formula.target_unknown", name=name, columns=close or list(columns))
    if target.is_name and target.names[0] in inputs:
        raise InputError("formula.target_on_right", name=target.names[0])
    unused = [column for column in columns if column not in (*inputs, *target.names)]
    for name in fitted:
        if name not in parameters:
            _query(name, model, inputs, unused)
    if not fitted:
        raise InputError("formula.no_parameter", text=model.text)
    if not inputs:
        raise InputError("formula.no_input", text=model.text, columns=unused or list(columns))
    if len(fitted) > MAX_PARAMETERS:
        raise InputError("formula.too_many_parameters", n=len(fitted), most=MAX_PARAMETERS)
    return Equation(text.strip(), target, model, inputs, fitted)


def _query(name: str, model: Expression, inputs: tuple[str, ...], unused: list[str]) -> None:
    """Refuse a parameter that is more likely a slip, since it would be fitted without complaint."""
    for column in (*unused, *inputs):
        if _resembles(name, column, is_used=column in inputs):
            raise InputError("formula.close_name", name=name, column=column)
    if name == "e":
        at = [step.symbol for step in model.steps].index("e")
        if all(s.symbol == "^" and s.arguments[0] == at for s in model.steps if at in s.arguments):
            raise InputError("formula.power_of_e")


def _resembles(name: str, column: str, is_used: bool) -> bool:
    a, b = (re.sub(r"[\W_]", "", each.casefold()).translate(LOOKALIKES) for each in (name, column))
    if a == b:  # T beside t is usual: a period and the time.
        return not (is_used and len(a) == 1)
    if min(len(a), len(b)) < 3 or (is_used and b in a):  # So is time0 beside time.
        return False
    is_swap = sorted(a) == sorted(b) and sum(x != y for x, y in zip(a, b, strict=True)) == 2
    return is_swap or SequenceMatcher(None, a, b).ratio() >= 0.8
