"""Every weight of a layer starts equal, and its units stay copies of each other."""

from torch import Tensor
from torch.autograd.graph import Node

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding, Place
from slopewise.watch.graph import PRODUCTS, Call, Graph, leaf_of, source
from slopewise.watch.loop import Loop
from slopewise.watch.weights import Weight

#: A layer that starts at zero on purpose may wait a few updates for its first gradient.
PATIENCE = 8


class SymmetricStart(Check):
    functions = PRODUCTS

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        #: The value at which each constant matrix began.
        self.starts: dict[Weight, float] = {}
        #: Where the weights of layers are used, by their ids. Scales and gates may well be equal.
        self.layers: dict[int, Place] = {}

    @classmethod
    def note(cls, call: Call) -> dict[int, Place]:
        return {id(t if t.is_leaf else leaf_of(source(t))): call.place for t in call.operands}

    def inspect(self, graph: Graph, notes: dict[Node, dict[int, Place]]) -> LoopFinding | None:
        self.layers = {key: place for note in notes.values() for key, place in note.items()}
        return None

    def follow(self) -> LoopFinding | None:
        loop = self.loop
        if loop.step == 1:
            matrices = self._matrices()
            self.starts = {w: float(t.max()) for w, t in matrices.items() if t.min() == t.max()}
        is_stalled = loop.step >= PATIENCE and not any(each.had_gradient for each in loop.weights)
        if len(self.starts) < 2 or not (loop.updates >= PATIENCE or is_stalled):
            return None
        matrices, starts, self.starts = self._matrices(), self.starts, {}
        alike = [w for w, start in starts.items() if _has_equal_units(matrices[w] - start)]
        # Matrices that never move may be frozen or switched off, unless they are all there is.
        stuck = alike if len(alike) == len(matrices) else [w for w in alike if w.updates]
        if not (stuck := [w for w in reversed(stuck) if id(w.tensor()) in self.layers]):
            return None
        names, place = [weight.name for weight in stuck], self.layers[id(stuck[0].tensor())]
        return self.fault("equal", place, names=names, value=starts[stuck[0]], n=loop.step)

    def _matrices(self) -> dict[Weight, Tensor]:
        tensors = {weight: weight.tensor() for weight in self.loop.weights}
        return {
            weight: tensor.detach()
            for weight, tensor in tensors.items()
            if tensor is not None and tensor.ndim > 1 and tensor.numel() > 1
            if tensor.is_floating_point()
        }


def _has_equal_units(change: Tensor) -> bool:
    """A hidden unit is a row of the matrix before it, and a column of the one after."""
    size, sides = change.abs().max(), [side for side in (0, 1) if change.shape[side] > 1]
    return any((change - change.narrow(s, 0, 1)).abs().max() <= 1e-4 * size for s in sides)
