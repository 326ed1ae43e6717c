"""`slopewise watch`: run a PyTorch script unchanged, and name its mistakes."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from slopewise.api.files import write_atomically
from slopewise.cli import options as o
from slopewise.cli.outputs import check_outputs
from slopewise.watch.result import Watch


def watch(
    script: Annotated[str, Argument(metavar="SCRIPT.py")],
    arguments: Annotated[list[str] | None, Argument(metavar="[ARGS]...")] = None,
    json_file: Annotated[Path | None, Option("--json", metavar="F.json")] = None,
    report: Annotated[Path | None, Option(metavar="F.html")] = None,
    lang: o.Lang = "en",
) -> None:
    from slopewise.watch.script import run

    check_outputs([script], json_file, report=report)
    # The script may change the working directory.
    json_file, report = (path and path.absolute() for path in (json_file, report))
    status = run(script, arguments or [], watched := Watch(lang))
    if json_file:
        write_atomically(json_file, json.dumps(watched.to_dict(), allow_nan=False).encode())
    if report:
        watched.report(report)
    raise Exit(status or int(any(each.severity == "fault" for each in watched.findings)))
