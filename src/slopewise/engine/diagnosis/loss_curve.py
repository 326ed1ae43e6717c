"""Measures of a recorded loss curve, which may be noisy."""

import math

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array


class LossCurve:
    """The measures leave out losses that are not finite."""

    def __init__(self, losses: Array) -> None:
        self.losses = losses
        self.finite = losses[np.isfinite(losses)]

    def until(self, step: int) -> "LossCurve":
        return LossCurve(self.losses[:step])

    @property
    def is_positive(self) -> bool:
        return len(self.finite) > 0 and self.finite[0] > 0 and self.finite.min() >= 0

    @cached
    def start(self) -> float:
        """The first loss or, if that was a lucky batch, the typical one of the first few."""
        first = self.finite[: 1 + min(len(self.finite) // 10, 20)]
        return float(first[0] if first.max() > 10 * abs(first[0]) else max(first[0], first.mean()))

    @cached
    def end(self) -> float:
        last = self.finite[-1 - len(self.finite) // 10 :]
        return float(last[-1] if self.is_smooth else np.median(last))

    @property
    def is_smooth(self) -> bool:
        """Whether its second half moves only one way."""
        changes = np.diff(self.finite[len(self.finite) // 2 :])
        return bool((changes <= 0).all() or (changes >= 0).all())

    @property
    def peak(self) -> float:
        return float(self.finite.max())

    @property
    def peak_step(self) -> int:
        return int(np.flatnonzero(self.losses == self.peak)[0]) + 1

    @cached
    def has_exploded(self) -> bool:
        if len(self.finite) < 2 or not self.is_positive:
            return False
        if not math.isfinite(self.losses[-1]):
            return bool(self.finite[-3:].max() > 10 * self.start)
        last = max(self.end, self.finite[-3:].min())
        return bool(last > 10 * self.start and last > self._early / 2)

    @property
    def _early(self) -> float:
        """A typical early loss, which is far above the first if that was a lucky batch."""
        return float(np.median(self.finite[: 1 + len(self.finite) // 10]))

    @cached
    def is_falling(self) -> bool:
        """Whether the last quarter lies below the one before it, by more than noise explains."""
        quarter = len(self.finite) // 4
        if quarter < 1:
            return bool(len(self.finite) > 1 and self.finite[-1] < self.finite[-2])
        fall = self._quarters[2] - self._quarters[3]
        # A fall that is dying away counts only while it is still worth having.
        least = (1e-9 if self._is_steady else 1e-3) * abs(self.end)
        return bool(fall > max(3 * self.noise * math.sqrt(2 / quarter), least))

    @property
    def is_growing(self) -> bool:
        """Whether it has exploded, or has risen clearly above its start."""
        if len(self.finite) < 3 or self.has_exploded:
            return self.has_exploded
        is_steady = len(self.finite) > 4 and (np.diff(self.finite[-10:]) > 0).all()
        rise = self.end - max(self.start, self._early)
        return bool(rise > 0 and (is_steady or rise > abs(self.start) + 3 * self.noise))

    @property
    def is_stuck(self) -> bool:
        """Whether it ends about where it began."""
        return abs(self.start - self.end) < 0.05 * abs(self.start) + 2 * self.noise / self._averaged

    @property
    def is_crawling(self) -> bool:
        """Whether it falls as fast at the end as halfway, and yet that takes little off."""
        if len(self.finite) < 20 or not self.is_falling:
            return False
        _, second, _, last = self._quarters
        return bool(self._is_steady and second - last < 0.1 * abs(last))

    @cached
    def _quarters(self) -> Array:
        return np.asarray(self.finite[len(self.finite) % 4 :].reshape(4, -1).mean(1))

    @property
    def _is_steady(self) -> bool:
        _, second, third, last = self._quarters
        return bool(third - last > 0.7 * (second - third))

    @property
    def _averaged(self) -> float:
        """By how much averaging the first or last few losses lowers their noise."""
        return math.sqrt(1 + min(len(self.finite) // 10, 20))

    @cached
    def noise(self) -> float:
        """The spread of the later losses about a smooth curve."""
        bends = np.diff(self.finite[len(self.finite) // 2 :], 2)
        return float(np.sqrt(np.mean(bends**2) / 6)) if len(bends) else 0.0
