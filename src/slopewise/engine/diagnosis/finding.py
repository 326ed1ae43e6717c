"""One thing worth knowing about a run or its data."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Code(StrEnum):
    RATE_TOO_HIGH = "rate_too_high"
    OVERSHOOTING = "overshooting"
    CRAWLING = "crawling"
    NOISE_FLOOR = "noise_floor"
    COLLINEAR = "collinear"
    CONSTANT_COLUMN = "constant_column"
    SEPARABLE = "separable"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Finding:
    code: Code
    #: Which of the code's several causes this is.
    cause: str
    #: The names of the columns at fault.
    columns: list[str]
    numbers: dict[str, Any]
    #: The arguments of `fit` to change, with their new values.
    remedy: dict[str, Any]
