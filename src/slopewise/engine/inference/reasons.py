"""Why a figure cannot be given."""

from enum import StrEnum


class Reason(StrEnum):  # The values are also the translation keys.
    NOT_CONVERGED = "not_converged"
    NO_OPTIMUM = "no_optimum"
    PENALTY = "penalty"
    COLLINEAR = "collinear"
    LOSS = "loss"
    FEW_ROWS = "few_rows"
    SMALL_DELTA = "small_delta"
    RARE_CLASS = "rare_class"
    CHANGED = "changed"
