"""What `sw.watch()` adds to the time of a training loop."""

import contextlib
import io
import statistics
import time

import torch
from race import clock
from torch import nn

import slopewise as sw

ROUNDS = 7


def train(width, rows, steps):
    torch.manual_seed(0)
    X = torch.randn(rows, 8)
    y = X[:, :1] * X[:, 1:2]
    inner = [nn.Linear(width, width), nn.ReLU()] if width > 16 else []
    model = nn.Sequential(nn.Linear(8, width), nn.ReLU(), *inner, nn.Linear(width, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    for _ in range(steps):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(X), y)
        loss.backward()
        optimizer.step()
    return loss.item()


def watched(*sizes):
    with contextlib.redirect_stderr(io.StringIO()), sw.watch() as watch:
        loss = train(*sizes)
    assert "Skipped" not in watch.explain()
    return loss


def row(work, sizes, goal):
    times = {train: [], watched: []}
    assert train(*sizes) == watched(*sizes)
    for _ in range(ROUNDS):
        for run, seconds in times.items():
            started = time.process_time()
            run(*sizes)
            seconds.append(time.process_time() - started)
    plain, ours = map(statistics.median, times.values())
    ratio = ours / plain
    verdict = f"at most {goal}×" + (" (missed)" if ratio > goal else "")
    cells = work, clock(plain / sizes[-1]), clock(plain), clock(ours), f"{ratio:.2f}×", verdict
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    torch.set_num_threads(1)
    print("\n### Watching a training loop\n")
    print("| work | one step | plain | watched | ratio | goal |")
    print("|---|---|---|---|---|---|")
    row("10,000 steps of a tiny network", (16, 32, 10_000), 1.2)
    row("1,000 steps of a wider one", (512, 320, 1000), 1.05)


if __name__ == "__main__":
    main()
