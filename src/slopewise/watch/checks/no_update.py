"""Repeated passes, and no weight ever changes."""

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.loop import Loop
from slopewise.watch.weights import OptimizerRecord, in_some_optimizer

FEWEST_STEPS = 5


class NoUpdate(Check):
    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        self.has_optimizer = False

    def follow(self) -> LoopFinding | None:
        loop, record = self.loop, self.loop.optimizer
        if self._has_moved():
            return None
        if record and _misses_gradients(record) and any(w.had_gradient for w in record.weights):
            return self.fault(
                "cleared", record.place, n=record.steps, backward=str(loop.place.line)
            )
        if loop.step == FEWEST_STEPS and not record:  # By the end, the optimiser may be gone.
            self.has_optimizer = in_some_optimizer(loop.weights)
        return None

    def conclude(self) -> LoopFinding | None:
        """Until the end, these could be gradients that accumulate for a later step."""
        loop = self.loop
        if self._has_moved():
            return None
        if not loop.step and loop.optimizer:
            return self.fault("no_backward", loop.place, n=loop.optimizer.steps)
        if loop.step < FEWEST_STEPS or loop.optimizer:
            return None
        for record in loop.all_optimizers:
            if _misses_gradients(record) and not any(weight.updates for weight in record.weights):
                return self.fault("unreached", record.place, n=record.steps)
        if loop.has_fresh_leaves or (loop.was_interrupted and loop.step < 100):
            return None
        if self.has_optimizer:
            return self.fault("no_step", loop.place, n=loop.step)
        # With no optimiser, gradients may be wanted for their own sake, but not many equal ones.
        if loop.step < 4 * FEWEST_STEPS or not loop.is_a_loss:
            return None
        if 2 * len(set(loop.losses)) <= loop.step:
            return self.fault("by_hand", loop.place, n=loop.step)
        if loop.step >= 5 * FEWEST_STEPS and loop.remaining() > 0.8:
            return self.advice("by_hand", loop.place, n=loop.step)
        return None

    def _has_moved(self) -> bool:
        return any(weight.updates for weight in self.loop.weights)


def _misses_gradients(record: OptimizerRecord) -> bool:
    return record.is_idle and record.saw_backward
