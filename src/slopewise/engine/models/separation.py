"""Rows that a boundary parts from the other class, so that the logistic loss has no minimum."""

from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.chunked_data import ChunkedData
from slopewise.engine.data import Data
from slopewise.engine.objective import Objective

FEW = 5  # A category is rare if it has at most this many rows,
SHARE = 0.05  # or this share of them.


@dataclass(frozen=True, eq=False)
class Separation:
    #: The columns that make up the boundary, and the number of rows that lie clear of it.
    columns: Indices
    rows: int
    #: Whether those are merely the few rows of some categories. The other rows then still
    #: determine every other coefficient, so the model is usable.
    is_rare_category: bool
    #: Whether one of those categories is the one without a column of its own.
    includes_reference: bool
    #: With more than two classes, those whose scores part from the others' without bound.
    classes: tuple[str, ...] = ()

    @classmethod
    def along(cls, direction: Array, data: Data | ChunkedData, spread: Array) -> "Separation":
        """From a direction of the parameters in which the loss falls for ever."""
        share = np.abs(direction[:-1]) * spread
        columns = share > 1e-3 * share.max(initial=0)
        margin = 1e-3 * float(np.abs(direction[:-1][columns]).min(initial=np.inf))
        rows, other_values = data.chunks.reduce(partial(_count, direction, margin, columns), add)
        is_rare = 0 < rows <= max(FEW, SHARE * data.rows) and rows < data.rows / 2
        if is_rare and not other_values:
            return cls(columns, int(rows), True, abs(direction[-1]) > margin)
        return cls(share > 0.05 * share.max(initial=0), int(rows), False, False)


@np.errstate(all="ignore")
def never_rises(objective: Objective, direction: Array, slope: float) -> bool:
    """Whether the loss climbs by less than `slope` along a direction, however far it goes."""
    far = 1e15  # Far enough that any row on the wrong side dominates the loss.
    return bool(objective.value(far / np.linalg.norm(direction) * direction) < far * slope)


def _count(direction: Array, margin: float, columns: Indices, data: Data) -> Indices:
    """The rows that lie clear of the boundary, and the cells in its columns but 0 and 1."""
    clear = np.abs(data.X @ direction[:-1] + direction[-1]) > margin
    cells = data.X[:, columns]
    return np.array([np.count_nonzero(clear), np.count_nonzero((cells != 0) & (cells != 1))])
