"""Predictions as a file that any spreadsheet or CSV reader takes row for row."""

from collections.abc import Iterator

from slopewise.api.model import Model
from slopewise.engine.arrays import Array
from slopewise.explain.account import printable

PIECE = 100_000


def predictions_csv(values: Array, model: Model) -> Iterator[str]:
    """Yield the text in pieces. A missing value is `""`, since readers skip a blank line."""
    # The fixed beginning keeps a target named =1+1 from becoming a formula.
    kind = f"probability_{model.classes[1]}" if model.classes else f"predicted_{model.target}"
    heading = printable(kind)
    needs_quotes = any(mark in heading for mark in ',;"')
    yield '"{}"\n'.format(heading.replace('"', '""')) if needs_quotes else f"{heading}\n"
    for first in range(0, len(values), PIECE):
        lines = "\n".join(map(repr, values[first : first + PIECE].tolist()))
        yield lines.replace("nan", '""') + "\n"
