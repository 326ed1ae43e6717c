"""From the page's controls to the options of `fit`, and from those to a run."""

from typing import Any

from slopewise.api import Landscape, Run
from slopewise.api.fitting import DEFAULT_EPOCHS, DEFAULT_STEPS
from slopewise.api.options import optimizer_from, scale_from, schedule_from
from slopewise.engine import automatic
from slopewise.engine.descent import follow
from slopewise.engine.losses import LOSSES
from slopewise.engine.optimizers import OPTIMIZERS, GradientDescent
from slopewise.engine.plan import Plan
from slopewise.engine.scaling import Scale
from slopewise.engine.schedules import SCHEDULES
from slopewise.errors import InputError
from slopewise.lab.fields import Fields
from slopewise.lab.workbench.bench import Bench, Options
from slopewise.lab.workbench.limits import LIMITS, enforce

#: The name in the state of each option that has a control. Column names stay out of links.
CONTROLS = {"target": "_target", "drop": "_drop"} | {
    name: name
    for name in ("loss", "optimizer", "scale", "schedule", "lr", "steps", "l2", "batch_size")
}


def as_state(options: Options) -> dict[str, Any]:
    """The state of the controls for these options. One that is left open shows as empty."""
    named = {name: getattr(value, "name", value) for name, value in options.items()}
    return {CONTROLS[k]: "" if v is None else v for k, v in named.items() if k in CONTROLS}


def menus(bench: Bench) -> dict[str, list[str]]:
    """What each menu offers, with its default first."""
    first_loss = as_state(bench.options).get("loss", "mse")
    return {
        "loss": [*dict.fromkeys([*LOSSES, first_loss])],
        "optimizer": ["", *OPTIMIZERS],
        "scale": ["", *(scale.value for scale in Scale)],
        "schedule": ["", *SCHEDULES],
    }


def read_options(fields: Fields, bench: Bench) -> Options:
    first = bench.options
    chosen: Options = {"target": first["target"], "drop": first["drop"]}
    if fields.given.get("_target"):
        chosen["target"] = fields.choice("_target", [column.name for column in bench.targets])
        chosen["drop"] = fields.given.get("_drop", [])
    drop = chosen["drop"]
    if not (isinstance(drop, list) and all(isinstance(name, str) for name in drop)):
        raise InputError("lab.errors.bad_request")
    chosen["drop"] = [name for name in dict.fromkeys(drop) if name != chosen["target"]]
    fields.state |= as_state(chosen)
    if not any(c.width and c.name not in (chosen["target"], *drop) for c in bench.offered):
        raise InputError("lab_workbench.no_features", target=chosen["target"])

    for name, menu in menus(bench).items():
        value = fields.choice(name, menu)
        # A run that was opened here keeps its own settings, such as its momentum.
        chosen[name] = (
            first[name] if getattr(first.get(name), "name", 0) == value else value or None
        )
    for name, read, low, high in [
        ("lr", fields.number, 1e-100, 1e100),
        ("l2", fields.number, 0, 1e12),
        ("steps", fields.whole, 0, LIMITS["steps"]),
        ("batch_size", fields.whole, 1, 10**9),
    ]:
        fields.state[name] = ""
        is_open = str(fields.given.get(name, "")).strip() == ""
        chosen[name] = None if is_open else read(name, 0, low, high)  # type: ignore[arg-type]
    chosen["l2"] = chosen["l2"] or 0.0
    if (chosen["target"], chosen["drop"]) != (first["target"], first["drop"]):
        chosen["start"] = None  # It was a point of another model.
    return chosen | {name: value for name, value in first.items() if name not in chosen}


def descend(land: Landscape, options: Options) -> Run:
    """The run that `fit` makes with these options, without its pass over the rows."""
    problem, rows = land.terrain.problem, land.source.data.rows
    lr, steps, batch_size = options["lr"], options["steps"], options["batch_size"]
    scale, optimizer = scale_from(options["scale"]), optimizer_from(options["optimizer"])
    batch_size = batch_size if batch_size and batch_size < rows else None
    every = -(-rows // batch_size) if batch_size and steps is None else 1
    usual = DEFAULT_EPOCHS * every if batch_size else DEFAULT_STEPS
    plan = Plan(
        scale or (Scale.NONE if lr else Scale.WHITEN),
        optimizer or GradientDescent(),
        lr,
        usual if steps is None else steps,
        schedule_from(options["schedule"]),
        batch_size,
        every,
        options.get("seed", 0),
    )
    enforce("path", plan.steps // every * len(problem.start))
    if lr:
        trace = follow(problem, plan)
    elif plan.batch_size or plan.schedule:
        trace = follow(problem, automatic.calm_plan(problem, plan))
    else:
        trace = automatic.solve(problem, scale, optimizer, steps)
    return Run(land.source, problem, trace, automatic=lr is None)
