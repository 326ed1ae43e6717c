"""The page's settings, each read on its own, so that a bad one costs the user no other."""

from collections.abc import Callable
from typing import Any, TypeVar

from slopewise.errors import InputError
from slopewise.lab.fields import FieldError, Fields
from slopewise.lab.workbench.columns import named, numbered
from slopewise.lab.workbench.limits import LIMITS

T = TypeVar("T")


def _penalty(fields: Fields, name: str) -> float | str:
    if str(fields.given[name]).strip().lower() == "auto":
        fields.state[name] = "auto"
        return "auto"
    l2 = fields.number(name, 0, 0, 1e20)
    if 0 < l2 < 1e-20:  # One over such a curvature soon overflows.
        raise FieldError("lab.errors.out_of_range", name, low=1e-20, high=1e20)
    return l2


#: The numbers that are typed and may be left empty, with how each is read.
NUMBERS: dict[str, tuple[Any, ...]] = {
    "lr": (Fields.number, 0, 1e-300, 1e300),
    "l2": (_penalty,),
    "delta": (Fields.number, 0, 1e-100, 1e100),
    "steps": (Fields.whole, 0, 0, LIMITS["steps"]),
    "batch_size": (Fields.whole, 0, 1, 10**9),
}
#: The texts that can name columns.
TEXTS = ("formula", "start", "terms", "missing", "categories")
MENUS = ("loss", "optimizer", "scale", "schedule", "penalty")
#: Every setting, as a table starts with it.
BLANK: dict[str, Any] = {
    "target": 0,
    "drop": [],
    **dict.fromkeys([*TEXTS, *MENUS, *NUMBERS], ""),
    "axis": "log",
    "across": 0,
    "up": 0,
}


class Form:
    def __init__(self, fields: Fields, columns: list[str]) -> None:
        self.fields, self.columns = fields, columns
        #: What is wrong with typed settings. They stay as typed, for the user to mend.
        self.faults: dict[str, InputError] = {}
        #: What is wrong with any other, which a link must have set. It goes back to its default.
        self.ignored: list[FieldError] = []
        #: Each text as the user sees it. The state has the columns' numbers for their names.
        self.texts: dict[str, str] = {}

    def chosen(self, name: str, read: Callable[..., T], *limits: Any) -> T:
        try:
            return read(self.fields, name, *limits)
        except FieldError as error:
            self.ignored.append(error)
            self.fields.given = {k: v for k, v in self.fields.given.items() if k != name}
            return read(self.fields, name, *limits)

    def typed(self, name: str, read: Callable[..., T], *limits: Any) -> T | None:
        text = str(self.fields.given.get(name, ""))
        try:
            if text.strip():
                return read(self.fields, name, *limits)
        except FieldError as error:
            self.faults[name] = error
        self.fields.state[name] = text
        return None

    def text(self, name: str) -> str:
        typed = self.typed(name, Fields.text, "", LIMITS["text"])
        self.texts[name] = self.fields.state[name]
        if typed:
            self.texts[name] = named(typed, self.columns)
            self.fields.state[name] = numbered(self.texts[name], self.columns)
        return self.texts[name].strip() if typed else ""
