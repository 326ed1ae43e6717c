"""Sorting a run's backward passes into loops, and keeping their records.

Every step records its loss. All else is done for a loop's first steps and then ever more rarely.
"""

import functools
import math
from collections.abc import Callable
from types import FrameType
from typing import Any, Concatenate, ParamSpec

import numpy as np
from torch import Tensor, nn
from torch.optim import Optimizer

from slopewise.watch.checks import Roster
from slopewise.watch.examiner import Examiner
from slopewise.watch.finding import LoopFinding, Place
from slopewise.watch.forward import ForwardPass
from slopewise.watch.graph import Graph, first_leaf, scale_of
from slopewise.watch.inventory import Inventory
from slopewise.watch.loop import Loop
from slopewise.watch.places import user_place
from slopewise.watch.weights import Weight

#: Weights are compared at every step until this many updates, or steps, have been seen.
FOLLOWED_UPDATES, FOLLOWED_STEPS = 10, 200
#: The most loops that are expected to take turns, as a GAN's do.
MOST_TURNS = 8

P = ParamSpec("P")


def harmless(
    method: Callable[Concatenate["Monitor", P], None],
) -> Callable[Concatenate["Monitor", P], None]:
    """A failure of ours must not stop the training. It spoils the records, so watching stops."""

    @functools.wraps(method)
    def guarded(self: "Monitor", /, *args: P.args, **kwargs: P.kwargs) -> None:
        if "failed" not in self.skipped:
            try:
                method(self, *args, **kwargs)
            except Exception as error:
                self.skipped["failed"] = {"error": type(error).__name__}
                self.looks_left = 0

    return guarded


class Monitor:
    def __init__(self, announce: Callable[[LoopFinding], None]) -> None:
        self.announce = announce
        self.examiners: list[Examiner] = []
        #: The reasons why some checks could not see, with the values that their sentences need.
        self.skipped: dict[str, dict[str, Any]] = {}
        self.is_compiled = self.saw_threads = False
        #: The backward passes whose forward passes are still to be seen call by call.
        self.looks_left = 0
        #: Whether the gradients of this pass, and the optimisers' steps after it, are of interest.
        self.wants_more = True
        self._roster, self._inventory = Roster(), Inventory()
        self._forward = ForwardPass(self._roster)
        #: The loops that each call of `backward` has served, the latest first.
        self._by_line: dict[tuple[str, int, int], list[Examiner]] = {}
        #: The weights whose gradients have been seen after every pass since they were compared.
        self._followed: set[Weight] = set()
        self._awaits_gradients = False
        self._passes = 0
        # About the present pass:
        self._current: Examiner | None = None
        self._is_followed = False
        self._scale = 1.0

    @harmless
    def on_module(self, module: nn.Module) -> None:
        self._inventory.add_module(module)

    @harmless
    def on_call(self, func: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        self._forward.see(func, args, kwargs, result)

    def record_if_routine(self, loss: Any, caller: FrameType) -> bool:
        """Take the loss of a backward pass that needs nothing more, as nearly all do."""
        try:
            examiner = self._known_examiner(loss, caller)
            if examiner is None or len(losses := examiner.loop.losses) >= examiner.routine_until:
                return False
            if not -math.inf < (value := loss.item()) < examiner.alarming_loss:
                return False
        except Exception:  # `before_backward` deals with whatever is unusual.
            return False
        losses.append(value)
        examiner.last_pass = self._passes = self._passes + 1
        return True

    @harmless
    def before_backward(self, loss: Any, inputs: Any, caller: FrameType) -> None:
        self._passes += 1
        if self.looks_left:
            self.looks_left -= 1
        if not (isinstance(loss, Tensor) and loss.requires_grad and loss.numel() == 1):
            self._current, self.wants_more = None, True
            self._stop_following()
            self.skipped["not_scalar"] = {}
            return
        examiner = self._current = self._examiner_of(loss, inputs, caller)
        loop, self._scale = examiner.loop, scale_of(loss)
        loop.losses.append(value := loss.item() / self._scale)
        step, is_finite = len(loop.losses), math.isfinite(value)
        self._is_followed = loop.updates < FOLLOWED_UPDATES and step <= FOLLOWED_STEPS
        if self._is_followed or self._forward.calls or not (is_finite or examiner.was_concluded):
            self._examine(examiner, Graph(loss, inputs))
        if self._followed and not self._is_followed:
            self._stop_following()
        if is_finite and (step & (step + 1) == 0 or value > examiner.alarming_loss):
            examiner.plan_look()
            turns = self._passes - examiner.last_pass if step > 1 else 1
            self.looks_left = max(self.looks_left, min(turns, MOST_TURNS))
        examiner.last_pass = self._passes
        if is_finite and not (self._is_followed or loop.is_scaled):
            examiner.plan_routine()
        is_sampled = step >= examiner.next_sample
        self.wants_more = self._is_followed or self._awaits_gradients or is_sampled

    @harmless
    def after_backward(self) -> None:
        if (examiner := self._current) is None:
            return
        loop = examiner.loop
        if self._is_followed:
            self._followed.update(loop.weights)
            for weight in loop.weights:
                weight.after_backward()
        if loop.step >= examiner.next_sample:
            examiner.next_sample = 1.1 * loop.step
            loop.take_sample(self._scale)

    @harmless
    def before_step(self, optimizer: Optimizer) -> None:
        record = self._inventory.record_of(optimizer)
        record.count_step(self._passes, self._forward.calls)
        if record.steps == 1:
            for examiner in self.examiners[-MOST_TURNS:]:
                if examiner.loop.optimizer is record:
                    examiner.loop.fill_in_rate(record.rate())

    @harmless
    def after_step(self, optimizer: Optimizer) -> None:
        record = self._inventory.record_of(optimizer)
        if record.unreached:
            record.look_for_gradients()
            self._awaits_gradients = self._inventory.awaits_gradients()
        for weight in self._followed.intersection(record.weights) if self._followed else ():
            weight.after_step()

    @harmless
    @np.errstate(all="ignore")
    def finish(self, was_interrupted: bool) -> None:
        for record in self._inventory.optimizers:
            if record.is_idle and record.saw_forward and not record.saw_backward:
                self._new_examiner(record.place).loop.weights = record.weights
        for examiner in self.examiners:
            loop = examiner.loop
            loop.was_interrupted = was_interrupted
            for weight in loop.weights:
                weight.compare()
            examiner.conclude()
            if loop.step > 1 and not (examiner.was_inspected or self.is_compiled):
                self.skipped["mode"] = {}
            # A broken gradient has no derivative either, which is not worth a remark.
            if examiner.obstacle and math.isfinite(loop.losses[-1]):
                self.skipped[examiner.obstacle] = {}
        reasons = {"compiled": self.is_compiled, "threads": self.saw_threads}
        self.skipped |= {reason: {} for reason, holds in reasons.items() if holds}
        if self._roster.failed:
            self.skipped["check"] = {"codes": self._roster.failed}

    def close(self) -> None:
        for examiner in self.examiners:
            examiner.close()

    def _known_examiner(self, loss: Tensor, caller: FrameType) -> Examiner | None:
        """One line of code may train several models, so a loop is also known by its weights."""
        if (leaf := first_leaf(loss)) is None:
            return None
        for examiner in self._by_line.get(_call_site(caller), ()):
            for weight in examiner.loop.weights:
                if weight.tensor() is leaf:
                    return examiner
        return None

    def _examiner_of(self, loss: Tensor, inputs: Any, caller: FrameType) -> Examiner:
        if examiner := self._known_examiner(loss, caller):
            return examiner
        known = self._by_line.setdefault(_call_site(caller), [])
        weights = set(self._inventory.weights_of(Graph(loss, inputs).leaves))
        for examiner in known:
            if examiner.loop.is_continued_by(weights):
                return examiner
        known.insert(0, self._new_examiner(user_place()))
        return known[0]

    def _new_examiner(self, place: Place) -> Examiner:
        loop = Loop(place, self._inventory.optimizers)
        self.examiners.append(Examiner(loop, self._roster, self.announce))
        return self.examiners[-1]

    @np.errstate(all="ignore")
    def _examine(self, examiner: Examiner, graph: Graph) -> None:
        loop, forward, self._forward = examiner.loop, self._forward, ForwardPass(self._roster)
        self.is_compiled |= "CompiledFunction" in graph.kinds.values()
        if new := loop.take_weights(self._inventory.weights_of(graph.leaves)):
            loop.models |= self._inventory.models_of(new)
            self._inventory.name(new)
        loop.is_scaled |= self._scale != 1
        if loop.step == 1:
            loop.is_a_loss = graph.is_a_loss()
        if self._is_followed:
            for other in self.examiners[-MOST_TURNS:]:
                takes_turns = other.last_pass > examiner.last_pass > 0
                if takes_turns and not set(other.loop.weights).isdisjoint(loop.weights):
                    loop.is_shared = other.loop.is_shared = True
            examiner.follow()
        examiner.inspect(graph, forward, self._scale)
        if not math.isfinite(loop.losses[-1]):
            examiner.explain_not_finite(graph)

    def _stop_following(self) -> None:
        """A backward pass that is not followed may change any gradient."""
        while self._followed:
            self._followed.pop().forget_gradient()


def _call_site(caller: FrameType) -> tuple[str, int, int]:
    code = caller.f_code  # Hashing it, or finding the line, takes longer the longer it is.
    return code.co_filename, code.co_firstlineno, caller.f_lasti
