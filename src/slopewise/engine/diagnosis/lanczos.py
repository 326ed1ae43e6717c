"""The eigenvalues of a Hessian that can only be probed by Hessian-vector products."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from slopewise.engine.arrays import Array

#: A NumPy array or a PyTorch tensor.
Vector = TypeVar("Vector", bound=Any)


def curvatures(
    times_hessian: Callable[[Vector], Vector],
    start: Vector,
    most: int,
    tolerance: float = 0.0,
    is_enough: Callable[[Array, Array, float], bool] | None = None,
) -> tuple[Array, Array, list[Vector]]:
    """Return Ritz values in rising order, and their vectors as combinations (rows) of a basis.

    This is Lanczos's method, which finds the extreme eigenvalues first. It stops after `most`
    products, or once the largest is known to within `tolerance`, relatively, or once
    `is_enough` accepts the values, their vectors and the length of the next basis vector.
    """
    basis = [start / math.sqrt(start @ start)]
    diagonal: list[float] = []
    subdiagonal: list[float] = []
    while True:
        image = times_hessian(basis[-1])
        diagonal.append(float(image @ basis[-1]))
        for vector in basis * 2:  # Once is not enough to keep the basis orthogonal.
            image = image - (image @ vector) * vector
        length = math.sqrt(image @ image)
        values, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(subdiagonal, -1))
        size = np.abs(values).max()
        # Strictly less: the largest can be exact long before the others are known.
        is_known = length * abs(vectors[-1, -1]) < tolerance * abs(values[-1])
        is_known = is_known or (is_enough and is_enough(values, vectors.T, length))
        if is_known or length <= 1e-12 * size or len(basis) >= min(most, len(start)):
            return values, vectors.T, basis
        subdiagonal.append(length)
        basis.append(image / length)
