"""Predictions as a file that any spreadsheet or CSV reader takes row for row."""

from collections.abc import Callable, Iterator

from slopewise.api.model import Model
from slopewise.engine.arrays import Array
from slopewise.engine.chunks import Chunks
from slopewise.explain.explanation import printable

LINES = 100_000  # Made into text at a time.


def predictions_csv(values: Array, model: Model) -> Iterator[str]:
    """Yield the text bit by bit."""
    yield _heading(model)
    yield from _lines(values)


def write_predictions(pieces: Chunks[Array], model: Model, write: Callable[[str], object]) -> None:
    """Write the same text, but only once every piece is known to have no fault."""
    pieces = pieces.persist()
    pieces.reduce(len, max)
    write(_heading(model))
    pieces.reduce(lambda values: [*map(write, _lines(values))], lambda *_: [])


def _heading(model: Model) -> str:
    # The fixed beginning keeps a target named =1+1 from becoming a formula.
    kind = f"probability_{model.classes[1]}" if model.classes else f"predicted_{model.target}"
    heading = printable(kind)
    needs_quotes = any(mark in heading for mark in ',;"')
    return '"{}"\n'.format(heading.replace('"', '""')) if needs_quotes else f"{heading}\n"


def _lines(values: Array) -> Iterator[str]:
    """A missing value is `""`, since readers skip a blank line."""
    for first in range(0, len(values), LINES):
        lines = "\n".join(map(repr, values[first : first + LINES].tolist()))
        yield lines.replace("nan", '""') + "\n"
