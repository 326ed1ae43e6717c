"""A model's parameters and scores as tables, with as many digits as they need and no more."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

import numpy as np

from slopewise.engine.arrays import EPS, Array
from slopewise.explain.explanation import Row
from slopewise.words import catalogue, number, say

LONGEST_TABLE = 60
DIGITS = 6
#: The printed parameters reproduce the predictions to this share of the target's spread.
FIDELITY = 1e-4
DUST = 1e-12  # A term below this share of the target's spread is rounding.


def figure(value: float, lang: str, digits: int = DIGITS, *, padded: bool = False) -> str:
    """A number for reading, where `words.number` writes one for typing.

    >>> figure(-2269953.2, "en"), figure(0.5, "en"), figure(1.25e-7, "en")
    ('−2,269,950', '0.5', '1.25e-7')
    """
    if 1e-4 <= abs(value) < 1e15:
        text = f"{Decimal(format(abs(value), '#' * padded + f'.{digits}g')):,f}"
        text = text.replace(",", catalogue("language", lang)["thousands"])
    else:
        text = number(abs(value), digits)
    return "−" * bool(value < 0) + text


def rounding(values: Array, sensitivities: Array, spread: float) -> float:
    """How far rounding alone may move a prediction. The arguments are `coefficient_table`'s."""
    return DUST * spread + 64 * EPS * float(np.abs(values * sensitivities).max(initial=0))


def coefficient_table(
    heading: Row,
    names: Sequence[str],
    values: Array,
    sensitivities: Array,
    spread: float,
    lang: str,
    stderr: Array | None = None,
    intervals: Array | None = None,
) -> list[Row]:
    """`heading` is that of the names and of the values. `sensitivities` say how far a unit of each
    parameter can move a prediction, and `spread` is the target's standard deviation."""
    dust = rounding(values, sensitivities, spread)
    allowed = max(FIDELITY * spread / math.sqrt(len(values) or 1), dust)

    def row(i: int) -> Row:
        term = abs(values[i]) * sensitivities[i]
        value = 0.0 if 0 < term <= dust else float(values[i])
        digits = max(DIGITS, _digits(term, allowed) + 1)
        cells = [names[i], figure(value, lang, digits)]
        if stderr is not None and intervals is not None:
            is_exact = stderr[i] * sensitivities[i] <= dust
            ends = (_beside_error(end, float(stderr[i]), lang) for end in intervals[i].tolist())
            low, high = (cells[1], cells[1]) if is_exact else ends
            cells.append(figure(0.0 if is_exact else float(stderr[i]), lang, 3, padded=True))
            cells.append(say("trust.table.range", lang, low=low, high=high))
        return tuple(cells)

    if stderr is not None:
        heading = (*heading, say("trust.table.stderr", lang), say("trust.table.interval", lang))
    return listing(heading, len(names), row, lang)


def score_table(
    title: str,
    loss: str,
    training: Mapping[str, float | None],
    held_out: Mapping[str, float | None] | None,
    lang: str,
    dust: float = 0.0,
) -> list[Row]:
    """A row for each of the `training` scores. An RMSE up to `dust` is that of an exact fit."""
    columns = [training, held_out] if held_out else [training]
    headings = [say(f"trust.table.{key}", lang) for key in ("training", "held_out")]
    rows = [(title, *(headings if held_out else [""]))]
    for name in training:
        label = say(f"trust.score.{name}", lang, name=loss)
        rows.append((label, *(_score(each, name, dust, lang) for each in columns)))
    return rows


def listing(heading: Row, count: int, row: Callable[[int], Row], lang: str) -> list[Row]:
    """A table of so many rows. Of a long one, only the first few and the last are shown."""
    if count <= LONGEST_TABLE:
        return [heading, *map(row, range(count))]
    shown = LONGEST_TABLE // 3
    more = say("explanation.more", lang, n=count - shown - 1), "…", *[""] * (len(heading) - 2)
    return [heading, *map(row, range(shown)), more, row(count - 1)]


def _score(scores: Mapping[str, float | None], name: str, dust: float, lang: str) -> str:
    if (value := scores.get(name)) is None:
        return say("trust.score.undefined", lang) if name in scores else ""
    is_exact = (rmse := scores.get("rmse")) is not None and rmse <= dust
    is_dust = abs(value) < DUST if name == "r2" else is_exact and abs(value) <= dust
    return figure(0.0 if is_dust else value, lang)


def _beside_error(value: float, stderr: float, lang: str) -> str:
    """Down to the third digit of the standard error."""
    return figure(value, lang, max(1, _digits(abs(value), stderr) + 3), padded=True)


def _digits(value: float, unit: float) -> int:
    """How many places the first digit of a value lies to the left of that of `unit`."""
    if not (0 < value < math.inf and 0 < unit < math.inf):
        return 0
    return min(math.floor(math.log10(value)) - math.floor(math.log10(unit)), 14)
