"""The curvatures of a function that can only be probed by Hessian-vector products."""

from collections.abc import Callable

import numpy as np

from slopewise.engine.arrays import Array


def curvatures(
    times_hessian: Callable[[Array], Array], start: Array, most: int, tolerance: float = 0.0
) -> tuple[Array, Array]:
    """Return curvatures in rising order, and the share of `start²` that lies along each.

    This is Lanczos's method, which finds the extreme curvatures first. It stops after `most`
    products, or once the largest is known to within `tolerance`, relatively.
    """
    basis = [start / np.linalg.norm(start)]
    diagonal: list[float] = []
    beside: list[float] = []
    while True:
        image = times_hessian(basis[-1])
        diagonal.append(float(image @ basis[-1]))
        for vector in basis * 2:  # Once is not enough to keep the basis orthogonal.
            image = image - (image @ vector) * vector
        length = float(np.linalg.norm(image))
        values, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
        size = np.abs(values).max()
        is_known = length * abs(vectors[-1, -1]) <= tolerance * abs(values[-1])
        if is_known or length <= 1e-12 * size or len(basis) >= min(most, len(start)):
            return values, vectors[0] ** 2
        beside.append(length)
        basis.append(image / length)
