"""A last activation whose range misses many of the targets."""

import math

from torch.autograd.graph import Node

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import DISTANCE_LOSSES, SUBTRACTIONS, Call, Graph, made_by

RANGES = {"Relu": (0, math.inf), "Sigmoid": (0, 1), "Tanh": (-1, 1)}
#: Noise may carry a few targets a little way out of a range that is right.
LEAST_SHARE, LEAST_COUNT, MARGIN = 0.15, 3, 0.25


class UnreachableTargets(Check):
    functions = DISTANCE_LOSSES | SUBTRACTIONS

    @classmethod
    def note(cls, call: Call) -> tuple[LoopFinding, bool] | None:
        """The finding, and whether the call is known to be a loss."""
        pair = call.prediction_and_target()
        if pair is None or (activation := made_by(pair[0])) not in RANGES:
            return None
        targets, (low, high) = pair[1].float(), RANGES[activation]
        if targets.numel() != pair[0].numel() or targets.numel() < LEAST_COUNT:
            return None
        margin = MARGIN * min(float(targets.std()), 1)
        far = int(((targets < low - margin) | (targets > high + margin)).sum())
        if far < max(LEAST_COUNT, LEAST_SHARE * targets.numel()):
            return None
        percent = round(100 * float(((targets < low) | (targets > high)).float().mean()))
        finding = cls.fault(activation.lower(), call.place, percent=percent)
        return finding, call.name in DISTANCE_LOSSES

    def inspect(
        self, graph: Graph, notes: dict[Node, tuple[LoopFinding, bool]]
    ) -> LoopFinding | None:
        for node, (finding, is_a_loss) in notes.items():
            is_distance = any(graph.kinds[n] in ("Pow", "Abs") for n in graph.chain_after(node))
            if is_a_loss or (is_distance and graph.is_averaged(node)):
                return finding
        return None
