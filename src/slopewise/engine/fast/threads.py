"""One pool of threads, over blocks of rows that are the same however many threads there are."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")

IN_BROWSER = sys.platform == "emscripten"
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
LARGE = 50_000  # On fewer numbers, BLAS starts no threads of its own.


def thread_count() -> int:
    """One for each core, unless the user, or a library such as joblib, has set a limit."""
    limit = os.environ.get("SLOPEWISE_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return 1 if IN_BROWSER else max(int(limit), 1) if limit.isdecimal() else CORES


def map_blocks(work: Callable[[slice], T], rows: int, size: int, fewest: int = 16) -> list[T]:
    """Apply `work` to each block of `size` rows: on threads, if there are at least `fewest`."""
    jobs = [partial(work, slice(first, min(first + size, rows))) for first in range(0, rows, size)]
    return run_all(jobs, fewest)


@np.errstate(all="ignore")  # Callers look for what is not finite themselves.
def run_all(jobs: Sequence[Callable[[], T]], fewest: int = 2) -> list[T]:
    """What each job returns.

    The pool works from the last job and the caller from the first. The caller takes back any job
    that has not been begun, so it finishes alone if the other cores are busy.
    """
    if len(jobs) < max(fewest, 2) or (threads := thread_count()) < 2:
        return [job() for job in jobs]
    shared: dict[int, Future[T]] = {}
    try:
        with suppress(RuntimeError):  # The pool takes no work once the main thread has ended.
            for index in range(len(jobs) - 1, 0, -1):
                shared[index] = _pool(threads - 1).submit(jobs[index])
        return [
            job() if not (future := shared.get(index)) or future.cancel() else future.result()
            for index, job in enumerate(jobs)
        ]
    except BaseException:
        for future in shared.values():
            future.cancel()
        raise


@cache
def _pool(workers: int) -> "Executor":
    from concurrent.futures import ThreadPoolExecutor  # Small jobs need not load it.

    return ThreadPoolExecutor(workers, "slopewise", partial(np.seterr, all="ignore"))


@contextmanager
def limit_blas(numbers: int) -> Iterator[None]:
    """Keep BLAS to one thread during work on this many numbers.

    Its own threads spin while they wait for each other, which on a busy machine, or under our
    pool, makes a product many times slower.
    """
    if numbers < LARGE or IN_BROWSER:
        yield
        return
    limit, holder = _blas_limit(), object()
    try:
        limit.hold(holder)
        yield
    finally:
        try:
            limit.release(holder)
        finally:  # In case Ctrl-C interrupted that.
            limit.release(holder)


class _BlasLimit:
    """The limit is the whole process's, so it lasts until the last of its holders is done."""

    def __init__(self) -> None:
        from threadpoolctl import ThreadpoolController

        self.blas = ThreadpoolController().select(user_api="blas")
        self.lock, self.holders = threading.Lock(), set[object]()
        self.original: Any = None

    def hold(self, holder: object) -> None:
        with self.lock:
            self.holders.add(holder)
            if self.original is None:
                self.original = self.blas.limit()  # It only records the present limits.
                self.blas.limit(limits=1)

    def release(self, holder: object) -> None:
        with self.lock:
            self.holders.discard(holder)
            if self.original is not None and not self.holders:
                self.original.restore_original_limits()
                self.original = None


_blas_limit = cache(_BlasLimit)

if hasattr(os, "register_at_fork"):  # A forked child has none of the threads, but their locks.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_blas_limit.cache_clear)
