"""The update rules, with PyTorch's formulas and defaults."""

import cmath
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from slopewise.engine.arrays import Array, fraction, positive

#: What an optimiser remembers between steps, under names of its own. Each entry starts at zero.
State = dict[str, Array]


def initial_state() -> State:
    return defaultdict(np.float64)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Optimizer:
    """A rule from gradients to steps. A subclass defines `direction`; its fields are settings."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())

    def direction(self, gradient: Array, state: State) -> Array:
        """Update `state`, and return what the rate multiplies and the step subtracts."""
        raise NotImplementedError


@dataclass(frozen=True)
class Solver(Optimizer):
    """A method that finds the length of each step itself, and so takes no rate."""


@dataclass(frozen=True)
class LinearOptimizer(Optimizer):
    """A rule that is linear in the gradients, so that its fate on a quadratic is known exactly.

    Its only state is a velocity: the sum of the past gradients, fading by `momentum` a step.
    """

    @property
    def momentum(self) -> float:
        return float(getattr(self, "decay", 0.0))

    def __post_init__(self) -> None:
        fraction(getattr(self, "decay", 0.0), "decay")

    def limit(self, lambda_max: float) -> float:
        """The rate above which it diverges on a quadratic with this largest curvature."""
        raise NotImplementedError

    def safe_limit(self, lambda_max: float) -> float:
        """The rate below which it converges on any convex loss that curves no more than this."""
        raise NotImplementedError

    def change(self, lr: float, curvature: Any) -> tuple[Any, Any, Any, Any]:
        """The 2 × 2 matrix, row by row, of what a step adds to (error, velocity) on a parabola."""
        zero = curvature * 0.0
        from_error = self.direction(curvature, {"velocity": zero})
        from_velocity = self.direction(zero, {"velocity": zero + 1})
        return -lr * from_error, -lr * from_velocity, curvature, zero + self.momentum - 1

    def factor(self, lr: float, curvature: float) -> float:
        """What each step multiplies the error by, in the long run, on a parabola."""
        a, b, c, d = self.change(lr, curvature)
        size = max(abs(a), abs(b), 1.0)  # Dividing by it keeps a huge rate from overflowing.
        middle, half_gap = 1 + (a + d) / 2, (a - d) / 2 / size
        spread = size * cmath.sqrt(half_gap * half_gap + (b / size) * (c / size))
        return float(max(abs(middle + spread), abs(middle - spread)))

    def best_rate(self, lambda_min: float, lambda_max: float) -> float:
        """The rate at which the flattest and the steepest direction shrink equally fast."""
        low, high = 1 / lambda_max, self.limit(lambda_max)
        for _ in range(45):
            lr = (low + high) / 2
            too_low = self.factor(lr, lambda_min) > self.factor(lr, lambda_max) + 1e-12
            low, high = (lr, high) if too_low else (low, lr)
        return low


@dataclass(frozen=True)
class GradientDescent(LinearOptimizer):
    """Plain descent: step against the gradient."""

    name = "gd"

    def direction(self, gradient: Array, state: State) -> Array:
        return gradient

    def limit(self, lambda_max: float) -> float:
        return 2 / lambda_max

    safe_limit = limit

    def best_rate(self, lambda_min: float, lambda_max: float) -> float:
        return 2 / (lambda_min + lambda_max)


@dataclass(frozen=True)
class Momentum(LinearOptimizer):
    """The heavy ball: step against a sum of past gradients that fades by `decay`."""

    decay: float = 0.9

    def direction(self, gradient: Array, state: State) -> Array:
        state["velocity"] = self.decay * state["velocity"] + gradient
        return state["velocity"]

    def limit(self, lambda_max: float) -> float:
        return 2 * (1 + self.decay) / lambda_max

    def safe_limit(self, lambda_max: float) -> float:
        # Beyond this the loss plus the kinetic energy can rise, and off a quadratic it may cycle.
        return 2 * (1 - self.decay) / lambda_max


@dataclass(frozen=True)
class Nesterov(LinearOptimizer):
    """Momentum that looks one step ahead."""

    decay: float = 0.9

    def direction(self, gradient: Array, state: State) -> Array:
        state["velocity"] = self.decay * state["velocity"] + gradient
        return gradient + self.decay * state["velocity"]

    def limit(self, lambda_max: float) -> float:
        return 2 * (1 + self.decay) / ((1 + 2 * self.decay) * lambda_max)

    def safe_limit(self, lambda_max: float) -> float:
        return 1 / lambda_max


@dataclass(frozen=True)
class AdaGrad(Optimizer):
    """Divide each gradient by the root of the sum of its past squares."""

    eps: float = 1e-10

    def __post_init__(self) -> None:
        positive(self.eps, "eps")

    def direction(self, gradient: Array, state: State) -> Array:
        state["square"] += gradient * gradient
        return gradient / (np.sqrt(state["square"]) + self.eps)


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """Divide each gradient by the root of a running mean of its squares."""

    decay: float = 0.99
    eps: float = 1e-8

    def __post_init__(self) -> None:
        fraction(self.decay, "decay")
        positive(self.eps, "eps")

    def direction(self, gradient: Array, state: State) -> Array:
        state["square"] = self.decay * state["square"] + (1 - self.decay) * gradient * gradient
        return gradient / (np.sqrt(state["square"]) + self.eps)


@dataclass(frozen=True)
class Adam(Optimizer):
    """RMSProp on a running mean of the gradients, both corrected for starting at zero."""

    beta1: float = 0.9
    beta2: float = 0.999
    eps: float = 1e-8

    def __post_init__(self) -> None:
        fraction(self.beta1, "beta1")
        fraction(self.beta2, "beta2")
        positive(self.eps, "eps")

    def direction(self, gradient: Array, state: State) -> Array:
        state["mean"] = self.beta1 * state["mean"] + (1 - self.beta1) * gradient
        state["square"] = self.beta2 * state["square"] + (1 - self.beta2) * gradient * gradient
        # After t steps these are 1 - βᵗ: the same running means, taken of the constant 1.
        state["bias1"] = self.beta1 * state["bias1"] + (1 - self.beta1)
        state["bias2"] = self.beta2 * state["bias2"] + (1 - self.beta2)
        mean, square = state["mean"] / state["bias1"], state["square"] / state["bias2"]
        return mean / (np.sqrt(square) + self.eps)


OPTIMIZERS: dict[str, Optimizer] = {
    kind.name: kind() for kind in (GradientDescent, Momentum, Nesterov, AdaGrad, RMSProp, Adam)
}
