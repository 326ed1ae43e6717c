"""How well a model fits, in the terms that people compare models by."""

import math
from functools import partial
from operator import add

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.problem import Problem


@np.errstate(all="ignore")
def scores(problem: Problem, params: Array) -> dict[str, float | None]:
    """Accuracy for classes; otherwise RMSE and R², which a constant target leaves undefined."""
    data = problem.data
    if problem.loss.classifies:
        right, total = data.pieces.fold(partial(_right_and_total, params), add)
        return {"accuracy": float(right / total)}
    error, spread = problem.summary.squared_error(params), problem.target_spread
    return {"rmse": math.sqrt(error), "r2": 1 - error / spread**2 if spread else None}


@np.errstate(all="ignore")
def _right_and_total(params: Array, data: Data) -> Array:
    is_right = (data.X @ params[:-1] + params[-1] > 0) == data.y
    if data.weights is None:
        return np.array([np.count_nonzero(is_right), data.rows])
    return np.array([(data.weights * is_right).sum(), data.weights.sum()])
