"""Large work is shared between threads, and its results must not show it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

import slopewise as sw
from slopewise.engine.fast import threads as drivers

SIZES = [50_000, 70_001, 300_000, 1_500_000]


def answers(size):
    p, t = np.random.default_rng(size).random((2, size))
    value, gradient = sw.mse.value_and_grad(p, t)
    run = sw.fit(p[: size // 10 * 10].reshape(-1, 10), t[: size // 10], "huber", lr=0.1, steps=9)
    return value, gradient.tobytes(), sw.mae(p, t, weights=t), run.path.tobytes()


@pytest.fixture
def alone(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(drivers, "CORES", 1)
        patch.setattr(drivers, "alone_until", np.inf)
        return [answers(size) for size in SIZES]


@pytest.mark.parametrize("callers", [1, 4])
def test_results_do_not_depend_on_helpers_or_other_callers(callers, alone, monkeypatch):
    with ThreadPoolExecutor(callers) as pool:
        monkeypatch.setattr(drivers, "CORES", 4)
        monkeypatch.setattr(drivers, "errands", cache(drivers.errands.__wrapped__))
        monkeypatch.setattr(drivers, "held_up", lambda *_: None)
        assert list(pool.map(answers, SIZES * 3)) == alone * 3


def test_no_chunk_is_lost_or_late_in_a_long_run_of_short_jobs(monkeypatch):
    monkeypatch.setattr(drivers, "held_up", lambda *_: None)
    p, t, out = np.zeros((3, 1 << 16))
    for miss in range(1, 3000):
        p += 1
        value, _ = sw.mse.value_and_grad(p, t, "sum", out=out)
        assert (value, out.min(), out.max()) == (miss**2 * len(p), 2 * miss, 2 * miss)


def test_work_goes_on_after_the_main_thread_has_ended():
    program = """
import threading, numpy as np, slopewise as sw
def late():
    threading.main_thread().join()
    x = np.arange(2e6)
    print(sw.mse(x + 2, x), sw.fit(x, 3 * x).coef.round(9))
threading.Thread(target=late).start()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("4.0 [3.]\n", "")


def test_an_error_in_any_block_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(drivers, "alone_until", 0)
    with pytest.raises(IndexError):
        drivers.map_blocks(lambda part: ("a" * 40)[part.start], 64, 1, 1)
    assert drivers.map_blocks(lambda part: part.start, 64, 1, 1) == list(range(64))
