"""Finding how far to go along a direction."""

import math

import numpy as np

from slopewise.engine.arrays import EPS, Array
from slopewise.engine.objective import Objective

MOST_TRIALS = 60


def line_search(
    objective: Objective,
    start: Array,
    direction: Array,
    value: float,
    gradient: Array,
    noise: float = 0.0,
    c2: float = 0.1,
) -> tuple[Array, float, Array]:
    """Go along `direction` until the slope has shrunk by the factor `c2` (strong Wolfe).

    Return the point, its value and its gradient; the point is `start` itself if none is lower.
    The slope is trusted over the value, which rounding and `noise` blur first.
    """
    best, first = (start, value, gradient), float(gradient @ direction)
    low, low_slope, high, high_slope, rate = 0.0, first, math.inf, math.inf, 1.0
    for trial in range(MOST_TRIALS if first < 0 else 0):
        point = start + rate * direction
        if (np.abs((min(high, 2 * rate) - low) * direction) <= EPS * np.abs(point)).all():
            break  # What is left to search is lost in the point's rounding.
        reached, gradient = objective.value_and_grad(point)
        slope = float(gradient @ direction)
        no_worse = -math.inf < reached <= value + noise + 100 * objective.precision * abs(value)
        if no_worse and abs(slope) <= -c2 * first:
            return point, reached, gradient
        rise, run = slope - low_slope, rate - low
        if slope < 0 and no_worse:
            low, low_slope, best = rate, slope, (point, reached, gradient)
        else:
            high, high_slope = rate, slope
        if high == math.inf:
            rate = min(rate - slope * run / rise, 10 * rate) if rise > 0 else 10 * rate
        elif trial % 2 or not 0 < high_slope < math.inf:
            rate = math.sqrt(low * high) if low else high / 10
        else:
            rate = low + (high - low) * low_slope / (low_slope - high_slope)
    return best
