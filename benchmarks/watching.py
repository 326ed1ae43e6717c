"""What `sw.watch()` adds to the time of a training loop.

A shared machine's speed drifts by more than that within seconds. So the plain and the watched run
each have a process, take short turns, and count their own processor time from start to end.
"""

import contextlib
import io
import multiprocessing
import os
import time

import numpy as np
import torch
from race import clock
from torch import nn

import slopewise as sw

ROUNDS, TURNS = 3, 100


def train(width, rows, steps, pause=lambda: None):
    torch.manual_seed(0)
    X = torch.randn(rows, 8)
    y = X[:, :1] * X[:, 1:2]
    inner = [nn.Linear(width, width), nn.ReLU()] if width > 16 else []
    model = nn.Sequential(nn.Linear(8, width), nn.ReLU(), *inner, nn.Linear(width, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    for _ in range(TURNS):
        for _ in range(steps // TURNS):
            optimizer.zero_grad()
            loss = nn.functional.mse_loss(model(X), y)
            loss.backward()
            optimizer.step()
        pause()
    return loss.item()


def watched(*arguments):
    with contextlib.redirect_stderr(io.StringIO()), sw.watch() as watch:
        loss = train(*arguments)
    assert "Skipped" not in watch.explain()
    return loss


def timed(run, sizes, other, is_second):
    """Return the seconds and the last loss of each round, in this process and in the other."""

    def pause():
        other.send(None)
        other.recv()

    torch.set_num_threads(1)
    run(*sizes[:2], TURNS)  # PyTorch loads much of itself on first use.
    if is_second:
        other.recv()
    rounds = []
    for _ in range(ROUNDS):
        started = time.process_time()
        loss = run(*sizes, pause)
        rounds.append((time.process_time() - started, loss))
    other.send(rounds)
    return rounds, None if is_second else other.recv()


def row(work, sizes, goal):
    here, there = multiprocessing.Pipe()
    multiprocessing.Process(target=timed, args=[watched, sizes, there, True], daemon=True).start()
    there.close()
    seconds, losses = np.transpose(timed(train, sizes, here, False), (2, 0, 1))
    assert len(np.unique(losses)) == 1
    (plain, ours), ratio = np.median(seconds, axis=1), np.median(seconds[1] / seconds[0])
    verdict = f"at most {goal}×" + (" (missed)" if ratio > goal else "")
    cells = work, clock(plain / sizes[-1]), clock(plain), clock(ours), f"{ratio:.2f}×", verdict
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    if hasattr(os, "sched_setaffinity"):  # Each core drifts in its own way.
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    print("\n### Watching a training loop\n")
    print("| work | one step | plain | watched | ratio | goal |")
    print("|---|---|---|---|---|---|")
    row("10,000 steps of a tiny network", (16, 32, 10_000), 1.2)
    row("1,000 steps of a wider one", (512, 320, 1000), 1.05)


if __name__ == "__main__":
    main()
