"""The optimisers, with PyTorch's formulas and defaults.

A formula takes the gradient, the optimiser's memory (`velocity` and `square`) and the number of
the step, counted from 1. It returns the direction to step against, and the next memory.
"""

import cmath
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from slopewise.caching import cached
from slopewise.engine.arrays import Array, fraction, positive

Step = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Optimizer:
    """A rule from gradients to steps. A subclass's fields are its formula's settings."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for field in fields(self):
            check = positive if field.name == "eps" else fraction
            check(getattr(self, field.name), field.name)

    @staticmethod
    def formula(
        gradient: Array, velocity: Array, square: Array, /, *step_and_settings: Any
    ) -> Step:
        raise NotImplementedError

    @cached
    def settings(self) -> tuple[float, ...]:
        return tuple(float(getattr(self, field.name)) for field in fields(self))


@dataclass(frozen=True)
class LinearOptimizer(Optimizer):
    """An optimiser whose step is linear in the gradients, so that its fate on a bowl is known."""

    def limit(self, steepest: float) -> float:
        """The rate above which it diverges on a bowl with this largest curvature."""
        raise NotImplementedError

    def safe_limit(self, steepest: float) -> float:
        """The rate below which it converges on any convex loss that curves no more than this."""
        raise NotImplementedError

    def change(self, lr: float, curvature: Any) -> tuple[Any, Any, Any, Any]:
        """The 2 × 2 matrix, row by row, of what a step adds to (error, velocity) on a parabola."""
        zero = curvature * 0.0
        from_error = self.formula(curvature, zero, zero, 1, *self.settings)
        from_velocity = self.formula(zero, zero + 1, zero, 1, *self.settings)
        return -lr * from_error[0], -lr * from_velocity[0], from_error[1], from_velocity[1] - 1

    def factor(self, lr: float, curvature: float) -> float:
        """What each step multiplies the error by, in the long run, on a parabola."""
        a, b, c, d = self.change(lr, curvature)
        size = max(abs(a), abs(b), 1.0)  # Dividing by it keeps a huge rate from overflowing.
        middle, half_gap = 1 + (a + d) / 2, (a - d) / 2 / size
        spread = size * cmath.sqrt(half_gap * half_gap + (b / size) * (c / size))
        return float(max(abs(middle + spread), abs(middle - spread)))

    def fastest(self, flattest: float, steepest: float) -> float:
        """The rate at which the flattest and the steepest direction shrink equally fast."""
        low, high = 1 / steepest, self.limit(steepest)
        for _ in range(45):
            lr = (low + high) / 2
            too_low = self.factor(lr, flattest) > self.factor(lr, steepest) + 1e-12
            low, high = (lr, high) if too_low else (low, lr)
        return low


@dataclass(frozen=True)
class GradientDescent(LinearOptimizer):
    """Plain descent: step against the gradient."""

    name = "gd"

    @staticmethod
    def formula(gradient: Array, velocity: Array, square: Array, step: int) -> Step:
        return gradient, gradient, square

    def limit(self, steepest: float) -> float:
        return 2 / steepest

    safe_limit = limit

    def fastest(self, flattest: float, steepest: float) -> float:
        return 2 / (flattest + steepest)


@dataclass(frozen=True)
class Momentum(LinearOptimizer):
    """The heavy ball: step against a sum of past gradients that fades by `decay`."""

    decay: float = 0.9

    name = "momentum"

    @staticmethod
    def formula(gradient: Array, velocity: Array, square: Array, step: int, decay: float) -> Step:
        velocity = decay * velocity + gradient
        return velocity, velocity, square

    def limit(self, steepest: float) -> float:
        return 2 * (1 + self.decay) / steepest

    def safe_limit(self, steepest: float) -> float:
        # Beyond this the loss plus the ball's energy can rise, and off a bowl it may cycle.
        return 2 * (1 - self.decay) / steepest


@dataclass(frozen=True)
class Nesterov(LinearOptimizer):
    """Momentum that looks one step ahead."""

    decay: float = 0.9

    name = "nesterov"

    @staticmethod
    def formula(gradient: Array, velocity: Array, square: Array, step: int, decay: float) -> Step:
        velocity = decay * velocity + gradient
        return gradient + decay * velocity, velocity, square

    def limit(self, steepest: float) -> float:
        return 2 * (1 + self.decay) / ((1 + 2 * self.decay) * steepest)

    def safe_limit(self, steepest: float) -> float:
        return 1 / steepest


@dataclass(frozen=True)
class AdaGrad(Optimizer):
    """Divide each gradient by the root of the sum of its past squares."""

    eps: float = 1e-10

    name = "adagrad"

    @staticmethod
    def formula(gradient: Array, velocity: Array, square: Array, step: int, eps: float) -> Step:
        square = square + gradient * gradient
        return gradient / (np.sqrt(square) + eps), velocity, square


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """Divide each gradient by the root of a running mean of its squares."""

    decay: float = 0.99
    eps: float = 1e-8

    name = "rmsprop"

    @staticmethod
    def formula(
        gradient: Array, velocity: Array, square: Array, step: int, decay: float, eps: float
    ) -> Step:
        square = decay * square + (1 - decay) * gradient * gradient
        return gradient / (np.sqrt(square) + eps), velocity, square


@dataclass(frozen=True)
class Adam(Optimizer):
    """RMSProp on a running mean of the gradients, both corrected for starting at zero."""

    beta1: float = 0.9
    beta2: float = 0.999
    eps: float = 1e-8

    name = "adam"

    @staticmethod
    def formula(
        gradient: Array,
        velocity: Array,
        square: Array,
        step: int,
        beta1: float,
        beta2: float,
        eps: float,
    ) -> Step:
        velocity = beta1 * velocity + (1 - beta1) * gradient
        square = beta2 * square + (1 - beta2) * gradient * gradient
        size = np.sqrt(square / (1 - beta2 ** float(step)))
        return velocity / (1 - beta1 ** float(step)) / (size + eps), velocity, square


OPTIMIZERS: dict[str, Optimizer] = {
    kind.name: kind() for kind in (GradientDescent, Momentum, Nesterov, AdaGrad, RMSProp, Adam)
}
