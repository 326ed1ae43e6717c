"""`slopewise diagnose`: what a log of losses shows."""

from typing import Annotated

from typer import Option

from slopewise.cli import options as o
from slopewise.cli.terminal import show, show_json

Column = Annotated[str | None, Option(metavar="COL")]


def diagnose(
    file: o.File,
    column: Column = None,
    validation: Column = None,
    lang: o.Lang = "en",
    as_json: o.Json = False,
) -> None:
    from slopewise.api.logs import diagnose_log

    diagnosis = diagnose_log(file, column, validation)
    if as_json:
        show_json(diagnosis.to_dict())
    else:
        show(diagnosis.explanation(lang), lang)
