"""The same calls on a quiet machine and beside a process that keeps a core busy."""

import subprocess
import sys
import time
import timeit

import numpy as np
from race import clock

import slopewise as sw


def main():
    random = np.random.default_rng(0)
    p, t = random.random((2, 2_000_000), np.float32)
    X = random.standard_normal((500_000, 20))
    y = X[:, 0] + random.logistic(size=len(X))
    calls = {
        "loss and gradient, 2,000,000": lambda: sw.mse.value_and_grad(p, t),
        "automatic fit, 500,000 × 20": lambda: sw.fit(X, y),
        "20 Huber steps on it": lambda: sw.fit(X, y, "huber", 0.1, 20),
        "automatic logistic fit of it": lambda: sw.fit(X, y > 0, "logistic"),
    }

    def means():
        # Means, because a stall that hits one call in ten still costs its time.
        return [
            seconds / count
            for count, seconds in (timeit.Timer(f).autorange() for f in calls.values())
        ]

    for _ in range(6):  # Until the loops are compiled.
        quiet = means()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            time.sleep(0.5)  # Until it has started, and found its core.
            crowded = means()
        finally:
            rival.kill()
    print("\n### With one core kept busy\n\n| work | quiet | crowded | growth (goal 3×) |")
    print("|---|---|---|---|")
    for work, before, after in zip(calls, quiet, crowded, strict=True):
        print(f"| {work} | {clock(before)} | {clock(after)} | {after / before:.1f}× |")


if __name__ == "__main__":
    main()
