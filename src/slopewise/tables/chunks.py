"""Chunks that pass through this process one at a time."""

import os
import pickle
import threading
import weakref
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial, reduce
from itertools import islice
from typing import IO, Any, ClassVar, TypeVar

from slopewise.engine.chunks import unless_none
from slopewise.errors import InputError

T = TypeVar("T")
Source = Callable[[], Generator[Any, None, None]]

IN_MEMORY = 8_000_000  # bytes of a temporary file that need not reach the disk
AHEAD = 2  # chunks, so that neither thread waits whenever the other is a little late


class Stream:
    """The `Chunks` that a generator yields."""

    local: ClassVar[bool] = True

    def __init__(self, source: Source) -> None:
        self.source = source

    def map(self, work: Callable[..., Any], *others: Sequence[Any]) -> "Stream":
        return Stream(partial(_mapped, self.source, work, *others))

    def persist(self) -> "Stream":
        return Stream(_Store(self.source))

    def reduce(self, work: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
        with closing(self.source()) as chunks:
            return reduce(merge, (work(chunk) for chunk in chunks if chunk is not None))


def _mapped(source: Source, work: Callable[..., T], *others: Any) -> Generator[Any, None, None]:
    with closing(source()) as chunks:
        yield from map(partial(unless_none, work), chunks, *others)


class _Store:
    """Yields a stream's chunks: the first time from the stream, and then from a temporary file."""

    def __init__(self, source: Source) -> None:
        self.source, self.lock = source, threading.Lock()
        self.stored: tuple[Scratch, list[int], int] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Store, (self.source,)

    def __call__(self) -> Generator[Any, None, None]:
        # A forked child would share the file's position with its parent, so it makes its own.
        if self.stored and self.stored[2] == os.getpid():
            scratch, places, _ = self.stored
            yield from read_ahead((self._load(scratch.file, place) for place in places), after=1)
            return
        scratch, places = Scratch(), []
        with closing(self.source()) as chunks:
            for chunk in chunks:
                with scratch.writing() as file:
                    places.append(file.tell())
                    pickle.dump(chunk, file, protocol=5)
                yield chunk
        self.stored = scratch, places, os.getpid()

    def _load(self, file: IO[bytes], place: int) -> Any:
        with self.lock:
            file.seek(place)
            return pickle.load(file)  # only this process can reach the file


def read_ahead(chunks: Iterator[T], after: int) -> Generator[T, None, None]:
    """After the first few, make the chunks on a thread while the caller works on earlier ones."""
    from concurrent.futures import ThreadPoolExecutor

    yield from islice(chunks, after)
    with ThreadPoolExecutor(1, "slopewise-read") as thread:
        coming = [thread.submit(list, islice(chunks, 1)) for _ in range(AHEAD)]
        while made := coming.pop(0).result():
            coming.append(thread.submit(list, islice(chunks, 1)))
            yield made.pop()


class Scratch:
    """A temporary file that has no name, so that no way of ending can leave it behind."""

    def __init__(self) -> None:
        from tempfile import SpooledTemporaryFile

        self.file: IO[bytes] = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, _discard, self.file)

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        from tempfile import gettempdir

        try:
            yield self.file
            self.file.flush()
        except OSError as error:
            folder = "TMPDIR"
            with suppress(OSError):  # on a full disk, even finding the folder can fail
                folder = gettempdir()
            raise InputError("large.no_room", folder=folder, reason=error.strerror) from None


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries once more to write what did not fit
        file.close()
