"""The first call in a fresh process with an empty cache, not counting the import."""

import os
import subprocess
import sys
import tempfile

from race import clock

SETUP = """
import time, numpy as np, slopewise as sw
X = np.random.default_rng(0).normal(size=(24_000, 8))
p, y = X.ravel()[:60_000], X[:, 0] + np.random.default_rng(1).logistic(size=len(X)) > 0
"""
CALLS = {
    "`sw.mse` of 60,000 numbers": ("sw.mse(p, p + 1)", 0.02),
    "a logistic fit of 24,000 × 8": ("sw.fit(X, y, 'logistic')", 0.25),
}


def main():
    print("\n### First calls\n\n| work | time | goal |\n|---|---|---|")
    for work, (call, goal) in CALLS.items():
        program = f"{SETUP}began = time.perf_counter()\n{call}\nprint(time.perf_counter() - began)"
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            seconds = float(
                subprocess.check_output([sys.executable, "-c", program], env=environment)
            )
        print(f"| {work} | {clock(seconds)} | {clock(goal)}{' (missed)' * (seconds > goal)} |")


if __name__ == "__main__":
    main()
