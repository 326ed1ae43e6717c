"""The singular value decomposition, by a shortcut where that is harmless."""

import numpy as np

from slopewise.engine.arrays import Array


def thin_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """NumPy's thin SVD. A large, well-conditioned matrix goes by its small Gram matrix instead,
    which is several times faster, and tens of times if the matrix is wide."""
    rows, columns = matrix.shape
    if rows <= columns and matrix.size > 10_000:
        squares, left = np.linalg.eigh(matrix @ matrix.T)
        if squares[0] > 1e-4 * squares[-1]:
            lengths, left = np.sqrt(squares[::-1]), left[:, ::-1]
            return left, lengths, (left / lengths).T @ matrix
    return np.linalg.svd(matrix, full_matrices=False)
