"""Finite differences that know their own error, and the mistakes that they reveal."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopewise.engine.arrays import Array, Indices

AGREEMENT = 1e-6  # A smaller slip, relatively, passes.
GROWTH = 4.3  # The ratio between nudges. It is not round, so that neither are the values.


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

    def disagree(self, claimed: Array) -> Indices:
        return ~(np.abs(claimed - self.values) <= self.errors) & np.isfinite(self.errors)


@np.errstate(all="ignore")
def measure(f: Callable[[Array], float], at: Array, precision: float, claimed: Array) -> Slopes:
    """Measure each partial derivative of `f`, whose type has this relative rounding error.

    One difference confirms most right components, since a wrong one does not match it to six
    digits by chance. Only the rest are studied closely, unless one of them proves wrong.
    """
    values = np.array([_glance(f, at, index, precision) for index in range(at.size)])
    errors = AGREEMENT * np.abs(values)
    doubtful = np.flatnonzero(~(np.abs(claimed - values) < errors))
    if len(doubtful):
        values[doubtful], errors[doubtful] = _study(f, at, doubtful, precision)
    if len(doubtful) < at.size and Slopes(values, errors).disagree(claimed).any():
        values, errors = _study(f, at, np.arange(at.size), precision)
    return Slopes(values, errors)


def _glance(f: Callable[[Array], float], at: Array, index: int, precision: float) -> float:
    nudge = precision ** (1 / 3) * (abs(float(at.flat[index])) or 1.0)
    ahead, behind, width = _around(f, at, index, nudge)
    return (ahead - behind) / width if width else np.nan


def _study(
    f: Callable[[Array], float], at: Array, indices: Indices, precision: float
) -> tuple[Array, Array]:
    """These slopes and their errors, from nudges of every size."""
    centre = f(at.copy())
    probes = [_probe(f, at, index) for index in indices]
    values = np.concatenate([probe[:2].ravel() for probe in probes])
    values = np.unique(values[np.isfinite(values) & (values != 0) & (values != centre)])
    # A function may round far worse than its type suggests, which shows in the values it takes.
    if len(values) > 2 and (values == values.astype(np.float32)).all():
        precision = max(precision, float(np.finfo(np.float32).eps))
    noise = max(_grain(values), *(_jitter(probe, centre) for probe in probes))
    slopes, errors = np.array([_slope(probe, centre, precision, noise) for probe in probes]).T
    return slopes, errors + max(AGREEMENT, 100 * precision) * np.abs(slopes)


def _probe(f: Callable[[Array], float], at: Array, index: int) -> Array:
    """Rows of values ahead, values behind and widths, from the finest nudge to the coarsest."""
    size = abs(float(at.flat[index]))
    nudge = max(4.1 * float(np.finfo(at.dtype).eps), 1e-13) * (max(size, 1e-20) if size else 1e-3)
    columns = []
    while nudge < max(size, 1.0):
        columns.append(_around(f, at, index, nudge))
        nudge *= GROWTH
    return np.array(columns).T


def _around(
    f: Callable[[Array], float], at: Array, index: int, nudge: float
) -> tuple[float, float, float]:
    """The values ahead and behind, and how far apart the two points are once rounded."""
    ahead, behind = at.copy(), at.copy()
    ahead.flat[index] += nudge
    behind.flat[index] -= nudge
    width = float(ahead.flat[index]) - float(behind.flat[index])
    return f(ahead), f(behind), width


def _grain(values: Array) -> float:
    """The largest power of two that divides every value."""
    if len(values) <= 2:
        return 0.0
    fractions, exponents = np.frexp(values)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return float(np.ldexp((digits & -digits).astype(float), exponents - 53).min())


def _jitter(probe: Array, centre: float) -> float:
    """The raggedness of the values at the finest nudges that change them at all."""
    ahead, behind, _ = probe
    moved = np.flatnonzero(np.isfinite(ahead + behind) & ((ahead != centre) | (behind != centre)))
    bends = np.abs(ahead + behind - 2 * centre)[moved[:2]]
    # A large first change is no rounding: it is the end of a flat stretch, as in a dead ReLU.
    return float(bends[bends < 1e-5 * abs(centre)].max(initial=0))


def _slope(probe: Array, centre: float, precision: float, noise: float) -> tuple[float, float]:
    """The slope at the coarsest nudge that agrees with all finer ones, and its error.

    No one nudge suits every function: a fine one sees rounding, and a coarse one sees the curve.
    """
    ahead, behind, widths = probe
    slopes = (ahead - behind) / widths
    sizes = np.maximum(np.maximum(np.abs(ahead), np.abs(behind)), abs(centre))
    blurs = 2 * (precision * sizes + noise) / widths
    agrees = np.maximum.accumulate(slopes - blurs) <= np.minimum.accumulate(slopes + blurs)
    best = int(np.where(agrees, blurs, np.inf)[1:].argmin()) + 1
    # At a corner the two sides differ however fine the nudge, and any slope between them is fair.
    corners = np.abs(ahead + behind - 2 * centre) / widths
    corner = 2 * max(corners[best - 1] - corners[best] / GROWTH, 0)
    spread = abs(slopes[best] - slopes[best - 1])
    return float(slopes[best]), float(spread + 2 * blurs[best - 1] + corner)


def blame(slopes: Slopes, claimed: Array) -> tuple[Mistake | None, float | None]:
    """Name what is wrong with a claimed gradient, and its ratio to the true one if fixed."""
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
