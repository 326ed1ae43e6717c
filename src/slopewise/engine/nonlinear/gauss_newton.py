"""The loss near a point as a linear least-squares problem, and the steps that solve it."""

import math
from collections.abc import Callable

import numpy as np

from slopewise.engine.arrays import EPS, Array
from slopewise.engine.linalg import cholesky, triangle
from slopewise.engine.nonlinear.objective import FormulaObjective


class Linearization:
    """Gauss-Newton's model of the loss a step away: `value + |R step + z|² - |z|²`.

    `caution` makes it steeper where the loss is not quadratic. Overflow must be silenced.
    """

    def __init__(self, objective: FormulaObjective, params: Array, caution: float = 0.0) -> None:
        total, factor = _factorize(objective, params, caution)
        factor /= math.sqrt(objective.mass)
        if objective.held is not None:  # No step changes a parameter that seems to have no effect.
            factor[:, objective.held] = 0
        self.params, self.value = params, total / objective.mass
        self.R, self.z = factor[: len(params), :-1], factor[: len(params), -1]
        norms = np.hypot.reduce(factor, axis=0)
        #: How strongly each parameter acts.
        self.norms = norms[:-1]
        #: The rounding error of the predictions, which are sums of terms that may nearly cancel.
        self.rounding = 4 * EPS * float(self.norms @ np.abs(params))
        #: The rounding error of the loss.
        self.noise = self.rounding * (self.rounding + 2 * float(norms[-1]))
        self.noise += 8 * objective.precision * abs(self.value)
        self.is_finite = math.isfinite(self.noise)


class TrustRegion:
    """The steps that minimise a linearization within each distance. Distances use `scale`."""

    def __init__(self, point: Linearization, scale: Array) -> None:
        scale = np.where(scale > 0, scale, 1.0)
        left, singular, right = np.linalg.svd(point.R / scale, full_matrices=False)
        rank = int(np.count_nonzero(singular > max(8 * EPS * singular[0], 1e-100)))
        self.axes = right[:rank] / -scale
        # These are a few numbers each, for which plain floats are quicker than arrays.
        self.terms = list(zip(singular.tolist(), (point.z @ left)[:rank].tolist(), strict=False))
        #: How far a full Gauss-Newton step would lower the loss.
        self.decrement: float = sum(z * z for _, z in self.terms)

    def step(self, radius: float) -> tuple[Array, float, float]:
        """The step, its length, and the forecast of the loss's fall."""
        damping = 0.0
        for _ in range(30):  # Newton's method on 1/length, which is nearly linear in the damping.
            moves = [(z * s / (s * s + damping), s, z) for s, z in self.terms]
            if not (length := math.hypot(*(move for move, _, _ in moves))) > 1.1 * radius:
                break
            slope = sum((move / length) ** 2 / (s * s + damping) for move, s, _ in moves)
            damping += (length / (radius + 1e-300) - 1) / (slope + 1e-300)
        forecast = sum(s * move * (2 * z - s * move) for move, s, z in moves)
        return np.dot([move for move, _, _ in moves], self.axes), length, forecast


def _factorize(objective: FormulaObjective, params: Array, caution: float) -> tuple[float, Array]:
    """The total cost, and the triangular factor of the weighted Jacobian and residuals.

    Many rows are factored by Cholesky, which is quicker, unless only QR would be accurate.
    """

    def reduced(reduce: Callable[[Array], Array]) -> tuple[float, list[Array]]:
        total, parts = 0.0, []
        for block in objective.blocks:
            rows = block.derivatives(params, objective.first_order)
            costs, slopes = block.loss.formula(rows[-1], block.y)
            curvatures = block.curvatures(rows[-1], slopes, caution)
            np.multiply(slopes, 1 / curvatures, out=rows[-1])
            if isinstance(weights := block.weighted(curvatures / 2), np.ndarray) or weights != 1:
                rows *= np.sqrt(weights)
            total += float(block.weighted(costs).sum())
            parts.append(reduce(rows))
        return total, parts

    if len(objective.blocks) > 1:
        total, grams = reduced(lambda rows: np.vecdot(rows[:, None], rows))
        if (factor := cholesky(np.sum(grams, axis=0))) is not None:
            return total, factor
    total, factors = reduced(lambda rows: triangle(rows.T))
    return total, factors[0] if len(factors) == 1 else triangle(np.vstack(factors))
