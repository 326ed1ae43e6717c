"""`slopewise predict`."""

import os
import sys
from typing import Annotated

from typer import Argument

from slopewise import api
from slopewise.api.export import write_predictions
from slopewise.cli import options as o
from slopewise.errors import InputError


def predict(
    model: Annotated[str, Argument(help="A file from fit --save.")],
    file: o.File,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    lang: o.Lang = "en",
) -> None:
    """Print a one-column CSV with a prediction for each row, empty where a feature is missing."""
    loaded = api.load(model)
    values = loaded.predict_pieces(
        file, sep=sep, decimal=decimal, header=header, encoding=encoding, sheet=sheet
    )
    try:
        write_predictions(values, loaded, sys.stdout.write)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` does. Typer ends quietly.
        raise
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or exiting tries again.
        raise InputError("large.cannot_print", reason=error.strerror) from None
