"""The arguments that several commands share. Their help is in `words/*/help.toml`."""

from typing import Annotated, Any

from typer import Argument, Option

from slopewise.api.result import known_language
from slopewise.cli import parsing


def option(panel: str, metavar: str, *flags: str, **settings: Any) -> object:
    return Option(*flags, metavar=metavar, rich_help_panel=panel, show_default=False, **settings)


def _language(lang: str | None) -> str | None:
    return None if lang is None else known_language(lang)


# Typer would replace an error raised by a parser with its own English one, so callbacks parse.
NUMBER: dict[str, Any] = {"parser": str, "callback": parsing.number}
COUNT: dict[str, Any] = {"parser": str, "callback": parsing.count}

Text = str | None
File = Annotated[str, Argument(metavar="FILE")]

Column = Annotated[Text, option("data", "COL", parser=parsing.as_typed)]
Columns = Annotated[list[str] | None, option("data", "A,B")]

Formula = Annotated[Text, option("model", "F", parser=parsing.as_typed)]
Loss = Annotated[Text, option("model", "L")]
Delta = Annotated[float | None, option("model", "D", **NUMBER)]
L2 = Annotated[float, option("model", "X", "--l2", parser=str, callback=parsing.number_or_auto)]
Penalty = Annotated[Text, option("model", "P")]
Intercept = Annotated[bool, option("model", "")]

Start = Annotated[Text, option("descent", "W,B")]
Method = Annotated[Text, option("descent", "O")]
Decay = Annotated[float | None, option("descent", "BETA", "--momentum", **NUMBER)]
Scaling = Annotated[Text, option("descent", "S")]

Character = Annotated[Text, option("reading", "CHAR")]
Header = Annotated[bool | None, option("reading", "", "--header/--no-header")]
Words = Annotated[list[str] | None, option("reading", "A,B")]
Name = Annotated[Text, option("reading", "NAME")]

_LANG = Option(metavar="CODE", callback=_language, show_default=False)
Lang = Annotated[str, _LANG]
LangIfGiven = Annotated[Text, _LANG]
Json = Annotated[bool, Option("--json")]
