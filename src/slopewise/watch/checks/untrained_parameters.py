"""Weights that take part in the forward pass and want a gradient, but never change.

That is also how layers are frozen, so a fault needs one of three signs that it was not meant.
"""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn
from torch.autograd.graph import Node
from torch.utils.weak import WeakIdKeyDictionary

from slopewise.torch import graph_of
from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding, Place
from slopewise.watch.graph import PRODUCTS, Call, Graph, leaf_of
from slopewise.watch.loop import Loop
from slopewise.watch.weights import Weight, in_some_optimizer

DETACHING = {"detach", "data", "tensor"}
#: Where a graph was cut, and the ids of the weights behind the cut.
Cut = tuple[Place, frozenset[int]]
#: The tensors that were computed from a detached one.
_detached: Any = WeakIdKeyDictionary()


class UntrainedParameters(Check):
    rank = 1

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        self.cuts: dict[Place, list[Weight]] = {}
        self.was_searched = False

    @classmethod
    def sees(cls, call: Call) -> bool:
        return call.name in DETACHING or bool(_detached)

    @classmethod
    def note(cls, call: Call) -> Cut | None:
        """Follow detached values, until they enter a layer."""
        for operand in call.operands:
            if call.name in DETACHING and operand.grad_fn and operand.numel() > 1:
                leaves = map(leaf_of, graph_of(operand))
                _detached[call.result] = call.place, frozenset(map(id, leaves))
            elif cut := _detached.get(operand):
                if call.result.requires_grad:
                    return cut if call.name in PRODUCTS else None
                _detached[call.result] = cut
        return None

    def inspect(self, graph: Graph, notes: dict[Node, Cut]) -> LoopFinding | None:
        for place, ids in notes.values():
            unreached = (w for record in self.loop.all_optimizers for w in record.unreached)
            self.cuts[place] = [weight for weight in unreached if id(weight.tensor()) in ids]
        return None

    def follow(self) -> LoopFinding | None:
        loop, record = self.loop, self.loop.optimizer
        if self.was_searched or loop.updates < 3 or not (still := self._left_out()):
            return None
        self.was_searched = True
        place = record.place if record else loop.place
        by_id = {id(weight.tensor()): weight for weight in still}
        for model in loop.models:
            listed = {name: by_id[id(t)] for name, t in _unregistered(model) if id(t) in by_id}
            if listed and not in_some_optimizer(list(listed.values())):
                return self.fault("unregistered", place, names=list(listed), n=loop.updates)
        # A weight has no name if it is in no model that has run.
        if record is None or loop.is_shared or all(each.is_named for each in record.unreached):
            return None
        for model in loop.models:
            own = set(map(id, model.parameters()))
            new = [weight for key, weight in by_id.items() if key in own]
            is_trained = any(id(weight.tensor()) in own for weight in record.weights)
            if new and is_trained and not in_some_optimizer(new):
                return self.fault("replaced", place, names=_names(new), n=loop.updates)
        return None

    def conclude(self) -> LoopFinding | None:
        loop = self.loop
        if loop.updates < 3:
            return None
        for place, weights in self.cuts.items():
            cut = [w for w in weights if w.optimizer and w in w.optimizer.unreached]
            if cut and not loop.was_interrupted:
                return self.fault("detached", place, names=_names(cut), n=loop.step)
        if loop.findings or loop.step < 30 or not (still := self._left_out()):
            return None
        if 0.8 < loop.remaining() < 2 and not loop.curve().is_falling:
            return self.advice("left_out", loop.place, names=_names(still), n=loop.step)
        return None

    def _left_out(self) -> list[Weight]:
        weights = (w for w in self.loop.weights if w.is_parameter or not self.loop.models)
        return [w for w in weights if w.had_gradient and not (w.updates or w.optimizer)]


def _unregistered(model: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """The weights in a model's plain lists and dicts, which `parameters()` does not find."""
    registered = set(map(id, model.parameters()))
    for prefix, module in model.named_modules():
        for attribute, value in vars(module).items():
            if not isinstance(value, list | tuple | dict):
                continue
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                name = f"{prefix}.{attribute}[{key!r}]".lstrip(".")
                if isinstance(item, nn.Module):
                    found = dict(item.named_parameters(name))
                else:
                    found = {name: item} if isinstance(item, nn.Parameter) else {}
                yield from ((n, each) for n, each in found.items() if id(each) not in registered)


def _names(weights: list[Weight]) -> list[str]:
    return [weight.name for weight in weights]
