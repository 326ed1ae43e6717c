"""`load`, which opens a model of any kind."""

from os import PathLike

from slopewise.api.model import Model
from slopewise.api.model_file import ModelFile
from slopewise.api.models.formula import FormulaModel
from slopewise.api.models.linear import LinearModel
from slopewise.api.models.softmax import SoftmaxModel

_MODELS: list[type[Model]] = [LinearModel, SoftmaxModel, FormulaModel]
KINDS = {model.kind: model for model in _MODELS}


def load(path: str | PathLike[str]) -> Model:
    """Open a model that `run.save` or `slopewise fit --save` wrote."""
    file = ModelFile(path)
    kind = file.field("kind", lambda kind: isinstance(kind, str) and kind in KINDS)
    return KINDS[kind].from_file(file)
