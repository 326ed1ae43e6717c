"""A softmax or sigmoid before a loss that applies its own."""

from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding
from slopewise.watch.graph import Call, input_of, kind, origin, source

#: The losses that are given an activation's output, and the kind of that activation.
AFTER = {"nll_loss": "LogSoftmax", "binary_cross_entropy": "Sigmoid"}


class DoubleActivation(Check):
    functions = frozenset({"cross_entropy", "binary_cross_entropy_with_logits", *AFTER})

    @classmethod
    def note(cls, call: Call) -> LoopFinding | None:
        node = source(call.operands[0])
        if node and call.name in AFTER:
            node = input_of(node) if kind(node) == AFTER[call.name] else None
        if node is None or kind(node) not in ("Softmax", "Sigmoid"):
            return None
        place = seen.place if (seen := origin(node)) else call.place
        cause = "stacked" if call.name in AFTER else "in_loss"
        activation, loss_line = kind(node).lower(), str(call.place.line)
        return cls.fault(cause, place, activation=activation, loss=call.name, loss_line=loss_line)
