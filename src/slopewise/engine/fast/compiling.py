"""When a compiled loop takes over from NumPy.

Loading Numba takes about half a second, and compiling a loop as long again. So NumPy does each
kind of work until the time that the loop would have saved, and is about to save, repays the wait.
The savings are estimated, not timed, so that a program computes the same bits every time.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from pickle import UnpicklingError
from typing import TypeVar

T = TypeVar("T")

NEGLIGIBLE = 1e-5  # Seconds. A call that would save less is always left to NumPy.
FIRST_LOOP, FURTHER_LOOP = 0.25, 0.02  # The seconds that must be at stake.
#: Only our own formulas are compiled. Another might raise, or read a global that changes.
OURS = ("slopewise.engine.losses", "slopewise.engine.optimizers")

_at_stake: dict[object, float] = defaultdict(float)
_numba_works: bool | None = None  # None until it has been tried.


def fastest(
    compiled: Callable[..., T],
    plain: Callable[..., T],
    arguments: tuple[object, ...],
    kinds: tuple[type, ...],
    saving: float,
    calls: int = 1,
) -> T:
    """Call one of two equal functions. `compiled` applies losses and optimisers of these `kinds`,
    and saves `saving` seconds in each of about `calls` calls to come."""
    global _numba_works
    if saving < NEGLIGIBLE or _numba_works is False:
        return plain(*arguments)
    _at_stake[kinds] = at_stake = _at_stake[kinds] + saving
    wait = FURTHER_LOOP if _numba_works else FIRST_LOOP
    if at_stake + (calls - 1) * saving > wait and _are_ours(kinds):
        try:
            result, _numba_works = compiled(*arguments), True
            return result
        except (ImportError, OSError, EOFError, UnpicklingError):  # Numba or its cache is unusable.
            _numba_works = False
    return plain(*arguments)


@cache
def _are_ours(kinds: tuple[type, ...]) -> bool:
    are_here = all(kind.__module__ in OURS for kind in kinds)
    return are_here and all(field.type is float for kind in kinds for field in fields(kind))
