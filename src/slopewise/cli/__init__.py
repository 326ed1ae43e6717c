"""The `slopewise` command: arguments in, output and exit status out."""

import gc
import sys

import typer

from slopewise.cli import analyze, fit, lab, loss, predict, site, spec
from slopewise.cli.bar import delayed_bar
from slopewise.cli.options import chosen_language
from slopewise.engine import drivers, progress
from slopewise.errors import InputError
from slopewise.explain.account import printable
from slopewise.words import say

INTERRUPTED = 130  # The status that Typer gives to Ctrl-C.

app = typer.Typer(
    name="slopewise",
    help="Fit a table by gradient descent, and learn why a run diverges or crawls.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    fit.fit,
    analyze.analyze,
    predict.predict,
    loss.loss,
    spec.spec,
    lab.lab,
    site.site,
):
    app.command()(command)


def main() -> None:
    """Run the command. Bad input ends it with one message and status 2."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # Not all terminals have ².
    gc.freeze()  # What is imported lives to the end, so collecting it would only delay the exit.
    chosen_language.set("en")
    try:
        with drivers.one_off(), progress.watching(delayed_bar):
            app()
    except InputError as error:
        message = error.explain(chosen_language.get())
        print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)
        sys.exit(2)
    except SystemExit as ended:
        if ended.code == INTERRUPTED:
            print(say("large.interrupted", chosen_language.get()), file=sys.stderr)
        raise
