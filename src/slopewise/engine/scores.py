"""How well a model fits, in the terms that people compare models by."""

import math

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.problem import Problem


@np.errstate(all="ignore")
def scores(problem: Problem, params: Array) -> dict[str, float | None]:
    """Accuracy for classes; otherwise RMSE and R², which a constant target leaves undefined."""
    data = problem.data
    if problem.loss.classifies:
        is_right = (data.X @ params[:-1] + params[-1] > 0) == data.y
        return {"accuracy": float(np.average(is_right, weights=data.weights))}
    if not problem.loss.measures_misses:
        return {}
    error, spread = problem.summary.squared_error(params), problem.target_spread
    return {"rmse": math.sqrt(error), "r2": 1 - error / spread**2 if spread else None}
