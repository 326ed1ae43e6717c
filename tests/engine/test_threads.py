"""Large work is shared between threads, and its results must not show it."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import slopewise as sw
from slopewise.caching import cached
from slopewise.engine.fast import threads

SIZES = [70_001, 600_000, 2_600_000]


def answers(size):
    p, t = np.random.default_rng(size).random((2, size))
    value, gradient = sw.mse.value_and_grad(p, t)
    run = sw.fit(p[: size // 10 * 10].reshape(-1, 10), t[: size // 10], "huber", lr=0.1, steps=9)
    return value, gradient.tobytes(), sw.mae(p, t, weights=t), run.path.tobytes()


@pytest.mark.parametrize("callers", [1, 4])
def test_results_do_not_depend_on_threads_or_other_callers(callers, driver, monkeypatch):
    monkeypatch.setenv("SLOPEWISE_THREADS", "1")
    alone = [answers(size) for size in SIZES]
    monkeypatch.setenv("SLOPEWISE_THREADS", "4")
    with ThreadPoolExecutor(callers) as pool:
        assert list(pool.map(answers, SIZES * 2)) == alone * 2


@pytest.mark.parametrize("variable", ["SLOPEWISE_THREADS", "OMP_NUM_THREADS"])
@pytest.mark.parametrize("limit", [1, 3])
def test_users_can_limit_the_threads(variable, limit, monkeypatch):
    monkeypatch.delenv("SLOPEWISE_THREADS", raising=False)
    monkeypatch.setenv(variable, str(limit))
    together = threading.Barrier(limit, timeout=20)  # It lets none pass unless so many come.

    def work(part):
        if part.start == 0 or part.start > 64 - limit:
            together.wait()
        return threading.get_ident()

    assert len(set(threads.map_blocks(work, 64, 1))) == limit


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


def test_an_error_in_any_block_reaches_the_caller():
    with pytest.raises(IndexError):
        threads.map_blocks(lambda part: ("a" * 40)[part.start], 64, 1)
    assert threads.map_blocks(lambda part: part.start, 64, 1) == list(range(64))


def test_one_instances_cached_property_does_not_wait_for_anothers():
    started, finished = threading.Event(), threading.Event()

    class Fit:
        @cached
        def optimum(self):
            started.set()
            return self is quick or finished.wait(20)

    slow, quick = Fit(), Fit()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(lambda: slow.optimum)
        assert started.wait(20)
        assert quick.optimum
        finished.set()
        assert waiting.result()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_fork_in_the_middle_of_another_threads_fit():
    program = """
import os, signal, threading, numpy as np, slopewise as sw
X = np.random.default_rng(0).random((200_000, 6)); y = X.sum(axis=1)
def busy():
    while True:
        sw.fit(X, y, "huber").findings
sw.fit(X, y, "huber").findings
threading.Thread(target=busy, daemon=True).start()
for _ in range(6):
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(int(sw.fit(X, y).outcome != "converged"))
    print(os.waitpid(child, 0)[1], end="")
os._exit(0)
"""
    assert subprocess.check_output([sys.executable, "-u", "-c", program], text=True) == "0" * 6


def test_ctrl_c_at_any_line_leaves_blas_as_it_was():
    def blas():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    def interrupted(line):
        lines = iter(range(line))

        def trace(frame, event, _):
            is_ours = frame.f_code.co_name in ("hold", "release")
            if is_ours and event == "line" and next(lines, None) is None:
                raise KeyboardInterrupt
            return trace

        sys.settrace(trace)
        try:
            with threads.limit_blas(10**6):
                assert 1 in blas()
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(None)
        return False

    with threadpool_limits(2, "blas"):
        before = blas()
        for line in (0, 1, 2, 3, 4, 6, 7, 8, 9, 10):
            assert interrupted(line)
            assert blas() == before
