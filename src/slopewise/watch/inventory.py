"""The models, weights and optimisers of a run, each with its one record. None is kept alive."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.weak import WeakIdKeyDictionary

from slopewise.watch.places import user_frame, user_place
from slopewise.watch.weights import OptimizerRecord, Weight


class Inventory:
    def __init__(self) -> None:
        #: Every optimiser that has been heard to step.
        self.optimizers: list[OptimizerRecord] = []
        self._records: Any = WeakIdKeyDictionary()
        self._weights: Any = WeakIdKeyDictionary()
        self._is_whole_model: Any = WeakIdKeyDictionary()

    def add_module(self, module: nn.Module) -> None:
        """A module that runs before any that contains it is a whole model."""
        if module not in self._is_whole_model:
            for part in module.modules():
                self._is_whole_model[part] = part is module

    def weights_of(self, tensors: Iterable[Tensor]) -> list[Weight]:
        return [self._weights.get(t) or self._weights.setdefault(t, Weight(t)) for t in tensors]

    def models_of(self, weights: list[Weight]) -> list[nn.Module]:
        ids = {id(weight.tensor()) for weight in weights}
        return [each for each in self._models() if not ids.isdisjoint(map(id, each.parameters()))]

    def record_of(self, optimizer: Optimizer) -> OptimizerRecord:
        if (record := self._records.get(optimizer)) is None:
            tensors = (each for group in optimizer.param_groups for each in group["params"])
            weights = self.weights_of(each for each in tensors if each.requires_grad)
            record = self._records[optimizer] = OptimizerRecord(optimizer, user_place(), weights)
            self.optimizers.append(record)
            self.name(weights)
        return record  # type: ignore[no-any-return]

    def awaits_gradients(self) -> bool:
        return any(record.unreached for record in self._records.values())

    def name(self, weights: list[Weight]) -> None:
        """As their model does or, failing that, as the user's global variables do."""
        names = {id(value): name for name, value in user_frame().f_globals.items()}
        for model in reversed(self._models()):
            names |= {id(tensor): name for name, tensor in model.named_parameters()}
        for weight in weights:
            if name := names.get(id(weight.tensor())):
                weight.name, weight.is_named = name, True

    def _models(self) -> list[nn.Module]:
        return [module for module, is_whole in self._is_whole_model.items() if is_whole]
