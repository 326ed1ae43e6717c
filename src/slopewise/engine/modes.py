"""A bowl taken apart into independent directions, each a parabola with its own curvature."""

import math
from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.linalg import thin_svd
from slopewise.engine.optimizers import LinearOptimizer


@dataclass(frozen=True, eq=False)
class Modes:
    """Curvatures from steepest to flattest, their directions, and the starting excess in each."""

    curvatures: Array
    directions: Array
    excess: Array

    @classmethod
    def of(cls, factor: Array, inverse: Array, error: Array) -> "Modes":
        """Take apart `|factor move|² / 2`. The start lies at `factor move = error`."""
        outputs, lengths, directions = thin_svd(factor)
        if lengths[-1] < 1e-6 * lengths[0]:
            # An SVD is accurate only at its large end, so the small end comes from the inverse.
            inputs, widths, others = np.linalg.svd(directions @ inverse)
            with np.errstate(divide="ignore"):
                small = 1 / widths[::-1] < math.sqrt(lengths[0] / widths[0])
            small &= lengths < math.sqrt(lengths[0] / widths[0])
            small[-1] = True
            lengths[small] = 1 / widths[::-1][small]
            outputs[:, small] = others[::-1][small].T
            directions[small] = (inputs.T @ directions)[::-1][small]
        return cls(lengths**2, directions, (error @ outputs) ** 2 / 2)

    @property
    def steepest(self) -> float:
        return float(self.curvatures[0])

    lambda_max = steepest

    @property
    def flattest(self) -> float:
        return float(self.curvatures[-1])

    lambda_min = flattest

    @np.errstate(all="ignore")
    def steps_needed(self, optimizer: LinearOptimizer, lr: float, tolerance: float) -> float:
        """The number of steps that brings the excess under `tolerance`; infinite if none does."""
        if lr >= optimizer.limit(self.steepest):
            return math.inf
        if self.excess.sum() <= tolerance:
            return 0

        # jumps[j] is what 2ʲ steps add to each (error, velocity). Holding the change rather than
        # the factor keeps a crawl of 1e-20 a step from rounding to a standstill.
        jumps = [np.transpose(optimizer.change(lr, self.curvatures)).reshape(-1, 2, 2)]
        # Momentum can swing through the optimum, so the error must also stay low for a while.
        lookahead = [0 * jumps[0], jumps[0]]
        for _ in range(6 if optimizer.settings else 0):
            lookahead.append(2 * lookahead[-1] + lookahead[-1] @ lookahead[-1])
        errors = (np.array(lookahead) + np.eye(2))[..., :1, :]

        def after(jump: Array, state: Array) -> Array:
            return state + jump @ state

        def is_short(state: Array) -> bool:
            return bool(((errors @ state)[..., 0, 0] ** 2 @ self.excess).max() > tolerance)

        state, steps = np.array([[1.0], [0.0]]), 0
        while is_short(after(jumps[-1], state)):
            if len(jumps) > 1000:
                return math.inf
            jumps.append(2 * jumps[-1] + jumps[-1] @ jumps[-1])
        for power in reversed(range(max(0, len(jumps) - 50), len(jumps) - 1)):
            if is_short(moved := after(jumps[power], state)):
                state, steps = moved, steps + 2**power
        return steps + 1
