"""Every weight of a layer starts equal, and its units stay copies of each other."""

from torch import Tensor

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.loop import Loop
from slopewise.watch.weights import Weight

#: A layer that starts at zero on purpose may wait a few updates for its first gradient.
PATIENCE = 8


class SymmetricStart(Check):
    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        #: The value at which each constant matrix began.
        self.starts: dict[Weight, float] = {}

    def follow(self) -> LoopFinding | None:
        loop = self.loop
        if loop.step == 1:
            matrices = self._matrices()
            self.starts = {w: float(t.max()) for w, t in matrices.items() if t.min() == t.max()}
        if len(self.starts) < 2 or (loop.updates < PATIENCE and loop.step < 20 * PATIENCE):
            return None
        matrices, starts, self.starts = self._matrices(), self.starts, {}
        alike = [weight for weight in starts if _has_equal_units(matrices[weight])]
        # Matrices that never move may be frozen or switched off, unless they are all there is.
        stuck = alike if len(alike) == len(matrices) else [w for w in alike if w.updates]
        if not stuck:
            return None
        names = [weight.name for weight in reversed(stuck)]
        return self.fault("equal", loop.place, names=names, value=starts[stuck[-1]], n=loop.step)

    def _matrices(self) -> dict[Weight, Tensor]:
        tensors = {weight: weight.tensor() for weight in self.loop.weights}
        return {
            weight: tensor.detach()
            for weight, tensor in tensors.items()
            if tensor is not None and tensor.ndim > 1 and tensor.numel() > 1
            if tensor.is_floating_point()
        }


def _has_equal_units(weights: Tensor) -> bool:
    """A hidden unit is a row of the matrix before it, and a column of the one after."""
    size, sides = weights.abs().max(), [side for side in (0, 1) if weights.shape[side] > 1]
    return any((weights - weights.narrow(s, 0, 1)).abs().max() <= 1e-4 * size for s in sides)
