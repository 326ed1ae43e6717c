"""Following weights and their gradients from step to step, without holding on to either."""

import gc
import math
import weakref
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from slopewise.engine.arrays import Array
from slopewise.watch.finding import Place
from slopewise.watch.graph import as_array

SAMPLE_SIZE = 256
INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Snapshot(NamedTuple):
    """Enough of a tensor to tell whether it has changed, and in which direction."""

    checksum: int
    sample: Array

    @classmethod
    def of(cls, tensor: Tensor) -> "Snapshot":
        dense = tensor.detach().to_dense()
        flat = (torch.view_as_real(dense.resolve_conj()) if dense.is_complex() else dense).flatten()
        bits = flat.view(INTEGERS[flat.element_size()])
        checksum = bits.sum(dtype=bits.dtype)  # It may wrap around, and then needs no wider copy.
        return cls(int(checksum), as_array(flat[:: len(flat) // SAMPLE_SIZE | 1]).copy())

    def matches(self, other: "Snapshot | None") -> bool:
        if other is None or self.checksum != other.checksum:
            return False
        return np.array_equal(self.sample, other.sample, equal_nan=True)


class Weight:
    """The record of one tensor that wants a gradient."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = weakref.ref(tensor)
        self.name = f"tensor{list(tensor.shape)}"
        self.is_named = False
        self.is_scalar = tensor.numel() == 1
        self.is_parameter = isinstance(tensor, torch.nn.Parameter)
        self.optimizer: OptimizerRecord | None = None
        self.updates = 0
        self.had_gradient = False
        #: Whether the latest `compare` found a change.
        self.moved = False
        #: Whether the gradient from before that change was still there.
        self.kept_gradient = False
        #: If that change was `-rate × gradient`, the rate.
        self.rate: float | None = None
        #: The updates known to have used the gradient since it was last cleared.
        self.uses_of_gradient = 0
        self._values: Snapshot | None = None
        self._gradient: Snapshot | None = None

    def compare(self) -> None:
        """Find what has happened since the last backward pass."""
        if (tensor := self.tensor()) is None:
            return
        before, now, used = self._values, Snapshot.of(tensor), self._gradient
        self._values, self.rate = now, None
        self.moved = before is not None and not now.matches(before)
        self.updates += self.moved
        if before and used and self.moved:
            self.rate = _multiple(before.sample - now.sample, used.sample, 0.99)
        self.kept_gradient = used is not None and used.matches(self._present_gradient())

    def after_backward(self) -> None:
        self._gradient = self._present_gradient()
        self.had_gradient |= self._gradient is not None

    @np.errstate(all="ignore")
    def after_step(self) -> None:
        """Clipping rescales a gradient before its step, and leaves it the same gradient."""
        if self._gradient:
            now = self._present_gradient()
            is_same = now and _multiple(now.sample, self._gradient.sample, 0.9)
            self._gradient = now if is_same else None

    def forget_gradient(self) -> None:
        self._gradient = None

    def gradient(self) -> Tensor | None:
        return None if (tensor := self.tensor()) is None else tensor.grad

    def has_gradient(self) -> bool:
        return self._present_gradient() is not None

    def _present_gradient(self) -> Snapshot | None:
        """None where it is missing or zero. The sample nearly always settles that."""
        if (gradient := self.gradient()) is None:
            return None
        snapshot = Snapshot.of(gradient)
        return snapshot if snapshot.sample.any() or gradient.to_dense().any() else None


class OptimizerRecord:
    def __init__(self, optimizer: Optimizer, place: Place, weights: list[Weight]) -> None:
        self.optimizer = weakref.ref(optimizer)
        self.type = type(optimizer)
        self.momentum = float(optimizer.param_groups[0].get("momentum", 0))
        self.place = place
        self.weights = weights
        #: The weights that have had no gradient at any step.
        self.unreached = weights
        #: The steps that were heard, which are all of them while some weight is unreached.
        self.steps = 0
        #: What ran between its steps. Neither does in a preview of a schedule.
        self.saw_forward = self.saw_backward = False
        self._progress: tuple[int, int] | None = None
        for weight in weights:
            weight.optimizer = self

    def count_step(self, backward_passes: int, forward_calls: int) -> None:
        self.steps += 1
        passes, calls = self._progress = self._progress or (backward_passes, forward_calls)
        self.saw_backward |= backward_passes > passes
        self.saw_forward |= forward_calls > calls

    def look_for_gradients(self) -> None:
        self.unreached = [each for each in self.unreached if not each.has_gradient()]
        if self.is_idle and self.steps in (3, 4):
            for weight in self.weights:  # Some optimisers change weights without any gradient.
                weight.compare()

    @property
    def is_idle(self) -> bool:
        """Whether it keeps stepping with no gradient to follow."""
        return self.steps >= 3 and len(self.unreached) == len(self.weights) > 0

    def rate(self) -> float:
        groups = optimizer.param_groups if (optimizer := self.optimizer()) else []
        return max((float(group.get("lr") or 0) for group in groups), default=math.nan)


def in_some_optimizer(weights: list[Weight]) -> bool:
    """No hook tells of an optimiser that never steps, so this searches memory, which is slow."""
    wanted = {id(weight.tensor()) for weight in weights}
    optimizers = (each for each in gc.get_objects() if Optimizer in type(each).__mro__)
    groups = (group for each in optimizers for group in getattr(each, "param_groups", []))
    return any(id(tensor) in wanted for group in groups for tensor in group["params"])


def _multiple(a: Array, b: Array, least_cosine: float) -> float | None:
    """The number that makes `a` of `b`, if they are parallel."""
    cosine = a @ b / np.linalg.norm(a) / np.linalg.norm(b)
    return float(a @ b / (b @ b)) if abs(cosine) >= least_cosine else None
