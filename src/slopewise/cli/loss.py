"""`slopewise loss`: a loss and its gradient, worked out for each prediction."""

from typing import Annotated

import numpy as np
from typer import Option

from slopewise.api.options import loss_from
from slopewise.api.result import strict
from slopewise.cli import options as o
from slopewise.cli.parsing import numbers
from slopewise.cli.terminal import show_grid, show_json
from slopewise.words import number, say


@np.errstate(all="ignore")
def loss(
    predictions: Annotated[str, Option(metavar="1.5,2,2")],
    targets: Annotated[str, Option(metavar="1,2,3")],
    weights: Annotated[str | None, Option(metavar="1,1,2")] = None,
    reduction: Annotated[str, Option(metavar="R", show_default=False)] = "mean",
    loss: Annotated[str, o.option("model", "L")] = "mse",
    delta: o.Delta = None,
    lang: o.Lang = "en",
    as_json: o.Json = False,
) -> None:
    function = loss_from(loss, delta)
    p, t = numbers(predictions, "--predictions"), numbers(targets, "--targets")
    w = None if weights is None else numbers(weights, "--weights")
    value, gradient = function.value_and_grad(p, t, reduction, w)
    if as_json:
        show_json(strict({"loss": np.asarray(value).tolist(), "gradient": gradient.tolist()}))
        return
    columns = {"prediction": p, "target": t, "weight": w, "cost": function(p, t, "none", w)}
    grid = {
        say(f"cli.column.{key}", lang): [number(each, 6) for each in values]
        for key, values in {**columns, "gradient": gradient}.items()
        if values is not None
    }
    total = None if reduction == "none" else number(value, 4)
    show_grid(grid, total and say(f"cli.total.{reduction}", lang, name=function.name, value=total))
