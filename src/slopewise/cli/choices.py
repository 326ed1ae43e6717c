"""From a command's options to the arguments of `fit` or `analyze`."""

from dataclasses import replace
from typing import Any

from slopewise.api.options import optimizer_from
from slopewise.cli.parsing import names, start
from slopewise.engine.optimizers import Momentum, Nesterov, Optimizer
from slopewise.errors import InputError

NOT_FOR_THE_LIBRARY = {"file", "momentum", "save", "plot", "report", "lang", "as_json"}


def arguments(given: dict[str, Any]) -> dict[str, Any]:
    """Most options are the library's own, under the same name."""
    return {
        **{name: value for name, value in given.items() if name not in NOT_FOR_THE_LIBRARY},
        **{name: names(given[name]) for name in ("features", "drop", "missing", "categories")},
        "start": None if given["start"] is None else start(given["start"]),
        "optimizer": tuned_optimizer(given["optimizer"], given["momentum"]),
    }


def tuned_optimizer(name: str | None, momentum: float | None) -> str | Optimizer | None:
    if momentum is None:
        return name
    optimizer = optimizer_from(name or "momentum")
    if not isinstance(optimizer, Momentum | Nesterov):
        raise InputError("cli.needs", option="--momentum", needed="--optimizer momentum|nesterov")
    return replace(optimizer, decay=momentum)
