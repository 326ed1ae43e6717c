"""`slopewise lab`: open the lessons, or the workbench on a file, in a browser."""

import threading
import webbrowser
from typing import Annotated

import typer

from slopewise.cli import options as o
from slopewise.words import say


def lab(
    file: Annotated[
        str | None, typer.Argument(help=say("lab_workbench.file_help"), show_default=False)
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=say("lab.command.port"), show_default=False)
    ] = None,
    browser: Annotated[bool, typer.Option(help=say("lab.command.browser"))] = True,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Open the interactive lessons in a browser, or the workbench on a table."""
    from slopewise.lab import server

    page = ""
    if file is not None:
        from slopewise.lab.workbench import open_file

        state = open_file(
            file, sep=sep, decimal=decimal, header=header, encoding=encoding, sheet=sheet
        )
        page = f"workbench/#key={state['_key']}"  # A browser sends the fragment nowhere.
    listener = server.listen(port)
    address = f"http://{server.HOST}:{listener.getsockname()[1]}/{page}"
    typer.echo(say("lab.command.running", address=address))
    if browser:  # A text browser holds on to its caller, which has to be serving meanwhile.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve(listener)
