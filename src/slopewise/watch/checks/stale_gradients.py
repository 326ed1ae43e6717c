"""No `zero_grad`: a gradient that a step has used is added to, and used again."""

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding


class StaleGradients(Check):
    def follow(self) -> LoopFinding | None:
        loop = self.loop
        for weight in loop.weights:
            # Once is not enough: a GAN adds to a used gradient, and clears it before its step.
            if weight.uses_of_gradient >= 2:
                cause = "optimizer" if weight.optimizer else "by_hand"
                step = max(loop.step - loop.steps_per_update, 2)
                return self.fault(cause, loop.place, step=step, used=step - 1, name=weight.name)
        return None
