"""Attaching to PyTorch, and leaving no trace of it.

PyTorch has global hooks for optimisers and modules, and a mode that sees every function call.
It has none for a backward pass or for `torch.compile`, so those public functions are wrapped.
"""

import functools
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from threading import get_ident
from types import FrameType, FunctionType
from typing import Any

import torch
from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.nn.modules import module as modules
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)
from torch.overrides import TorchFunctionMode, has_torch_function

from slopewise.watch.monitor import Monitor
from slopewise.watch.places import is_called_by_user

#: What has a `backward`, and the position of its `inputs` argument.
BACKWARDS: list[tuple[Any, int]] = [(Tensor, 4), (torch.autograd, 5)]
#: In evaluation these take a fused path, with other rounding, only while no mode is active.
FUSED = (nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder)
#: A close look ends after this many calls of modules, even if no backward pass comes.
MOST_MODULE_CALLS = 5000


class Hooks:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self.thread: int | None = get_ident()
        self.in_backward = False
        self.mode = _Mode(self)
        self.module_hooks: list[torch.utils.hooks.RemovableHandle] = []
        self.step_hooks: list[torch.utils.hooks.RemovableHandle] = []
        self.module_calls = 0
        self.fused_module: nn.Module | None = None
        self.undo = ExitStack()

    def attach(self) -> None:
        _attached.append(self)
        self.undo.callback(_attached.remove, self)
        for owner, inputs_at in BACKWARDS:
            self._replace(owner, "backward", self._watched(owner.backward, inputs_at))
        self._replace(torch, "compile", self._noticed(torch.compile))
        self.undo.callback(self._hear_steps, False)
        self._hear_steps(True)
        self.undo.enter_context(modules.register_module_parameter_registration_hook(self._built))
        # A compiled module warns of global hooks before ours can take themselves off.
        warnings.filterwarnings("ignore", r"Using `torch.compile\(module\)` when there are global")
        self.undo.callback(_remove_filter, warnings.filters[0])
        self.undo.callback(self._look, False)
        self._look(True)

    def detach(self) -> None:
        self.undo.close()
        self.thread = None

    def is_ours(self) -> bool:
        """Whether this is the watched thread, running the user's own code."""
        return self.thread == get_ident() and not self.in_backward

    def _replace(self, owner: object, name: str, wrapper: Callable[..., Any]) -> None:
        self.undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, wrapper)

    def _noticed(self, compile_: Callable[..., Any]) -> Callable[..., Any]:
        """Code compiled during a close look would be compiled again once the look was over."""

        @functools.wraps(compile_)
        def noticed(*args: Any, **kwargs: Any) -> Any:
            # Libraries compile functions of their own that may never run.
            if not is_compiling() and self.is_ours() and is_called_by_user():
                self.monitor.is_compiled = True
                self._look(False)
            return compile_(*args, **kwargs)

        return noticed

    def _watched(self, backward: Callable[..., None], inputs_at: int) -> Callable[..., None]:
        monitor = self.monitor

        @functools.wraps(backward)
        def watched(*args: Any, **kwargs: Any) -> None:
            if self.in_backward:  # One of the two calls the other, and so does a checkpoint.
                return backward(*args, **kwargs)
            if is_compiling():
                monitor.is_compiled = True
                return backward(*args, **kwargs)
            if self.thread != get_ident():
                monitor.saw_threads = True
                return backward(*args, **kwargs)
            self.in_backward = True
            try:
                is_idle = args and not (self.module_hooks or self.step_hooks or monitor.looks_left)
                if is_idle and monitor.record_if_routine(args[0], sys._getframe(1)):
                    return backward(*args, **kwargs)
                if self.module_hooks:
                    self._look(False)
                loss = args[0] if args else kwargs.get("tensors")
                inputs = args[inputs_at] if len(args) > inputs_at else kwargs.get("inputs")
                monitor.before_backward(loss, inputs, sys._getframe(1))
                backward(*args, **kwargs)
                if monitor.wants_more:
                    monitor.after_backward()
            finally:
                self.in_backward = False
            if monitor.looks_left:
                self._look(True)
            if monitor.wants_more != bool(self.step_hooks):
                self._hear_steps(monitor.wants_more)
            return None

        return watched

    def _hear_steps(self, is_wanted: bool) -> None:
        while self.step_hooks and not is_wanted:
            self.step_hooks.pop().remove()
        if is_wanted and not self.step_hooks:
            self.step_hooks = [
                register_optimizer_step_pre_hook(self._before_step),
                register_optimizer_step_post_hook(self._after_step),
            ]

    def _before_step(self, optimizer: torch.optim.Optimizer, *_: object) -> None:
        if not is_compiling() and self.is_ours():
            self.monitor.before_step(optimizer)

    def _after_step(self, optimizer: torch.optim.Optimizer, *_: object) -> None:
        if not is_compiling() and self.is_ours():
            self.monitor.after_step(optimizer)

    def _built(self, *_: object) -> None:
        """A new model may be about to start its own loop."""
        if not is_compiling() and self.is_ours():
            self._look(True)
            self._hear_steps(True)

    def _look(self, is_wanted: bool) -> None:
        """Start or stop seeing every call, which doubles the time of a small step."""
        is_wanted &= not self.monitor.is_compiled
        self.module_calls, self.fused_module = 0, None
        if is_wanted and not self.module_hooks:
            self.module_hooks = [
                modules.register_module_forward_pre_hook(self._before_module),
                modules.register_module_forward_hook(self._after_module, always_call=True),
            ]
        while self.module_hooks and not is_wanted:
            self.module_hooks.pop().remove()
        self.mode.switch(is_wanted)

    def _before_module(self, module: nn.Module, _: object) -> None:
        if is_compiling() or not self.is_ours():
            return
        self.module_calls += 1
        self.monitor.is_compiled |= type(module).__name__ == "OptimizedModule"
        if self.monitor.is_compiled or self.module_calls > MOST_MODULE_CALLS:
            self._look(False)
            return
        self.monitor.on_module(module)
        if isinstance(module, FUSED) and not module.training and self.fused_module is None:
            self.fused_module = module
            self.mode.switch(False)

    def _after_module(self, module: nn.Module, *_: object) -> None:
        if not is_compiling() and module is self.fused_module and self.is_ours():
            self.fused_module = None
            self.mode.switch(True)


class _Mode(TorchFunctionMode):
    """Modes form a stack, so this one comes and goes only where it cannot displace the user's."""

    def __init__(self, hooks: Hooks) -> None:
        super().__init__()
        self.hooks = hooks
        self.is_on = self.is_wanted = self.is_on_top = False
        self.probe = torch.empty(0)

    def switch(self, is_wanted: bool) -> None:
        self.is_wanted = is_wanted
        if is_wanted and not self.is_on:
            # The mode that sets a default device keeps itself at the bottom of the stack.
            if not has_torch_function((self.probe,)) or torch.get_default_device().type != "cpu":
                self.is_on = True
                self.__enter__()  # type: ignore[no-untyped-call]
        elif self.is_on and not is_wanted:
            self.is_on_top = False
            self.probe.dim()
            if self.is_on_top:
                self.is_on = False
                self.__exit__(None, None, None)  # type: ignore[no-untyped-call]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if is_compiling():
            return func(*args, **kwargs or {})
        caller = sys._getframe(1)
        self.is_on_top = caller.f_code is _Mode.switch.__code__
        result = _as_called_from(caller)(func, args, kwargs or {})
        if self.is_wanted and self.hooks.is_ours():
            self.hooks.monitor.on_call(func, args, kwargs or {}, result)
        return result


_CALL = (lambda func, args, kwargs: func(*args, **kwargs)).__code__


def _as_called_from(frame: FrameType) -> Callable[..., Any]:
    """Make a call in a frame's name, so that PyTorch's warnings point to the line they would."""
    if frame.f_code.co_name == "handle_torch_function" and frame.f_back:
        frame = frame.f_back.f_back or frame
    name, file = frame.f_code.co_name, frame.f_code.co_filename
    code = _CALL.replace(co_name=name, co_filename=file, co_firstlineno=frame.f_lineno or 1)
    return FunctionType(code, frame.f_globals)


def _remove_filter(entry: Any) -> None:
    warnings.filters[:] = [each for each in warnings.filters if each is not entry]  # type: ignore[index]


def _leave_child_unwatched() -> None:
    for hooks in _attached:
        hooks.thread = None


_attached: list[Hooks] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_child_unwatched)
