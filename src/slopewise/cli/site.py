"""`slopewise site`: write the lab as static files."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from slopewise.cli.options import Lang
from slopewise.explain.explanation import printable
from slopewise.explain.windows import for_this_system
from slopewise.words import say


def site(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    pyodide: Annotated[Path | None, typer.Option(metavar="DIR")] = None,
    lang: Lang = "en",
) -> None:
    from slopewise.lab.site import build

    build(folder, pyodide)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    path = printable(str(folder))
    command = f"python -m http.server --bind 127.0.0.1 --directory={shlex.quote(path)}"
    command = for_this_system(command) or command.partition("=")[0] + "=DIR"
    typer.echo(say("site.command.written", lang, path=path, size=size / 1e6, command=command))
