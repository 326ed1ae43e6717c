"""The arguments that several commands share."""

import csv
from collections.abc import Callable
from contextvars import ContextVar
from typing import Annotated, Any

from typer import Argument, Option

from slopewise.api.result import known_language
from slopewise.errors import InputError

#: The language of --lang, kept so that errors and progress bars can use it too.
chosen_language = ContextVar("chosen_language", default="en")


def _choose_language(lang: str) -> str:
    chosen_language.set(known_language(lang))
    return chosen_language.get()


def as_typed(name: str) -> str:
    """Under an ASCII locale, a name typed in UTF-8 arrives as escaped bytes."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def panel(title: str, **settings: Any) -> Callable[..., object]:
    """Return a maker of options that the help lists under this title."""

    def option(text: str, metavar: str, *flags: str) -> object:
        return Option(*flags, help=text, metavar=metavar, rich_help_panel=title, **settings)

    return option


_data = panel("Data", parser=as_typed)
_model = panel("Model")
_reading = panel("If the file is ambiguous")

Text = str | None
File = Annotated[str, Argument(help="CSV, TSV, gzip, xlsx, Parquet, a folder; - for stdin.")]

Target = Annotated[Text, _data("The column to predict; by default the last.", "COL")]
Features = Annotated[list[str] | None, _data("The columns to use; by default all.", "A,B")]
Drop = Annotated[list[str] | None, _data("Columns to leave out.", "A,B")]
Weights = Annotated[Text, _data("A column of weights for the rows.", "COL")]

LossName = Annotated[str, _model("mse, half_mse, mae, huber, logistic or a .t27 spec.", "L")]
Delta = Annotated[float | None, _model("Where the Huber loss turns straight; by default 1.", "D")]
L2 = Annotated[float, _model("Add this times the squared coefficients.", "X", "--l2")]
Intercept = Annotated[bool, _model("Fit an intercept.", "")]
Start = Annotated[Text, _model("The first coefficients and intercept; by default 0.", "W,B")]
Method = Annotated[Text, _model("gd, momentum, nesterov, adagrad, rmsprop or adam.", "O")]
Decay = Annotated[float | None, _model("The momentum; by default 0.9.", "BETA", "--momentum")]
Scaling = Annotated[Text, _model("none, standard or whiten.", "S")]

Sep = Annotated[Text, _reading("The character between cells.", "CHAR")]
Decimal = Annotated[Text, _reading("The decimal mark: . or ,", "CHAR")]
Header = Annotated[
    bool | None, _reading("Whether a row names the columns.", "", "--header/--no-header")
]
Encoding = Annotated[Text, _reading("The text encoding, such as cp1251 or gbk.", "NAME")]
Sheet = Annotated[Text, _reading("The sheet of a workbook.", "NAME")]

Lang = Annotated[
    str, Option(help="en, zh or ru.", metavar="CODE", callback=_choose_language, is_eager=True)
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]


def names(lists: list[str] | None) -> list[str] | None:
    """Split each list of names. A name that holds a comma is quoted, as in a CSV file."""
    rows = csv.reader((" ".join(text.splitlines()) for text in lists or []), skipinitialspace=True)
    return [as_typed(name) for row in rows for name in row] if lists else None


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")] if text.strip() else []
    except ValueError:
        raise InputError("cli.not_numbers", option=option, text=text) from None
