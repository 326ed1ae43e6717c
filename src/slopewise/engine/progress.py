"""A way for long work to be watched, by whoever cares to."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[..., object]
#: Takes a task's name and size (None if unknown), and yields a function to call with each amount.
Watcher = Callable[[str, int | None], AbstractContextManager[Advance]]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def task(name: str, total: int | None = None) -> AbstractContextManager[Advance]:
    watcher = _watcher.get()
    return watcher(name, total) if watcher else nullcontext(lambda amount=1: None)
