"""Finite differences that know their own error, and the mistakes that they reveal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from slopewise.engine.arrays import Array, Indices, T

AGREEMENT = 1e-6  # A smaller slip, relatively, passes.
GROWTH = 4.3  # The ratio between step sizes. It is not round, so that neither are the values.
REPEATS = 12  # A random function seldom gives the same value so many times.

Function = Callable[[Array], float]


class Mistake(StrEnum):
    WRONG_SIGN = "wrong_sign"
    CONSTANT_FACTOR = "constant_factor"
    WRONG_SHAPE = "wrong_shape"
    WRONG_COMPONENTS = "wrong_components"
    INCONCLUSIVE = "inconclusive"

    __repr__ = str.__repr__


@dataclass(frozen=True, eq=False)
class Comparison:
    """A claimed gradient against the measured one, which is NaN where the function is."""

    mistake: Mistake | None
    claimed: Array
    measured: Array
    #: The claimed gradient over the true one, if that is the same in every component.
    factor: float | None = None
    components: tuple[int, ...] = ()
    #: Why it is inconclusive: the function is "random", or its values are too "coarse".
    reason: str | None = None
    #: The claimed slope minus the true one, if one component is off and by a constant.
    offset: float | None = None


@dataclass(frozen=True, eq=False)
class _Slopes:
    """Measured partial derivatives, each good to within its `error`."""

    values: Array
    errors: Array
    #: The jump between neighbouring values of a function that rounds them, or else zero.
    quantum: float = 0.0

    def disagree(self, claimed: Array) -> Indices:
        return ~(np.abs(claimed - self.values) <= self.errors) & np.isfinite(self.errors)


@np.errstate(all="ignore")
def compare(
    f: Function, grad: Callable[[Array], Array], at: Array, precision: float, noise: float = 0.0
) -> Comparison:
    """Check the gradient of `f`, whose type has this relative rounding error, at a flat point.

    `noise` is any further error that its values are known to have.
    """
    found = _compare(f, at, grad(at), precision, noise)
    if len(found.components) != 1 or not found.mistake:
        return found
    # Any one number is a multiple of any other, so a second point must show the same slip.
    other = (at * 1.13 + 0.07 * (at == 0)).astype(at.dtype)
    again, index = _compare(f, other, grad(other), precision, noise), found.components[0]
    if found.factor and again.factor and math.isclose(found.factor, again.factor, rel_tol=1e-2):
        return found
    offsets = [float((each.claimed - each.measured)[index]) for each in (found, again)]
    offset = offsets[0] if math.isclose(*offsets, rel_tol=1e-4) else None
    return replace(found, mistake=Mistake.WRONG_COMPONENTS, factor=None, offset=offset)


def _compare(f: Function, at: Array, claimed: Array, precision: float, noise: float) -> Comparison:
    """One difference confirms most right components, since a wrong one does not match it to six
    digits by chance. Only the rest are studied closely, unless one of them proves wrong.
    """
    values, sizes = np.full(at.size, np.nan), np.abs(np.where(at == 0, 1.0, at), dtype=float)
    # A component that is merely close to zero needs the step that suits the others.
    for steps in precision ** (1 / 3) * np.array([sizes, np.maximum(sizes, sizes.mean())]):
        for index in _doubtful(claimed, values).tolist():
            ahead, behind, width = around(f, at, index, steps[index])
            values[index] = np.divide(ahead - behind, width)
    if not len(doubtful := _doubtful(claimed, values)):
        return Comparison(None, claimed, values)
    errors = AGREEMENT * np.abs(values)
    if is_random(f, at, precision):
        return Comparison(Mistake.INCONCLUSIVE, claimed, values, reason="random")
    slopes = _study(f, at, doubtful, precision, noise)
    if len(doubtful) < at.size and slopes.disagree(claimed[doubtful]).any():
        slopes, doubtful = _study(f, at, np.arange(at.size), precision, noise), np.arange(at.size)
    values[doubtful], errors[doubtful] = slopes.values, slopes.errors
    values[~np.isfinite(errors)] = np.nan
    slopes = _Slopes(values, errors, slopes.quantum)
    # If rounding hides every slope, any gradient would pass. If it hides every change, none would.
    is_hidden = slopes.quantum > 1e3 * precision * abs(f(at)) or not values.any()
    is_refuted = values.any() and slopes.disagree(claimed).any()
    is_shown = is_refuted or (errors < np.abs(values) / 4).any()
    if is_hidden and claimed.any() and not is_shown:
        return Comparison(Mistake.INCONCLUSIVE, claimed, values, reason="coarse")
    mistake, factor = _blame(slopes, claimed)
    wrong = tuple(np.flatnonzero(slopes.disagree(claimed)).tolist())
    return Comparison(mistake, claimed, values, factor, wrong)


def _doubtful(claimed: Array, measured: Array) -> Indices:
    return np.flatnonzero(~(np.abs(claimed - measured) < AGREEMENT * np.abs(measured)))


def is_random(f: Function, at: Array, precision: float) -> bool:
    """Whether its values at one point differ by more than adding in another order explains."""
    values = [f(at) for _ in range(REPEATS)]
    return bool(np.ptp(values) > 100 * precision * np.abs(values).max())


def _study(f: Function, at: Array, indices: Indices, precision: float, noise: float) -> _Slopes:
    """These slopes and their errors, from steps of every size."""
    centre = f(at)
    probes = [_probe(f, at, index) for index in indices]
    values = np.concatenate([probe[:2].ravel() for probe in probes])
    values = np.unique(values[np.isfinite(values) & (values != 0) & (values != centre)])
    # A function may round far worse than its type suggests, which shows in the values it takes.
    if len(values) > 2 and (values == values.astype(np.float32)).all():
        precision = max(precision, float(np.finfo(np.float32).eps))
    pairs = zip(indices, probes, strict=True)
    quantum = max(_quantum(f, at, index, probe, centre) for index, probe in pairs)
    jitter = max(_jitter(probe, centre) for probe in probes)
    noise = max(noise, quantum, jitter, _common_power_of_two(values))
    slopes, errors = np.array([_slope(probe, centre, precision, noise) for probe in probes]).T
    return _Slopes(slopes, errors + max(AGREEMENT, 100 * precision) * np.abs(slopes), quantum)


def _probe(f: Function, at: Array, index: int) -> Array:
    """Rows of values ahead, values behind and widths, from the finest step to the coarsest."""
    size = abs(float(at[index]))
    h = max(4.1 * float(np.finfo(at.dtype).eps), 1e-13) * (max(size, 1e-20) if size else 1e-3)
    columns = []
    while h < max(size, 1.0):
        columns.append(around(f, at, index, h))
        h *= GROWTH
    return np.array(columns).T


def around(f: Callable[[Array], T], at: Array, index: int, h: float) -> tuple[T, T, float]:
    """The values ahead and behind, and how far apart the two points are once rounded."""
    ahead, behind = at.copy(), at.copy()
    ahead[index] += h
    behind[index] -= h
    width = float(ahead[index]) - float(behind[index])
    return f(ahead), f(behind), width


def _common_power_of_two(values: Array) -> float:
    """The largest that divides every value. Cancellation leaves it far above their last digit."""
    if len(values) <= 2:
        return 0.0
    fractions, exponents = np.frexp(values)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return float(np.ldexp((digits & -digits).astype(float), exponents - 53).min())


def _quantum(f: Function, at: Array, index: int, probe: Array, centre: float) -> float:
    """The jump with which the value first leaves `centre`, if the finest steps leave it there.

    Bisection tells rounding, which jumps, from the end of a flat stretch, which does not.
    """
    changed = np.isfinite(probe[:2]) & (probe[:2] != centre)
    first = int(changed.any(axis=0).argmax())
    if not first:
        return 0.0
    side = int(changed[:, first].argmax())
    inner, outer, jump = probe[2, first - 1] / 2, probe[2, first] / 2, probe[side, first] - centre
    for _ in range(20):
        middle, moved = (inner + outer) / 2, at.copy()
        moved[index] += -middle if side else middle
        if (value := f(moved)) == centre:
            inner = middle
        else:
            outer, jump = middle, value - centre
    return float(np.nan_to_num(abs(jump)))


def _jitter(probe: Array, centre: float) -> float:
    """The raggedness of the values at the finest steps that change them at all."""
    ahead, behind, _ = probe
    moved = np.flatnonzero(np.isfinite(ahead + behind) & ((ahead != centre) | (behind != centre)))
    second_differences = np.abs(ahead + behind - 2 * centre)[moved[:2]]
    # A large first change is no rounding: it is the end of a flat stretch, as in a dead ReLU.
    return float(second_differences[second_differences < 1e-5 * abs(centre)].max(initial=0))


def _slope(probe: Array, centre: float, precision: float, noise: float) -> tuple[float, float]:
    """The slope at the coarsest step that agrees with all finer ones, and its error.

    No step suits every function: a fine one sees rounding, and a coarse one sees the curve.
    """
    ahead, behind, widths = probe
    slopes = (ahead - behind) / widths
    sizes = np.maximum(np.maximum(np.abs(ahead), np.abs(behind)), abs(centre))
    rounding = 2 * (precision * sizes + noise) / widths
    agrees = np.maximum.accumulate(slopes - rounding) <= np.minimum.accumulate(slopes + rounding)
    best = int(np.where(agrees, rounding, np.inf)[1:].argmin()) + 1
    # At a corner the two sides differ however fine the step, and any slope between them is fair.
    corners = np.abs(ahead + behind - 2 * centre) / widths
    corner = 2 * max(corners[best - 1] - corners[best] / GROWTH, 0)
    spread = abs(slopes[best] - slopes[best - 1])
    return float(slopes[best]), float(spread + 2 * rounding[best - 1] + corner)


def _blame(slopes: _Slopes, claimed: Array) -> tuple[Mistake | None, float | None]:
    """Name what is wrong with a claimed gradient, and its ratio to the true one if fixed."""
    if not slopes.disagree(claimed).any():
        return None, None
    signal = np.nan_to_num(np.abs(slopes.values) / (slopes.errors + 1e-300))
    clearest = int(signal.argmax())
    factor = float(claimed[clearest] / slopes.values[clearest]) if signal[clearest] > 10 else 0.0
    if not factor or not np.isfinite(factor):
        return Mistake.WRONG_COMPONENTS, None
    widened = _Slopes(slopes.values, slopes.errors + np.abs(slopes.values) / signal[clearest])
    if widened.disagree(claimed / factor).any():
        return Mistake.WRONG_COMPONENTS, None
    # The usual slips give 2, n, their product or their reciprocals: all whole numbers or halves.
    size = max(abs(factor), 1 / abs(factor))
    if abs(round(2 * size) / (2 * size) - 1) <= 2 / signal[clearest]:
        size = round(2 * size) / 2
        factor = float(np.copysign(size if abs(factor) > 1 else 1 / size, factor))
    return Mistake.WRONG_SIGN if factor == -1 else Mistake.CONSTANT_FACTOR, factor
