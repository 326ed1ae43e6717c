"""The calls that users make, and the results that they get back."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from slopewise import lazy

if TYPE_CHECKING:
    from slopewise.api.checking import GradientCheck, check_gradient
    from slopewise.api.diagnosing import Diagnosis, diagnose
    from slopewise.api.fitting import analyze, fit
    from slopewise.api.landscape import Landscape
    from slopewise.api.minimizing import Descent, minimize
    from slopewise.api.model import Model
    from slopewise.api.models.loading import load
    from slopewise.api.result import ConvergenceWarning
    from slopewise.api.run import Run
    from slopewise.api.spec_loss import load_loss
else:
    __getattr__, __dir__ = lazy.attributes(
        __name__,
        {
            "checking": ["GradientCheck", "check_gradient"],
            "diagnosing": ["Diagnosis", "diagnose"],
            "fitting": ["analyze", "fit"],
            "landscape": ["Landscape"],
            "minimizing": ["Descent", "minimize"],
            "model": ["Model"],
            "models.loading": ["load"],
            "result": ["ConvergenceWarning"],
            "run": ["Run"],
            "spec_loss": ["load_loss"],
        },
    )

__all__ = [
    "ConvergenceWarning",
    "Descent",
    "Diagnosis",
    "GradientCheck",
    "Landscape",
    "Model",
    "Run",
    "analyze",
    "check_gradient",
    "diagnose",
    "fit",
    "load",
    "load_loss",
    "minimize",
]

#: Opens the workbench on a run. The lab is a layer above this one, so the package supplies it.
explorer: Callable[["Run", str], object]
