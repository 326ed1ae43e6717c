"""How well a model fits, in the terms that people compare models by."""

import math
from functools import partial
from operator import add

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.fast.threads import map_blocks
from slopewise.engine.models.linear import LinearProblem


@np.errstate(all="ignore")
def scores(problem: LinearProblem, params: Array) -> dict[str, float | None]:
    """Accuracy for classes; otherwise RMSE and R², which a constant target leaves undefined."""
    data = problem.data
    if problem.loss.classifies:
        right, total = data.chunks.reduce(partial(_right_and_total, params), add)
        return {"accuracy": float(right / total)}
    error, spread = problem.summary.squared_error(params), problem.target_spread
    return {"rmse": math.sqrt(error), "r2": 1 - error / spread**2 if spread else None}


def _right_and_total(params: Array, data: Data) -> Array:
    def block(rows: slice) -> tuple[float, float]:
        is_right = (data.X[rows] @ params[:-1] > -params[-1]) == data.y[rows]
        if data.weights is None:
            return int(np.count_nonzero(is_right)), len(is_right)
        return float((data.weights[rows] * is_right).sum()), float(data.weights[rows].sum())

    return np.asarray(np.sum(map_blocks(block, data.rows, 1 + (1 << 18) // len(params)), axis=0))
