"""What the user says about a table, and what an earlier look at it has settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from slopewise.errors import InputError


class Hints(NamedTuple):
    """How to read the columns, where that depends on the use that is made of them."""

    marks: tuple[tuple[str, str], ...] = ()  # decimal marks, for cells that prove neither
    labels: tuple[str, ...] = ()  # columns whose numbers are labels, so that 1.10 is not 1.1
    # When predicting, the columns that the model needs, and its categories.
    needed: tuple[str, ...] = ()
    categories: frozenset[str] = frozenset()
    keep_original: bool = False


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None is worked out from the file itself."""

    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    hints: Hints = Hints()  # noqa: RUF009

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError("tables.bad_decimal", decimal=str(self.decimal))


#: When the target holds labels: never, always, or if it is text.
Classes = Literal["none", "two", "any", "if_text"]


class ColumnOptions(NamedTuple):
    target: str | None = None
    features: Sequence[str] | None = None
    drop: Sequence[str] = ()
    weights: str | None = None
    categories: Sequence[str] = ()
    missing: Sequence[str] | None = None
    classes: Classes = "none"
    numeric: bool = False  # whether each feature must be a column of numbers
