"""Judging a descent on a function of which nothing is known but its values and gradients."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.arrays import EPS, Array
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis import lanczos
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.following import ValueAndGrad
from slopewise.engine.models.linear import TOLERANCE

PROBES = 50  # Each costs two gradients.


@dataclass(frozen=True)
class Surroundings:
    """The bowl that matches a function at a point."""

    steepest: float
    flattest: float
    #: How far the bowl's bottom lies below the point.
    excess: float

    @property
    def is_saddle(self) -> bool:
        return self.flattest < -1e-6 * abs(self.steepest)


@np.errstate(all="ignore")
def survey(function: ValueAndGrad, point: Array, precision: float) -> Surroundings | None:
    """Probe the curvature at a point by differences of gradients; None if they are not finite."""
    nudge = precision ** (1 / 3) * (float(np.abs(point).max()) or 1.0)
    nudge = max(nudge, precision ** (1 / 2))

    def times_hessian(direction: Array) -> Array:
        ahead, behind = (function(point + side * nudge * direction)[1] for side in (1, -1))
        if not np.isfinite(ahead - behind).all():
            raise FloatingPointError
        return (ahead - behind) / float(2 * nudge)

    gradient = function(point)[1]
    try:
        anywhere = np.random.default_rng(0).standard_normal(len(point))
        extremes, _ = lanczos.curvatures(times_hessian, anywhere, PROBES)
        excess = 0.0
        if gradient.any():
            curvatures, shares = lanczos.curvatures(times_hessian, gradient, PROBES)
            floor = EPS * np.abs(curvatures).max()
            excess = (
                gradient @ gradient * (shares / np.maximum(np.abs(curvatures), floor)).sum() / 2
            )
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    return Surroundings(float(extremes[-1]), float(extremes[0]), float(excess))


def judge(trace: Trace, around: Surroundings | None, precision: float) -> Outcome:
    """Converged means that what is left to gain nearby is nothing beside what was gained."""
    first, last, lowest = trace.losses[0], trace.losses[-1], trace.losses.min()
    rounding = 8 * precision * abs(last)
    if trace.overflowed:
        return Outcome.DIVERGED
    # A function's scale is unknown, so a huge first fall must not excuse an unfinished tail:
    # the gain is measured from where the run stood after its first tenth.
    gain = max(abs(trace.losses[len(trace.losses) // 10] - last), TOLERANCE * abs(first - last))
    if around and not around.is_saddle and around.excess <= 1e-8 * gain + rounding:
        return Outcome.CONVERGED
    is_highest = last >= trace.losses.max() and last - first > max(first - lowest, rounding)
    return Outcome.DIVERGED if is_highest else Outcome.UNFINISHED
