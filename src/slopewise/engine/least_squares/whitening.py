"""The change of coordinates that makes a bowl round, with or without a penalty."""

from typing import NamedTuple

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.linalg import axes_of, product, reciprocal, widened

RESOLUTION = 1e-12  # A direction this much flatter than the steepest is rounding noise.
FAINT = 1e-7  # Along an axis this short, the loss changes only in its last digits.
ALIKE = 10  # Columns whose sizes differ by less than this can share one, at the cost of a digit.


class Whitening(NamedTuple):
    """`stretch` and `shrink` are as in `Scaling`."""

    stretch: Array
    shrink: Array
    strain: float  # The longest axis over the shortest, before they were evened out.
    #: Whether it leaves out axes along which the penalty is lost in rounding.
    has_idle_axes: bool = False

    @classmethod
    def of_axes(cls, lengths: Array, directions: Array, size: Array) -> "Whitening":
        """From the axes of the columns divided by `size`."""
        stretch = directions.T * reciprocal(size)[:, None] / lengths
        strain = float(lengths[0] / lengths[-1]) if len(lengths) else 1.0
        return cls(stretch, directions.T * size[:, None] * lengths, strain)

    @classmethod
    def of_penalised(cls, root: Array, noise: Array, penalty: float) -> "Whitening":
        """For `|root coef|² + penalty |coef|²`, with columns that are rounded by `noise`.

        The penalty stays a plain sum of squares.
        """
        varies, steep = np.count_nonzero(root, axis=0) > 0, penalty**0.5
        plain = cls._of_varying(root[:, varies], noise[varies], steep)
        # A constant column keeps an axis to itself. Rounding must not move its coefficient off
        # zero, since the column may be huge.
        apart = widened(np.eye((~varies).sum()), ~varies, len(varies))
        stretch, shrink = (
            np.vstack([widened(matrix.T, varies, len(varies)), apart * factor]).T
            for matrix, factor in ((plain.stretch, 1 / steep), (plain.shrink, steep))
        )
        return plain._replace(stretch=stretch, shrink=shrink)

    @classmethod
    def _of_varying(cls, root: Array, noise: Array, steep: float) -> "Whitening":
        size = np.sqrt(np.einsum("ij,ij->j", root, root) + steep**2)
        if is_alike := size.max(initial=0) < ALIKE * size.min(initial=np.inf):
            size[:] = size.max(initial=0)
        lengths, directions = axes_of(np.vstack([root, steep * np.eye(len(size))]) / size)
        # Along a faint axis that only the penalty curves, rounding would outweigh the penalty.
        tilts = np.abs(directions) @ (noise / size)
        keep = lengths > FAINT + tilts
        unpenalised = np.linalg.norm(root @ (directions[~keep] / size).T, axis=0)
        keep[~keep] = unpenalised > RESOLUTION + tilts[~keep]
        stretch, shrink, strain, _ = cls.of_axes(lengths[keep], directions[keep], size)
        if len(idle := directions[~keep]):
            stretch = _clear_of(idle, stretch, root, size)
        if not is_alike:  # Any rotation of a round bowl is round. This one untangles the penalty.
            turn = axes_of(stretch)[1].T
            stretch, shrink = product(stretch, turn), product(shrink, turn)
        return cls(stretch, shrink, strain, bool(len(idle)))


def _clear_of(idle: Array, stretch: Array, root: Array, size: Array) -> Array:
    """The optimum has no part along idle axes in the data's own units, so take that part out of
    each move. Where the axes are known too roughly, that would change predictions instead."""
    is_involved = np.linalg.norm(idle, axis=0) > FAINT
    axes = np.linalg.qr((idle * is_involved / size).T)[0]
    part = axes @ (axes.T @ stretch)
    return stretch - part if np.linalg.norm(root @ part) < FAINT else stretch
