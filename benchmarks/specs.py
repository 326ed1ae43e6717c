"""How fast specs run and load. Run it with `python benchmarks/specs.py`; status 1 means a miss."""

import sys
import time

import numpy as np

from slopewise import t27

ELEMENTS = 100_000
SLOWEST = 15  # times the same loop in plain Python
STEEPEST = 2  # growth in the time per byte over files 65 times larger; quadratic would give 65

# All in f32 and counted by hand: the most work that the evaluator can be given for this sum.
WHILE_LOOP = """
fn forward(p: []const f32, t: []const f32) -> f32 {
    var total : f32 = 0.0;
    var i : usize = 0;
    while (i < p.len) {
        const error = p[i] - t[i];
        total = total + error * error;
        i = i + 1;
    }
    return total / (p.len as f32);
}
"""


def while_loop(p, t):
    total, i = 0.0, 0
    while i < len(p):
        error = p[i] - t[i]
        total = total + error * error
        i = i + 1
    return total / len(p)


def for_loop(p, t):
    total = 0.0
    for i in range(len(p)):
        error = p[i] - t[i]
        total += error * error
    return total / len(p)


def best(*jobs, rounds=9):
    """The least time of each job. They take turns, so that a busy machine slows all alike."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, record in zip(jobs, times, strict=True):
            start = time.process_time()
            job()
            record.append(time.process_time() - start)
    return [min(record) for record in times]


def forward(label, spec, plain):
    p, t = np.random.default_rng(0).normal(size=(2, ELEMENTS)).tolist()
    np.testing.assert_allclose(spec.call("forward", p, t), plain(p, t), rtol=1e-3)
    ours, theirs = best(lambda: spec.call("forward", p, t), lambda: plain(p, t))
    print(
        f"forward, {label}: {ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms in plain Python, "
        f"{ours / theirs:.1f}x (at most {SLOWEST}x)"
    )
    return ours / theirs <= SLOWEST


def loading():
    unit = WHILE_LOOP + "test forward\n    then forward([2.0], [1.0]) == 1.0\n"
    texts = [
        "".join(unit.replace("forward", f"forward_{i}") for i in range(copies))
        for copies in (40, 160, 640, 2560)
    ]
    times = best(*(lambda text=text: t27.loads(text) for text in texts), rounds=3)
    rates = [seconds / len(text) for seconds, text in zip(times, texts, strict=True)]
    for text, seconds, rate in zip(texts, times, rates, strict=True):
        print(f"parse and check {len(text):>7,} bytes: {seconds:.3f} s, {rate * 1e6:.2f} µs a byte")
    return rates[-1] / rates[0] <= STEEPEST


def main():
    met = [
        forward("while loop", t27.loads(WHILE_LOOP), while_loop),
        forward("mse.t27", t27.load(t27.SPECS / "mse.t27"), for_loop),
        loading(),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
