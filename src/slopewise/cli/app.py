"""The commands, put together, and how an error ends them."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from slopewise.cli import options as o
from slopewise.cli.bar import delayed_bar
from slopewise.cli.language import asked_for, chosen, with_help
from slopewise.cli.refusals import in_terms_of_options
from slopewise.cli.terminal import printable_lines
from slopewise.engine import progress
from slopewise.errors import InputError
from slopewise.explain.repeat import flag
from slopewise.words import options_as, say

INTERRUPTED = 130  # The status that Typer gives to Ctrl-C.

#: Each is the function of that name, in the module of that name.
COMMANDS = ("fit", "analyze", "predict", "loss", "diagnose", "spec", "lab", "site", "watch")


def app_for(arguments: Sequence[str]) -> typer.Typer:
    """Building every command takes longer than a small fit, so only a named one is built."""
    app = typer.Typer(
        name="slopewise",
        no_args_is_help=True,
        add_completion=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(_before_any_command)
    for name in {*COMMANDS} & {*arguments[:1]} or COMMANDS:
        # Everything after the name of a watched script is the script's own.
        command = app.command(context_settings={"allow_interspersed_args": name != "watch"})
        command(getattr(import_module(f"slopewise.cli.{name}"), name))
    return app


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print("slopewise", version("slopewise"))
        raise typer.Exit


def _before_any_command(
    context: typer.Context,
    lang: o.LangIfGiven = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version)] = False,
) -> None:
    if lang:
        context.default_map = {str(context.invoked_subcommand): {"lang": lang}}


def _write_utf8() -> None:
    """A Windows code page would lose Chinese and Russian in a pipe or a file."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Not all terminals have ².
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


@options_as(flag)
def run() -> None:
    """Run the command. Bad input ends it with one message and status 2."""
    _write_utf8()
    is_watching = "watch" in sys.argv[1:4]  # The files are then the script's affair.
    chosen.set(lang := asked_for(sys.argv[1:]))
    try:
        if sys.stdout is None:
            raise InputError("large.no_output")
        with progress.watching(delayed_bar):
            # Only `spec` takes many files. Elsewhere a * is part of a name.
            with_help(app_for(sys.argv[1:]), lang)(windows_expand_args="spec" in sys.argv[1:4])
    except InputError as error:
        print(printable_lines(in_terms_of_options(error).explain(lang)), file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print(say("tables.no_memory", lang), file=sys.stderr)
        sys.exit(2)
    except SystemExit as ended:
        if ended.code == INTERRUPTED and not is_watching:
            print(say("large.interrupted", lang), file=sys.stderr)
        raise
