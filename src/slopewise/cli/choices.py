"""Losses and optimisers from the options that name and tune them."""

from dataclasses import replace

from slopewise.api.options import loss_from, optimizer_from
from slopewise.engine.loss import Loss
from slopewise.engine.losses import Huber
from slopewise.engine.optimizers import Momentum, Nesterov, Optimizer
from slopewise.errors import InputError


def tuned_loss(name: str, delta: float | None) -> str | Loss:
    if delta is None:
        return name
    if not isinstance(loss_from(name), Huber):
        raise InputError("cli.needs", option="--delta", needed="--loss huber")
    return Huber(delta)


def tuned_optimizer(name: str | None, momentum: float | None) -> Optimizer | None:
    if momentum is None:
        return optimizer_from(name)
    optimizer = optimizer_from(name or "momentum")
    if not isinstance(optimizer, Momentum | Nesterov):
        raise InputError("cli.needs", option="--momentum", needed="--optimizer momentum|nesterov")
    return replace(optimizer, decay=momentum)
