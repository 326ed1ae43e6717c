"""`slopewise fit`: a run, its explanation, and the files that keep it."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from slopewise import api
from slopewise.cli import options as o
from slopewise.cli.choices import arguments
from slopewise.cli.outputs import check_outputs
from slopewise.cli.terminal import loss_curve, show, show_json
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.words import say

Count = Annotated[int | None, o.option("descent", "N", **o.COUNT)]


def fit(
    file: o.File,
    target: o.Column = None,
    features: o.Columns = None,
    drop: o.Columns = None,
    weights: o.Column = None,
    test: Annotated[str | None, o.option("data", "FILE")] = None,
    formula: o.Formula = None,
    loss: o.Loss = None,
    delta: o.Delta = None,
    l2: o.L2 = 0.0,
    penalty: o.Penalty = None,
    intercept: o.Intercept = True,
    start: o.Start = None,
    optimizer: o.Method = None,
    momentum: o.Decay = None,
    scale: o.Scaling = None,
    lr: Annotated[float | None, o.option("descent", "R", **o.NUMBER)] = None,
    steps: Count = None,
    schedule: Annotated[str | None, o.option("descent", "S")] = None,
    batch_size: Count = None,
    epochs: Count = None,
    seed: Count = 0,
    sep: o.Character = None,
    decimal: o.Character = None,
    header: o.Header = None,
    encoding: o.Name = None,
    sheet: o.Name = None,
    missing: o.Words = None,
    categories: o.Words = None,
    save: Annotated[Path | None, Option(metavar="MODEL.json")] = None,
    plot: Annotated[Path | None, Option(metavar="F.png")] = None,
    report: Annotated[Path | None, Option(metavar="F.html")] = None,
    lang: o.Lang = "en",
    as_json: o.Json = False,
) -> None:
    check_outputs([file, test], save, plot, report)
    with warnings.catch_warnings(action="ignore", category=api.ConvergenceWarning):
        run = api.fit(file, **arguments(locals()))
    diverged = run.outcome is Outcome.DIVERGED
    _draw(run, plot, report, lang)
    if save and not diverged:
        run.save(save)
    if as_json:
        show_json(run.to_dict())
    else:
        is_routine = run.automatic and run.outcome is Outcome.CONVERGED
        curve = None if is_routine else loss_curve(run, lang)
        show(run.explanation(lang), lang, run.outcome, curve)
    if save and diverged:
        print(say("cli.not_saved", lang), file=sys.stderr)
    if diverged or (run.automatic and run.outcome is not Outcome.CONVERGED):
        raise Exit(1)


def _draw(run: api.Run, plot: Path | None, report: Path | None, lang: str) -> None:
    """Matplotlib warns of each letter that it cannot draw. One sentence says as much."""
    with warnings.catch_warnings(record=True, action="ignore") as missing:
        warnings.filterwarnings("always", "Glyph .* missing")
        if plot:
            run.plot(plot, lang)
        if report:
            run.report(report, lang)
    if missing:
        print(say("cli.no_font", lang), file=sys.stderr)
