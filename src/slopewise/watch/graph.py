"""What a forward pass did: single calls as they happen, and the loss's graph afterwards."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import Node

from slopewise.engine.arrays import Array
from slopewise.torch import graph_of
from slopewise.watch.finding import Place

DISTANCE_LOSSES = {"mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss"}
SUBTRACTIONS = {"sub", "subtract", "rsub"}
CONVOLUTIONS = {"conv1d", "conv2d", "conv3d"}
PRODUCTS = {"linear", "matmul", "mm", "mv", "addmm"} | CONVOLUTIONS

#: Kinds of node that only rearrange or convert their input.
RESHAPING = {"View", "UnsafeView", "ReshapeAlias", "Squeeze", "Unsqueeze", "Clone", "ToCopy"}
RESHAPING |= {"T", "Transpose", "Permute", "Alias", "Expand"}
ELEMENTWISE = {"Pow", "Abs", "Neg", "Mul", "Div", "Add", "Sub", "Where", "Log", "Cosh"}
#: Kinds of node that make a loss, which can only be meant to go down.
LOSSES = {"MseLoss", "SmoothL1Loss", "HuberLoss", "NllLoss", "NllLoss2D", "Pow", "Abs"}
LOSSES |= {"BinaryCrossEntropy", "BinaryCrossEntropyWithLogits"}


@dataclass(frozen=True)
class Call:
    """One call of a PyTorch function. It lives only until the checks have seen it."""

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    #: The positional arguments and then the named ones, without those that are not tensors.
    operands: list[Tensor]
    result: Tensor
    place: Place

    def prediction_and_target(self) -> tuple[Tensor, Tensor] | None:
        """The two operands of a comparison, if only one of them comes from the model."""
        if len(self.operands) < 2:
            return None
        a, b = self.operands[:2]
        if a.requires_grad == b.requires_grad:
            return None
        return (a, b) if a.requires_grad else (b, a)


@dataclass
class Origin:
    """What is remembered of a call, in the metadata of its node, so that it dies with the graph."""

    place: Place
    #: Whether data as large as the result took part, such as a weight for each element.
    is_weighted: bool
    #: What each check noted about the call.
    notes: dict[type, Any]

    def attach_to(self, node: Node) -> None:
        node.metadata["slopewise"] = self  # type: ignore[index]


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()


def kind(node: Node) -> str:
    """`Softmax` for `SoftmaxBackward0`."""
    return re.sub(r"Backward\d*$", "", node.name())


def origin(node: Node) -> Origin | None:
    return node.metadata.get("slopewise")  # type: ignore[attr-defined,no-any-return]


def source(tensor: Tensor) -> Node | None:
    """The operation that computed a tensor's values, whatever reshaped them since."""
    return _before_reshaping(tensor.grad_fn)


def input_of(node: Node) -> Node | None:
    return _before_reshaping(node.next_functions[0][0])


def made_by(tensor: Tensor) -> str:
    return kind(node) if (node := source(tensor)) else ""


def leaf_of(node: Node | None) -> Tensor | None:
    return getattr(node, "variable", None)


def first_leaf(loss: Tensor) -> Tensor | None:
    """Some weight of a graph, found without walking all of it."""
    node = loss.grad_fn
    while node and (sources := node.next_functions):
        node = sources[0][0] or next(filter(None, (each for each, _ in sources)), None)
    return leaf_of(node)


def scale_of(loss: Tensor) -> float:
    """The power of two by which a `GradScaler` has multiplied the loss."""
    node: Any = loss.grad_fn
    if type(node).__name__ != "MulBackward0" or node.next_functions[1][0]:
        return 1.0
    factor = node._saved_other
    is_scale = factor.dtype == torch.float32 and math.frexp(factor.item())[0] == 0.5
    return float(factor) if is_scale else 1.0


def _before_reshaping(node: Node | None) -> Node | None:
    while node and kind(node) in RESHAPING:
        node = node.next_functions[0][0]
    return node


class Graph:
    def __init__(self, loss: Tensor, inputs: Any = None) -> None:
        """`inputs` are those of `backward`, which may want the gradients of only some leaves."""
        self.loss, self.nodes = loss, graph_of(loss)
        self.kinds = {node: kind(node) for node in self.nodes}
        self.consumers: dict[Node | None, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for each, _ in node.next_functions:
                self.consumers[each].append(node)
        leaves = [leaf for node in self.nodes if (leaf := leaf_of(node)) is not None]
        self.leaves = leaves if self.nodes else [loss]
        if isinstance(inputs, dict):
            inputs = list(inputs.values())
        if isinstance(inputs, Tensor | list | tuple):  # Reading a generator would use it up.
            wanted = {id(inputs)} if isinstance(inputs, Tensor) else set(map(id, inputs))
            self.leaves = [leaf for leaf in self.leaves if id(leaf) in wanted]

    def notes(self) -> dict[type, dict[Node, Any]]:
        """Each check's notes, from the inputs to the loss."""
        notes: dict[type, dict[Node, Any]] = defaultdict(dict)
        for node in reversed(self.nodes):
            for check, note in seen.notes.items() if (seen := origin(node)) else ():
                notes[check][node] = note
        return notes

    def chain_after(self, node: Node) -> Iterator[Node]:
        """The nodes on the way to the loss, for as long as there is only one way."""
        while len(consumers := set(self.consumers[node])) == 1:
            yield (node := consumers.pop())

    def is_averaged(self, node: Node) -> bool:
        """Whether a node's elements only pass through a formula, and then into one mean or sum."""
        for each in self.chain_after(node):
            if each.name() in ("MeanBackward0", "SumBackward0"):
                return True
            if self.kinds[each] == "LinalgVectorNorm":
                return each is self.nodes[0]
            if self.kinds[each] not in ELEMENTWISE or ((seen := origin(each)) and seen.is_weighted):
                return False
        return False

    def is_a_loss(self) -> bool:
        """Whether the value is made of errors, and so is not a reward or a score."""
        pending = self.nodes[:1]
        for node in pending:
            if self.kinds[node] in LOSSES:
                return True
            if self.kinds[node] == "Neg" and {"Log", "LogSoftmax"} & set(self.kinds.values()):
                return True
            if self.kinds[node] in {"Mean", "Sum", "Mul", "Div", "Add", "Sqrt"} | RESHAPING:
                pending += [n for n, _ in node.next_functions if n and n not in pending]
            if len(pending) > 20:
                break
        return False
