"""The learning-rate limit of a PyTorch model, without a sweep."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from slopewise.engine.diagnosis import lanczos
from slopewise.errors import InputError, needs_extra

with needs_extra("torch"):
    import torch
    from torch import Tensor
    from torch.autograd.graph import Node
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.overrides import TorchFunctionMode

#: Nodes of a graph whose second derivative PyTorch gets wrong or leaves out, with no error.
NOT_TWICE_DIFFERENTIABLE = {
    "CheckpointFunctionBackward": "torch.reentrant",
    "WeightNormInterfaceBackward0": "torch.no_second_derivative",
    "torch::autograd::Error": "torch.custom_function",
}


def lr_limit(
    model: torch.nn.Module, loss_fn: Callable[..., Tensor], inputs: Any, targets: Any
) -> float:
    """Return 2 / λmax for `loss_fn(model(inputs), targets)` at the model's present weights.

    Above this rate, plain gradient descent on this batch is unstable. For a network the figure
    is local: the curvature changes as the weights do. It is infinite if nothing curves upward.
    The model's parameters, gradients and buffers, and PyTorch's random state, are left untouched.
    """
    if isinstance(model, torch.nn.parallel.DistributedDataParallel):
        model = model.module  # The wrapper would wait for a backward pass that never comes.
    parameters = [p for p in model.parameters() if p.requires_grad]
    if not parameters:
        raise InputError("api.no_parameters")
    if any(map(torch.nn.parameter.is_lazy, parameters)):
        raise InputError("torch.lazy")
    with torch.inference_mode(False), torch.enable_grad(), _state_kept(model), _unfused():
        inputs, targets = _recordable((inputs if type(inputs) is tuple else (inputs,), targets))
        predictions = model(*inputs)
        losses = [_checked(loss_fn(predictions, targets), inputs, targets)]
        if _steeper_when_fitted(loss_fn, predictions, targets):
            losses.append(loss_fn(predictions, predictions.detach()))
        lambda_max = max(Hessian(loss, parameters).lambda_max() for loss in losses)
    return 2 / lambda_max if lambda_max > 0 else math.inf


class Hessian:
    """A loss's second derivatives, taken from its graph, which stays fit for `backward`."""

    def __init__(self, loss: Tensor, parameters: Sequence[Tensor]) -> None:
        self.parameters = parameters
        _refuse_wrong_derivatives(loss)
        self.gradient = self._gradient_of(loss, create_graph=True)
        _refuse_wrong_derivatives(self.gradient)

    def times(self, direction: Tensor) -> Tensor:
        """The product has the direction's precision and device."""
        if not self.gradient.requires_grad:  # It is a constant, so the loss is a plane.
            return torch.zeros_like(direction)
        slope = self.gradient @ direction.to(self.gradient)
        return self._gradient_of(slope, create_graph=False).to(direction)

    def lambda_max(self) -> float:
        start = torch.from_numpy(np.random.default_rng(0).standard_normal(len(self.gradient)))
        return float(lanczos.curvatures(self.times, start, 100, tolerance=1e-5)[0][-1])

    def _gradient_of(self, value: Tensor, create_graph: bool) -> Tensor:
        try:
            parts = torch.autograd.grad(
                value, self.parameters, None, True, create_graph, allow_unused=True
            )
        except RuntimeError as error:
            if "not implemented" not in str(error):
                raise
            raise InputError("torch.no_second_derivative", operation=str(error)) from None
        flat = torch.cat(
            [
                (torch.zeros_like(p) if part is None else part.to_dense()).reshape(-1)
                for p, part in zip(self.parameters, parts, strict=True)
            ]
        )
        if not flat.detach().abs().max().isfinite():
            raise InputError("torch.derivative_not_finite")
        return flat


def graph_of(tensor: Tensor) -> list[Node]:
    """The operations that made a tensor, the last one first."""
    nodes = [tensor.grad_fn] if tensor.grad_fn else []
    seen = set(nodes)
    for node in nodes:
        for source, _ in node.next_functions:
            if source is not None and source not in seen:
                seen.add(source)
                nodes.append(source)
    return nodes


def _refuse_wrong_derivatives(tensor: Tensor) -> None:
    for node in graph_of(tensor):
        if key := NOT_TWICE_DIFFERENTIABLE.get(node.name()):
            raise InputError(key, operation=node.name())


def _checked(loss: object, inputs: tuple[Any, ...], targets: Any) -> Tensor:
    if not (isinstance(loss, Tensor) and loss.requires_grad):
        raise InputError("api.loss_detached")
    if loss.numel() != 1:
        raise InputError("api.value_shape", shape=tuple(loss.shape))
    if loss.isfinite():
        return loss
    for name, tensors in (("inputs", inputs), ("targets", (targets,))):
        if n := sum(int((~each.isfinite()).sum()) for each in tensors if isinstance(each, Tensor)):
            raise InputError("torch.data_not_finite", name=name, n=n)
    raise InputError("torch.loss_not_finite", loss=loss.item())


def _steeper_when_fitted(loss_fn: Callable[..., Tensor], predictions: Any, targets: Any) -> bool:
    """Whether the loss curves more once predictions meet their targets, as Huber's does."""
    if not (isinstance(predictions, Tensor) and isinstance(targets, Tensor)):
        return False
    if predictions.shape != targets.shape or not targets.is_floating_point():
        return False
    point = predictions.detach().requires_grad_()
    ones = torch.ones(point.numel(), dtype=torch.float64, device="cpu")
    try:
        now, fitted = (Hessian(loss_fn(point, each), [point]) for each in (targets, point.detach()))
        is_minimum = fitted.gradient.abs().max() < 1e-6
        return bool(is_minimum and fitted.times(ones).sum() > 1.01 * abs(now.times(ones).sum()))
    except (ValueError, RuntimeError):  # Not every loss takes its predictions as targets.
        return False


@contextmanager
def _state_kept(model: torch.nn.Module) -> Iterator[None]:
    """Let copies stand in for the buffers, which a checkpoint updates at every derivative."""
    devices = list({p.device for p in model.parameters()} - {torch.device("cpu")})
    with ExitStack() as stack:
        # Left to itself, this would start up every GPU of the machine.
        kind = devices[0].type if devices else "cpu"
        stack.enter_context(torch.random.fork_rng(devices, device_type=kind))
        for module in model.modules():
            for name, buffer in list(module.named_buffers(recurse=False)):
                stack.callback(setattr, module, name, buffer)
                setattr(module, name, buffer.clone())
        yield


@contextmanager
def _unfused() -> Iterator[None]:
    """Compiled code and the fused attention and recurrent kernels have no second derivative."""
    with ExitStack() as stack, sdpa_kernel(SDPBackend.MATH), _PlainWeightNorm():
        # `cudnn.flags` would also reset the other flags, and fails once `fp32_precision` is set.
        stack.callback(setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled)
        torch.backends.cudnn.enabled = False
        if "torch._dynamo" in sys.modules:  # Otherwise nothing is compiled, and loading it is slow.
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        yield


class _PlainWeightNorm(TorchFunctionMode):
    """The fused kernel's second derivative takes the norm for a constant."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", None) == "_weight_norm":
            direction, length, dim = args
            return direction * (length / torch.norm_except_dim(direction, 2, dim))
        return func(*args, **kwargs or {})


def _recordable(data: Any) -> Any:
    """Autograd refuses tensors that were made in inference mode, but takes their copies."""
    if type(data) is tuple:
        return tuple(map(_recordable, data))
    return data.clone() if isinstance(data, Tensor) and data.is_inference() else data
