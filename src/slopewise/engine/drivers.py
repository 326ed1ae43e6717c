"""Where work runs: on NumPy or on compiled loops, on one thread or on several."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")

LARGE = 50_000  # From this many numbers, a compiled loop is several times faster than NumPy.
LOAD_SECONDS = 1.0  # What loading Numba and one cached kernel costs.
IN_BROWSER = sys.platform == "emscripten"
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

_alone_until = 0.0
_one_off = ContextVar("one_off", default=False)


@contextmanager
def one_off() -> Iterator[None]:
    """Mark work after which the process ends, so that loading Numba must pay for itself."""
    token = _one_off.set(True)
    try:
        yield
    finally:
        _one_off.reset(token)


def worth_compiling(numbers: int, calls: int = 1, overhead: float = 0.0) -> bool:
    """Whether to compile `calls` passes over this many numbers, each saving `overhead` seconds."""
    numpy_seconds = calls * (numbers * 1e-9 + overhead)
    pays_at_once = numpy_seconds > 1.5 * LOAD_SECONDS
    return (pays_at_once or (numbers >= LARGE and not _one_off.get())) and not IN_BROWSER


class _OneBlasThread:
    """While any large fit runs, BLAS keeps to one thread and our pool shares out the blocks.

    BLAS's own threads spin while they wait for each other, which on a busy machine, or under our
    threads, makes a product many times slower.
    """

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit = _blas().limit(limits=1)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.restore_original_limits()


_one_blas_thread = _OneBlasThread()


def own_threads(numbers: int) -> AbstractContextManager[None]:
    """The context in which to work on this many numbers."""
    return _one_blas_thread if numbers >= LARGE and not IN_BROWSER else nullcontext()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _pool() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(CORES - 1, "slopewise")


if hasattr(os, "register_at_fork"):  # A forked child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def together(work: Callable[..., object], threads: int, *arguments: object) -> None:
    """Call `work` on up to `threads` threads, each taking chunks until none is left.

    The caller works too, and never waits for a thread that has not started. One that loses its
    core in mid-chunk does hold it up, and then it works alone for a while.
    """
    global _alone_until
    if threads < 2 or (began := time.monotonic()) < _alone_until:
        work(*arguments)
        return
    others = [_pool().submit(work, *arguments) for _ in range(min(threads, CORES) - 1)]
    submitted = time.monotonic()
    work(*arguments)
    worked = time.monotonic() - submitted
    for other in others:
        if not other.cancel():
            other.result()
    if (waited := time.monotonic() - began - worked) > max(worked, 1e-3):
        _alone_until = time.monotonic() + min(10 * waited, 0.1)


def map_blocks(work: Callable[[slice], T], rows: int, size: int, share: int = 8) -> list[T]:
    """Apply `work` to fixed blocks of rows, so that results do not depend on the threads.

    A thread is woken for every `share` blocks.
    """
    blocks = -(-rows // size)
    results: dict[int, T] = {}
    tickets = count()

    def take_blocks() -> None:
        while (block := next(tickets)) < blocks:
            results[block] = work(slice(block * size, min((block + 1) * size, rows)))

    together(take_blocks, 1 if IN_BROWSER else blocks // share)
    return [results[block] for block in range(blocks)]
