"""Where the first NaN or infinity came from.

It can come at any step, so this reads the tensors that the graph has saved for its backward pass.
"""

import math
from collections.abc import Callable

from torch import Tensor
from torch.autograd.graph import Node
from torch.optim import LBFGS

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding, Place
from slopewise.watch.graph import LOSSES, Call, Graph, origin
from slopewise.watch.loop import Loop

#: For each kind of node, the saved tensor that shows its failure, and the elements that do.
FAILURES: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "Log": ("self", lambda x: x <= 0),
    "Log2": ("self", lambda x: x <= 0),
    "Log10": ("self", lambda x: x <= 0),
    "Sqrt": ("result", Tensor.isnan),
    "Div": ("other", lambda x: x == 0),
    "Exp": ("result", Tensor.isinf),
}
#: Kinds of node whose value can be finite where their slope is not.
STEEP = {"Sqrt", "Std", "Acos", "Asin", "Log", "Div"}
TAKING_DATA = {"Addmm", "Mm", "Mv", "Convolution", "NativeBatchNorm", "Mul", "MkldnnRnnLayer"}
#: A `GradScaler` skips a step that overflows, and a line search backs away from one.
PATIENCE = 10


class NotFinite(Check):
    rank = 60
    is_consequence = True
    functions = frozenset({"pow"})

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        #: The lines of the risky operations in the last graph that was seen call by call.
        self.places: dict[tuple[str, int], Place] = {}
        self.first: LoopFinding | None = None
        self.risky_powers: list[Place] = []

    @classmethod
    def note(cls, call: Call) -> Place | None:
        exponent = call.args[-1]
        return call.place if isinstance(exponent, float) and exponent < 1 else None

    def inspect(self, graph: Graph, notes: dict[Node, Place]) -> LoopFinding | None:
        self.places = {key: place for key, _, place in _numbered(graph) if place}
        self.risky_powers = list(notes.values())
        return None

    def on_not_finite(self, graph: Graph) -> LoopFinding | None:
        loop, record = self.loop, self.loop.optimizer
        if loop.step == 1 or math.isfinite(loop.losses[-2]) or self.first is None:
            self.first = self._trace(graph)
        if loop.curve().has_exploded:
            return None  # The rate's checks speak first.
        if loop.is_scaled or (record and record.type is LBFGS):
            is_lasting = loop.step > PATIENCE and not any(
                map(math.isfinite, loop.losses[-PATIENCE:])
            )
            return self.first if is_lasting else None
        return self.first

    def conclude(self) -> LoopFinding | None:
        loop = self.loop
        return self.first if loop.step and not math.isfinite(loop.losses[-1]) else None

    def _trace(self, graph: Graph) -> LoopFinding:
        loop, step = self.loop, self.loop.step
        nodes = [
            (k[0], n, place or self.places.get(k, loop.place)) for k, n, place in _numbered(graph)
        ]
        if loop.curve().has_exploded:
            return self.fault("overflow", loop.place, step=step, peak=loop.curve().peak)
        if broken := [w.name for w in loop.weights if not _is_finite(w.tensor())]:
            steep = [(kind, place) for kind, _, place in nodes if kind in STEEP]
            steep += [("Pow", place) for place in self.risky_powers]
            steep.sort(key=lambda each: each[0] in ("Log", "Div"))
            if step > 1 and steep:
                return self.fault(
                    "slope", steep[0][1], step=step - 1, operation=steep[0][0].lower()
                )
            return self.fault("weights", loop.place, step=step, names=broken)
        if loop.has_hooks:
            return self.fault("unknown", loop.place, step=step)
        for kind, node, place in nodes:
            saved = _saved_by(node)
            if kind in TAKING_DATA | LOSSES:
                for name, tensor in saved.items():
                    if not tensor.requires_grad and name != "result" and not _is_finite(tensor):
                        cause = "targets" if name == "target" else "inputs"
                        return self.fault(
                            cause, place, step=step, n=int((~tensor.isfinite()).sum())
                        )
            name, fails = FAILURES.get(kind, ("", Tensor.isnan))
            if name in saved and (n := int(fails(saved[name].detach()).sum())):
                return self.fault(kind.rstrip("012").lower(), place, step=step, n=n)
            if any(each.isnan().any() for each in saved.values()):
                return self.fault("before", place, step=step)
        return self.fault("unknown", loop.place, step=step)


def _numbered(graph: Graph) -> list[tuple[tuple[str, int], Node, Place | None]]:
    """Each node after all its inputs, with its kind and number, and its line if that was seen."""
    waiting = {node: len(graph.consumers[node]) for node in graph.nodes}
    counts: dict[str, int] = {}
    places: dict[Node, Place | None] = {}
    order, numbered = graph.nodes[:1], []
    for node in order:
        kind = graph.kinds[node]
        counts[kind] = counts.get(kind, 0) + 1
        place = seen.place if (seen := origin(node)) else places.get(node)
        numbered.append(((kind, counts[kind]), node, place))
        for each in filter(None, (each for each, _ in node.next_functions)):
            places[each] = place  # One call may have made several nodes.
            waiting[each] -= 1
            if not waiting[each]:
                order.append(each)
    return numbered[::-1]


def _saved_by(node: Node) -> dict[str, Tensor]:
    """PyTorch's notes on autograd describe these attributes."""
    names = [name for name in dir(node) if name.startswith("_saved_")]
    saved = {name.removeprefix("_saved_"): getattr(node, name) for name in names}
    return {name: each for name, each in saved.items() if isinstance(each, Tensor)}


def _is_finite(tensor: Tensor | None) -> bool:
    return tensor is None or bool(tensor.isfinite().all())
