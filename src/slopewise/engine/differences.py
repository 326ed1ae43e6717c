"""Finite differences that know their own error, and the mistakes that they reveal."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopewise.engine.arrays import EPS, Array

SHRINK = 4.0
TRIES = 24  # Nudges from about the size of the number down to 1e-14 of it.


class Mistake(StrEnum):
    WRONG_SIGN = "wrong_sign"
    CONSTANT_FACTOR = "constant_factor"
    WRONG_SHAPE = "wrong_shape"
    WRONG_COMPONENTS = "wrong_components"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, eq=False)
class Slopes:
    """Measured partial derivatives, each good to within its `error`."""

    values: Array
    errors: Array

    def disagree(self, claimed: Array) -> Array:
        return ~(np.abs(claimed - self.values) <= self.errors) & np.isfinite(self.errors)


@np.errstate(all="ignore")
def measure(f: Callable[[Array], float], at: Array, precision: float) -> Slopes:
    """Measure each partial derivative of `f`, whose values have this relative rounding error."""
    centre = f(at.copy())
    values, errors = np.array([_partial(f, at, i, centre, precision) for i in range(at.size)]).T
    return Slopes(values, errors + max(1e-6, 100 * precision) * np.abs(values))


def _partial(
    f: Callable[[Array], float], at: Array, index: int, centre: float, precision: float
) -> tuple[float, float]:
    """Try ever smaller nudges, and trust the one that agrees best with its neighbours.

    No one nudge suits every function: a large one sees the curve and a small one sees rounding.
    """
    size = abs(float(at.flat[index]))
    nudge, smallest = 0.37 * max(size, 1.0), max(4 * np.finfo(at.dtype).eps * size, 1e-300)
    rows = []
    for _ in range(TRIES + (int(-np.log(size) / np.log(SHRINK)) if 1e-30 < size < 1 else 0)):
        ahead, behind = at.copy(), at.copy()
        ahead.flat[index] += nudge
        behind.flat[index] -= nudge
        width = float(ahead.flat[index]) - float(behind.flat[index])
        rows.append((f(ahead), f(behind), width))
        if (nudge := nudge / SHRINK) < smallest:
            break
    above, below, widths = np.array(rows).T
    slopes = (above - below) / widths
    # At a corner the two sides differ however small the nudge, and any slope between them is fair.
    corners = np.abs(above + below - 2 * centre) / widths
    rounding = 4 * precision * np.maximum(np.abs(above), np.abs(below)) / widths
    changes = np.abs(np.diff(slopes))
    # Noise grows as nudges shrink. Scaling it back up keeps a lucky agreement from being trusted,
    # and covers a function that rounds worse than its type suggests.
    noise = np.nanmax(np.append((changes * widths[1:])[-4:], 0)) / widths
    errors = 3 * np.maximum(changes[:-1], changes[1:]) + (rounding + 2 * noise)[1:-1]
    errors += 2 * np.maximum(corners[2:] - corners[1:-1] / SHRINK, 0)
    # A function that has stopped answering to the nudge says nothing about its slope.
    is_deaf = (above == centre) & (below == centre)
    if not is_deaf.all():
        errors[is_deaf[2:] & (np.cumsum(~is_deaf)[2:] > 0) & (slopes[:-2] != 0)] = np.inf
        errors[is_deaf[:-2]] = np.inf
    best = int(np.where(np.isnan(errors), np.inf, errors).argmin())
    return float(slopes[best + 1]), float(errors[best]) + EPS * abs(float(slopes[best + 1]))


def blame(slopes: Slopes, claimed: Array) -> tuple[Mistake | None, float | None]:
    """Name what is wrong with a claimed gradient, with its ratio to the true one if that is fixed."""
    if not slopes.disagree(claimed).any():
        return None, None
    clarity = np.nan_to_num(np.abs(slopes.values) / (slopes.errors + 1e-300))
    clearest = int(clarity.argmax())
    factor = float(claimed[clearest] / slopes.values[clearest]) if clarity[clearest] > 10 else 0.0
    if not factor or not np.isfinite(factor):
        return Mistake.WRONG_COMPONENTS, None
    blurred = Slopes(slopes.values, slopes.errors + np.abs(slopes.values) / clarity[clearest])
    if blurred.disagree(claimed / factor).any():
        return Mistake.WRONG_COMPONENTS, None
    # The usual slips give 2, n, their product or their reciprocals: all whole numbers or halves.
    size = max(abs(factor), 1 / abs(factor))
    if abs(round(2 * size) / (2 * size) - 1) <= 2 / clarity[clearest]:
        size = round(2 * size) / 2
        factor = float(np.copysign(size if abs(factor) > 1 else 1 / size, factor))
    return Mistake.WRONG_SIGN if factor == -1 else Mistake.CONSTANT_FACTOR, factor
