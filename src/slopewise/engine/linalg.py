"""Linear algebra that shares large products between threads."""

import math
from functools import partial, reduce
from operator import iadd

import numpy as np

from slopewise.engine.arrays import Array, Indices
from slopewise.engine.data import SMALLEST
from slopewise.engine.fast.threads import limit_blas, map_blocks, run_all

NARROW = 40
BATCH = 6
BLOCK = 1 << 17  # Numbers that stay in the cache between two passes.
LONG = 20_000_000  # Multiplications that are worth waking a thread for.
WELL_CONDITIONED = 1e-7  # With no smaller eigenvalue, a scaled Gram matrix keeps nine digits.


def gram_rows(rows: int, columns: int) -> int:
    """How many rows to take at a time: so many that threads seldom queue for Python's lock, but
    in a small table so few that no fresh memory has to be mapped."""
    if columns > NARROW:  # Long work comes in at least two blocks, for two threads.
        return min(8 * columns + 2048, max(-(-rows // 2), LONG // columns**2))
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


def gram_of_columns(matrix: Array) -> Array:
    """`matrix.T @ matrix`, shared between our threads."""
    rows = gram_rows(*matrix.shape)
    return reduce(iadd, map_blocks(lambda part: gram_of(matrix[part].T), len(matrix), rows, 2))


def widened(matrix: Array, columns: Indices, width: int) -> Array:
    """A matrix of this width, with `matrix` in these columns and zeros in the rest."""
    wide = np.zeros((len(matrix), width))
    wide[:, columns] = matrix
    return wide


def column_ranges(X: Array) -> Array:
    """The lowest value of each column, and under it the highest."""
    columns = X.shape[1]
    if not X.size:
        return np.full((2, columns), np.nan)
    by_columns = X.strides[0] <= X.strides[1]
    # NumPy is slow on short rows, so several are laid end to end.
    joined = 1 if by_columns else max(1, min(512 // columns, math.isqrt(len(X)) // 2))
    whole = len(X) - len(X) % joined

    def block(part: slice) -> Array:
        rows = X[part].reshape(-1, joined * columns)
        return np.array([rows.min(axis=0), rows.max(axis=0)], np.float64).reshape(-1, columns)

    size = whole if by_columns else joined * (1 + BLOCK // (joined * columns))
    ends = np.asfortranarray(np.vstack([*map_blocks(block, whole, size), X[whole:]]))
    return np.array([ends.min(axis=0), ends.max(axis=0)])


def are_finite(X: Array) -> bool:
    """By the sums of its rows, which BLAS finds fastest. Numbers near overflow can fail too."""
    ones, rows = np.ones(X.shape[1]), 1 + 8 * BLOCK // (1 + X.shape[1])
    with limit_blas(X.size):
        return math.isfinite(sum(map_blocks(lambda part: (X[part] @ ones).sum(), len(X), rows, 4)))


def reciprocal(values: Array) -> Array:
    """One over each value, but zero for zero, which freezes a constant column at zero."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)


def triangle(matrix: Array) -> Array:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def cholesky(gram: Array) -> Array | None:
    """The same R from the Gram matrix, or None where squaring has cost too many digits."""
    size = np.sqrt(gram.diagonal())
    if not SMALLEST < size.min() <= size.max() < np.inf:
        return None
    scaled = gram / size / size[:, None]
    jobs = [partial(_lower, scaled), partial(_lower, scaled, WELL_CONDITIONED)]
    lower, proof = run_all(jobs, fewest=2 if len(gram) ** 3 > LONG else 3)
    return None if lower is None or proof is None else np.multiply(lower.T, size, out=lower.T)


def eigenvalues_exceed(symmetric: Array, least: float) -> bool:
    return _lower(symmetric, least) is not None


def _lower(symmetric: Array, shift: float = 0.0) -> Array | None:
    """The Cholesky factor, with `shift` taken off the diagonal. There is one just if every
    eigenvalue exceeds the shift, and trying is far cheaper than finding them."""
    if shift:
        symmetric = symmetric.copy()
        symmetric.flat[:: len(symmetric) + 1] -= shift
    try:
        return np.asarray(np.linalg.cholesky(symmetric))
    except np.linalg.LinAlgError:
        return None


def invert_triangle(upper: Array) -> Array:
    """By halves, which takes an eighth of the work of NumPy's inverse of any matrix."""
    if len(upper) <= 64:
        return np.asarray(np.linalg.inv(upper))
    half, inverse = len(upper) // 2, np.zeros_like(upper)
    inverse[:half, :half] = first = invert_triangle(upper[:half, :half])
    inverse[half:, half:] = second = invert_triangle(upper[half:, half:])
    inverse[:half, half:] = -first @ upper[:half, half:] @ second
    return inverse


def product(left: Array, right: Array) -> Array:
    """`left @ right`, shared between our threads."""
    if left.size * (columns := right.shape[1]) < LONG:
        return left @ right
    result = np.empty((len(left), columns))
    size = max(-(-columns // 2), LONG // max(left.size, 1), 1)
    map_blocks(lambda part: np.matmul(left, right[:, part], out=result[:, part]), columns, size, 2)
    return result


def orthonormal_rows(wide: Array) -> tuple[Array, Array]:
    """`coordinates` and a `basis` of orthonormal rows, whose product is this matrix.

    Where the rows are well conditioned, Cholesky spares a singular value decomposition.
    """
    gram = gram_of_columns(wide.T)
    if len(wide) and (factor := cholesky(gram)) is not None:
        inverse = invert_triangle(factor)
        if np.linalg.norm(inverse * np.sqrt(gram.diagonal())[:, None]) < 100:
            return factor.T, product(inverse.T, wide)
    left, values, basis = thin_svd(wide)
    return left * values, basis


def thin_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """NumPy's thin SVD. A large, well-conditioned matrix goes by its small Gram matrix instead,
    which is several times faster, and tens of times if the matrix is wide."""
    is_tall = len(matrix) > len(matrix.T)
    wide = matrix.T if is_tall else matrix
    if not (found := _axes_by_gram(wide.T)):
        return np.linalg.svd(matrix, full_matrices=False)
    values, short = found
    long = product(short / values[:, None], wide)
    return (long.T, values, short) if is_tall else (short.T, values, long)


def principal_axes(matrix: Array) -> tuple[Array, Array]:
    """The last two parts of `thin_svd`: the singular values, and the right vectors as rows."""
    if len(matrix) < len(matrix.T):
        return thin_svd(matrix)[1:]
    return _axes_by_gram(matrix) or np.linalg.svd(matrix, full_matrices=False)[1:]


def _axes_by_gram(tall: Array) -> tuple[Array, Array] | None:
    if tall.size <= 10_000:
        return None
    squares, axes = np.linalg.eigh(gram_of_columns(tall))
    if not squares[0] > 1e-4 * squares[-1]:
        return None
    return np.sqrt(squares[::-1]), np.ascontiguousarray(axes.T[::-1])
