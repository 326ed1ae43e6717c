"""The record of one training loop: a call of `backward`, repeated for the same weights."""

import math
import statistics
from array import array
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
import torch

from slopewise.engine.diagnosis.loss_curve import LossCurve
from slopewise.watch.curvature import ADAPTIVE, Curvature
from slopewise.watch.finding import LoopFinding, Place
from slopewise.watch.weights import OptimizerRecord, Weight


class Sample(NamedTuple):
    """What is too slow to record at every step."""

    step: int
    gradient_norm: float
    rate: float


class Loop:
    def __init__(self, place: Place, optimizers: list[OptimizerRecord]) -> None:
        self.place = place
        #: Every optimiser that has stepped in the whole run.
        self.all_optimizers = optimizers
        self.weights: list[Weight] = []
        self.models: WeakSet[torch.nn.Module] = WeakSet()
        self.losses = array("d")
        self._curve = LossCurve(np.empty(0))
        self.samples: list[Sample] = []
        #: The sum of the first gradient's absolute values.
        self._first_gradient_sum = 0.0
        self.curvatures: dict[int, Curvature] = {}
        self.findings: list[LoopFinding] = []
        #: The updates seen while the weights were followed, and the weights that they changed.
        self.updates = 0
        self.moved: set[Weight] = set()
        self.steps_per_update = self._last_update = 1
        self._counts: dict[Weight, int] = {}
        #: The rates of updates that were written by hand.
        self.hand_rates: list[float] = []
        #: The loss of the best constant prediction, for each batch where it is known.
        self.baselines: list[float] = []
        #: Whether the value is made of errors, unlike a reward.
        self.is_a_loss = False
        #: Whether it takes turns with another loop on the same weights, as in a GAN.
        self.is_shared = False
        #: Whether each step brings new tensors that want a gradient, as a saliency map's do.
        self.has_fresh_leaves = False
        #: Whether a module with parameters has run, be they trained or frozen.
        self.runs_modules = False
        #: Whether a `GradScaler` multiplies the loss.
        self.is_scaled = False
        #: Whether reading the graph would run code of the user's.
        self.has_hooks = False
        self.was_interrupted = False

    @property
    def step(self) -> int:
        return len(self.losses)

    @property
    def optimizer(self) -> OptimizerRecord | None:
        return next((weight.optimizer for weight in self.weights if weight.optimizer), None)

    @property
    def is_adaptive(self) -> bool:
        return self.optimizer is not None and issubclass(self.optimizer.type, ADAPTIVE)

    @property
    def is_network(self) -> bool:
        """Whether there is more to it than one layer's weights and biases."""
        return len(self.weights) > 2

    def is_continued_by(self, weights: set[Weight]) -> bool:
        """Whether a pass over these weights, from the same line of code, belongs to this loop."""
        if not weights.isdisjoint(self.weights):
            return True
        # A loop that makes its tensors anew at each step shares none with itself.
        has_parameters = any(weight.is_parameter for weight in self.weights)
        return (self.step == 1 or self.has_fresh_leaves) and not has_parameters

    def take_weights(self, present: list[Weight]) -> list[Weight]:
        """Add the weights of the latest pass, and return those that are new."""
        known, used = set(self.weights), set(present)
        if new := [weight for weight in present if weight not in known]:
            kept = [each for each in self.weights if each in used or each.is_parameter]
            self.has_fresh_leaves |= len(kept) < len(known)
            self.weights = kept + new
        return new

    def take_sample(self, scale: float) -> None:
        norm = 0.0
        for weight in self.weights:
            if (gradient := weight.gradient()) is not None:
                values = (gradient.coalesce().values() if gradient.is_sparse else gradient).detach()
                norm = math.hypot(norm, torch.linalg.vector_norm(values).item())
                if not self.samples:
                    self._first_gradient_sum += float(values.abs().sum(dtype=torch.float32)) / scale
        rate = self.optimizer.rate() if self.optimizer else math.nan
        self.samples.append(Sample(self.step, norm / scale, rate))

    def fill_in_rate(self, rate: float) -> None:
        """An optimiser is known only from its first step, which follows the first samples."""
        self.samples = [s._replace(rate=rate) if math.isnan(s.rate) else s for s in self.samples]

    def follow(self) -> None:
        """Find what has happened to the weights since the last backward pass."""
        for weight in self.weights:
            weight.compare()
        by_hand = self._updated_by_hand()
        for weight in self.weights:
            # A target network moves too, but not by its gradient.
            was_used = weight.moved and (weight.optimizer is not None or weight in by_hand)
            weight.uses_of_gradient = weight.kept_gradient * (weight.uses_of_gradient + was_used)
        before, self._counts = self._counts, {weight: weight.updates for weight in self.weights}
        if not (moved := {w for w, count in self._counts.items() if count > before.get(w, count)}):
            return
        self.moved |= moved
        self.updates += 1
        if self.updates <= 2:  # The first update may come early, as when `i % n == 0`.
            self.steps_per_update = self.step - self._last_update
        self._last_update = self.step
        if by_hand:
            self.hand_rates.append(statistics.median_low(by_hand.values()))

    def _updated_by_hand(self) -> dict[Weight, float]:
        """Any change of a single number is a multiple of its gradient, so others must agree."""
        rates = {} if self.optimizer else {each: each.rate for each in self.weights if each.rate}
        if all(weight.is_scalar for weight in self.weights if weight.moved):
            return rates
        sure = [rate for weight, rate in rates.items() if not weight.is_scalar]
        return {w: r for w, r in rates.items() if any(abs(r / each - 1) < 0.05 for each in sure)}

    def curve(self) -> LossCurve:
        if len(self._curve.losses) != self.step:
            self._curve = LossCurve(np.array(self.losses))
        return self._curve

    def remaining(self) -> float:
        """The last loss as a share of an untrained model's, or 0 where a share means nothing."""
        if self.is_shared or not self.is_a_loss:
            return 0.0
        curve = self.curve()
        if not curve.is_positive:
            return 0.0
        untrained = statistics.fmean(self.baselines) if self.baselines else curve.start
        return math.inf if curve.has_exploded else curve.end / (untrained or math.inf)

    def rates(self) -> dict[int, float]:
        """The rate at each sampled step."""
        if self.optimizer:
            return {each.step: each.rate for each in self.samples if math.isfinite(each.rate)}
        known = len(self.hand_rates)
        steady = known and max(self.hand_rates) < 1.05 * min(self.hand_rates)
        steps = [each.step for each in self.samples][: None if steady else known]
        return {step: self.hand_rates[min(step, known) - 1] for step in steps}

    def limits(self) -> dict[int, float]:
        """The rate limit at each step where the curvature was measured."""
        record = self.optimizer
        if self.is_shared or any(weight.optimizer is not record for weight in self.weights):
            return {}  # The curvature is that of all the weights together.
        method, momentum = (record.type, record.momentum) if record else (torch.optim.SGD, 0)
        # Gradients that accumulate add up their curvatures.
        batches = 1 if self.is_adaptive else self.steps_per_update
        limits = {step: each.limit(method, momentum) for step, each in self.curvatures.items()}
        return {step: limit / batches for step, limit in limits.items() if limit}

    def safe_rate(self) -> float:
        """A rate that should train from the start. A network's curvature rises as it learns."""
        first, momentum = self.samples[0], self.optimizer.momentum if self.optimizer else 0
        limit = next(iter(self.limits().values()), None)
        if limit and not self.is_adaptive:
            return limit / (5 if self.is_network else 2) * (1 - momentum) / (1 + momentum)
        # At this rate the first step would take a tenth off the loss.
        slope = self._first_gradient_sum if self.is_adaptive else first.gradient_norm**2
        rate = self.losses[0] / 10 / slope * (1 - momentum) / self.steps_per_update
        return min(rate, limit / 4) if limit else rate

    def gradient_norms(self) -> dict[int, float]:
        return {each.step: each.gradient_norm for each in self.samples}

    def to_dict(self) -> dict[str, Any]:
        series = {
            "gradient_norm": self.gradient_norms(),
            "lr": self.rates(),
            "limit": self.limits(),
        }
        sampled = {k: {"steps": list(v), "values": list(v.values())} for k, v in series.items()}
        return self.place._asdict() | {"losses": self.losses.tolist()} | sampled
