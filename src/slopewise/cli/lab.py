"""`slopewise lab`: open the lessons, or the workbench on a file, in a browser."""

import threading
import webbrowser
from typing import Annotated

import typer

from slopewise.cli import options as o
from slopewise.cli.parsing import names
from slopewise.errors import InputError
from slopewise.words import say


def lab(
    file: Annotated[str | None, typer.Argument(metavar="[FILE]")] = None,
    port: Annotated[int | None, typer.Option(metavar="N", **o.COUNT)] = None,
    browser: Annotated[bool, typer.Option(show_default=False)] = True,
    sep: o.Character = None,
    decimal: o.Character = None,
    header: o.Header = None,
    encoding: o.Name = None,
    sheet: o.Name = None,
    missing: o.Words = None,
    categories: o.Words = None,
    lang: o.LangIfGiven = None,
) -> None:
    from slopewise.lab import server

    if port and not 0 < port < 2**16:
        raise InputError("lab.errors.port_taken", port=str(port))
    page = f"{lang}/" if lang else ""  # Without one, the browser's own language is used.
    if file is not None:
        from slopewise.lab.workbench import open_file

        state = open_file(
            file,
            sep=sep,
            decimal=decimal,
            header=header,
            encoding=encoding,
            sheet=sheet,
            missing=names(missing),
            categories=names(categories),
        )
        page += f"workbench/#key={state['_key']}"  # A browser sends the fragment nowhere.
    listener = server.listen(port)
    address = f"http://{server.HOST}:{listener.getsockname()[1]}/{page}"
    typer.echo(say("lab.command.running", lang or "en", address=address))
    if browser:  # A text browser holds on to its caller, which has to be serving meanwhile.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve(listener)
