"""`slopewise analyze`."""

from slopewise import api
from slopewise.cli import options as o
from slopewise.cli.choices import arguments
from slopewise.cli.terminal import show, show_json


def analyze(
    file: o.File,
    target: o.Target = None,
    features: o.Features = None,
    drop: o.Drop = None,
    weights: o.Weights = None,
    loss: o.LossName = "mse",
    delta: o.Delta = None,
    l2: o.L2 = 0.0,
    intercept: o.Intercept = True,
    start: o.Start = None,
    optimizer: o.Method = None,
    momentum: o.Decay = None,
    scale: o.Scaling = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    lang: o.Lang = "en",
    as_json: o.Json = False,
) -> None:
    """Say which learning rates work on a table, and where they lead, without running them."""
    landscape = api.analyze(file, **arguments(locals()))
    if as_json:
        show_json(landscape.to_dict())
    else:
        show(landscape.account(lang), lang)
