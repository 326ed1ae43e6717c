"""One thing worth knowing about a run or its data."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Code(StrEnum):
    # About a run.
    RATE_TOO_HIGH = "rate_too_high"
    OVERSHOOTING = "overshooting"
    CRAWLING = "crawling"
    NOISE_FLOOR = "noise_floor"
    WRONG_GRADIENT = "wrong_gradient"
    NOT_FINITE = "not_finite"
    PLATEAU = "plateau"
    DIVERGING = "diverging"
    WRONG_SIGN = "wrong_sign"
    # About the data.
    COLLINEAR = "collinear"
    CONSTANT_COLUMN = "constant_column"
    SEPARABLE = "separable"
    RARE_CATEGORY = "rare_category"
    ROWS_LOST = "rows_lost"
    MISSING_CODE = "missing_code"
    # About the model.
    UNIDENTIFIABLE = "unidentifiable"
    INFLUENTIAL_ROWS = "influential_rows"
    CURVED_RESIDUALS = "curved_residuals"
    OVERFIT = "overfit"
    NO_BETTER_THAN_CONSTANT = "no_better_than_constant"

    __repr__ = str.__repr__


@dataclass(frozen=True)
class Finding:
    code: Code
    #: Which of the code's several causes this is.
    cause: str
    #: The names of the columns, or of the parameters, at fault.
    columns: list[str]
    numbers: dict[str, Any]
    #: The arguments to change, with their new values. It is empty if no argument would help.
    remedy: dict[str, Any]
    #: Where its sentences are in `words`.
    topic: str = "findings"

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "topic"}
