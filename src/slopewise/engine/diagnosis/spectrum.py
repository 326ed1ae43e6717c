"""A quadratic along its Hessian's eigenvectors, where it is a set of independent parabolas."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.linalg import thin_svd
from slopewise.engine.optimizers import LinearOptimizer


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenvalues in falling order, their eigenvectors, and the starting excess along each."""

    curvatures: Array
    directions: Array
    excess: Array

    @classmethod
    def of(cls, root: Array, inverse: Callable[[], Array], error: Array) -> "Spectrum":
        """Decompose `|root move|² / 2`. The start lies at `root move = error`."""
        left, values, directions = thin_svd(root)
        if values[-1] < 1e-6 * values[0]:
            # An SVD is accurate only at its large end, so the small end comes from the inverse.
            rotation, reciprocals, inverse_left = np.linalg.svd(directions @ inverse())
            middle = math.sqrt(values[0] / reciprocals[0])
            with np.errstate(divide="ignore"):
                small = (1 / reciprocals[::-1] < middle) & (values < middle)
            small[-1] = True
            values[small] = 1 / reciprocals[::-1][small]
            left[:, small] = inverse_left[::-1][small].T
            directions[small] = (rotation.T @ directions)[::-1][small]
        return cls(values**2, directions, (error @ left) ** 2 / 2)

    @property
    def lambda_max(self) -> float:
        return float(self.curvatures[0])

    @property
    def lambda_min(self) -> float:
        return float(self.curvatures[-1])

    @np.errstate(all="ignore")
    def steps_needed(self, optimizer: LinearOptimizer, lr: float, tolerance: float) -> float:
        """The number of steps that brings the excess under `tolerance`; infinite if none does."""
        if lr >= optimizer.limit(self.lambda_max):
            return math.inf
        if self.excess.sum() <= tolerance:
            return 0

        # changes[j] is what 2ʲ steps add to each (error, velocity). Holding the change rather than
        # the factor keeps a crawl of 1e-20 a step from rounding to a standstill.
        changes = [np.transpose(optimizer.change(lr, self.curvatures)).reshape(-1, 2, 2)]
        # Momentum can swing through the optimum, so the error must also stay low for a while.
        lookahead = [0 * changes[0], changes[0]]
        for _ in range(6 if optimizer.momentum else 0):
            lookahead.append(_doubled(lookahead[-1]))
        errors = (np.array(lookahead) + np.eye(2))[..., :1, :]

        def is_short(state: Array) -> bool:
            return bool(((errors @ state)[..., 0, 0] ** 2 @ self.excess).max() > tolerance)

        state, steps = np.array([[1.0], [0.0]]), 0
        while is_short(state + changes[-1] @ state):
            if len(changes) > 1000:
                return math.inf
            changes.append(_doubled(changes[-1]))
        for power in reversed(range(max(0, len(changes) - 50), len(changes) - 1)):
            if is_short(moved := state + changes[power] @ state):
                state, steps = moved, steps + 2**power
        return steps + 1


def _doubled(change: Array) -> Array:
    return 2 * change + change @ change
