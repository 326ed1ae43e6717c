"""Predictions of shape (n, 1) against targets of shape (n,): every pair is compared."""

from typing import NamedTuple

from torch.autograd.graph import Node

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import DISTANCE_LOSSES, SUBTRACTIONS, Call, Graph, kind


class Pairs(NamedTuple):
    #: None where the model's outputs are paired with each other.
    finding: LoopFinding | None
    #: Whether the call itself has averaged them.
    is_averaged: bool


class Broadcast(Check):
    functions = DISTANCE_LOSSES | SUBTRACTIONS | {"mul"}

    @classmethod
    def note(cls, call: Call) -> Pairs | None:
        is_built_in = call.name in DISTANCE_LOSSES
        pair = call.operands[:2] if is_built_in else call.prediction_and_target()
        if pair is None:
            is_pairwise = all(each.numel() < call.result.numel() for each in call.operands)
            return Pairs(None, is_averaged=False) if is_pairwise else None
        (prediction, target), n = pair, pair[0].numel()
        if n < 2 or {prediction.shape, target.shape} != {(n,), (n, 1)}:
            return None
        made_by = kind(prediction.grad_fn) if prediction.grad_fn else ""
        if not is_built_in and made_by in ("Unsqueeze", ""):  # `p[:, None] - y` asks for pairs.
            return None
        if call.name == "mul" and made_by not in ("Log", "LogSigmoid"):  # Not a cross-entropy.
            return None
        shapes = {"predictions": str(tuple(prediction.shape)), "targets": str(tuple(target.shape))}
        return Pairs(cls.fault("pairs", call.place, n=n, **shapes), call.result.ndim == 0)

    def inspect(self, graph: Graph, notes: dict[Node, Pairs]) -> LoopFinding | None:
        """A loss that is pairwise on purpose weights its pairs, picks some, or pairs outputs."""
        pairs_outputs = any(each.finding is None for each in notes.values())
        for node, (finding, is_averaged) in notes.items():
            if is_averaged or (not pairs_outputs and graph.is_averaged(node)):
                return finding
        return None
