"""One file for each mistake. A file's name is its code, and `words/*/watch.toml` has its text.

A check overrides the few methods of `Check` that it needs. It is found by being here.
"""

import pkgutil
from collections.abc import Callable, Set
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar

from torch.autograd.graph import Node

from slopewise.watch.finding import LoopFinding, Place
from slopewise.watch.graph import Call, Graph
from slopewise.watch.loop import Loop


class Check:
    """Each loop has its own instance, which is dropped once it has returned a finding."""

    #: Checks are asked in this order, so causes should have lower ranks than their effects.
    rank: ClassVar[int] = 0
    #: Whether any earlier finding in the loop would explain this one.
    is_consequence: ClassVar[bool] = False
    #: The names of the PyTorch functions to `note`.
    functions: ClassVar[Set[str]] = frozenset()

    def __init__(self, loop: Loop) -> None:
        self.loop = loop

    @classmethod
    def sees(cls, call: Call) -> bool:
        return call.name in cls.functions and call.result.requires_grad

    @classmethod
    def note(cls, call: Call) -> Any:
        """What to remember of a call until the backward pass. It must hold no tensor."""

    def inspect(self, graph: Graph, notes: dict[Node, Any]) -> LoopFinding | None:
        """At steps 1, 2, 4, 8 and so on: the loss's graph, with the notes on its calls."""
        return next(iter(notes.values()), None)

    def follow(self) -> LoopFinding | None:
        """At each of the first steps, once the weights have been compared with their past."""

    def on_not_finite(self, graph: Graph) -> LoopFinding | None:
        """At a step whose loss is NaN or infinite."""

    def conclude(self) -> LoopFinding | None:
        """Once the run is over, or has exploded."""

    def close(self) -> None:
        """Take off any hook of the check's own."""

    @classmethod
    def code(cls) -> str:
        return cls.__module__.rpartition(".")[2]

    @classmethod
    def fault(cls, cause: str, place: Place, **numbers: Any) -> LoopFinding:
        """`numbers` fill its sentences. It belongs to the present step unless they give one."""
        return LoopFinding(cls.code(), "fault", cause, numbers.pop("step", 0), *place, numbers)

    @classmethod
    def advice(cls, cause: str, place: Place, **numbers: Any) -> LoopFinding:
        return replace(cls.fault(cause, place, **numbers), severity="advice")


class Roster:
    """The checks of one run. One that fails is dropped, and the others go on."""

    def __init__(self) -> None:
        for module in pkgutil.iter_modules(__path__):
            import_module(f"{__name__}.{module.name}")
        self.checks = sorted(Check.__subclasses__(), key=lambda check: (check.rank, check.code()))
        self.failed: list[str] = []

    def notes_on(self, call: Call) -> dict[type, Any]:
        notes = {c: self.attempt(c, c.note, call) for c in self.checks if c.sees(call)}
        return {check: note for check, note in notes.items() if note is not None}

    def attempt(self, check: type[Check], work: Callable[[Any], Any], subject: object) -> Any:
        if check not in self.checks:
            return None
        try:
            return work(subject)
        except Exception:
            self.checks = [each for each in self.checks if each is not check]
            self.failed.append(check.code())
            return None
