"""The loss explodes or stays high, and the rate is near or above its limit."""

from slopewise.engine.diagnosis.automatic import tidy
from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding


class RateTooHigh(Check):
    rank = 20
    is_consequence = True

    def conclude(self) -> LoopFinding | None:
        loop, rates = self.loop, self.loop.rates()
        if not rates or not loop.remaining() > 0.5:
            return None
        curve, limits, lr = loop.curve(), loop.limits(), max(rates.values())
        has_jumped = curve.peak > 3 * loop.losses[0]
        if not curve.has_exploded and (
            loop.step < 10 or not (has_jumped or loop.remaining() > 0.8)
        ):
            return None
        place = loop.optimizer.place if loop.optimizer else loop.place
        numbers = {"lr": lr, "first": loop.losses[0], "peak": curve.peak, "last": curve.end}
        suggested = tidy(min(loop.safe_rate(), lr / 4), down=True)
        if not limits:
            if lr < 10 * loop.safe_rate() or curve.peak < 1.5 * loop.losses[0]:
                return None
            return self.advice("unmeasured", place, suggested=suggested, **numbers)
        # A network's curvature rises in training, so a later limit counts only if the loss jumped.
        for step, limit in list(limits.items())[: None if has_jumped else 1]:
            if lr > 0.8 * limit:
                cause = "exploded" if curve.has_exploded else "stays_high"
                numbers |= {"limit": limit, "measured_at": step}
                return self.advice(
                    cause, place, step=curve.peak_step, suggested=suggested, **numbers
                )
        return None
