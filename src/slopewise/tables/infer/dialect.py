"""Which character parts the cells of a line."""

import csv
import re
from contextlib import suppress
from itertools import islice
from operator import ne

from slopewise.errors import InputError
from slopewise.tables.infer.cells import shape
from slopewise.tables.infer.header import MOST_TITLE_ROWS, above_footer, usual_width

CANDIDATES = "\t;|,，； "  # a tie goes to the earlier one, which is less likely inside a cell
NO_SEPARATOR = "\x1f"  # for a single column
WRAPPED = re.compile(r'(?:"((?:[^"]|"")*+)"|([^";\n]*+));*(\n?)')
NAMED = {"\\t": "\t", "tab": "\t", "space": " "}


def find_separator(lines: list[str], given: str | None) -> str:
    if given is not None:
        sep = NAMED.get(given.lower(), given)
        if len(sep) != 1 or sep in '"\r\n\0':
            raise InputError("tables.bad_sep", sep=given)
        return sep
    lines = [line for line in lines if line.strip()][: 2 * MOST_TITLE_ROWS]
    # Excel's convention names the separator on the first line.
    if lines and (declared := re.match(r'(?i)"?sep=([^"\n])"?[,;\s]*$', lines[0])):
        return declared[1]
    lines = lines[: above_footer(lines)]
    if len(lines) > 1 and _is_one_column_of_numbers(lines):
        return NO_SEPARATOR
    scores = {sep: _score(lines, sep) for sep in CANDIDATES if any(sep in line for line in lines)}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else NO_SEPARATOR


def spaced(lines: list[str]) -> list[str]:
    """Where spaces part the cells, so do tabs."""
    return [line.replace("\t", " ") for line in lines]


def is_wrapped(lines: list[str]) -> bool:
    """Whether a spreadsheet took each line for one cell, and then saved it as one."""
    lines = [line for line in lines[: 2 * MOST_TITLE_ROWS] if line.strip()]
    if not all(WRAPPED.fullmatch(line) for line in lines):
        return False
    inner = [*map(unwrapped, lines)]
    return 2 * sum(map(ne, lines, inner)) > len(lines) and has_columns(inner)


def unwrapped(line: str) -> str:
    if not (match := WRAPPED.fullmatch(line)):
        return line
    quoted, bare, end = match.groups("")
    return quoted.replace('""', '"') + bare + end


def has_columns(cells: list[str]) -> bool:
    """Whether these cells are really the lines of a table, and not names such as `Lee, Ann`."""
    sep = find_separator(cells, None)
    parts = (part for cell in cells[: 2 * MOST_TITLE_ROWS] for part in cell.split(sep))
    is_parted = sep not in (NO_SEPARATOR, " ") and any(shape(cell.strip()) == "w" for cell in cells)
    return is_parted and any(shape(part.strip()) == "n" for part in parts)


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    """Under one name, 1,5 and 1 500 are single numbers."""
    name, *cells = (line.strip() for line in lines)
    if re.search(r"[\t;|，]|,\S", name) or any(shape(cell) == "w" for cell in cells):
        return False
    return "," not in name or any(cell.count(",") != name.count(",") for cell in cells)


def _score(lines: list[str], sep: str) -> float:
    """Reward rows of equal length, and cells that come out as numbers."""
    rows: list[list[str]] = []
    lines = spaced(lines) if sep == " " else lines
    with suppress(csv.Error):
        rows.extend(filter(None, csv.reader(lines, delimiter=sep, skipinitialspace=True)))
    if not rows or (width := usual_width(rows)) == 1:
        return 0
    cells = list(islice((cell for row in rows[::-1] for cell in row[:50] if cell), 200))
    if sep == "\t" and all(re.match(r" *[-\d.]+ {2,}[-\d.]", row[0]) for row in rows[-3:]):
        return 0  # Spaces align the numbers, and a tab only comes before a name.
    numbers = sum(shape(cell) == "n" for cell in cells) / max(len(cells), 1)
    even = sum(len(row) == width for row in rows) / len(rows)
    if sep == " ":  # spaces are common inside cells, so they are the last resort
        return 0.01 if numbers > 0.5 or (numbers and even == 1 and width > 2) else 0
    # By characters, since cutting 1,5;Omsk;2,5 at its commas leaves two numbers in three cells.
    digits = sum(len(cell) for cell in cells if shape(cell) == "n")
    return even + digits / max(sum(map(len, cells)), 1)
