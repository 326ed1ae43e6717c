"""The one way in which the engine reaches rows, wherever they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeVar

P = TypeVar("P", covariant=True)
T = TypeVar("T")


class Chunks(Protocol[P]):
    """Consecutive runs of rows: arrays in memory, chunks of a file or partitions on a cluster.

    A chunk that `map` turns into None is passed over from then on.
    """

    #: Whether the rows may be brought into this process.
    local: ClassVar[bool]

    def map(self, work: Callable[..., T | None], *others: Sequence[Any]) -> "Chunks[T]":
        """What `work` makes of each chunk and its entry in `others`, made anew on each pass."""

    def persist(self) -> "Chunks[P]":
        """The same chunks, stored by the first pass for those that follow."""

    def reduce(self, work: Callable[[P], T], merge: Callable[[T, T], T]) -> T:
        """Apply `work` to each chunk, and merge neighbouring results until one is left."""


@dataclass(frozen=True, eq=False)
class InMemory:
    """Rows in memory, which are a single chunk."""

    chunk: Any
    local: ClassVar[bool] = True

    def map(self, work: Callable[..., Any], *others: Sequence[Any]) -> "InMemory":
        return InMemory(work(self.chunk, *(other[0] for other in others)))

    def persist(self) -> "InMemory":
        return self

    def reduce(self, work: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
        return work(self.chunk)


def unless_none(work: Callable[..., T], chunk: object, *others: object) -> T | None:
    return None if chunk is None else work(chunk, *others)


def merged(merge: Callable[[T, T], T], first: T | None, second: T | None) -> T | None:
    return second if first is None else first if second is None else merge(first, second)
