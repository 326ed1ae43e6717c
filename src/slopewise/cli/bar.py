"""A progress bar that appears only once work has proved to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from slopewise.cli import language
from slopewise.engine.progress import Advance
from slopewise.words import say

DELAY = 0.5


@contextmanager
def delayed_bar(name: str, total: int | None) -> Iterator[Advance]:
    due = time.monotonic() + DELAY if sys.stderr.isatty() else float("inf")
    done, bar = 0, None

    def advance(amount: int = 1) -> None:
        nonlocal due, done, bar
        done += amount
        if time.monotonic() < due:
            return
        from rich.console import Console
        from rich.progress import Progress

        if bar is None:
            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task(say(f"cli.task.{name}", language.chosen.get()), total=total)
        bar.update(bar.task_ids[0], completed=done)
        due = time.monotonic() + 0.05

    with ExitStack() as stack:
        yield advance
