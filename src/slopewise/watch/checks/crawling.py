"""The loss has hardly fallen, and the rate is far below its limit."""

from slopewise.engine.diagnosis.automatic import tidy
from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding

#: How many times below a safe rate counts as far.
FAR = 20


class Crawling(Check):
    rank = 50
    is_consequence = True

    def conclude(self) -> LoopFinding | None:
        loop, rates = self.loop, self.loop.rates()
        if not rates or loop.step < 30 or not loop.remaining() > 0.5:
            return None
        curve, limits, lr = loop.curve(), loop.limits(), max(rates.values())
        suggested = tidy(loop.safe_rate(), down=True)
        # Batch noise hides a fall that is slow enough.
        if lr <= 0 or suggested < (FAR if curve.is_falling else 10 * FAR) * lr:
            return None
        if not 0.5 < curve.end / curve.start < 1.5:
            return None
        place = loop.optimizer.place if loop.optimizer else loop.place
        numbers = {"lr": lr, "first": curve.start, "last": curve.end, "n": loop.step}
        if not limits:
            return self.advice("unmeasured", place, suggested=suggested, **numbers)
        limit = next(iter(limits.values()))
        return self.advice("slow", place, limit=limit, suggested=suggested, **numbers)
