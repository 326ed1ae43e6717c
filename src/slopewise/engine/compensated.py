"""The gradient of squared error to twice float64's precision.

Near the optimum of an ill-conditioned problem, the misses and their products with the features
cancel almost entirely. Carrying each rounding error along keeps the digits that remain.
"""

from functools import partial

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.drivers import map_blocks
from slopewise.engine.pieces import Pieces

Pair = tuple[Array, Array]  # A value and the small error that it leaves out.


def total_pull(pieces: Pieces[Data], params: Array) -> Array:
    """Aᵀ (A params - y) for A = [X, 1], with weights."""
    total, error = pieces.fold(partial(_pull, params), _added)
    return (total + error)[:-1]


def _pull(params: Array, data: Data) -> Pair:
    factors = np.append(params, -1.0)[:, None]

    def pull(part: slice) -> Pair:
        y = data.y[part]
        columns = np.vstack([data.X[part].T, np.ones_like(y), y])
        halves = _split(columns)
        miss, error = _sum(*_product(columns, halves, factors), axis=0)
        miss, error = miss + error, error - ((miss + error) - miss)
        if data.weights is not None:
            miss, lost = _product(miss, _split(miss), data.weights[part])
            error = error * data.weights[part] + lost
        products, errors = _product(columns, halves, miss)
        return _sum(products, errors + columns * error, axis=1)

    return _added(*map_blocks(pull, len(data.y), max(16, (1 << 14) // len(factors))))


def _added(*pairs: Pair) -> Pair:
    stacked = np.array(pairs)
    return _sum(stacked[:, 0], stacked[:, 1], axis=0)


def _split(values: Array) -> Pair:
    """Veltkamp's split into two halves, whose products with other halves are exact."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def _product(a: Array, halves: Pair, b: Array) -> Pair:
    """Dekker's product."""
    (a_high, a_low), (b_high, b_low) = halves, _split(b)
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _sum(values: Array, errors: Array, axis: int) -> Pair:
    """Round the values to a grid so coarse that they add exactly, and add the rest apart."""
    bound = np.abs(values).sum(axis, keepdims=True)
    grid = np.ldexp(2.0, np.frexp(bound)[1])
    coarse = (grid + values) - grid
    return coarse.sum(axis), ((values - coarse) + errors).sum(axis)
