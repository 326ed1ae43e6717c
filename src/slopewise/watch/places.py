"""Finding the line of the user's own code that led to a call."""

import inspect
import site
import sysconfig
from functools import cache
from pathlib import Path
from types import FrameType

import torch

from slopewise.watch.finding import Place

FRAMEWORK = (Path(torch.__file__).parent, Path(__file__).parents[1])
LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def user_frame() -> FrameType:
    """The innermost frame outside installed libraries or, failing that, outside PyTorch."""
    frame = inspect.currentframe()
    assert frame is not None
    best = frame
    while frame and _ownership(best.f_code.co_filename) < 2:
        if _ownership(frame.f_code.co_filename) > _ownership(best.f_code.co_filename):
            best = frame
        frame = frame.f_back
    return best


def is_called_by_user() -> bool:
    """Whether no library but PyTorch stands between the user's code and this call."""
    frame = inspect.currentframe()
    while frame and _ownership(frame.f_code.co_filename) == 0:
        frame = frame.f_back
    return frame is user_frame()


def user_place() -> Place:
    frame = user_frame()
    return Place(frame.f_code.co_filename, frame.f_lineno)


@cache
def _ownership(file: str) -> int:
    if any(map(Path(file).is_relative_to, FRAMEWORK)):
        return 0
    return 1 if file.startswith("<frozen") or any(map(Path(file).is_relative_to, LIBRARIES)) else 2
