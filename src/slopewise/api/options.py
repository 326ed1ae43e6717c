"""From the options that a user passes, by name or as objects, to the engine's."""

from os import PathLike

from slopewise.api.spec_loss import load_loss
from slopewise.engine.arrays import named
from slopewise.engine.least_squares.scaling import Scale
from slopewise.engine.losses import LOSSES, Loss
from slopewise.engine.optimizers import OPTIMIZERS, Optimizer
from slopewise.engine.schedules import SCHEDULES, Schedule


def loss_from(loss: str | Loss) -> Loss:
    if isinstance(loss, PathLike) or (isinstance(loss, str) and loss.lower().endswith(".t27")):
        return load_loss(loss)
    return loss if isinstance(loss, Loss) else named(loss, LOSSES, "loss")


def optimizer_from(optimizer: str | Optimizer | None) -> Optimizer | None:
    if optimizer is None or isinstance(optimizer, Optimizer):
        return optimizer
    return named(optimizer, OPTIMIZERS, "optimizer")


def schedule_from(schedule: str | Schedule | None) -> Schedule | None:
    if schedule is None or isinstance(schedule, Schedule):
        return schedule
    return named(schedule, SCHEDULES, "schedule")


def scale_from(scale: str | None) -> Scale | None:
    return None if scale is None else named(scale, {each.value: each for each in Scale}, "scale")
