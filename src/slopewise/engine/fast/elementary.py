"""Elementary functions on narrow ranges. Compiled loops use `series` in their place."""

import numpy as np

from slopewise.engine.arrays import Array


def exp_negative(x: Array) -> Array:
    """e to the power x, for x <= 0."""
    return np.exp(x)


def log1p_unit(x: Array) -> Array:
    """log(1 + x), for 0 <= x <= 1."""
    return np.log1p(x)
