"""Not a mistake: the loss of a model that has learnt nothing, by which other checks judge a run."""

import math

from torch import Tensor, special
from torch.autograd.graph import Node

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import SUBTRACTIONS, Call, Graph

BINARY = {"binary_cross_entropy", "binary_cross_entropy_with_logits"}
FEWEST_ROWS = 8


class Baseline(Check):
    functions = SUBTRACTIONS | BINARY | {"mse_loss", "l1_loss", "cross_entropy", "nll_loss"}

    @classmethod
    def note(cls, call: Call) -> float | None:
        pair = call.prediction_and_target()
        if pair is None or call.kwargs.get("reduction", "mean") != "mean":
            return None
        prediction, targets = pair
        if call.name in ("cross_entropy", "nll_loss"):
            return _entropy(targets, prediction.shape[min(1, prediction.ndim - 1)])
        if targets.shape != prediction.shape or not targets.ndim or len(targets) < FEWEST_ROWS:
            return None
        targets = targets.float()
        if call.name in BINARY:
            if not ((targets == 0) | (targets == 1)).all():
                return None  # Even a perfect prediction would cost something.
            share = targets.mean(0)
            return float((special.entr(share) + special.entr(1 - share)).mean())
        errors = targets - targets.mean(0)
        return float((errors.abs() if call.name == "l1_loss" else errors.square()).mean())

    def inspect(self, graph: Graph, notes: dict[Node, float]) -> LoopFinding | None:
        """Only where the call is the whole loss, or the difference in `(…).pow(2).mean()`."""
        last = [graph.kinds[node] for node in graph.nodes[:3]]
        node = graph.nodes[2 if last == ["Mean", "Pow", "Sub"] else 0]
        if notes.get(node, 0) > 0 and not self.loop.is_scaled:
            self.loop.baselines.append(notes[node])
        return None


def _entropy(labels: Tensor, classes: int) -> float | None:
    if labels.is_floating_point():
        return None
    if labels.numel() < 4 * classes:
        return math.log(classes)
    counts = labels[labels >= 0].cpu().bincount()
    return float(special.entr(counts / counts.sum()).sum())
