"""Whether Polars can be used in this process."""

import os
import sys
from importlib.util import find_spec


def _is_forked_worker() -> bool:
    processes = sys.modules.get("multiprocessing")
    return bool(
        processes and processes.parent_process() and processes.get_start_method(True) == "fork"
    )


def _after_fork() -> None:
    global _is_inherited
    _is_inherited = "polars" in sys.modules


_is_inherited = "polars" in sys.modules and _is_forked_worker()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def has_polars() -> bool:
    """A browser has no Polars, and a forked child would wait forever for its parent's threads."""
    return not _is_inherited and find_spec("polars") is not None
