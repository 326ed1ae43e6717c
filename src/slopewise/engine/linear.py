"""Linear algebra, by the quickest route that is harmless."""

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.drivers import map_blocks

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


def widened(matrix: Array, columns: Indices, width: int) -> Array:
    """A matrix of this width, with `matrix` in these columns and zeros in the rest."""
    wide = np.zeros((len(matrix), width))
    wide[:, columns] = matrix
    return wide


def triangle(matrix: Array) -> Array:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def thin_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """NumPy's thin SVD. A large, well-conditioned matrix goes by its small Gram matrix instead,
    which is several times faster, and tens of times if the matrix is wide."""
    if matrix.size > 10_000:
        is_tall = len(matrix) > len(matrix.T)
        if found := _svd_by_gram(matrix.T if is_tall else matrix):
            left, lengths, right = found
            return (right.T, lengths, left.T) if is_tall else found
    return np.linalg.svd(matrix, full_matrices=False)


def _svd_by_gram(wide: Array) -> tuple[Array, Array, Array] | None:
    rows, columns = wide.shape
    size = min(gram_rows(columns, rows), max(1024, -(-columns // 2)))
    gram = np.sum(map_blocks(lambda part: gram_of(wide[:, part]), columns, size, 1), axis=0)
    squares, left = np.linalg.eigh(gram)
    if not squares[0] > 1e-4 * squares[-1]:
        return None
    lengths, left, right = np.sqrt(squares[::-1]), left[:, ::-1], np.empty(wide.shape)
    turn = (left / lengths).T
    map_blocks(lambda part: np.matmul(turn, wide[:, part], out=right[:, part]), columns, size, 1)
    return left, lengths, right
