"""From the page's settings to the options of `fit`, and back."""

from typing import Any

from slopewise.api.inputs import listed
from slopewise.engine.descent import Scale
from slopewise.engine.losses import LOSSES, Huber
from slopewise.engine.optimizers import OPTIMIZERS
from slopewise.engine.schedules import SCHEDULES
from slopewise.errors import InputError
from slopewise.lab.fields import FieldError, Fields, read_number
from slopewise.lab.workbench.bench import MARKS, Bench, Options
from slopewise.lab.workbench.columns import Column, items, numbered, quoted
from slopewise.lab.workbench.form import BLANK, NUMBERS, Form


def menus(bench: Bench) -> dict[str, list[str]]:
    """What each menu offers. The empty choice leaves the option open."""
    own = [bench.options["loss"].name] if "loss" in bench.options else []
    return {
        "loss": ["", *dict.fromkeys([*LOSSES, "softmax", *own])],
        "optimizer": ["", *OPTIMIZERS],
        "scale": ["", *(scale.value for scale in Scale)],
        "schedule": ["", *SCHEDULES],
        "penalty": ["", "raw", "standard"],
    }


def read_marks(form: Form, bench: Bench) -> Bench:
    """The table as the settings for gaps and categories make it."""
    marks = {name: items(form.text(name)) or None for name in MARKS}
    try:
        return bench.marked(marks)
    except InputError as error:
        form.faults["categories" if marks["categories"] else "missing"] = error
        return bench


def read_options(form: Form, bench: Bench) -> Options:
    first = bench.options
    target, drop = _read_columns(form, bench)
    chosen: Options = {"target": target.name, "drop": drop, "terms": items(form.text("terms"))}
    for name, menu in menus(bench).items():
        value = form.chosen(name, Fields.choice, menu)
        is_own = getattr(first.get(name), "name", None) == value  # Perhaps with its own settings.
        chosen[name] = first[name] if is_own else value or None
    chosen |= {name: form.typed(name, *how) for name, how in NUMBERS.items()}
    if (delta := chosen.pop("delta")) and form.fields.state["loss"] == Huber.name:
        chosen["loss"] = Huber(delta)
    if not chosen["l2"]:
        chosen |= {"l2": 0.0, "penalty": None}
    chosen["formula"], start = form.text("formula") or None, form.text("start")
    model = target.name, drop, chosen["terms"], None
    if chosen["formula"]:
        chosen["start"] = _read_start(form, start)
    elif model != (first.get("target"), first.get("drop"), [], first.get("formula")):
        chosen["start"] = None  # It was a point of another model.
    return chosen | {name: value for name, value in first.items() if name not in chosen}


def _read_start(form: Form, text: str) -> dict[str, float] | None:
    pairs = [item.partition("=") for item in items(text)]
    try:
        return {name.strip(" `"): read_number(value, "start") for name, _, value in pairs} or None
    except FieldError:
        form.faults["start"] = InputError("curves.error.start_text", text=text)
        return None


def _read_columns(form: Form, bench: Bench) -> tuple[Column, list[str]]:
    """The target, where 0 is the table's own, and the names to leave out. Both count from 1."""

    def read_target(fields: Fields, name: str) -> Column:
        number = fields.whole(name, 0, 0, len(bench.columns))
        if number and bench.columns[number - 1] not in bench.targets:
            raise FieldError("lab_workbench.no_target", name, column=bench.table.names[number - 1])
        return bench.columns[number - 1] if number else bench.target

    target, most = form.chosen("target", read_target), len(bench.parts)
    numbers = form.chosen("drop", Fields.numbers, [], 1, most, range(most + 1))
    form.fields.state["drop"] = sorted({int(each) for each in numbers})
    parts = [bench.parts[each - 1] for each in form.fields.state["drop"]]
    unused = {target.name} | {column for name, column in parts if name == column}
    columns = [c.name for c in bench.offered if c is not target and (c.fault or c.name in unused)]
    return target, columns + [name for name, column in parts if column not in unused]


def as_settings(options: Options, bench: Bench) -> dict[str, Any]:
    """The settings for those of these options that the page has a control for."""
    settings: dict[str, Any] = {}
    if isinstance(loss := options.get("loss"), Huber) and loss != LOSSES[loss.name]:
        settings["delta"] = loss.delta
    for name in options.keys() & BLANK.keys() - {"target"}:
        value = options[name]
        if name == "drop":
            settings[name] = [n for n, (part, _) in enumerate(bench.parts, 1) if part in value]
        elif name == "start":
            pairs = value.items() if isinstance(value, dict) else ()  # A linear model's stays put.
            settings[name] = ", ".join(f"{key}={number!r}" for key, number in pairs)
        elif name in (*MARKS, "terms"):
            is_column = bench.table.names.__contains__
            words = (quoted(w) if is_column(w) or "," in w else w for w in listed(value) or ())
            settings[name] = numbered(", ".join(words), bench.table.names)
        else:
            settings[name] = "" if value is None else getattr(value, "name", value)
    return settings
