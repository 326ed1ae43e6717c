"""Whether a run's last point is close to a local minimum, in a sense that no units affect.

The Newton step must be negligible beside the way that the run has come, along every parameter and
along every eigenvector. A fall in the loss says nothing: a steep direction can supply all of it.
The function's values must then confirm what its gradient says.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.descent import Plan, Scale, Trace
from slopewise.engine.diagnosis import curvature
from slopewise.engine.diagnosis.curvature import Curvature
from slopewise.engine.diagnosis.gradient_check import is_random
from slopewise.engine.objective import Objective
from slopewise.engine.solvers.lbfgs import LBFGS

NEGLIGIBLE = 1e-5  # As for a linear model, whose predictions are then this close to the best.
PROBED = 12  # The values are checked along this many of the flattest and of the steepest axes.


class Doubt(StrEnum):
    """Why a point is not shown to be a minimum. The values are also keys of `words`."""

    RANDOM = "random"
    CORNER = "corner"  # The gradient is not smooth here.
    UNMEASURED = "unmeasured"  # The curvature is not known well enough.
    FAR = "far"  # The Newton step is not negligible.
    FLAT = "flat"  # Along some direction there is no curvature.
    SADDLE = "saddle"
    LOWER = "lower"  # The gradient says that it is one, but the values disagree.


@dataclass(frozen=True, eq=False)
class LastPoint:
    objective: Objective
    trace: Trace

    @classmethod
    def at(cls, objective: Objective, point: Array) -> "LastPoint":
        """Of a solver's run that has taken no step yet."""
        plan = Plan(Scale.NONE, LBFGS(), None, 0)
        return cls(objective, Trace.of(plan, point[None], objective.values(point[None])))

    @property
    def point(self) -> Array:
        return np.asarray(self.trace.path[-1])

    @cached
    def gradient(self) -> Array:
        return self.objective.value_and_grad(self.point)[1]

    @cached
    def is_random(self) -> bool:
        return is_random(self.objective.value, self.point, self.objective.precision)

    @cached
    def sizes(self) -> Array:
        """A guess at each parameter's scale."""
        return sizes_at(self.point, np.abs(self._moves).max(axis=0))

    @cached
    def curvature(self) -> Curvature | None:
        return curvature.measure(self.objective, self.point, self.sizes)

    @cached
    def rounding(self) -> tuple[float, Array]:
        """How much the value and the gradient change as the point's last digits do."""
        value, precision = self.trace.losses[-1], self.objective.precision
        signs = np.random.default_rng(0).choice([-4, -2, 2, 4], (6, len(self.point)))
        nearby = [self.objective.value_and_grad(self.point * (1 + precision * s)) for s in signs]
        values, gradients = map(np.array, zip(*nearby, strict=True))
        noise = 4 * precision * abs(value) + np.nan_to_num(np.abs(values - value).max())
        return float(noise), np.nan_to_num(np.abs(gradients - self.gradient).max(axis=0))

    @cached
    @np.errstate(all="ignore")
    def is_falling(self) -> bool:
        """Whether going on as the run went gains more than a negligible share of its whole fall.

        That rules out a minimum in a few calls, where the curvature takes some for each parameter.
        """
        path, losses = self.trace.path, self.trace.losses
        least = NEGLIGIBLE * abs(losses[0] - losses[-1]) + 100 * self.rounding[0]
        moves = (self.point - path[-1 - back] for back in (100, 10, 1) if back < len(path))
        # The slope must promise the gain, or the lower value may be that of another basin.
        ahead = (self.point + move for move in moves if -self.gradient @ move > least)
        return any(self.objective.value(point) < losses[-1] - least for point in ahead)

    @cached
    @np.errstate(all="ignore")
    def doubt(self) -> Doubt | None:
        if self.is_random:
            return Doubt.RANDOM
        measured = self.curvature
        if not measured or not np.isfinite(self.gradient).all():
            return Doubt.CORNER
        if self.is_falling or self.shortfall > 1 or self.gradient[measured.diagonal == 0].any():
            return Doubt.FAR
        is_downward = measured.eigenvalues[0] < -max(10 * measured.error, 1e-3)
        if is_downward and self._doubt_along(0) is Doubt.FAR:
            return Doubt.SADDLE
        if not measured.is_complete or measured.error > 0.03:
            return Doubt.UNMEASURED
        if not measured.diagonal.all():
            return Doubt.FLAT
        axes = np.arange(len(measured.eigenvalues))
        probed = axes[(axes < PROBED) | (axes >= len(axes) - PROBED)]
        doubts = set(map(self._doubt_along, probed))
        return next((doubt for doubt in Doubt if doubt in doubts), None)

    @cached
    def newton_step(self) -> Array:
        """Along each eigenvector, with every curvature taken as upward."""
        return -self._measured.eigenvectors @ (self.gradient / self._measured.scale) / self._upward

    @cached
    @np.errstate(all="ignore")
    def shortfall(self) -> float:
        """The Newton step over a negligible one, where that ratio is worst."""
        vectors, scale, step = self._measured.eigenvectors, self._measured.scale, self.newton_step
        move, decrement = step @ vectors, self._upward @ step**2
        # A run that began at the minimum has come no way, so there the sizes themselves serve.
        is_tiny = np.all(np.abs(move) <= 1e-8 * scale * np.abs(self.point))
        if is_tiny and decrement <= 1e-10 * abs(self.trace.losses[-1]):
            return 0.0
        noise = np.abs(vectors) @ (self.rounding[1] / scale)
        noise = (2 * noise + self._measured.error * np.linalg.norm(step)) / self._upward
        along_axes = np.abs(step) / (NEGLIGIBLE * self._extents + noise)
        extents = np.abs(self._moves).max(axis=0) * scale
        along_parameters = np.abs(move) / (NEGLIGIBLE * extents + noise @ np.abs(vectors))
        return float(np.nan_to_num(np.concatenate([along_axes, along_parameters])).max())

    def _doubt_along(self, axis: int) -> Doubt | None:
        direction = self._measured.eigenvectors[axis] / self._measured.scale
        value, rounding, upward = self.trace.losses[-1], self.rounding[0], self._upward[axis]

        def rise(h: float) -> float:
            """To the lower side. Beyond the function's domain, it counts as high."""
            sides = self.objective.values(self.point + np.outer([h, -h], direction))
            return float(np.nan_to_num(sides, nan=np.inf).min() - value)

        if self._measured.is_flat[axis]:
            falls, flat = self._upward * self.newton_step**2, self._measured.is_flat
            lengths = np.geomspace(1e-4, 1, 5) / np.abs(direction / self.sizes).max()
            rises = np.array([rise(h) for h in lengths])
            ahead, behind = (self._settled(s * lengths[-2] * direction) for s in (1, -1))
            floors = self.objective.values(self.point + np.array([ahead, behind])) - value
            if np.nanmin([*rises, *floors]) < -2 * falls.sum() - 100 * rounding:
                return Doubt.FAR
            # A straight line leaves a bent valley of minima, as of a product, on both sides.
            is_walled = (rises > 10 * upward * lengths**2 + 100 * rounding).any()
            gain = self.objective.precision**2 * (self.trace.losses[0] - value)
            is_level = falls[axis] <= falls[~flat].sum() + 100 * rounding + gain
            return None if (is_walled and is_level) or self._is_unused(ahead) else Doubt.FLAT
        shortest = max(10 * abs(self.newton_step[axis]), np.sqrt(200 * rounding / upward))
        h = float(max(shortest, 100 * NEGLIGIBLE * self._extents[axis]))
        h = float(h or NEGLIGIBLE / np.abs(direction / self.sizes).max())
        # A function that rounds coarsely needs a longer step, and a narrow basin a shorter one.
        first = rise(h)
        others = [100 * h] if abs(first) <= rounding else [max(h / 100, shortest), shortest]
        return None if first > rounding or any(rise(h) > rounding for h in others) else Doubt.LOWER

    def _settled(self, move: Array) -> Array:
        """A move along a valley, brought back down to its floor by a Newton step."""
        is_curved = ~self._measured.is_flat
        axes = self._measured.eigenvectors[is_curved] / self._measured.scale
        change = self.objective.value_and_grad(self.point + move)[1] - self.gradient
        return np.asarray(move - (axes @ change / self._upward[is_curved]) @ axes)

    def _is_unused(self, move: Array) -> bool:
        """Whether the function had no slope this way at the start, as with collinear columns."""
        start, scale = self.objective.value_and_grad(self.trace.path[0])[1], self._measured.scale
        size = np.linalg.norm(start / scale) * np.linalg.norm(move * scale)
        # With only some of the axes known, a move keeps the error of its direction.
        error = self._measured.error if len(self._measured.eigenvalues) < len(move) else 0.0
        return bool(abs(start @ move) < max(1e-11, 10 * self.objective.precision, error) * size)

    @property
    def _measured(self) -> Curvature:
        assert self.curvature
        return self.curvature

    @property
    def _upward(self) -> Array:
        return np.maximum(np.abs(self._measured.eigenvalues), self._measured.error)

    @cached
    def _moves(self) -> Array:
        """The ways from the last point back to earlier ones that were no higher than the start.

        The first tenth of the run counts for less, so that a distant start excuses little.
        """
        path, losses = self.trace.path, self.trace.losses
        entries = np.unique(np.geomspace(1, len(path), 60).astype(int)) - 1
        entries = entries[losses[entries] <= losses[0]]
        weights = np.where(entries < len(path) // 10, 1e-3, 1.0)
        return np.asarray((path[entries] - self.point) * weights[:, None])

    @cached
    def _extents(self) -> Array:
        """How far the run has come along each eigenvector."""
        moves = (self._moves * self._measured.scale) @ self._measured.eigenvectors.T
        return np.asarray(np.abs(moves).max(axis=0))


def sizes_at(point: Array, moves: Array | float = 0.0) -> Array:
    sizes = np.maximum(np.abs(point), moves)
    return np.where(sizes > 0, sizes, 1.0)
