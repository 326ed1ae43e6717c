"""L-BFGS: a quasi-Newton method, which learns the curvature from how the gradient changes."""

import math
from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import Array
from slopewise.engine.objective import Objective
from slopewise.engine.optimizers import Solver

MEMORY = 20
MOST_TRIALS = 40


@dataclass(frozen=True)
class LBFGS(Solver):
    """Limited-memory BFGS with a line search."""


@np.errstate(all="ignore")
def minimize(
    objective: Objective, start: Array, most: int, diagonal: Array, patience: int = 3
) -> tuple[list[Array], list[float]]:
    """The points visited and their values. `diagonal` is a first guess at the Hessian's.

    It stops after `patience` calls in a row that gain less than rounding.
    """
    value, gradient = objective.value_and_grad(start)
    points, values, stalls = [start], [value], 0
    memory = _InverseHessian(diagonal)
    while len(points) <= most and stalls < patience:
        direction = -memory.times(gradient)
        if not (found := _weak_wolfe(objective, points[-1], direction, value, gradient)):
            break
        point, value, reached, calls = found
        memory.learn(point - points[-1], reached - gradient)
        gradient = reached
        # A minimum of zero leaves no rounding to stop at, so the whole gain counts too.
        rounding = objective.precision * (abs(value) + objective.precision * (values[0] - value))
        stalls = stalls + calls if values[-1] - value <= rounding else 0
        points.append(point)
        values.append(value)
    return points, values


class _InverseHessian:
    """The last moves and their changes in gradient, scaled so that each pair's product is 1."""

    def __init__(self, diagonal: Array) -> None:
        self.diagonal = diagonal
        self.moves = self.changes = np.empty((0, len(diagonal)))
        #: The inverse of the upper triangle of `moves @ changes.T`.
        self.inverse = np.empty((0, 0))

    def times(self, gradient: Array) -> Array:
        """The two-loop recursion, as matrix products."""
        weights = self.inverse @ (self.moves @ gradient)
        vector = (gradient - weights @ self.changes) / self.diagonal
        return np.asarray(vector + (weights - self.changes @ vector) @ self.inverse @ self.moves)

    def learn(self, move: Array, change: Array) -> None:
        if not 0 < (curvature := float(move @ change)) < math.inf:
            return
        move, change = move / math.sqrt(curvature), change / math.sqrt(curvature)
        kept = slice(1 - MEMORY, None)
        moves, earlier = self.moves[kept], self.inverse[kept, kept]
        self.inverse = np.eye(len(moves) + 1)
        self.inverse[:-1, :-1], self.inverse[:-1, -1] = earlier, -earlier @ (moves @ change)
        self.moves = np.concatenate([moves, move[None]])
        self.changes = np.concatenate([self.changes[kept], change[None]])
        # The diagonal of a BFGS update, by which it learns each parameter's units.
        diagonal = self.diagonal * (change @ (change / self.diagonal))
        shares = diagonal * move**2
        self.diagonal = diagonal * np.maximum(1 - shares / shares.sum(), 1e-8) + change**2


def _weak_wolfe(
    objective: Objective, start: Array, direction: Array, value: float, gradient: Array
) -> tuple[Array, float, Array, int] | None:
    """A lower point where the slope has eased or turned; its value and gradient; the calls made.

    Newton's line search looks for the bottom of the line. At a corner, as of a ReLU, that would
    stop right on it, where no gradient leads on. This one steps across.
    """
    best, first = None, float(gradient @ direction)
    low, high, rate = 0.0, math.inf, 1.0
    for calls in range(1, MOST_TRIALS if first < 0 else 0):
        point = start + rate * direction
        reached, gradient = objective.value_and_grad(point)
        slope = float(gradient @ direction)
        allowed = 1e-4 * rate * first + 4 * objective.precision * abs(value)
        if math.isfinite(reached + slope) and reached - value <= allowed:
            best, low = (point, reached, gradient, calls), rate
            if slope >= 0.9 * first:
                break
            rate = min(10 * rate, (low + high) / 2)
        else:  # Go to the bottom of a parabola through what is known, within limits.
            bottom = np.divide(-first * rate, 2 * (reached - value - first * rate))
            high, rate = rate, low + (rate - low) * (min(bottom, 0.5) if bottom > 0.1 else 0.1)
        if np.array_equal(start + rate * direction, start + low * direction):
            break
    return best
