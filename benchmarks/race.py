"""Timing Slopewise beside its peers, in one run, on work whose answers must agree."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Work = Callable[[], Any]
LONG = 10  # Seconds after which a contender has been timed enough.
ROUNDS = 3
QUICK, QUICK_ROUNDS = 0.1, 7  # Work of fewer seconds than this is timed in more rounds.
SECONDS_A_ROUND = 0.15


def heading(title: str) -> None:
    print(f"\n### {title}\n")
    print("| work | first call | Slopewise | fastest peer | ratio | goal |")
    print("|---|---|---|---|---|---|")


def race(work: str, ours: Work, peers: dict[str, Work], goal: float, rtol: float = 1e-6) -> float:
    """Print a row of median times, and return ours. Each contender returns its answer."""
    started = time.perf_counter()
    answer = ours()
    first = time.perf_counter() - started
    expected = _parts(answer)
    _warm_up(ours, first)
    contenders = {"Slopewise": ours, **peers}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for name, peer in peers.items():
        started = time.perf_counter()
        parts = _parts(peer())
        if (seconds := time.perf_counter() - started) > LONG:  # Warming up is then negligible.
            times[name].append(seconds)
        for mine, theirs in zip(expected, parts, strict=True):
            if not np.abs(mine - theirs).max() <= rtol * np.abs(mine).max():
                raise AssertionError(f"{work}: {name} gives {theirs}, and Slopewise {mine}")

    # Taking turns spreads the machine's moods evenly.
    for turn in range(QUICK_ROUNDS):
        if turn >= ROUNDS and max(map(min, times.values())) > QUICK:
            break
        for name, contender in contenders.items():
            if sum(times[name]) < LONG:
                time.sleep(0.15)  # The last library's idle threads spin for a while.
                times[name] += _times(contender)
    medians = {name: statistics.median(each) for name, each in times.items()}
    mine = medians.pop("Slopewise")
    best = min(medians, key=lambda name: medians[name])
    ratio = medians[best] / mine
    verdict = f"{goal:g}×" + (" (missed)" if ratio < goal else "")
    cells = work, clock(first), clock(mine), f"{best} {clock(medians[best])}", f"{ratio:.1f}×"
    print("| " + " | ".join([*cells, verdict]) + " |", flush=True)
    return mine


def clock(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


def _warm_up(work: Work, first: float) -> None:
    """Slopewise compiles a loop only once enough work has been done to repay it."""
    for _ in range(5 if first < LONG / 10 else 0):
        _times(work)


def _times(work: Work) -> list[float]:
    times, end = [], time.perf_counter() + SECONDS_A_ROUND
    while (started := time.perf_counter()) < end:
        work()
        times.append(time.perf_counter() - started)
    return times


def _parts(answer: Any) -> list[np.ndarray]:
    parts = answer if isinstance(answer, tuple) else [answer]
    return [np.asarray(part).astype(np.float64) for part in parts]
