"""`slopewise predict`."""

import sys
from typing import Annotated

from typer import Argument

from slopewise import api
from slopewise.api.export import predictions_csv
from slopewise.cli import options as o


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
    values = loaded.predict(
        file, sep=sep, decimal=decimal, header=header, encoding=encoding, sheet=sheet
    )
    sys.stdout.writelines(predictions_csv(values, loaded))
