"""Most of a layer's units pass no gradient for any row of the batch."""

from torch.autograd.graph import Node

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import Call, Graph, made_by
from slopewise.watch.loop import Loop

#: Half of a healthy layer can be silent on one batch.
LEAST_SHARE = 0.7
FEWEST_ROWS, FEWEST_UNITS = 16, 4


class DeadUnits(Check):
    rank = 40
    is_consequence = True
    functions = frozenset({"relu", "sigmoid", "tanh"})

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        self.latest: LoopFinding | None = None

    @classmethod
    def note(cls, call: Call) -> LoopFinding | None:
        outputs = call.result.detach()
        if outputs.ndim < 2:
            return None
        axis = 1 if outputs.ndim > 3 or made_by(call.operands[0]) == "Convolution" else -1
        units = outputs.shape[axis]
        if units < FEWEST_UNITS or outputs.numel() < FEWEST_ROWS * units:
            return None
        others = [each for each in range(outputs.ndim) if each != axis % outputs.ndim]
        if call.name == "relu":
            dead = int((outputs.amax(others) == 0).sum())
        else:
            centred = outputs if call.name == "tanh" else 2 * outputs - 1
            dead = int((centred.abs().mean(others) > 0.98).sum())
        if dead < LEAST_SHARE * units:
            return None
        cause = "zero" if call.name == "relu" else "saturated"
        return cls.advice(cause, call.place, dead=dead, units=units, activation=call.name)

    def inspect(self, graph: Graph, notes: dict[Node, LoopFinding]) -> LoopFinding | None:
        self.latest = next(iter(notes.values()), None)
        return None

    def conclude(self) -> LoopFinding | None:
        return self.latest if self.loop.step >= 10 and self.loop.remaining() > 0.5 else None
