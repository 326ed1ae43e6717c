"""Keeping the records of a run, and showing them to the checks.

Every step records its loss. All else is done for a loop's first steps and then ever more rarely.
"""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, Concatenate, ParamSpec
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.autograd.graph import Node, disable_saved_tensors_hooks
from torch.utils.weak import WeakIdKeyDictionary

from slopewise.watch import checks, curvature
from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import Call, Graph, Origin, leaf_of, origin
from slopewise.watch.loop import Loop, Sample
from slopewise.watch.places import user_frame, user_place
from slopewise.watch.weights import OptimizerRecord, Weight

#: Weights are compared at every step until this many updates, or steps, have been seen.
FOLLOWED_UPDATES, FOLLOWED_STEPS = 10, 200
MOST_CALLS = 10_000
#: Besides the first step and any jump of the loss, the curvature is measured at these.
CURVATURE_STEPS = {2**11, 2**14, 2**17, 2**20}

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


@dataclass
class Watched:
    """A loop, its checks, and when to look at it next."""

    loop: Loop
    checks: list[Check]
    last_pass: int = 0
    next_sample: float = 1
    alarming_loss: float = math.inf
    jumps: int = 0
    wants_curvature: bool = True
    was_inspected: bool = False
    was_concluded: bool = False
    unknown_curvature: str | None = None


class Monitor:
    def __init__(self, announce: Callable[[LoopFinding], None]) -> None:
        self.announce = announce
        self.watched: list[Watched] = []
        #: The reasons why some checks could not see, with the values that their sentences need.
        self.skipped: dict[str, dict[str, Any]] = {}
        self.is_compiled = self.saw_threads = False
        #: The backward passes whose forward passes are still to be seen call by call.
        self.looks_left = 0
        #: Whether the gradients of this pass, and the optimisers' steps after it, are of interest.
        self.wants_more = True
        self._checks = checks.all_checks()
        self._weights: Any = WeakIdKeyDictionary()
        self._optimizers: list[OptimizerRecord] = []
        self._records: WeakKeyDictionary[Any, OptimizerRecord] = WeakKeyDictionary()
        self._modules: Any = WeakIdKeyDictionary()
        self._by_line: dict[tuple[str, int, int], list[Watched]] = {}
        self._current: Watched | None = None
        self._followed: set[Weight] = set()
        self._is_following = self._awaits_gradients = False
        self._scale = 1.0
        self._passes = self._calls = 0
        self._has_hooks = self._saw_parameters = False

    @harmless
    def on_module(self, module: nn.Module) -> None:
        if module not in self._modules:
            for part in module.modules():
                self._modules[part] = part is module  # Whether it is a whole model.

    @harmless
    def on_call(self, func: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        name = _name_of(func)
        self._has_hooks |= name in ("register_hook", "retain_grad")
        if isinstance(result, tuple) and result:
            result = result[0]
        if type(result) is not Tensor or self._calls > MOST_CALLS or not torch.is_grad_enabled():
            return
        if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
            return
        operands = [each for each in (*args, *kwargs.values()) if isinstance(each, Tensor)]
        call = Call(name, args, kwargs, operands, result, user_place())
        self._calls += result.requires_grad
        self._saw_parameters |= any(isinstance(each, nn.Parameter) for each in operands)
        self._has_hooks |= result.requires_grad and _are_saved_tensors_hooked()
        notes = {}
        for check in self._checks:
            if check.sees(call) and (note := self._attempt(check, check.note, call)) is not None:
                notes[check] = note
        if (node := result.grad_fn) and not origin(node):
            size = result.numel()
            is_weighted = any(not t.requires_grad and t.numel() == size > 1 for t in operands)
            node.metadata["slopewise"] = Origin(call.place, is_weighted, notes)  # type: ignore[index]

    @harmless
    def before_backward(self, loss: Any, inputs: Any, caller: FrameType) -> None:
        self._passes += 1
        self._current = None
        if self.looks_left:
            self.looks_left -= 1
        if not (isinstance(loss, Tensor) and loss.requires_grad and loss.numel() == 1):
            self._stop_following()
            self.wants_more = True
            self.skipped.setdefault("not_scalar", {})
            return
        watched = self._current = self._loop_of(loss, inputs, caller)
        loop, self._scale = watched.loop, _scale_of(loss.grad_fn)
        loop.losses.append(value := loss.item() / self._scale)
        step = len(loop.losses)
        self._is_following = loop.updates < FOLLOWED_UPDATES and step <= FOLLOWED_STEPS
        is_finite = math.isfinite(value)
        if self._is_following or self._calls or not (is_finite or watched.was_concluded):
            self._examine(watched, loss, inputs)
        if self._followed and not self._is_following:
            self._stop_following()
        if step & (step + 1) == 0 or (is_finite and value > watched.alarming_loss):
            self._plan_look(watched, value)
        watched.last_pass = self._passes
        self.wants_more = (
            self._is_following or self._awaits_gradients or step >= watched.next_sample
        )

    @harmless
    def after_backward(self) -> None:
        if (watched := self._current) is None:
            return
        loop = watched.loop
        if self._is_following:
            self._followed.update(loop.weights)
            for weight in loop.weights:
                weight.after_backward()
        if (step := loop.step) >= watched.next_sample:
            watched.next_sample = 1.1 * step
            rate = loop.optimizer.rate() if loop.optimizer else math.nan
            loop.samples.append(Sample(step, *_norms(loop.weights, self._scale), rate))

    @harmless
    def before_step(self, optimizer: torch.optim.Optimizer) -> None:
        if (record := self._records.get(optimizer)) is None:
            tensors = (each for group in optimizer.param_groups for each in group["params"])
            weights = self._weights_of(each for each in tensors if each.requires_grad)
            record = self._records[optimizer] = OptimizerRecord(optimizer, user_place(), weights)
            self._optimizers.append(record)
            self._name(weights)
            for weight in weights:
                weight.optimizer = record
            if self._current and (loop := self._current.loop).optimizer is record:
                loop.samples[:] = [each._replace(rate=record.rate()) for each in loop.samples]
        record.steps += 1

    @harmless
    def after_step(self, optimizer: torch.optim.Optimizer) -> None:
        if (record := self._records.get(optimizer)) is None:
            return
        if record.unreached:
            record.unreached = [each for each in record.unreached if not each.has_gradient()]
            self._awaits_gradients = any(each.unreached for each in self._records.values())
        if record.is_idle and record.steps in (3, 4):
            for weight in record.weights:  # Some optimisers need no gradient.
                weight.compare()
        if self._followed:
            for weight in self._followed.intersection(record.weights):
                weight.after_step()

    @harmless
    def finish(self, was_interrupted: bool) -> None:
        for record in self._optimizers:
            if record.is_idle and not (self.watched or self.is_compiled or self._passes):
                self._new_loop(Loop(record.place, self._optimizers)).loop.weights = record.weights
        for watched in self.watched:
            watched.loop.was_interrupted = was_interrupted
            for weight in watched.loop.weights:
                weight.compare()
            self._conclude(watched)
            if watched.loop.step > 1 and not watched.was_inspected and not self.is_compiled:
                self.skipped.setdefault("mode", {})
            if watched.unknown_curvature and not watched.loop.curvatures:
                self.skipped.setdefault(watched.unknown_curvature, {})
        if self.is_compiled:
            self.skipped["compiled"] = {}
        if self.saw_threads:
            self.skipped["threads"] = {}

    def close(self) -> None:
        for watched in self.watched:
            for check in watched.checks:
                check.close()

    def _loop_of(self, loss: Tensor, inputs: Any, caller: FrameType) -> Watched:
        """One line of code may train several models, so a loop is also known by its weights."""
        code = caller.f_code  # Hashing it, or finding the line, takes longer the longer it is.
        known = self._by_line.setdefault(
            (code.co_filename, code.co_firstlineno, caller.f_lasti), []
        )
        if known and (leaf := _first_leaf(loss.grad_fn)) is not None:
            for watched in reversed(known):
                for weight in watched.loop.weights:
                    if weight.tensor() is leaf:
                        return watched
        weights = set(self._weights_of(_leaves(Graph(loss), inputs)))
        for watched in reversed(known):
            if watched.loop.is_continued_by(weights):
                return watched
        known.append(self._new_loop(Loop(user_place(), self._optimizers)))
        return known[-1]

    def _new_loop(self, loop: Loop) -> Watched:
        self.watched.append(Watched(loop, [check(loop) for check in self._checks]))
        return self.watched[-1]

    def _examine(self, watched: Watched, loss: Tensor, inputs: Any) -> None:
        loop, graph = watched.loop, Graph(loss)
        has_hooks, self._has_hooks, self._calls = self._has_hooks, False, 0
        self.is_compiled |= "CompiledFunction" in graph.kinds.values()
        leaves = _leaves(graph, inputs)
        self._take_weights(watched, self._weights_of(leaves))
        loop.is_scaled |= self._scale != 1
        if loop.step == 1:
            loop.is_a_loss = graph.is_a_loss()
        if self._is_following:
            self._follow(watched)
        if not math.isfinite(loop.losses[-1]):
            self._run(watched, lambda check: check.on_not_finite(graph))
            if loop.curve().has_exploded:
                self._conclude(watched)
            watched.was_concluded |= bool(loop.findings)
        watched.was_inspected |= not graph.nodes
        if not (graph.nodes and origin(graph.nodes[0])):
            return
        watched.was_inspected = True
        loop.has_hooks |= has_hooks
        loop.runs_modules, self._saw_parameters = self._saw_parameters, False
        origins = list(graph.origins())

        def notes(check: Check) -> dict[Node, Any]:
            return {n: seen.notes[type(check)] for n, seen in origins if type(check) in seen.notes}

        self._run(watched, lambda check: check.inspect(graph, notes(check)))
        if watched.wants_curvature and not watched.unknown_curvature:
            watched.wants_curvature = False
            tensors = [leaf for leaf in leaves if isinstance(leaf, nn.Parameter)] or leaves
            found = "hooks" if has_hooks else curvature.measure(loss, self._scale, graph, tensors)
            if not isinstance(found, str):
                loop.curvatures[loop.step] = found
            elif not loop.curvatures and math.isfinite(loop.losses[-1]):
                watched.unknown_curvature = found

    def _take_weights(self, watched: Watched, weights: list[Weight]) -> None:
        loop, known = watched.loop, set(watched.loop.weights)
        if not (new := [weight for weight in weights if weight not in known]):
            return
        present = set(weights)
        kept = [w for w in loop.weights if w in present or w.is_parameter]
        loop.has_fresh_leaves |= len(kept) < len(known)
        loop.weights = kept + new
        ids = {id(weight.tensor()) for weight in new}
        loop.models |= [m for m in self._models() if any(id(p) in ids for p in m.parameters())]
        self._name(new)

    def _follow(self, watched: Watched) -> None:
        loop = watched.loop
        loop.follow()
        for other in self.watched[-8:]:
            takes_turns = other.last_pass > watched.last_pass > 0
            if takes_turns and not set(other.loop.weights).isdisjoint(loop.weights):
                loop.is_shared = other.loop.is_shared = True
        self._run(watched, lambda check: check.follow())

    def _stop_following(self) -> None:
        """A backward pass that is not followed may change any gradient."""
        while self._followed:
            self._followed.pop().forget_gradient()

    def _plan_look(self, watched: Watched, value: float) -> None:
        """Look closely at a loop's next step, and so at those of other loops until then."""
        step = watched.loop.step
        if step == 1:
            watched.alarming_loss = 10 * value if value > 0 else math.inf
        elif value > watched.alarming_loss:
            watched.jumps += 1
            watched.alarming_loss = 10 * value if watched.jumps < 3 else math.inf
            watched.wants_curvature |= watched.jumps == 1
        watched.wants_curvature |= step + 1 in CURVATURE_STEPS
        between = self._passes - watched.last_pass if step > 1 else 1
        self.looks_left = max(self.looks_left, min(between, 8))

    def _conclude(self, watched: Watched) -> None:
        if not watched.was_concluded:
            self._run(watched, lambda check: check.conclude())

    def _run(self, watched: Watched, ask: Callable[[Check], LoopFinding | None]) -> None:
        loop = watched.loop
        for check in list(watched.checks):
            if (check.is_consequence and loop.findings) or type(check) not in self._checks:
                continue
            if finding := self._attempt(type(check), ask, check):
                check.close()
                watched.checks.remove(check)
                loop.findings.append(replace(finding, step=finding.step or loop.step))
                self.announce(loop.findings[-1])

    def _attempt(self, check: type[Check], work: Callable[[Any], Any], subject: object) -> Any:
        """A check that fails is dropped, and the others go on."""
        try:
            return work(subject)
        except Exception:
            self._checks = [each for each in self._checks if each is not check]
            self.skipped.setdefault("check", {"codes": []})["codes"].append(check.code())
            return None

    def _weights_of(self, tensors: Iterable[Tensor]) -> list[Weight]:
        return [self._weights.get(t) or self._weights.setdefault(t, Weight(t)) for t in tensors]

    def _models(self) -> list[nn.Module]:
        return [module for module, is_whole in self._modules.items() if is_whole]

    def _name(self, weights: list[Weight]) -> None:
        variables = user_frame().f_globals.items()
        names = {id(value): name for name, value in variables}
        for model in reversed(self._models()):
            names |= {id(tensor): name for name, tensor in model.named_parameters()}
        for weight in weights:
            if name := names.get(id(weight.tensor())):
                weight.name, weight.is_named = name, True


def _name_of(func: Any) -> str:
    """`sub` for `torch.sub`, `Tensor.sub_` and `-`; `data` for the attribute."""
    name = getattr(func, "__name__", "")
    return str(getattr(func.__self__, "__name__", "") if name == "__get__" else name).strip("_")


def _leaves(graph: Graph, inputs: Any) -> list[Tensor]:
    if inputs is None:
        return graph.leaves
    given = inputs.values() if isinstance(inputs, dict) else inputs
    if not isinstance(given, Tensor) and iter(given) is given:
        return graph.leaves  # Reading a generator would use it up.
    wanted = {id(inputs)} if isinstance(inputs, Tensor) else set(map(id, given))
    return [leaf for leaf in graph.leaves if id(leaf) in wanted]


def _first_leaf(node: Node | None) -> Tensor | None:
    """Some weight of a graph, found without walking all of it."""
    while node is not None and (sources := node.next_functions):
        for node, _ in sources:
            if node is not None:
                break
    return leaf_of(node)


def _scale_of(node: Node | None) -> float:
    """The power of two by which a `GradScaler` has multiplied the loss."""
    if type(node).__name__ != "MulBackward0" or node.next_functions[1][0]:  # type: ignore[union-attr]
        return 1.0
    factor = node._saved_other  # type: ignore[union-attr]
    is_scale = factor.dtype == torch.float32 and math.frexp(factor.item())[0] == 0.5
    return float(factor) if is_scale else 1.0


def _are_saved_tensors_hooked() -> bool:
    """They are inside a checkpoint, where reading one runs that part of the model again."""
    try:
        with disable_saved_tensors_hooks(""):
            return False
    except RuntimeError:
        return True


def _norms(weights: list[Weight], scale: float) -> tuple[float, float]:
    squares = total = 0.0
    for weight in weights:
        if (tensor := weight.tensor()) is not None and (gradient := tensor.grad) is not None:
            values = (gradient.coalesce().values() if gradient.is_sparse else gradient).detach()
            squares = math.hypot(squares, torch.linalg.vector_norm(values).item())
            total += torch.linalg.vector_norm(values, 1).item()
    return squares / scale, total / scale
