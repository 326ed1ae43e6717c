"""Linear algebra, by the quickest route that is harmless."""

import numpy as np

from slopewise.engine.arrays import Array

NARROW = 40
BATCH = 6


def gram_rows(rows: int, columns: int) -> int:
    """How many rows to take at a time: so many that threads seldom queue for Python's lock, but
    in a small table so few that no fresh memory has to be mapped."""
    if columns > NARROW:
        return 8 * columns + 2048
    return BATCH * min(950_000 // columns**2, max(512, rows // 64), 4096)


def gram_of(block: Array) -> Array:
    """`block @ block.T`.

    For a narrow table, BLAS does a stack of small general products twice as fast as the symmetric
    one that NumPy would choose. Keeping the first row apart stops it from choosing that.
    """
    columns, rows = block.shape
    if columns > NARROW or not rows:
        return block @ block.T
    stack = block.reshape(columns, 1 if rows % BATCH else BATCH, -1).swapaxes(0, 1)
    gram = np.empty((columns, columns))
    gram[1:] = np.add.reduce(stack[:, 1:] @ stack.swapaxes(1, 2))
    gram[0, 1:], gram[0, 0] = gram[1:, 0], block[0] @ block[0]
    return gram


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
