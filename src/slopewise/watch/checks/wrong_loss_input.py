"""A loss that needs log-probabilities over the classes, and is given something else."""

from torch import Tensor
from torch.autograd.graph import Node

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import Call, Graph, input_of, kind, source

LAYERS = {"Addmm", "Mm", "Add", "Convolution", "Relu", "Tanh"}


class WrongLossInput(Check):
    functions = frozenset({"nll_loss", "cross_entropy"})

    @classmethod
    def note(cls, call: Call) -> tuple[LoopFinding, Node] | None:
        scores = call.operands[0].detach().float()
        if scores.ndim < 2 or (node := source(call.operands[0])) is None:
            return None
        made_by, sums = kind(node), scores.exp().sum(1)
        if _are_ones(sums):
            return None
        inner = input_of(node) if made_by == "Log" else None
        is_log_softmax = made_by == "LogSoftmax" or (inner and kind(inner) == "Softmax")
        if is_log_softmax and any(_are_ones(scores.exp().sum(d)) for d in range(scores.ndim)):
            cause = "wrong_dim"
        elif call.name == "nll_loss" and made_by in ("Softmax", "Sigmoid"):
            cause = "probabilities"
        elif call.name == "nll_loss" and made_by in LAYERS:
            cause = "logits"
        else:  # A focal loss, for one, rescales its log-probabilities on purpose.
            return None
        worst = float(sums.flatten()[(sums - 1).abs().argmax()])
        return cls.fault(cause, call.place, loss=call.name, total=worst), node

    def inspect(
        self, graph: Graph, notes: dict[Node, tuple[LoopFinding, Node]]
    ) -> LoopFinding | None:
        """Scores that are used twice may be normalised elsewhere, as by `logsumexp`."""
        return next((f for f, scores in notes.values() if len(graph.consumers[scores]) == 1), None)


def _are_ones(sums: Tensor) -> bool:
    return not ((sums - 1).abs() > 0.05).any()
