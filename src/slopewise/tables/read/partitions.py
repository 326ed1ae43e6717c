"""Chunks that are the partitions of a Dask collection. Dask's scheduler does all the placing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, ClassVar, TypeVar

import dask.array as da
import numpy as np
from dask.base import is_dask_collection, persist
from dask.delayed import delayed

from slopewise.caching import cached
from slopewise.engine.chunks import merged, unless_none
from slopewise.errors import InputError

T = TypeVar("T")

FAN_IN = 8  # results that one task merges


@dataclass(frozen=True, eq=False)
class Partitions:
    tasks: list[Any]
    stays: bool = False  # whether the first pass leaves the partitions on the workers
    local: ClassVar[bool] = False

    @classmethod
    def of(cls, *collections: Any) -> "Partitions":
        """Tuples of the same rows of each collection. One that is None gives None throughout."""
        first = collections[0]
        # Optimised apart, columns of one frame are shuffled apart, and their rows no longer match.
        optimize = sum(map(_is_frame, collections)) < 2
        if any(isinstance(each, da.Array) for each in collections):
            shuffles = set(filter(None, map(_shuffles, collections)))
            if len(shuffles) > isinstance(first, da.Array):
                raise InputError("large.shuffled_apart")
        parts = [None if each is None else _parts(each, first, optimize) for each in collections]
        count = len(parts[0] or ())
        for each in filter(None, parts):
            if len(each) != count:
                raise InputError("large.partitions_differ", expected=count, found=len(each))
        rows = zip(*(each or [None] * count for each in parts), strict=True)
        return cls([delayed(tuple)(list(row)) for row in rows])

    def __len__(self) -> int:
        return len(self.tasks)

    def only(self, index: int) -> "Partitions":
        return Partitions([self.tasks[index]])

    def map(self, work: Callable[..., Any], *others: Sequence[Any]) -> "Partitions":
        task = _task(partial(unless_none, work))
        return Partitions([task(*each) for each in zip(self._tasks, *others, strict=True)])

    def persist(self) -> "Partitions":
        return Partitions(self._tasks, stays=True)

    def reduce(self, work: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
        level, join = self.map(work).tasks, _task(partial(_joined, merge))
        while len(level) > 1:
            level = [join(*level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)]
        result: T = level[0].compute()
        return result

    @cached
    def _tasks(self) -> list[Any]:
        return list(persist(*self.tasks)) if self.stays else self.tasks  # type: ignore[no-untyped-call]


def _task(function: Callable[..., Any]) -> Any:
    return delayed(function, pure=False, traverse=False)


def _joined(merge: Callable[[T, T], T], *results: T | None) -> T | None:
    return reduce(partial(merged, merge), results)


def _is_frame(collection: Any) -> bool:
    return hasattr(collection, "dtypes") and is_dask_collection(collection)


def _shuffles(collection: Any) -> frozenset[str]:
    """The tasks that end a collection's shuffles, each of which leaves rows in its own order."""
    if not is_dask_collection(collection):
        return frozenset()
    graph = (collection.optimize() if _is_frame(collection) else collection).__dask_graph__()
    return frozenset(key for key in map(str, graph) if "barrier" in key)


def _parts(collection: Any, first: Any, optimize: bool) -> list[Any]:
    """One task for each run of rows, cut where `first` is cut if both know their lengths."""
    if _is_frame(collection):
        return list(collection.to_delayed(optimize_graph=optimize))
    heights = first.chunks[0] if isinstance(first, da.Array) else (np.nan,)
    if not isinstance(collection, da.Array):
        if np.isnan(sum(heights)):
            raise InputError("large.not_partitioned")
        collection = da.from_array(np.asarray(collection), name=False)  # type: ignore[no-untyped-call]
    if collection.ndim not in (1, 2):
        raise InputError("engine.not_a_matrix", shape=collection.shape)
    chunks: dict[int, Any] = {1: -1} if collection.ndim == 2 and collection.numblocks[1] > 1 else {}
    if not np.isnan(sum(heights) + collection.shape[0]):
        if sum(heights) != collection.shape[0]:
            raise InputError("engine.rows_differ", X=first.shape, y=collection.shape)
        chunks[0] = heights
    return list((collection.rechunk(chunks) if chunks else collection).to_delayed().ravel())
