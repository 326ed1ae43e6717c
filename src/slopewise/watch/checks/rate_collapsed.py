"""The rate is next to zero for most of the run, as when a scheduler steps for each batch."""

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding


class RateCollapsed(Check):
    rank = 30
    is_consequence = True

    def conclude(self) -> LoopFinding | None:
        loop, rates = self.loop, self.loop.rates()
        if not (loop.optimizer and rates and loop.step >= 20 and loop.remaining() > 0.1):
            return None
        peak = max(rates.values())
        step = max(step for step, rate in rates.items() if rate >= peak / 1000)
        if step > loop.step / 2 or not (rest := [rate for s, rate in rates.items() if s > step]):
            return None
        if not loop.curve().until(step).is_falling and loop.remaining() < 0.5:
            return None  # It had finished learning by then.
        numbers = {"peak": peak, "last": rest[-1], "percent": round(100 - 100 * step / loop.step)}
        return self.advice("collapsed", loop.optimizer.place, step=step + 1, **numbers)
