"""A loss written as a t27 spec."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.api.checking import GradientCheck, check_gradient
from slopewise.caching import cached
from slopewise.engine.arrays import Array
from slopewise.engine.losses import Loss
from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.t27 import Spec

#: Predictions and targets to try a spec on: residuals small and large, of both signs.
TRIALS = (
    ([0.3, 0.85, 0.6], [0.9, 0.25, 0.1]),
    ([0.7], [0.2]),
    ([-3.1, 4.3, 0.45, -0.4, 2.2], [1.0, 0.0, 1.0, 0.0, 1.0]),
    ([17.0, 2.5], [3.0, 29.0]),
)


class GradientError(InputError):
    """A spec's `backward` is not the gradient of its `forward`."""

    check: GradientCheck

    def explain(self, lang: str = "en") -> str:
        return f"{super().explain(lang)}\n{self.check.explain(lang)}"


class SpecLoss(Loss):
    """A spec's `forward` gives each prediction's cost, and its `backward` the slopes."""

    def __init__(self, text: str, path: str, root: str | PathLike[str] | None) -> None:
        from slopewise import t27

        self._origin = text, path, root
        self.spec: Spec = t27.loads(text, path, root)
        signatures = [self.spec.functions.get(name) for name in ("forward", "backward")]
        if [each and len(each.parameters) for each in signatures] != [2, 3]:
            raise InputError("api.spec_signatures", path=path)
        self._dtype: np.dtype[Any] = np.dtype(
            np.float32 if "f32" in str(signatures[0]) else np.float64
        )
        vars(self).update(name=Path(path).name, precision=float(np.finfo(self._dtype).eps))
        self._verify(path)
        vars(self).update(self._traits())

    def formula(self, prediction: Array, target: Array) -> tuple[Array, Array]:
        p, t = (np.ravel(values).tolist() for values in np.broadcast_arrays(prediction, target))
        costs = np.array([self._forward([a], [b]) for a, b in zip(p, t, strict=True)])
        slopes = self._backward(p, t) * (len(p) if self._is_mean else 1)
        kind, shape = np.result_type(prediction), np.shape(prediction)
        return costs.astype(kind).reshape(shape), slopes.astype(kind).reshape(shape)

    def __repr__(self) -> str:
        return f"load_loss({self._origin[1]!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return SpecLoss, self._origin

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SpecLoss) and self._origin == other._origin

    def __hash__(self) -> int:
        return hash(self._origin)

    def _traits(self) -> dict[str, bool]:
        """What a built-in loss declares about itself, found by asking for slopes."""
        traits = {"residual_based": False}
        if (shifted := self._answers([0.5, 0.25, 2.5, 2.25], [0.125, 1, 2.125, 3])) is not None:
            traits["residual_based"] = np.allclose(shifted[:2], shifted[2:], rtol=1e-4, atol=0)
        # A loss on logits pushes towards a target of 1, however high the prediction already is.
        if (far := self._answers([1, 0, 20, -20], [1, 0, 1, 0])) is not None:
            traits["classifies"] = bool(far[0] < 0 < far[1] and far[2] <= 0 <= far[3])
        return traits

    def _forward(self, predictions: Any, targets: Any) -> Any:
        return self.spec.call("forward", predictions, targets)

    def _backward(self, predictions: Any, targets: Any) -> Array:
        gradient = [0.0] * len(predictions)
        self.spec.call("backward", predictions, targets, gradient)
        return np.array(gradient)

    def _answers(self, predictions: list[float], targets: list[float]) -> Array | None:
        """The gradient, or None where the spec is not defined."""
        try:
            value = self._forward(predictions, targets)
            return self._backward(predictions, targets) if np.isfinite(value) else None
        except InputError:
            return None

    @cached
    def _is_mean(self) -> bool:
        """Whether `forward` is the mean of the costs; if not, it is their sum."""
        return self._total(*TRIALS[0]) == "mean"

    def _total(self, predictions: list[float], targets: list[float]) -> str:
        whole = self._forward(predictions, targets)
        pairs = zip(predictions, targets, strict=True)
        costs = [self._forward([p], [t]) for p, t in pairs]
        for kind, total in (("mean", np.mean(costs)), ("sum", np.sum(costs))):
            if abs(whole - total) <= 1e-5 * np.abs(costs).sum():
                return kind
        where = {"predictions": str(predictions), "targets": str(targets)}
        raise InputError("api.spec_not_a_mean", whole=whole, costs=costs, **where)

    def _verify(self, path: str) -> None:
        # The first trial must run, so that a spec that always fails shows its own error.
        defined = [trial for trial in TRIALS[1:] if self._answers(*trial) is not None]
        for p, t in [TRIALS[0], *defined]:
            forward, backward = (
                partial(self._forward, targets=t),
                partial(self._backward, targets=t),
            )
            check = check_gradient(forward, backward, np.array(p, self._dtype))
            if not check.ok:
                error = GradientError(
                    "api.spec_gradient", path=path, predictions=str(p), targets=str(t)
                )
                error.check = check
                raise error
            self._total(p, t)


def load_loss(path: str | PathLike[str], root: str | PathLike[str] | None = None) -> Loss:
    """Load a t27 spec as a loss, after checking its `backward` against its `forward`."""
    from slopewise.t27.source import Source

    return SpecLoss(Source.read(Path(path)).text, str(path), root)
