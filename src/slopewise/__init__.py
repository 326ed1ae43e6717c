"""Losses and gradient descent that explain themselves."""

from typing import TYPE_CHECKING

from slopewise import api, forking, lazy  # noqa: F401  `forking` must see every fork.
from slopewise.watch import watch  # Importing its package any later would take over the name.

if TYPE_CHECKING:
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
else:
    __getattr__, __dir__ = lazy.attributes(
        __name__,
        {
            "api": api.__all__,
            "engine.diagnosis.finding": ["Finding"],
            "engine.diagnosis.verdict": ["Outcome"],
            "engine.losses": ["Huber", "Loss", "half_mse", "huber", "logistic", "mae", "mse"],
            "engine.optimizers": [
                "AdaGrad",
                "Adam",
                "GradientDescent",
                "Momentum",
                "Nesterov",
                "Optimizer",
                "RMSProp",
            ],
            "engine.schedules": ["Cosine", "StepDecay"],
            "errors": ["InputError"],
        },
    )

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
    from slopewise.lab import notebook

    return notebook.lesson(name, lang, state)


def _explore(run: "Run", lang: str) -> object:
    from slopewise.lab import notebook

    return notebook.explore(run, lang)


api.explorer = _explore
