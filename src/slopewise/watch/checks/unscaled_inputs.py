"""Features far from zero, or features or targets of a large spread, in a run that went badly."""

from typing import NamedTuple

import numpy as np
from torch.autograd.graph import Node

from slopewise.engine.arrays import Array
from slopewise.watch.checks import Check
from slopewise.watch.finding import LoopFinding, Place
from slopewise.watch.graph import CONVOLUTIONS, PRODUCTS, Call, Graph, as_array, leaf_of, source
from slopewise.watch.loop import Loop
from slopewise.words import number

#: A feature of this size makes the loss a hundred times steeper than a standardised one does.
LARGE = 10
MOST_VALUES = 20_000


class Features(NamedTuple):
    place: Place
    means: Array
    spreads: Array


class UnscaledInputs(Check):
    rank = 10
    is_consequence = True
    functions = PRODUCTS | {"mul", "rnn_tanh", "rnn_relu", "lstm", "gru"}

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        self.features: Features | None = None

    @classmethod
    def note(cls, call: Call) -> Features | None:
        """The data that a first layer multiplies by its weights."""
        data = next((each for each in call.operands[:2] if not each.requires_grad), None)
        if data is None or not data.is_floating_point() or data.is_sparse or data.numel() < 2:
            return None
        if call.name in PRODUCTS | {"mul"}:
            weight = next(each for each in call.operands if each.requires_grad)
            if not weight.is_leaf and leaf_of(source(weight)) is None:
                return None
        if call.name in CONVOLUTIONS:
            data = data[: MOST_VALUES // data[0].numel() + 1].movedim(1, -1)
        rows = data.reshape(-1, data.shape[-1] if data.ndim > 1 else 1)
        sample = as_array(rows[: MOST_VALUES // rows.shape[1] + 2])
        with np.errstate(all="ignore"):
            return Features(call.place, sample.mean(0), sample.std(0))

    def inspect(self, graph: Graph, notes: dict[Node, Features]) -> LoopFinding | None:
        self.features = self.features or max(notes.values(), key=_largest, default=None)
        return None

    def conclude(self) -> LoopFinding | None:
        loop = self.loop
        if not loop.remaining() > 0.2 or (loop.step < 20 and not loop.curve().has_exploded):
            return None
        return self._large_features() or self._large_targets()

    def _large_targets(self) -> LoopFinding | None:
        loop = self.loop
        if loop.is_network and (baseline := max(loop.baselines, default=0)) > LARGE**4:
            return self.advice("targets", loop.place, baseline=baseline)
        return None

    def _large_features(self) -> LoopFinding | None:
        loop, features = self.loop, self.features
        if features is None or not (size := _largest(features)) > LARGE:
            return None
        rates, limits = loop.rates(), loop.limits()
        gain = size if loop.is_adaptive else size**2
        if rates and limits and max(rates.values()) > gain * next(iter(limits.values())):
            return None  # The rate would be too high for standardised features too.
        large = np.flatnonzero(np.hypot(features.means, features.spreads) > LARGE)
        worst = int(np.hypot(features.means, features.spreads).argmax())
        numbers = {
            "features": large.tolist(),
            "feature": worst,
            "mean": float(number(features.means[worst], 2)),
            "spread": float(number(features.spreads[worst], 2)),
            "factor": float(number(size**2, 1)),
        }
        if loop.is_adaptive or not limits:
            return self.advice("large", features.place, **numbers)
        return self.advice(
            "limiting",
            features.place,
            limit=next(iter(limits.values())),
            suggested=float(number(min(0.1, loop.safe_rate() * gain), 1)),
            **numbers,
        )


def _largest(features: Features) -> float:
    return float(np.hypot(features.means, features.spreads).max())
