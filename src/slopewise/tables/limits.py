"""The most that a table may hold. docs/limits.md states the same figures."""

from slopewise.errors import InputError

LIMITS = {
    "columns": 100_000,
    "categories": 1_000,  # in one column
    "cell": 1_000_000,  # characters
    "line": 50_000_000,  # bytes
    "cells": 1_000_000_000,  # of a table in memory, before and after one-hot encoding
    "sheet": 100_000_000,  # cells of the rectangle that a worksheet fills
    "sparse_sheet": 5_000_000,  # the same, if nearly all of them are empty
    "gzip": 4_000_000_000,  # bytes, unpacked
    "xlsx": 1_000_000_000,  # bytes, unpacked
}
MOST_LABELS = 5 * LIMITS["categories"]  # that are told apart in one column
OVERFLOW = "…"  # the one label of all the rest


def enforce(name: str, amount: int, **where: object) -> None:
    if amount > LIMITS[name]:
        raise InputError(f"tables.limit.{name}", limit=LIMITS[name], **where)
