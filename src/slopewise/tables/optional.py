"""Whether Polars can be used in this process."""

import os
from importlib.util import find_spec

_used_by: int | None = None  # the process that started Polars's threads


def has_polars() -> bool:
    """A browser has no Polars, and a forked child would wait forever for its parent's threads."""
    global _used_by
    if not find_spec("polars"):
        return False
    _used_by = _used_by or os.getpid()
    return _used_by == os.getpid()
