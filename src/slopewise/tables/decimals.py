"""Whether a column's decimal mark is a point or a comma."""

from collections.abc import Mapping, Sequence
from itertools import islice

from slopewise.errors import InputError
from slopewise.tables.cells import number, shape


def find_decimals(columns: Mapping[str, Sequence[str]], given: str | None, sep: str) -> list[str]:
    """Each column's decimal mark: by its own cells, or else by those of the other columns."""
    if given:
        return [given] * len(columns)
    marked = {name: [c for c in cells if "," in c or "." in c] for name, cells in columns.items()}
    own = {name: _decimal(cells) for name, cells in marked.items()}
    proven = {mark for mark in own.values() if mark}
    if len(proven) == 1:
        return [*proven] * len(columns)
    for name, cells in marked.items():
        doubtful = (c for c in cells if not own[name] and shape(c) == "n")
        for cell in doubtful:
            # Unless there is a sign of another custom, 1.234 is about one and "1,234" a thousand.
            if proven or sep == ";" or (sep != "," and "," in cell):
                raise InputError("tables.ambiguous_decimal", column=name, text=cell.strip())
    return [mark or ("," if sep == ";" else ".") for mark in own.values()]


def _decimal(cells: Sequence[str]) -> str | None:
    """The mark that most of the first few telling cells use; 1,234 and 1.234 tell nothing."""
    readings = ((number(cell, ".") is not None, number(cell, ",") is not None) for cell in cells)
    votes = list(islice((point for point, comma in readings if point != comma), 5))
    return ("." if 2 * sum(votes) >= len(votes) else ",") if votes else None
