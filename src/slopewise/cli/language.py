"""The language of the help, errors and progress bars, which is needed before parsing is over."""

from collections.abc import Callable
from contextvars import ContextVar
from itertools import pairwise
from typing import Any

from typer import Typer
from typer.main import get_command

from slopewise.words import languages, say

chosen = ContextVar("language", default="en")

#: The options whose help is not the sentence of their name in `help.toml`.
OWN_HELP = {
    ("diagnose", "column"): "history.help.column",
    ("diagnose", "file"): "history.help.file",
    ("diagnose", "validation"): "history.help.validation",
    ("lab", "browser"): "lab.command.browser",
    ("lab", "file"): "lab_workbench.file_help",
    ("lab", "port"): "lab.command.port",
    ("loss", "weights"): "help.option.each_weight",
    ("site", "folder"): "site.command.folder",
    ("site", "pyodide"): "site.command.pyodide",
    ("watch", "arguments"): "watch.help.arguments",
    ("watch", "json_file"): "watch.help.json",
    ("watch", "script"): "watch.help.script",
}


def asked_for(arguments: list[str]) -> str:
    """The language that --lang names, wherever it stands. Parsing refuses an unknown one."""
    words = [part.lower() for argument in arguments for part in argument.split("=", 1)]
    named = [code for flag, code in pairwise(words) if flag == "--lang" and code in languages()]
    return named[-1] if named else "en"


def with_help(app: Typer, lang: str) -> Callable[..., object]:
    """The app, with its help filled in."""
    root: Any = get_command(app)
    for command in (root, *root.commands.values()):
        command.help = say(f"help.command.{command.name}", lang)
        for each in command.params:
            key = OWN_HELP.get((command.name, each.name), f"help.option.{each.name}")
            each.help = say(key, lang)
            panel = each.rich_help_panel
            each.rich_help_panel = panel and say(f"help.panel.{panel}", lang)
    return root  # type: ignore[no-any-return]
