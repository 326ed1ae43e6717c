"""The most that the workbench takes on. docs/limits.md states the same figures."""

import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from slopewise.engine import progress
from slopewise.errors import InputError

LIMITS: dict[str, Any] = {
    "upload": 50_000_000,  # Bytes of a file, and of what a gzip file unpacks to.
    "features": 1_000,  # Columns, with one for each category of a text column but the first.
    "cells": 20_000_000,  # Rows times those columns.
    "steps": 100_000,
    "text": 2_000,  # Characters of a formula, or of a list of features.
    "path": 10_000_000,  # Steps times parameters.
    "seconds": 30,  # For one run.
    "tables": 200,  # Kept at once,
    "memory": 1_000_000_000,  # and the bytes that they and their fits may hold together.
}


def enforce(name: str, amount: float) -> None:
    if amount > LIMITS[name]:
        raise InputError(f"lab_workbench.limit.{name}", limit=LIMITS[name])


def in_time() -> AbstractContextManager[None]:
    """Stop a run that takes too long, since nobody can press Ctrl-C in it."""
    began = time.monotonic()

    def check(_amount: int = 1) -> None:
        enforce("seconds", time.monotonic() - began)

    return progress.watching(lambda *_: nullcontext(check))
