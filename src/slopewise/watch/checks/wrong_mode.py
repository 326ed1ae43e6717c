"""Evaluating with dropout on, or training on after `eval()`. The loss curve shows neither."""

from typing import Any
from weakref import WeakSet

import torch
from torch import nn
from torch.autograd.graph import Node
from torch.nn.modules.module import register_module_forward_pre_hook

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import Graph
from slopewise.watch.loop import Loop
from slopewise.watch.places import user_place

DROPOUTS = (nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d, nn.AlphaDropout)
BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class WrongMode(Check):
    rank = 100

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        self.finding: LoopFinding | None = None
        self.trains_in_eval: LoopFinding | None = None
        #: The models with dropout, until one of them is first run without gradients.
        self.models: WeakSet[nn.Module] = WeakSet()
        self.hook: torch.utils.hooks.RemovableHandle | None = None

    def inspect(self, graph: Graph, notes: dict[Node, Any]) -> LoopFinding | None:
        loop = self.loop
        if not loop.updates:
            return None
        trained = {id(weight.tensor()) for weight in loop.weights if weight.updates}
        models = [m for m in loop.models if any(id(p) in trained for p in m.parameters())]
        # One layer in eval mode inside a model that trains was put there on purpose.
        off = [name for m in models if not m.training for name in _layers_in_eval(m)]
        if not off:
            self.trains_in_eval = None
        elif not self.trains_in_eval:
            self.trains_in_eval = self.advice("training", loop.place, step=loop.step, names=off)
        if self.hook is None:
            self.models |= [m for m in models if any(map(_drops, m.modules()))]
            self.hook = register_module_forward_pre_hook(self._on_module) if self.models else None
        return None

    def _on_module(self, module: nn.Module, _: object) -> None:
        if torch.compiler.is_compiling():
            return
        if not torch.is_grad_enabled() and module in list(self.models):
            names = [
                name for name, part in module.named_modules() if _drops(part) and part.training
            ]
            if module.training and names:
                place, step = user_place(), self.loop.step
                self.finding = self.advice("evaluating", place, step=step, names=names)
            self.models.clear()
        if not self.models:
            self.close()

    def conclude(self) -> LoopFinding | None:
        return None if self.loop.is_shared else self.finding or self.trains_in_eval

    def close(self) -> None:
        if self.hook:
            self.hook.remove()


def _drops(module: nn.Module) -> bool:
    if isinstance(module, nn.RNNBase):
        return module.dropout > 0 and module.num_layers > 1
    return isinstance(module, DROPOUTS) and module.p > 0


def _layers_in_eval(model: nn.Module) -> list[str]:
    """Of the layers whose mode matters."""
    parts = model.named_modules()
    return [n for n, m in parts if (_drops(m) or isinstance(m, BATCH_NORMS)) and not m.training]
