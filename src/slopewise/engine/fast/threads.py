"""Where work runs: on NumPy or on compiled loops, on one thread or on several."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

LARGE = 50_000  # From this many numbers, a compiled loop is several times faster than NumPy.
LOAD_SECONDS = 1.0  # What loading Numba and one cached kernel costs.
IN_BROWSER = sys.platform == "emscripten"
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

alone_until = 0.0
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
    if numbers >= LARGE and not _one_off.get():
        return not IN_BROWSER
    return calls * (numbers * 1e-9 + overhead) > 1.5 * LOAD_SECONDS and not IN_BROWSER


def can_compile(formula: Callable[..., object]) -> bool:
    """Only our own formulas are compiled. Another might raise, or read a global that changes."""
    return formula.__module__ in ("slopewise.engine.losses", "slopewise.engine.optimizers")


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


def limit_blas(numbers: int) -> AbstractContextManager[None]:
    """The context in which to work on this many numbers."""
    return _one_blas_thread if numbers >= LARGE and not IN_BROWSER else nullcontext()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def errands() -> "SimpleQueue[Callable[[], object]]":
    """The queue of our own threads. A ThreadPoolExecutor's locks do not survive Ctrl-C, and it
    refuses work once the main thread has ended."""
    queue: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def serve() -> None:
        while True:
            queue.get()()

    with suppress(RuntimeError):  # Where no thread can be started, callers work alone.
        for _ in range(CORES - 1):
            threading.Thread(target=serve, name="slopewise", daemon=True).start()
    return queue


if hasattr(os, "register_at_fork"):  # A forked child inherits the queue but not its threads.
    os.register_at_fork(after_in_child=errands.cache_clear)


def held_up(waited: float, took: float) -> None:
    """A thread that loses its core in mid-chunk holds the caller up, who then works alone."""
    global alone_until
    if waited > took / 2:
        alone_until = time.monotonic() + min(10 * waited, 0.1)


def map_blocks(work: Callable[[slice], T], rows: int, size: int, share: int = 8) -> list[T]:
    """Apply `work` to fixed blocks of rows, so that results do not depend on the threads.

    A thread is woken for every `share` blocks. The caller works too, and never waits for a thread
    that has not started.
    """
    blocks = [slice(first, min(first + size, rows)) for first in range(0, rows, size)]
    threads = 1 if IN_BROWSER else min(len(blocks) // share, CORES)
    if threads < 2 or (began := time.monotonic()) < alone_until:
        return [work(block) for block in blocks]
    pending = deque(enumerate(blocks))
    done: SimpleQueue[tuple[int, Any, Exception | None]] = SimpleQueue()

    def take_blocks() -> None:
        with suppress(IndexError):  # None is left.
            while True:
                index, block = pending.popleft()
                try:
                    done.put((index, work(block), None))
                except Exception as error:
                    done.put((index, None, error))

    try:
        for _ in range(threads - 1):
            errands().put(take_blocks)
        take_blocks()
    finally:
        pending.clear()  # After Ctrl-C the others stop too.
    finished = time.monotonic()
    _, results, errors = zip(*sorted(done.get() for _ in blocks), strict=True)
    if (waited := time.monotonic() - finished) > 1e-3:
        held_up(waited, finished + waited - began)
    for error in filter(None, errors):
        raise error
    return list(results)
