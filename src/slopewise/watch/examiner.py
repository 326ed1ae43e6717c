"""Deciding which steps of one loop deserve a close look, and putting those to its checks."""

import math
from collections.abc import Callable
from dataclasses import replace

from torch import Tensor, nn

from slopewise.watch import curvature
from slopewise.watch.checks import Check, Roster
from slopewise.watch.finding import LoopFinding
from slopewise.watch.forward import ForwardPass
from slopewise.watch.graph import Graph, origin
from slopewise.watch.loop import Loop

#: Besides the first step and the first jump of the loss, the curvature is measured at these.
CURVATURE_STEPS = {2**11, 2**14, 2**17, 2**20}
MOST_JUMPS = 3


class Examiner:
    def __init__(self, loop: Loop, roster: Roster, announce: Callable[[LoopFinding], None]) -> None:
        self.loop, self.roster, self.announce = loop, roster, announce
        self.checks = [check(loop) for check in roster.checks]
        #: The loop's latest backward pass, counted among those of all loops.
        self.last_pass = 0
        self.next_sample = 1.0
        #: Up to this step, a loss below the alarming one has only to be recorded.
        self.routine_until = 0
        self.alarming_loss = math.inf
        self.was_inspected = self.was_concluded = False
        #: Why the curvature cannot be measured, if it cannot.
        self.obstacle: str | None = None
        self._wants_curvature = True
        self._jumps = 0

    def plan_look(self) -> None:
        """The next step will be seen call by call, for its number or for a jump in the loss."""
        step, value = self.loop.step, self.loop.losses[-1]
        self._jumps += (has_jumped := value > self.alarming_loss)
        if step == 1 or has_jumped:
            self.alarming_loss = 10 * value if value > 0 and self._jumps < MOST_JUMPS else math.inf
        self._wants_curvature |= (has_jumped and self._jumps == 1) or step + 1 in CURVATURE_STEPS

    def plan_routine(self) -> None:
        """It ends at the next step that takes a sample or plans a look."""
        planning = 2 ** (self.loop.step + 1).bit_length() - 1
        self.routine_until = min(planning, math.ceil(self.next_sample)) - 1

    def follow(self) -> None:
        self.loop.follow()
        self._ask(lambda check: check.follow())

    def explain_not_finite(self, graph: Graph) -> None:
        self._ask(lambda check: check.on_not_finite(graph))
        if self.loop.curve().has_exploded:
            self.conclude()
        self.was_concluded |= bool(self.loop.findings)

    def inspect(self, graph: Graph, forward: ForwardPass, scale: float) -> None:
        if graph.nodes and not origin(graph.nodes[0]):
            return
        self.was_inspected = True
        self.loop.has_hooks |= forward.has_hooks
        self.loop.runs_modules |= forward.has_parameters
        notes = graph.notes()
        self._ask(lambda check: check.inspect(graph, notes[type(check)]))
        if self._wants_curvature and graph.nodes and not self.obstacle:
            self._wants_curvature = False
            self._measure(graph, scale)

    def conclude(self) -> None:
        if not self.was_concluded:
            self._ask(lambda check: check.conclude())

    def close(self) -> None:
        for check in self.checks:
            check.close()

    def _measure(self, graph: Graph, scale: float) -> None:
        loop = self.loop
        weights: list[Tensor] = [leaf for leaf in graph.leaves if isinstance(leaf, nn.Parameter)]
        found = (
            "hooks" if loop.has_hooks else curvature.measure(graph, weights or graph.leaves, scale)
        )
        if not isinstance(found, str):
            loop.curvatures[loop.step] = found
        elif not loop.curvatures:
            self.obstacle = found

    def _ask(self, question: Callable[[Check], LoopFinding | None]) -> None:
        loop = self.loop
        for check in list(self.checks):
            if check.is_consequence and loop.findings:
                continue
            if finding := self.roster.attempt(type(check), question, check):
                check.close()
                self.checks.remove(check)
                loop.findings.append(replace(finding, step=finding.step or loop.step))
                self.announce(loop.findings[-1])
