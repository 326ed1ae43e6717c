"""Iterative refinement of least squares, with gradients that are good to about 28 digits.

Near the optimum of an ill-conditioned problem, the residuals and their products with the features
cancel almost entirely. So each factor is cut into slices with so few digits that BLAS multiplies
and adds them without rounding, which is Ozaki's scheme.
"""

from functools import partial

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.chunks import Chunks
from slopewise.engine.data import Data
from slopewise.engine.fast.threads import map_blocks
from slopewise.engine.least_squares.geometry import Geometry

MOST_STEPS = 8

Pair = tuple[Array, Array]  # A value and the small error that it leaves out.


def refine(geometry: Geometry, chunks: Chunks[Data], rows: int) -> list[Array]:
    """The summary's optimum, and whitened steps from it until they stop mattering."""
    whitening, sizes = geometry.whitening, np.append(geometry.spread, 1.0)
    path, chunks = [geometry.least_squares], chunks.persist()
    for _ in range(MOST_STEPS):
        gradient = exact_gradient(chunks, path[-1]) / rows
        # For a constant column only this very product cancels when the gradient is centred.
        gradient[:-1] = np.where(geometry.spread, gradient[:-1], gradient[-1] * geometry.centre)
        gradient[:-1] += geometry.penalty * geometry.units**2 * path[-1][:-1]
        step = whitening.params(whitening.pullback(gradient[:-1], gradient[-1]))
        path.append(path[-1] - step)
        if np.abs(step * sizes).max() <= 1e-9 * np.abs(path[-1] * sizes).max():
            break
    return path


def exact_gradient(chunks: Chunks[Data], params: Array) -> Array:
    """Aᵀ (A params - y) for A = [X, 1], with weights."""
    total, error = chunks.reduce(partial(_gradient, params), _added)
    return (total + error)[:-1]


def _gradient(params: Array, data: Data) -> Pair:
    factors = np.append(params, -1.0)
    rows = min(max(16, (1 << 16) // len(factors)), 4096)
    # Two slices' bits and those of the number of terms must fit into a float64's 53.
    bits = (53 - (max(rows, len(factors)) - 1).bit_length()) // 2

    def block(part: slice) -> Pair:
        columns = np.empty((len(factors), part.stop - part.start))
        columns[:-2], columns[-2], columns[-1] = data.X[part].T, 1.0, data.y[part]
        sizes = np.maximum(columns.max(axis=1), -columns.min(axis=1))
        slices = _sliced(columns, _exponent(sizes)[:, None], bits)
        # The larger a column, the finer its factor's slices, so that all products share a grid.
        exponents = _exponent((sizes * np.abs(factors)).max()) + 1 - _exponent(sizes)
        residual, error = _sum(np.concatenate(_sliced(factors, exponents, bits) @ slices))
        residual, error = residual + error, error - ((residual + error) - residual)
        if data.weights is not None:  # They are rounded themselves, so this rounding does no harm.
            residual, error = residual * data.weights[part], error * data.weights[part]
        residuals = _sliced(residual, _exponent(np.abs(residual).max()), bits)
        residuals[-1] += error
        return _sum(np.concatenate(residuals @ slices.swapaxes(1, 2)))

    return _added(*map_blocks(block, len(data.y), rows))


def _exponent(sizes: Array) -> Indices:
    return np.asarray(np.frexp(sizes)[1])


def _sliced(values: Array, exponents: Indices, bits: int) -> Array:
    """Values below 2 to the `exponents`, as their first `bits`, their next, and the rest."""
    slices = np.empty((3, *values.shape))
    for index, part in enumerate(slices[:2], 1):
        grid = np.ldexp(1.5, exponents + 52 - index * bits)
        np.add(values, grid, out=part)
        part -= grid
        values = np.subtract(values, part, out=slices[-1])
    return slices


def _added(*pairs: Pair) -> Pair:
    return _sum(np.concatenate(pairs))


def _sum(terms: Array) -> Pair:
    """Round the terms to a grid so coarse that they add exactly, and add the rest apart."""
    grid = np.ldexp(2.0, _exponent(np.abs(terms).sum(axis=0)))
    coarse = (grid + terms) - grid
    return coarse.sum(axis=0), (terms - coarse).sum(axis=0)
