"""The change of coordinates that makes the Hessian of least squares the identity."""

from typing import NamedTuple

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.linalg import invert_triangle, principal_axes, product, reciprocal, widened

RESOLUTION = 1e-12  # A singular value this much smaller than the largest is rounding noise.
NEGLIGIBLE = 1e-7  # Along an axis with so small a one, the loss changes only in its last digits.
ALIKE = 10  # Columns whose sizes differ by less than this can share one, at the cost of a digit.


class Whitening(NamedTuple):
    """`forward` and `inverse` are as in `Scaling`."""

    forward: Array
    inverse: Array
    #: About how many times it magnifies rounding: the largest singular value over the smallest.
    condition: float
    #: Whether it leaves out axes along which only the penalty curves, and is lost in rounding.
    has_null_space: bool = False

    @classmethod
    def of_axes(cls, singular_values: Array, axes: Array, size: Array) -> "Whitening":
        """From the principal axes of the columns divided by `size`."""
        forward = axes.T * reciprocal(size)[:, None] / singular_values
        condition = float(singular_values[0] / singular_values[-1]) if len(axes) else 1.0
        return cls(forward, axes.T * size[:, None] * singular_values, condition)

    @classmethod
    def of_triangle(cls, triangle: Array) -> "Whitening | None":
        """From a triangular factor of the Hessian, if it is plainly well conditioned."""
        size = np.sqrt(np.einsum("ij,ij->j", triangle, triangle))
        standardised = triangle / size
        if np.abs(standardised.diagonal()).min() < 1e-3:
            return None
        inverse = invert_triangle(standardised)
        condition = float(np.linalg.norm(inverse))  # Its square sums the inflation factors.
        return cls(inverse / size[:, None], triangle.T, condition) if condition < 300 else None

    @classmethod
    def of_penalised(cls, root: Array, noise: Array, penalty: float) -> "Whitening":
        """For `|root coef|² + penalty |coef|²`, with columns that are rounded by `noise`.

        The penalty stays a plain sum of squares.
        """
        varies, damping = np.count_nonzero(root, axis=0) > 0, penalty**0.5
        varying = cls._of_varying(root[:, varies], noise[varies], damping)
        # A constant column keeps an axis to itself. Rounding must not move its coefficient off
        # zero, since the column may be huge.
        constant = widened(np.eye((~varies).sum()), ~varies, len(varies))
        forward, inverse = (
            np.vstack([widened(matrix.T, varies, len(varies)), constant * factor]).T
            for matrix, factor in ((varying.forward, 1 / damping), (varying.inverse, damping))
        )
        return varying._replace(forward=forward, inverse=inverse)

    @classmethod
    def _of_varying(cls, root: Array, noise: Array, damping: float) -> "Whitening":
        size = np.sqrt(np.einsum("ij,ij->j", root, root) + damping**2)
        if is_alike := size.max(initial=0) < ALIKE * size.min(initial=np.inf):
            size[:] = size.max(initial=0)
        values, axes = principal_axes(np.vstack([root, damping * np.eye(len(size))]) / size)
        # Where only a negligible penalty curves an axis, rounding would outweigh that penalty.
        errors = np.abs(axes) @ (noise / size)
        keep = values > NEGLIGIBLE + errors
        unpenalised = np.linalg.norm(root @ (axes[~keep] / size).T, axis=0)
        keep[~keep] = unpenalised > RESOLUTION + errors[~keep]
        forward, inverse, condition, _ = cls.of_axes(values[keep], axes[keep], size)
        if len(null_space := axes[~keep]):
            forward = _orthogonal_to(null_space, forward, root, size)
        if not is_alike:  # Any rotation keeps the Hessian. This one makes the penalty diagonal.
            rotation = principal_axes(forward)[1].T
            forward, inverse = product(forward, rotation), product(inverse, rotation)
        return cls(forward, inverse, condition, bool(len(null_space)))


def _orthogonal_to(null_space: Array, forward: Array, root: Array, size: Array) -> Array:
    """In the data's own units the optimum is orthogonal to the null space, so project that out of
    each move. Where the null space is known too roughly, that would change predictions instead."""
    is_involved = np.linalg.norm(null_space, axis=0) > NEGLIGIBLE
    basis = np.linalg.qr((null_space * is_involved / size).T)[0]
    projection = basis @ (basis.T @ forward)
    return forward - projection if np.linalg.norm(root @ projection) < NEGLIGIBLE else forward
