"""The mean loss of a model that is any differentiable function of its parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import EPS, Array, Indices
from slopewise.engine.losses import Loss
from slopewise.engine.objective import Objective

SAMPLE_ROWS = 5000
BLOCK_ROWS = 16384  # A formula's intermediate arrays then stay in the processor's cache.

#: `()` is the predictions, `(i,)` their derivative in parameter i, `(i, j)` a second derivative.
Wanted = tuple[tuple[int, ...], ...]


class Guesser(Protocol):
    """A source of starting values. Many points are the columns of one array."""

    #: Whether a parameter lies within a sine or the like.
    periodic: bool

    def draw(self, random: np.random.Generator, count: int, size: float) -> Array: ...

    def aliased(self, params: Array) -> Any: ...


class Curve(Protocol):
    """Predictions for fixed rows. Each parameter may be a number, or a column of numbers."""

    names: tuple[str, ...]
    columns: Mapping[str, Array]
    #: The positions of parameters that the predictions are linear in, all together.
    linear: list[int]

    def on(self, rows: Any) -> "Curve": ...

    def derivatives(self, params: Array, wanted: Wanted, guarded: bool = False) -> list[Any]:
        """With `guarded`, which is slower, zero times infinity is taken as zero."""

    def guesser(self, given: Mapping[str, float]) -> Guesser: ...


@dataclass(eq=False)
class FormulaObjective(Objective):
    curve: Curve
    y: Array
    weights: Array | None
    loss: Loss
    #: A parameter that the solver will not move.
    held: int | None = None

    def __post_init__(self) -> None:
        self.names, self.rows, self.precision = self.curve.names, len(self.y), self.loss.precision
        self.mass = self.rows if self.weights is None else float(self.weights.sum())
        #: The multiplications in a Gauss-Newton step.
        self.work = self.rows * len(self.names) ** 2
        #: The derivative in each parameter, and then the predictions.
        self.first_order: Wanted = (*zip(range(len(self.names))), ())

    @property
    def blocks(self) -> list["FormulaObjective"]:
        return self._blocks if self.rows > BLOCK_ROWS else [self]

    @cached
    def _blocks(self) -> list["FormulaObjective"]:
        return [self.on(slice(at, at + BLOCK_ROWS)) for at in range(0, self.rows, BLOCK_ROWS)]

    @property
    def sample(self) -> "FormulaObjective":
        """On evenly spaced rows, if there are so many that a few will tell much the same."""
        stride = self.rows // SAMPLE_ROWS | 1  # An odd one keeps step with fewer patterns.
        return self.on(np.arange(0, self.rows, stride)) if stride > 8 else self

    def on(self, rows: slice | Indices) -> "FormulaObjective":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, curve=self.curve.on(rows), y=self.y[rows], weights=weights)

    @np.errstate(all="ignore")
    def value(self, point: Array) -> float:
        costs = (b.weighted(b.loss.formula(b.predictions(point), b.y)[0]) for b in self.blocks)
        return float(sum(map(np.sum, costs)) / self.mass)

    def value_and_grad(self, point: Array) -> tuple[float, Array]:
        value, gradient = self._totals(point)
        return value / self.mass, gradient / self.mass

    def batch_gradient(self, point: Array, rows: Indices) -> Array:
        return self.on(rows)._totals(point)[1] * (self.rows / self.mass / len(rows))

    @np.errstate(all="ignore")
    def hessian(self, point: Array) -> Array:
        lower = np.tril_indices(len(point))
        pairs = tuple(zip(*(each.tolist() for each in lower), strict=True))
        hessian, second = np.zeros((2, len(point), len(point)))
        for block in self.blocks:
            rows = block.derivatives(point, self.first_order)
            jacobian, predictions = rows[:-1], rows[-1]
            slopes = self.loss.formula(predictions, block.y)[1]
            curvatures = block.weighted(block.curvatures(predictions, slopes, 0.0))
            hessian += (jacobian * curvatures) @ jacobian.T
            second[lower] += block.derivatives(point, pairs) @ block.weighted(slopes)
        return np.asarray((hessian + second + np.tril(second, -1).T) / self.mass)

    @np.errstate(all="ignore")
    def predictions(self, point: Array) -> Array:
        return np.broadcast_to(self.curve.derivatives(point, ((),))[0], self.y.shape)

    def derivatives(self, points: Array, wanted: Wanted) -> Array:
        """A row for each that is wanted. For many points, a matrix of such rows for each."""
        result = np.empty((*points.shape[1:], len(wanted), self.rows))
        values = points if points.ndim == 1 else points[..., None]
        for guarded in (False, True):
            for index, row in enumerate(self.curve.derivatives(values, wanted, guarded)):
                result[..., index, :] = row
            if points.ndim > 1 or not math.isnan(result.max()):
                break
        return result

    def curvatures(self, predictions: Array, slopes: Array, caution: float) -> Any:
        """Each cost's second derivative, plus `caution` times one that is safe for long steps."""
        loss, y = self.loss, self.y
        if loss.quadratic:
            return loss.curvature
        if loss.residual_based:
            residuals, least = predictions - y, 4 * EPS * (np.abs(y) + np.abs(y).mean()) + 1e-150
            h = np.copysign(
                np.maximum(self.precision ** (1 / 3) * np.abs(residuals), least), residuals
            )
            beyond = loss.formula(predictions + h, y)[1]
            safe = np.abs(beyond / (residuals + h))  # As in iteratively reweighted least squares.
        else:
            h = self.precision ** (1 / 2) * (1 + np.abs(predictions))
            beyond = loss.formula(predictions + h, y)[1]
            safe = loss.curvature or np.abs(slopes).mean()
        return np.maximum((beyond - slopes) / h, 0) + caution * safe + 1e-300

    def weighted(self, values: Any) -> Any:
        return values if self.weights is None else values * self.weights

    @np.errstate(all="ignore")
    def _totals(self, point: Array) -> tuple[float, Array]:
        total, gradient = 0.0, np.zeros(len(point))
        for block in self.blocks:
            rows = block.derivatives(point, self.first_order)
            costs, slopes = self.loss.formula(rows[-1], block.y)
            total += float(block.weighted(costs).sum())
            gradient += rows[:-1] @ block.weighted(slopes)
        return total, gradient
