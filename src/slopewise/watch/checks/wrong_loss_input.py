"""A loss that needs log-probabilities over the classes, and is given something else."""

from torch import Tensor
from torch.autograd.graph import Node

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import Call, Graph, input_of, kind, source

LAYERS = {"Addmm", "Mm", "Add", "Convolution", "Relu", "Tanh"}
#: The kinds of node that make up a cross-entropy written by hand.
CROSS_ENTROPY = {"Softmax", "LogSoftmax", "Log", "Index", "Gather", "Mul", "Add", "Sum", "Mean"}
CROSS_ENTROPY |= {"Neg", "Div"}


class WrongLossInput(Check):
    functions = frozenset({"nll_loss", "cross_entropy", "softmax", "log_softmax"})

    @classmethod
    def note(cls, call: Call) -> tuple[LoopFinding, Node] | None:
        scores = call.operands[0].detach().float()
        if scores.ndim < 2 or (node := source(call.operands[0])) is None:
            return None
        if "softmax" in call.name:
            return cls._note_softmax(call, node)
        made_by, sums = kind(node), scores.exp().sum(1)
        if _are_ones(sums):
            return None
        inner = input_of(node) if made_by == "Log" else None
        is_log_softmax = made_by == "LogSoftmax" or (inner and kind(inner) == "Softmax")
        if is_log_softmax and any(_are_ones(scores.exp().sum(d)) for d in range(scores.ndim)):
            cause = "wrong_dim"
        elif call.name == "nll_loss" and made_by in ("Softmax", "Sigmoid"):
            cause = "probabilities"
        elif call.name == "nll_loss" and made_by in LAYERS and scores.max() > 0:
            cause = "logits"
        else:  # A focal loss, for one, rescales its log-probabilities on purpose.
            return None
        worst = float(sums.flatten()[(sums - 1).abs().argmax()])
        return cls.fault(cause, call.place, loss=call.name, total=worst), node

    @classmethod
    def _note_softmax(cls, call: Call, node: Node) -> tuple[LoopFinding, Node] | None:
        """A softmax along the batch, in case a cross-entropy written by hand follows."""
        outputs = call.result.detach().float()
        if kind(node) != "Addmm" or outputs.ndim != 2 or not 1 < outputs.shape[1] < len(outputs):
            return None
        sums = (outputs if call.name == "softmax" else outputs.exp()).sum(1)
        if _are_ones(sums):
            return None
        return cls.fault("along_batch", call.place, total=float(sums[0])), node

    def inspect(
        self, graph: Graph, notes: dict[Node, tuple[LoopFinding, Node]]
    ) -> LoopFinding | None:
        for finding, scores in notes.values():
            chain = list(graph.chain_after(scores))
            if not chain:  # Scores that are used twice may be normalised elsewhere.
                continue
            kinds = {graph.kinds[node] for node in chain}
            is_entropy = kinds <= CROSS_ENTROPY and kinds & {"Log", "LogSoftmax"}
            if finding.cause != "along_batch" or (is_entropy and chain[-1] is graph.nodes[0]):
                return finding
        return None


def _are_ones(sums: Tensor) -> bool:
    return not ((sums - 1).abs() > 0.05).any()
