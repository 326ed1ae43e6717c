"""Sharing a compiled loop's chunks between threads, fast enough for a job of microseconds.

Waking a thread takes as long as a pass over a few megabytes. So a helper that has been woken
lingers in compiled code, watching a board on which the next caller posts its job. The caller
works too, and waits only for chunks that a helper has begun.
"""

import os
from time import monotonic
from typing import Any

import numba
import numpy as np

from slopewise.engine.arrays import Indices
from slopewise.engine.compiled.atomics import add, exchange, give_way, job, read, run
from slopewise.engine.compiled.jit import Kernel, jitable, kernel
from slopewise.engine.fast import threads as drivers

SHARE = 25_000  # The fewest numbers worth handing to a helper that is awake,
WAKE = 500_000  # and the fewest worth waking one for.
GLANCES = 2000  # Looks at the board between offers to give up the core: about a microsecond.
LINGER = 200  # The microseconds after which an idle helper goes back to sleep.
STALL = 500  # A wait of this many microseconds means that a helper lost its core.

# Places on the board. The caller's own lie apart from those that the helpers watch.
POSTED, ENTRY, ADDRESS, CHUNKS, TAKEN, HELPED, BUSY = range(7)
OWNED, SERIAL, WAITED, AWAKE = range(16, 20)

_board = np.zeros(AWAKE + 1, np.int64)
_last_call = 0.0

if hasattr(os, "register_at_fork"):  # A forked child has none of the helpers.
    os.register_at_fork(after_in_child=lambda: _board.fill(0))


def call(loop: Kernel, numbers: int, *arguments: object) -> Any:
    """Call a loop over this many numbers. It passes its first two arguments on to `share`."""
    global _last_call
    if numbers < 2 * SHARE or (began := monotonic()) < drivers.alone_until:
        return loop(_board, False, *arguments)
    if (awake := _board.item(AWAKE)) < drivers.CORES - 1:
        # Calls that follow each other closely repay a waking between them.
        threads = numbers // (SHARE if began < _last_call + LINGER * 1e-6 else WAKE)
        asleep = min(threads, drivers.CORES) - 1 - awake
        if asleep > 0 and drivers.errands().empty():  # Otherwise some are on their way.
            for _ in range(asleep):
                drivers.errands().put(lambda: _help(_board))
    result = loop(_board, True, *arguments)
    _last_call = monotonic()
    if (waited := _board.item(WAITED)) > STALL:
        drivers.held_up(waited * 1e-6, _last_call - began)
    return result


@jitable
def share(board: Indices, is_shared: bool, work: Kernel, chunks: int, arguments: Any) -> None:
    """Call `work(chunk, *arguments)` once for each chunk. It must not raise."""
    entry, address = job(work, arguments)
    if not is_shared or exchange(board, OWNED, 1):  # Another caller may have the helpers.
        for chunk in range(chunks):
            run(entry, address, chunk)
        return
    board[ENTRY], board[ADDRESS], board[CHUNKS] = entry, address, chunks
    board[TAKEN] = board[HELPED] = 0
    board[SERIAL] += 1
    exchange(board, POSTED, board[SERIAL])
    position = 0
    while add(board, TAKEN, 1) < chunks:
        run(entry, address, _chunk_at(position, chunks, board[SERIAL]))
        position += 1
    exchange(board, POSTED, 0)
    glances = 0
    while read(board, BUSY):
        glances += 1
        if glances > 50 * GLANCES and glances % GLANCES == 0:
            give_way()
    board[WAITED] = glances // GLANCES  # Roughly in microseconds.
    exchange(board, OWNED, 0)


@jitable
def _chunk_at(position: int, chunks: int, serial: int) -> int:
    """The caller and the helpers work from the two ends to the middle, and in the next job back
    out again. Each thus begins with what its own cache still holds."""
    return position if serial % 2 else (chunks + chunks // 2 - 1 - position) % chunks


@kernel
def _help(board: Indices) -> None:
    add(board, AWAKE, 1)
    done, glances = 0, 0
    while glances < LINGER * GLANCES:
        serial = read(board, POSTED)
        glances += 1
        if serial and serial != done:
            add(board, BUSY, 1)
            if read(board, POSTED) == serial:  # Now the job stays until we have left it.
                chunks = board[CHUNKS]
                while add(board, TAKEN, 1) < chunks:
                    position = chunks - 1 - add(board, HELPED, 1)
                    run(board[ENTRY], board[ADDRESS], _chunk_at(position, chunks, serial))
            add(board, BUSY, -1)
            done, glances = serial, 0
        elif glances % GLANCES == 0:
            give_way()
    add(board, AWAKE, -1)


# Compiled in a helper, it could hold Numba's lock at the moment when the caller forks.
_help.compile((numba.typeof(_board),))  # type: ignore[attr-defined]
