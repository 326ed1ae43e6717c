"""`slopewise predict`: a saved model on new rows."""

import sys
from typing import Annotated

from typer import Argument

from slopewise import api
from slopewise.api.export import write_predictions
from slopewise.cli import options as o
from slopewise.cli.terminal import printing


def predict(
    model: Annotated[str, Argument(metavar="MODEL.json")],
    file: o.File,
    sep: o.Character = None,
    decimal: o.Character = None,
    header: o.Header = None,
    encoding: o.Name = None,
    sheet: o.Name = None,
    lang: o.Lang = "en",
) -> None:
    loaded = api.load(model)
    values = loaded.predict_pieces(
        file, sep=sep, decimal=decimal, header=header, encoding=encoding, sheet=sheet
    )
    with printing():
        write_predictions(values, loaded, sys.stdout.write)
