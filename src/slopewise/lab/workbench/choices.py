"""From the page's controls to the options of `fit`, and from those to a run."""

from collections.abc import Callable
from typing import Any

from slopewise.api import Landscape, Run
from slopewise.api.call import Call
from slopewise.api.method import Method
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.losses import LOSSES
from slopewise.engine.optimizers import OPTIMIZERS
from slopewise.engine.schedules import SCHEDULES
from slopewise.errors import InputError
from slopewise.lab.fields import FieldError, Fields
from slopewise.lab.workbench.bench import Bench, Column, Options
from slopewise.lab.workbench.limits import LIMITS, enforce

#: The numbers that may be left open, with how each is read and its range.
NUMBERS: dict[str, tuple[Callable[..., float], float, float]] = {
    "lr": (Fields.number, 1e-300, 1e300),
    "l2": (Fields.number, 0, 1e20),
    "steps": (Fields.whole, 0, LIMITS["steps"]),
    "batch_size": (Fields.whole, 1, 10**9),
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
    controls = options.keys() & {*menus(bench), *NUMBERS}
    named = {name: getattr(options[name], "name", options[name]) for name in controls}
    state = {name: "" if value is None else value for name, value in named.items()}
    if "drop" in options:
        dropped = set(options["drop"])
        state["drop"] = [n for n, (name, _) in enumerate(bench.parts, 1) if name in dropped]
    return state


def read_options(fields: Fields, bench: Bench) -> Options:
    first = bench.options
    target, drop = _read_columns(fields, bench)
    chosen: Options = {"target": target.name, "drop": drop}
    for name, menu in menus(bench).items():
        value = fields.choice(name, menu)
        is_own = getattr(first.get(name), "name", None) == value  # Perhaps with its own settings.
        chosen[name] = first[name] if is_own else value or None
    for name, (read, low, high) in NUMBERS.items():
        fields.state[name] = ""
        is_open = str(fields.given.get(name, "")).strip() == ""
        chosen[name] = None if is_open else read(fields, name, 0, low, high)
    chosen["loss"] = chosen["loss"] or ("mse" if target.is_numeric else "logistic")
    chosen["l2"] = chosen["l2"] or 0.0
    if 0 < chosen["l2"] < 1e-20:  # One over such a curvature soon overflows.
        raise FieldError("lab.errors.out_of_range", "l2", low=1e-20, high=1e20)
    if (target.name, drop) != (first["target"], first.get("drop")):
        chosen["start"] = None  # It was a point of another model.
    return chosen | {name: value for name, value in first.items() if name not in chosen}


def _read_columns(fields: Fields, bench: Bench) -> tuple[Column, list[str]]:
    """The target, where 0 is the table's own, and the names to leave out. Both count from 1."""
    number = fields.whole("target", 0, 0, len(bench.columns))
    target = bench.columns[
        number - 1 if number else bench.table.names.index(bench.options["target"])
    ]
    if target not in bench.targets:
        raise InputError("lab.errors.bad_request")
    numbers = fields.numbers("drop", [], 1, len(bench.parts), range(len(bench.parts) + 1))
    fields.state["drop"] = sorted({int(each) for each in numbers})
    parts = [bench.parts[each - 1] for each in fields.state["drop"]]
    unused = {target.name} | {column for name, column in parts if name == column}
    if not any(column.width and column.name not in unused for column in bench.offered):
        raise InputError("lab_workbench.no_features", target=target.name)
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
