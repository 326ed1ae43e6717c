"""`slopewise analyze`: the rates that work on a table."""

from slopewise import api
from slopewise.cli import options as o
from slopewise.cli.choices import arguments
from slopewise.cli.terminal import show, show_json


def analyze(
    file: o.File,
    target: o.Column = None,
    features: o.Columns = None,
    drop: o.Columns = None,
    weights: o.Column = None,
    formula: o.Formula = None,
    loss: o.Loss = None,
    delta: o.Delta = None,
    l2: o.L2 = 0.0,
    penalty: o.Penalty = None,
    intercept: o.Intercept = True,
    start: o.Start = None,
    optimizer: o.Method = None,
    momentum: o.Decay = None,
    scale: o.Scaling = None,
    sep: o.Character = None,
    decimal: o.Character = None,
    header: o.Header = None,
    encoding: o.Name = None,
    sheet: o.Name = None,
    missing: o.Words = None,
    categories: o.Words = None,
    lang: o.Lang = "en",
    as_json: o.Json = False,
) -> None:
    landscape = api.analyze(file, **arguments(locals()))
    if as_json:
        show_json(landscape.to_dict())
    else:
        show(landscape.explanation(lang), lang)
