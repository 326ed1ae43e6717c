"""A penalised optimum is a combination of the rows, so a wide problem shrinks to their span."""

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.linalg import orthonormal_rows, widened


def row_span(root: Array, centre: Array, spread: Array, starts: Array) -> tuple[Array, Array]:
    """Orthonormal rows that span those of X, and the root's coordinates on them.

    They span each of `starts` too, since a descent has to undo all of its start.
    """
    varies = spread > 0
    root = root if varies.all() else root[:, varies]
    mean = _normalised(centre[varies]) * spread.max()
    coordinates, basis = orthonormal_rows(np.vstack([root, mean]) if mean.any() else root)
    basis = basis if varies.all() else widened(basis, varies, len(varies))
    # Constant columns may be huge, so they share no direction with the others.
    for vector in (centre * ~varies, *starts * varies, *starts * ~varies):
        basis = _extended(basis, vector)
    added = len(basis) - coordinates.shape[1]
    return basis, np.pad(coordinates[: len(root)], ((0, 0), (0, added)))


def _extended(basis: Array, vector: Array) -> Array:
    """Orthonormal rows that span the vector too."""
    if not vector.any():
        return basis
    rest = _normalised(vector)
    for _ in range(2):  # The second round removes what rounding left.
        rest = rest - basis @ rest @ basis
    return np.vstack([basis, _normalised(rest)]) if np.linalg.norm(rest) > 1e-9 else basis


def _normalised(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) or 1)
