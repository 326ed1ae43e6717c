"""The learning-rate limit of a PyTorch model, without a sweep."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from slopewise.engine import lanczos
from slopewise.engine.arrays import Array
from slopewise.errors import InputError, needs_extra

with needs_extra("torch"):
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

MOST_PRODUCTS = 100


def lr_limit(
    model: torch.nn.Module, loss_fn: Callable[..., torch.Tensor], inputs: Any, targets: Any
) -> float:
    """Return 2 / λmax for `loss_fn(model(inputs), targets)` at the model's present weights.

    Above this rate, plain gradient descent on this batch is unstable. For a network the figure
    is local: the curvature changes as the weights do. It is infinite if nothing curves upward.
    The model's parameters, gradients and buffers, and PyTorch's random state, are left untouched.
    """
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    if not trained:
        raise InputError("api.no_parameters")
    devices = list({p.device for p in model.parameters()} - {torch.device("cpu")})
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        # Left to itself, this would start up every GPU of the machine.
        torch.random.fork_rng(devices, device_type=devices[0].type if devices else "cpu"),
        _unfused(),
    ):
        inputs, targets = _recordable(inputs), _recordable(targets)
        copies = {name: p.detach().clone().requires_grad_() for name, p in trained.items()}
        buffers = {name: buffer.clone() for name, buffer in model.named_buffers()}
        loss = loss_fn(torch.func.functional_call(model, (copies, buffers), inputs), targets)
        if not (isinstance(loss, torch.Tensor) and loss.requires_grad):
            raise InputError("api.loss_detached")
        if loss.numel() != 1:
            raise InputError("api.value_shape", shape=tuple(loss.shape))
        if not loss.isfinite():
            raise InputError("api.value_not_finite")
        parameters = list(copies.values())

        def gradient_of(value: torch.Tensor, **keep: Any) -> torch.Tensor:
            parts = torch.autograd.grad(value, parameters, materialize_grads=True, **keep)
            return torch.cat([part.to_dense().reshape(-1) for part in parts])

        gradient = gradient_of(loss, create_graph=True)
        if not gradient.requires_grad:  # It is a constant, so the loss is a plane.
            return math.inf

        def times_hessian(direction: Array) -> Array:
            slope = gradient @ torch.from_numpy(direction).to(gradient)
            product = gradient_of(slope, retain_graph=True)
            if not product.isfinite().all():
                raise InputError("api.value_not_finite")
            return product.cpu().double().numpy()

        start = np.random.default_rng(0).standard_normal(len(gradient))
        steepest = lanczos.curvatures(times_hessian, start, MOST_PRODUCTS, 1e-5)[0][-1]
    return 2 / float(steepest) if steepest > 0 else math.inf


@contextmanager
def _unfused() -> Iterator[None]:
    """The fused attention and recurrent kernels have no second derivative."""
    # `cudnn.flags` would also reset the other flags, and fails once `fp32_precision` has been set.
    was_enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.cudnn.enabled = was_enabled


def _recordable(data: Any) -> Any:
    """Autograd refuses tensors that were made in inference mode, but takes their copies."""
    if type(data) is tuple:
        return tuple(map(_recordable, data))
    return data.clone() if isinstance(data, torch.Tensor) and data.is_inference() else data
