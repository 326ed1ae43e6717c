"""The calls that users make, and the results that they get back."""

from slopewise.api.checking import GradientCheck, check_gradient
from slopewise.api.diagnosing import Diagnosis, diagnose
from slopewise.api.fitting import analyze, fit
from slopewise.api.landscape import Landscape
from slopewise.api.minimizing import Descent, minimize
from slopewise.api.model import Model
from slopewise.api.models import load
from slopewise.api.result import ConvergenceWarning
from slopewise.api.run import Run
from slopewise.api.spec_loss import load_loss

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
