"""What a recorded history shows, with no further call of the function that made it.

Losses alone show the shape of the curve, never its cause. With the points and the gradients too,
each step tests the gradient against the change in the loss, and measures the curvature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.diagnosis.automatic import tidy
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.loss_curve import LossCurve

#: A change must be this many roundings large to be measured.
ROUNDINGS = 1000
TOPIC = "history"


class Series(NamedTuple):
    #: The step or epoch of each value.
    times: Array
    values: Array


class Steps:
    """The moves between recorded points, with the loss and the gradient at both ends of each."""

    def __init__(self, losses: Array, path: Array, gradients: Array) -> None:
        moves, changes = np.diff(path, axis=0), np.diff(losses)
        is_finite = np.isfinite(losses**2 + _dot(path, path) + _dot(gradients, gradients))
        is_large = np.linalg.norm(moves, axis=1) > _rounding(path) * np.abs(path[1:]).max(1)
        is_large &= np.abs(changes) > _rounding(losses) * np.abs(losses[1:])
        kept = is_finite[1:] & is_finite[:-1] & is_large
        self.first = int(kept.argmax())
        self.moves, self.changes = moves[kept], changes[kept]
        self.before, self.after = gradients[:-1][kept], gradients[1:][kept]

    @cached
    def shares(self) -> Array:
        """Each parameter's share of the change in the loss, by the trapezoid rule."""
        return np.asarray((self.before + self.after) / 2 * self.moves)

    @cached
    def factor(self) -> float | None:
        """How many times the true gradient the recorded one is, if that is one steady number."""
        ratios = self.shares.sum(1) / self.changes
        # The rule is exact for a quadratic, and otherwise only where the slope changes little.
        is_short = np.abs(_dot(self.after - self.before, self.moves)) < np.abs(self.shares.sum(1))
        return _steady(ratios, 1e-3) or _steady(ratios[is_short], 0.05)

    @cached
    def factors(self) -> Array | None:
        """The same for each parameter, where the steps determine them all."""
        steps, size = self.shares.shape
        if not 1 < size <= min(steps / 3, 100):
            return None
        shares = self.shares / self.changes[:, None]
        inverses, _, _, spectrum = np.linalg.lstsq(shares, np.ones(steps))
        misfit = np.linalg.norm(shares @ inverses - 1)
        is_sure = misfit < 1e-3 and misfit + 1e-12 * spectrum[0] < 0.01 * spectrum[-1]
        return 1 / inverses if is_sure else None

    @property
    def wrong_components(self) -> list[int]:
        if self.factors is None or np.ptp(self.factors) < 0.1:
            return []
        return [index for index, factor in enumerate(self.factors) if not _is_one(factor)]

    @property
    def is_right(self) -> bool:
        return _is_one(self.factor) and not self.wrong_components

    @cached
    def cosine(self) -> float:
        """How nearly a typical move lies along its gradient."""
        lengths = np.linalg.norm(self.moves, axis=1) * np.linalg.norm(self.before, axis=1)
        cosines = np.abs(_dot(self.moves, self.before)) / lengths
        return float(np.median(cosines)) if len(cosines) else 0.0

    @cached
    def rate(self) -> float | None:
        """The rate of plain gradient descent, if that is what took the steps."""
        rates = -_dot(self.moves, self.before) / _dot(self.before, self.before)
        return _steady(rates, 0.01) if self.cosine > 0.999 else None

    @cached
    def limit(self) -> float | None:
        """2 over the largest curvature along the steps. The true limit may be lower."""
        turns = self.after - self.before
        curvatures = np.linalg.norm(turns, axis=1) / np.linalg.norm(self.moves, axis=1)
        upward = curvatures[_dot(turns, self.moves) > 0]
        return 2 / float(upward.max()) if len(upward) else None


@dataclass(frozen=True, eq=False)
class History:
    losses: Series
    validation: Series | None = None
    path: Array | None = None
    gradients: Array | None = None
    #: The names of the parameters.
    names: Sequence[str] = ()

    @cached
    def curve(self) -> LossCurve:
        return LossCurve(self.losses.values)

    @cached
    @np.errstate(all="ignore")
    def steps(self) -> Steps | None:
        """Many loops record the point after its update, beside the loss from before it."""
        losses, path, gradients = self.losses.values, self.path, self.gradients
        if path is None or gradients is None or len(losses) < 4:
            return None
        readings = Steps(losses, path, gradients), Steps(losses[1:], path[:-1], gradients[1:])
        return max(readings, key=lambda each: (each.is_right, each.cosine))

    @property
    def has_steps(self) -> bool:
        return self.path is not None and self.gradients is not None

    @property
    def has_right_gradient(self) -> bool:
        return self.steps is not None and self.steps.is_right

    @np.errstate(all="ignore")
    def findings(self) -> list[Finding]:
        """A cause that the steps prove comes in place of the shape that it gives the curve."""
        found = self._mistake() or self._rate() or self._zigzag() or self._shape()
        return [each for each in (found, self._overfit()) if each]

    def _mistake(self) -> Finding | None:
        if (steps := self.steps) is None:
            return None
        if (wrong := steps.wrong_components) and steps.factors is not None:
            claimed = float(steps.before[0, wrong[0]])
            measured = claimed / _snapped(steps.factors[wrong[0]])
            slopes = {"step": steps.first, "claimed": claimed, "measured": measured}
            names = [self.names[index] for index in wrong]
            return Finding(Code.WRONG_GRADIENT, "wrong_components", names, slopes, {})
        if steps.factor and not _is_one(steps.factor):
            factor = _snapped(steps.factor)
            cause = "wrong_sign" if factor == -1 else "constant_factor"
            slip = {"step": steps.first, "factor": factor, "offset": None}
            return Finding(Code.WRONG_GRADIENT, cause, [], slip, {})
        if steps.factor and steps.rate and steps.rate < 0:
            return _finding(Code.WRONG_SIGN, "ascent", lr=-steps.rate)
        return None

    def _rate(self) -> Finding | None:
        steps, curve = self.steps, self.curve
        if not (steps and steps.rate and steps.limit and steps.rate > 0):
            return None
        numbers = {"lr": float(f"{steps.rate:.6g}"), "limit": steps.limit}
        remedy = {"lr": tidy(steps.limit / 2, down=True)}
        is_bouncing = np.mean(_dot(steps.before, steps.after)[-10:] < 0) > 0.8 and curve.is_stuck
        if steps.rate > 0.98 * steps.limit and (curve.end > curve.start or is_bouncing):
            return Finding(Code.RATE_TOO_HIGH, "measured", [], numbers, remedy, TOPIC)
        if not (curve.is_crawling and self.has_right_gradient):
            return None
        if steps.rate < steps.limit / 20:
            return Finding(Code.CRAWLING, "low_rate", [], numbers, remedy, TOPIC)
        return Finding(Code.CRAWLING, "valley", [], numbers, {}, TOPIC)

    def _zigzag(self) -> Finding | None:
        """Either the points or the gradients alone can show that each step overshoots."""
        moves = self.gradients if self.path is None else np.diff(self.path, axis=0)
        if moves is None or not self.curve.is_growing:
            return None
        factor = _steady(_dot(moves[1:], moves[:-1])[:20] / _dot(moves[:-1], moves[:-1])[:20], 0.05)
        if factor is None or not factor < -1:
            return None
        return _finding(Code.RATE_TOO_HIGH, "zigzag", factor=-factor, divisor=1 - factor)

    def _shape(self) -> Finding | None:
        curve, (times, losses) = self.curve, self.losses
        if curve.is_growing:
            factor = _steady(curve.finite[-6:][1:] / curve.finite[-6:][:-1], 0.05)
            if factor and factor > 1.01:
                return _finding(Code.DIVERGING, "geometric", factor=factor)
            return _finding(Code.DIVERGING, "rising", first=curve.start, peak=curve.peak)
        if len(broken := np.flatnonzero(~np.isfinite(losses))):
            cause = "at_once" if broken[0] == 0 else "sudden"
            return _finding(Code.NOT_FINITE, cause, time=float(times[broken[0]]))
        if len(losses) < 8:
            return None
        if curve.is_crawling:
            return _finding(Code.CRAWLING, "steady", first=curve.start, last=curve.end)
        if not curve.is_falling and curve.is_stuck and not self._ends_level():
            cause = "constant" if np.ptp(losses) == 0 else "flat"
            return _finding(Code.PLATEAU, cause, last=curve.end)
        return None

    def _ends_level(self) -> bool:
        """Whether the gradient has all but vanished, so that there may be nothing left to gain."""
        if self.gradients is None:
            return False
        sizes = np.linalg.norm(self.gradients, axis=1)
        return bool(sizes[-1] < 1e-3 * sizes[0] and self.has_right_gradient)

    def _overfit(self) -> Finding | None:
        if self.validation is None or not np.isfinite(self.validation.values).all():
            return None
        times, values = self.validation
        best, held_out = int(values.argmin()), LossCurve(values)
        if len(values) - best <= 2 or not np.isfinite(self.losses.values).all():
            return None
        last = float(np.median(values[-max(3, len(values) // 10) :]))
        if last - values[best] < max(0.05 * abs(values[best]), 5 * held_out.noise):
            return None
        since = LossCurve(self.losses.values[self.losses.times >= times[best]]).finite
        if len(since) < 2 or since[len(since) // 2 :].mean() >= since[: len(since) // 2].mean():
            return None
        numbers = {"best": float(values[best]), "last": float(values[-1])}
        return _finding(Code.OVERFIT, "validation", time=float(times[best]), **numbers)


def _finding(code: Code, cause: str, **numbers: Any) -> Finding:
    return Finding(code, cause, [], numbers, {}, TOPIC)


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)  # type: ignore[no-any-return]


def _steady(values: NDArray[np.floating], tolerance: float) -> float | None:
    """The one number that nearly all of three or more values equal, if there is one."""
    if len(values) < 3:
        return None
    typical = float(np.median(values))
    return typical if np.mean(np.abs(values - typical) <= tolerance * abs(typical)) > 0.8 else None


def _snapped(factor: float) -> float:
    """A measured factor, without the digits that are only error."""
    usual = (each for each in (-2, -1, -0.5, 0.5, 2) if abs(factor / each - 1) < 0.05)
    return float(next(usual, f"{factor:.3g}"))


def _is_one(factor: float | None) -> bool:
    return factor is not None and abs(factor - 1) < 0.1


def _rounding(values: Array) -> float:
    """A history kept in single precision is known by its values."""
    is_single = np.array_equal(values, values.astype(np.float32), equal_nan=True)
    return ROUNDINGS * float(np.finfo(np.float32 if is_single else np.float64).eps)
