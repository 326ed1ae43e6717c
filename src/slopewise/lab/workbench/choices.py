"""From the page's controls to the options of `fit`, and from those to a run."""

from collections.abc import Callable
from typing import Any, TypeVar

from slopewise.api import Landscape, Run
from slopewise.api.options import Call, Method
from slopewise.engine.descent import Scale
from slopewise.engine.losses import LOSSES
from slopewise.engine.optimizers import OPTIMIZERS
from slopewise.engine.schedules import SCHEDULES
from slopewise.lab.fields import FieldError, Fields
from slopewise.lab.workbench.bench import Bench, Column, Options
from slopewise.lab.workbench.limits import LIMITS, enforce

T = TypeVar("T")


def _penalty(fields: Fields, name: str) -> float:
    l2 = fields.number(name, 0, 0, 1e20)
    if 0 < l2 < 1e-20:  # One over such a curvature soon overflows.
        raise FieldError("lab.errors.out_of_range", name, low=1e-20, high=1e20)
    return l2


#: The settings that are typed and may be left empty, with how each is read.
TYPED: dict[str, tuple[Any, ...]] = {
    "lr": (Fields.number, 0, 1e-300, 1e300),
    "l2": (_penalty,),
    "steps": (Fields.whole, 0, 0, LIMITS["steps"]),
    "batch_size": (Fields.whole, 0, 1, 10**9),
}
#: Every setting, as a table starts with it.
BLANK = {
    "target": 0,
    "drop": [],
    **dict.fromkeys(["loss", "optimizer", "scale", "schedule", *TYPED], ""),
    "axis": "log",
    "across": 0,
    "up": 0,
}


def menus(bench: Bench) -> dict[str, list[str]]:
    """What each menu offers. The empty choice leaves the option open."""
    own = [bench.options["loss"].name] if "loss" in bench.options else []
    return {
        "loss": ["", *dict.fromkeys([*LOSSES, *own])],
        "optimizer": ["", *OPTIMIZERS],
        "scale": ["", *(scale.value for scale in Scale)],
        "schedule": ["", *SCHEDULES],
    }


def as_state(options: Options, bench: Bench) -> dict[str, Any]:
    """The state of the controls for these options. Columns go by number, so no link names one."""
    controls = options.keys() & {*menus(bench), *TYPED}
    named = {name: getattr(options[name], "name", options[name]) for name in controls}
    state = {name: "" if value is None else value for name, value in named.items()}
    if "drop" in options:
        dropped = set(options["drop"])
        state["drop"] = [n for n, (name, _) in enumerate(bench.parts, 1) if name in dropped]
    return state


class Form:
    """The settings, read one by one, so that a bad one costs the user none of the others."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        #: What is wrong with typed settings. They stay as typed, for the user to mend.
        self.faults: list[FieldError] = []
        #: What is wrong with any other, which a link must have set. It goes back to its default.
        self.ignored: list[FieldError] = []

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
            self.faults.append(error)
        self.fields.state[name] = text
        return None


def read_options(form: Form, bench: Bench) -> Options:
    first = bench.options
    target, drop = _read_columns(form, bench)
    chosen: Options = {"target": target.name, "drop": drop}
    for name, menu in menus(bench).items():
        value = form.chosen(name, Fields.choice, menu)
        is_own = getattr(first.get(name), "name", None) == value  # Perhaps with its own settings.
        chosen[name] = first[name] if is_own else value or None
    chosen |= {name: form.typed(name, *how) for name, how in TYPED.items()}
    chosen["loss"] = chosen["loss"] or ("mse" if target.is_numeric else "logistic")
    chosen["l2"] = chosen["l2"] or 0.0
    if (target.name, drop) != (first["target"], first.get("drop")):
        chosen["start"] = None  # It was a point of another model.
    return chosen | {name: value for name, value in first.items() if name not in chosen}


def _read_columns(form: Form, bench: Bench) -> tuple[Column, list[str]]:
    """The target, where 0 is the table's own, and the names to leave out. Both count from 1."""

    def read_target(fields: Fields, name: str) -> Column:
        number = fields.whole(name, 0, 0, len(bench.columns))
        index = number - 1 if number else bench.table.names.index(bench.options["target"])
        if number and bench.columns[index] not in bench.targets:
            raise FieldError("lab_workbench.no_target", name, column=bench.columns[index].name)
        return bench.columns[index]

    target, most = form.chosen("target", read_target), len(bench.parts)
    numbers = form.chosen("drop", Fields.numbers, [], 1, most, range(most + 1))
    form.fields.state["drop"] = numbers = sorted({int(each) for each in numbers})
    parts = [bench.parts[each - 1] for each in numbers]
    unused = {target.name} | {column for name, column in parts if name == column}
    columns = [c.name for c in bench.offered if c is not target and (c.fault or c.name in unused)]
    return target, columns + [name for name, column in parts if column not in unused]


def descend(land: Landscape, options: Options) -> Run:
    """The run that `fit` makes with these options, without its pass over the rows."""
    names = ("lr", "steps", "optimizer", "scale", "schedule", "batch_size", "seed")
    method = Method(**{name: options[name] for name in names if name in options})
    problem = land.rates.problem
    plan = method.plan(problem.data.rows)
    enforce("path", plan.steps // plan.every * len(problem.start))
    call = Call(None, options | {"drop": None})  # The scene adds what was dropped already.
    return Run(land.source, problem, method.descend(problem), call)
