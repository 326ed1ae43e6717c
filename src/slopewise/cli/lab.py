"""`slopewise lab`: open the lessons in a browser."""

import threading
import webbrowser
from typing import Annotated

import typer

from slopewise.words import say


def lab(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=say("lab.command.port"), show_default=False)
    ] = None,
    browser: Annotated[bool, typer.Option(help=say("lab.command.browser"))] = True,
) -> None:
    """Open the interactive lessons in a browser."""
    from slopewise.lab import server

    listener = server.listen(port)
    address = f"http://{server.HOST}:{listener.getsockname()[1]}/"
    typer.echo(say("lab.command.running", address=address))
    if browser:  # A text browser holds on to its caller, which has to be serving meanwhile.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve(listener)
