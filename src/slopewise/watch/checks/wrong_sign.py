"""`+=` in an update that was written by hand."""

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding


class WrongSign(Check):
    def follow(self) -> LoopFinding | None:
        """Ascent is meant where the value is a reward, or where only the input climbs."""
        loop, rates = self.loop, self.loop.hand_rates
        if len(rates) < 3 or max(rates) > 0 or not loop.is_a_loss or loop.is_shared:
            return None
        if loop.has_fresh_leaves or any(w.had_gradient for w in set(loop.weights) - loop.moved):
            return None
        if loop.runs_modules and not any(weight.is_parameter for weight in loop.weights):
            return None
        first, last = loop.losses[0], loop.losses[-1]
        # On the way to a maximum the slope flattens.
        if not last > first > 0 or loop.samples[-1].gradient_norm < loop.samples[0].gradient_norm:
            return None
        return self.fault("ascent", loop.place, lr=-rates[0], first=first, last=last)

    def conclude(self) -> LoopFinding | None:
        """Batches may have hidden the climb of the first steps."""
        return self.follow()
