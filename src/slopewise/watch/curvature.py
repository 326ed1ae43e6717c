"""The highest stable rate of a loop, from the curvature of its loss."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, optim

from slopewise.engine.diagnosis import lanczos
from slopewise.errors import InputError
from slopewise.torch import Hessian
from slopewise.watch.graph import Graph

#: Lanczos's method keeps a few copies of the weights.
MOST_WEIGHTS = 5_000_000
MOST_PRODUCTS, TOLERANCE = 6, 0.2
#: Their first steps move every weight by about the rate, whatever the size of its gradient.
ADAPTIVE = (optim.Adam, optim.AdamW, optim.NAdam, optim.Adamax, optim.RMSprop, optim.Adagrad)


class Curvature(NamedTuple):
    lambda_max: float
    #: The rate above which a step along the signs of the gradient raises the loss.
    sign_limit: float

    def limit(self, method: type, momentum: float) -> float | None:
        if issubclass(method, optim.SGD) and self.lambda_max > 0:
            return 2 * (1 + momentum) / self.lambda_max
        if issubclass(method, ADAPTIVE) and math.isfinite(self.sign_limit):
            return self.sign_limit
        return None


def measure(graph: Graph, weights: Sequence[Tensor], scale: float) -> Curvature | str:
    """The curvature of the unscaled loss, or why it cannot be had without side effects."""
    if sum(weight.numel() for weight in weights) > MOST_WEIGHTS:
        return "large"
    # Taking a derivative would run the user's own code once more than the plain run does.
    is_custom = any(isinstance(n, torch.autograd.function.BackwardCFunction) for n in graph.nodes)
    if is_custom or any(map(_has_hooks, graph.leaves)):
        return "hooks"
    try:
        with torch.enable_grad():
            return _curvature(Hessian(graph.loss, weights), scale)
    except (InputError, RuntimeError):
        return "derivative"


def _curvature(hessian: Hessian, scale: float) -> Curvature:
    gradient = hessian.gradient.detach().float()
    if not (unit := float(gradient.abs().max())):
        return Curvature(0, math.inf)

    def times(direction: Tensor) -> Tensor:
        """In units of the gradient, so that its square stays within single precision."""
        return hessian.times(direction) / unit

    # The gradient leans towards the steepest directions, so a few products are enough.
    gradient = gradient / unit
    lambda_max = float(lanczos.curvatures(times, gradient, MOST_PRODUCTS, TOLERANCE)[0][-1])
    signs = gradient.sign()
    slope, along_signs = float(signs @ gradient), abs(float(signs @ times(signs)))
    sign_limit = 2 * slope / along_signs if along_signs else math.inf
    return Curvature(lambda_max * unit / scale, sign_limit)


def _has_hooks(leaf: Tensor) -> bool:
    with leaf.register_hook(lambda _: None) as handle:  # type: ignore[no-untyped-call]
        return len(handle.hooks_dict_ref()) > 1
