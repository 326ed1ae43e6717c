"""Losses and gradient descent that explain themselves."""

from slopewise.api import (
    ConvergenceWarning,
    Descent,
    Diagnosis,
    GradientCheck,
    Landscape,
    Model,
    Run,
    analyze,
    check_gradient,
    diagnose,
    fit,
    load,
    load_loss,
    minimize,
)
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.losses import Huber, Loss, half_mse, huber, logistic, mae, mse
from slopewise.engine.optimizers import (
    AdaGrad,
    Adam,
    GradientDescent,
    Momentum,
    Nesterov,
    Optimizer,
    RMSProp,
)
from slopewise.engine.schedules import Cosine, StepDecay
from slopewise.errors import InputError
from slopewise.watch import watch

__all__ = [
    "AdaGrad",
    "Adam",
    "ConvergenceWarning",
    "Cosine",
    "Descent",
    "Diagnosis",
    "Finding",
    "GradientCheck",
    "GradientDescent",
    "Huber",
    "InputError",
    "Landscape",
    "Loss",
    "Model",
    "Momentum",
    "Nesterov",
    "Optimizer",
    "Outcome",
    "RMSProp",
    "Run",
    "StepDecay",
    "analyze",
    "check_gradient",
    "diagnose",
    "fit",
    "half_mse",
    "huber",
    "lesson",
    "load",
    "load_loss",
    "logistic",
    "mae",
    "minimize",
    "mse",
    "watch",
]


def lesson(name: str, lang: str = "en", **state: object) -> object:
    """A lesson's figure as a notebook's widget, set up by the names that its links use."""
    from slopewise.lab import notebook  # Late, so that `import slopewise` stays light.

    return notebook.lesson(name, lang, state)


def _explore(run: Run, lang: str) -> object:
    from slopewise.lab import notebook

    return notebook.explore(run, lang)


Run.explorer = _explore
