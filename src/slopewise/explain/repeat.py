"""The command and the Python lines that repeat a fit, from a file's name and `fit`'s options.

>>> options = {"target": "body mass", "lr": 0.01, "steps": None}
>>> print(command("penguins.csv", options))
slopewise fit penguins.csv --target 'body mass' --lr 0.01
>>> print(python("penguins.csv", options).splitlines()[2])
run = sw.fit('penguins.csv', target='body mass', lr=0.01)
"""

import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np

from slopewise.engine.losses import LOSSES, Huber, Loss
from slopewise.engine.models.cross_entropy import Softmax
from slopewise.engine.optimizers import OPTIMIZERS, Momentum, Nesterov, Optimizer
from slopewise.engine.schedules import SCHEDULES, Schedule
from slopewise.explain.windows import for_this_system
from slopewise.words import number, say

Options = Mapping[str, Any]

DEFAULTS = {"loss": "mse", "l2": 0, "intercept": True, "seed": 0, "drop": []}
NAMED = {"loss": LOSSES | {"softmax": Softmax()}, "optimizer": OPTIMIZERS, "schedule": SCHEDULES}
WIDEST_LINE = 80


def command(file: str | None, options: Options) -> str | None:
    """A line for a POSIX shell. None without a file, or if an option exists only in Python."""
    given = _given(options)
    if isinstance(loss := given.get("loss"), Huber):
        given |= {"loss": loss.name, "delta": loss.delta}
    if isinstance(optimizer := given.get("optimizer"), Momentum | Nesterov):
        given |= {"optimizer": optimizer.name, "momentum": optimizer.decay}
    if file is None or not all(
        isinstance(v, str | int | float | list | dict) for v in given.values()
    ):
        return None
    path = f"./{file}" if file.startswith("-") and file != "-" else file
    return " ".join(["slopewise fit", shlex.quote(path), *map(flag, given, given.values())])


def python(file: str | None, options: Options) -> str:
    """A short program. Without a file it fits `data`, which like any weights is the reader's."""
    arguments = ["data" if file is None else repr(file)]
    arguments += [f"{name}={_literal(name, value)}" for name, value in _given(options).items()]
    call = f"run = sw.fit({', '.join(arguments)})"
    if len(call) > WIDEST_LINE:
        call = "run = sw.fit(\n" + "".join(f"    {each},\n" for each in arguments) + ")"
    return f"import slopewise as sw\n\n{call}\nprint(run)\n"


def remedy(changes: Options, lang: str) -> str:
    """The flags to add to a command, and those to take out of it."""
    added = [flag(name, value) for name, value in changes.items() if value is not None]
    removed = [flag(name) for name, value in changes.items() if value is None]
    flags = for_this_system(" ".join(added))  # Without them, the remedy's sentence still says it.
    parts = [say("cli.add", lang, flags=flags)] if flags else []
    parts += [say("cli.remove", lang, flags=" ".join(removed))] if removed else []
    return "   ".join(parts)


def flag(name: str, value: object = None) -> str:
    """An option of `fit` as the command line takes it; without a value, its flag alone."""
    spelt = ("--no-" if value is False else "--") + name.replace("_", "-")
    is_switch = value is None or isinstance(value, bool)
    return spelt if is_switch else f"{spelt} {shlex.quote(_typed(value))}"


def _given(options: Options) -> dict[str, Any]:
    """The options that change something, each in its plainest form."""
    plain = {name: _plain(name, value) for name, value in options.items() if value is not None}
    return {k: v for k, v in plain.items() if k not in DEFAULTS or v != DEFAULTS[k]}


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, Loss | Optimizer | Schedule):
        return value.name if NAMED[name].get(value.name) == value else value  # type: ignore[attr-defined]
    if isinstance(value, str):
        return str(value)
    if name == "weights":
        return ...
    if isinstance(value, Mapping):
        return {str(key): float(each) for key, each in value.items()}
    if name == "start" or isinstance(value, np.generic):
        return (np.ravel(value) if np.ndim(value) > 1 else np.asarray(value)).tolist()
    return list(value) if isinstance(value, tuple) else value


def _literal(name: str, value: object) -> str:
    if isinstance(value, Huber | Optimizer | Schedule):
        return f"sw.{value!r}"
    return name if value is ... or isinstance(value, Loss) else repr(value)


def _typed(value: object) -> str:
    if isinstance(value, dict):
        return _typed([f"{name}={_typed(each)}" for name, each in value.items()])
    if isinstance(value, list):
        items = map(_typed, value)
        return ",".join('"{}"'.format(n.replace('"', '""')) if {*n} & {*',"'} else n for n in items)
    if isinstance(value, float):
        texts = (number(value, digits) for digits in range(6, 18))
        return next(text for text in texts if float(text) == value)
    return str(value)
