"""Seeing a forward pass call by call, and leaving notes on its graph."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import disable_saved_tensors_hooks

from slopewise.watch.checks import Roster
from slopewise.watch.graph import Call, Origin, origin
from slopewise.watch.places import user_place

MOST_CALLS = 10_000


class ForwardPass:
    """What has been seen since the last backward pass."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        #: The calls that added to a graph.
        self.calls = 0
        #: Whether differentiating that graph, or reading from it, would run code of the user's.
        self.has_hooks = False
        #: Whether the parameters of a module took part, be they trained or frozen.
        self.has_parameters = False

    def see(self, func: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        name = _name_of(func)
        self.has_hooks |= name in ("register_hook", "retain_grad")
        if isinstance(result, tuple) and result:
            result = result[0]
        if type(result) is not Tensor or self.calls > MOST_CALLS or not torch.is_grad_enabled():
            return
        if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
            return
        operands = [each for each in (*args, *kwargs.values()) if isinstance(each, Tensor)]
        call = Call(name, args, kwargs, operands, result, user_place())
        notes = self.roster.notes_on(call)
        if node := result.grad_fn:
            self.calls += 1
            self.has_parameters |= any(isinstance(each, nn.Parameter) for each in operands)
            self.has_hooks |= _are_saved_tensors_hooked()
            if not origin(node):
                size = result.numel()
                is_weighted = any(not t.requires_grad and t.numel() == size > 1 for t in operands)
                Origin(call.place, is_weighted, notes).attach_to(node)


def _name_of(func: Any) -> str:
    """`sub` for `torch.sub`, `Tensor.sub_` and `-`; `data` for the attribute."""
    name = getattr(func, "__name__", "")
    return str(getattr(func.__self__, "__name__", "") if name == "__get__" else name).strip("_")


def _are_saved_tensors_hooked() -> bool:
    """They are inside a checkpoint, where reading one runs that part of the model again."""
    try:
        with disable_saved_tensors_hooks(""):
            return False
    except RuntimeError:
        return True
