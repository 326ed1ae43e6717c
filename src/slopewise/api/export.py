"""Predictions as text that any spreadsheet or CSV reader takes row for row."""

from collections.abc import Iterator

from slopewise.api.model import Model
from slopewise.engine.arrays import Array
from slopewise.explain.explanation import printable

LINES = 100_000  # Made into text at a time.


def predictions_csv(values: Array, model: Model) -> Iterator[str]:
    """Yield the text bit by bit."""
    yield csv_heading(model, with_interval=False)
    yield from csv_lines(values)


def headings(model: Model, with_interval: bool) -> list[str]:
    """Their fixed beginnings keep a target named =1+1 from becoming a formula."""
    return [*map(printable, model.headings()), *["low", "high"] * with_interval]


def csv_heading(model: Model, with_interval: bool) -> str:
    return ",".join(map(_quoted, headings(model, with_interval))) + "\n"


def csv_lines(values: Array) -> Iterator[str]:
    """A missing value is `""`, since readers skip a blank line."""
    for first in range(0, len(values), LINES):
        rows = values[first : first + LINES].tolist()
        lines = map(repr, rows) if values.ndim == 1 else (",".join(map(repr, row)) for row in rows)
        yield "\n".join(lines).replace("nan", '""') + "\n"


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""')) if any(mark in text for mark in ',;"') else text
