"""`slopewise fit`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from slopewise import api
from slopewise.api.files import picture_format
from slopewise.cli import options as o
from slopewise.cli.choices import arguments
from slopewise.cli.terminal import loss_curve, show, show_json
from slopewise.engine.outcome import Outcome
from slopewise.errors import InputError
from slopewise.words import say

_descent = o.panel("Descent")


def fit(
    file: o.File,
    target: o.Target = None,
    features: o.Features = None,
    drop: o.Drop = None,
    weights: o.Weights = None,
    loss: o.LossName = "mse",
    delta: o.Delta = None,
    l2: o.L2 = 0.0,
    intercept: o.Intercept = True,
    start: o.Start = None,
    optimizer: o.Method = None,
    momentum: o.Decay = None,
    scale: o.Scaling = None,
    lr: Annotated[float | None, _descent("The rate. Leave it out to have it chosen.", "R")] = None,
    steps: Annotated[int | None, _descent("Updates to make; 1000 with --lr.", "N")] = None,
    schedule: Annotated[str | None, _descent("Lower the rate: step or cosine.", "S")] = None,
    batch_size: Annotated[int | None, _descent("Rows in each update; by default all.", "N")] = None,
    epochs: Annotated[int | None, _descent("Passes over the rows.", "N")] = None,
    seed: Annotated[int, _descent("Seeds the shuffle.", "N")] = 0,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    save: Annotated[Path | None, Option(help="Save the model.", metavar="MODEL.json")] = None,
    plot: Annotated[Path | None, Option(help="Draw the run.", metavar="F.png")] = None,
    report: Annotated[Path | None, Option(help="Write a page to send.", metavar="F.html")] = None,
    lang: o.Lang = "en",
    as_json: o.Json = False,
) -> None:
    """Fit a linear model to a table by gradient descent, and explain the run."""
    _check_outputs(file, save, plot, report)
    with warnings.catch_warnings(action="ignore", category=api.ConvergenceWarning):
        run = api.fit(file, **arguments(locals()))
    diverged = run.outcome is Outcome.DIVERGED
    if plot:
        run.plot(plot, lang)
    if report:
        run.report(report, lang)
    if save and not diverged:
        run.save(save)
    if as_json:
        show_json(run.to_dict())
    else:
        show(run.account(lang), lang, run.outcome, loss_curve(run, lang))
    if save and diverged:
        print(say("cli.not_saved", lang), file=sys.stderr)
    if diverged or (run.automatic and run.outcome is not Outcome.CONVERGED):
        raise Exit(1)


def _check_outputs(file: str, save: Path | None, plot: Path | None, report: Path | None) -> None:
    """Refuse before the work an output that could not be written, or would replace another file."""
    taken = {Path(file).resolve()}
    for path in filter(None, (save, plot, report)):
        if path.resolve() in taken:
            raise InputError("cli.same_file", path=str(path))
        if path.is_dir() or not path.parent.is_dir():
            raise InputError("cli.no_place", path=str(path))
        taken.add(path.resolve())
    if plot:
        picture_format(plot)
