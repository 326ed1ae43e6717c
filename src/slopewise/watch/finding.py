"""A mistake in the user's loop, and where it is."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Place(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True)
class LoopFinding:
    code: str
    #: A fault is proved by the run. Advice is a measurement with a suggested change.
    severity: Literal["fault", "advice"]
    #: Which of the code's several causes this is.
    cause: str
    #: The call of `backward` in its loop, counted from 1, at which it showed.
    step: int
    file: str
    line: int
    numbers: dict[str, Any] = field(default_factory=dict)
