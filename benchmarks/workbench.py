"""The workbench over HTTP: a move of the rate on few rows and on many, and a class dragging."""

import base64
import io
import json
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from typing import Any

import numpy as np
from race import clock

from slopewise.lab import server

FEATURES = 8
MOVES = 200
SEATS, SECONDS = 40, 5
LONG_FIT = {"loss": "huber", "optimizer": "adam", "lr": 0.01, "steps": 100_000}


class Page:
    """Calls a scene as a page does: one call at a time, on one connection."""

    def __init__(self, port: int, scene: str = "workbench") -> None:
        self.connection, self.scene = HTTPConnection(server.HOST, port, timeout=120), scene
        self.state: dict[str, Any] = {}

    def set(self, **changes: object) -> float:
        """Return the seconds until the reply has been read. An error stops the benchmark."""
        started = time.perf_counter()
        self.connection.request("POST", f"/call/en/{self.scene}", json.dumps(self.state | changes))
        self.state = json.load(self.connection.getresponse())["state"]
        return time.perf_counter() - started


def upload(rows: int) -> dict[str, str]:
    random, text = np.random.default_rng(0), io.BytesIO()
    X = random.normal(5, 2, (rows, FEATURES))
    y = X @ random.normal(size=FEATURES) + random.normal(size=rows)
    np.savetxt(text, np.column_stack([X, y]), "%.4f", ",")
    return {"content": base64.b64encode(text.getvalue()).decode()}


def moving_the_rate(port: int) -> None:
    pages = {rows: Page(port) for rows in (100, 100_000)}
    Page(port).set()
    loads = [page.set(_upload=upload(rows)) for rows, page in pages.items()]
    # Taking turns spreads the machine's moods evenly. The rates run from a crawl to divergence.
    rates = np.geomspace(1e-5, 1e-2, MOVES)
    few, many = np.median([[page.set(lr=lr) for page in pages.values()] for lr in rates], axis=0)
    print(f"\n### The workbench, on {FEATURES} features\n")
    print("| work | 100 rows | 100,000 rows | ratio | goal |\n|---|---|---|---|---|")
    print(f"| upload and first fit | {clock(loads[0])} | {clock(loads[1])} | | |")
    goal = "2× at most" + " (missed)" * bool(many > 2 * few)
    print(f"| moving the rate | {clock(few)} | {clock(many)} | {many / few:.2f}× | {goal} |")


def dragging(port: int, label: str, scene: str, seats: int, beside_long_fit: bool = False) -> None:
    def drag(_seat: int) -> list[float]:
        page, times = Page(port, scene), list[float]()
        while time.perf_counter() < end:
            times.append(page.set(lr=0.1 + len(times) % 50 / 100, scale="standard"))
        return times

    def fit_on() -> None:
        while time.perf_counter() < end:
            Page(port).set(**LONG_FIT)

    end = time.perf_counter() + SECONDS
    with ThreadPoolExecutor(seats + 1) as pool:
        long_fit = pool.submit(fit_on) if beside_long_fit else None
        times = np.concatenate(list(pool.map(drag, range(seats))))
        if long_fit:
            long_fit.result()
    rate, (middle, slow) = seats / times.mean(), np.percentile(times, [50, 95])
    print(f"| {label} | {len(times)} | {rate:.0f} | {clock(middle)} | {clock(slow)} |", flush=True)


def main() -> None:
    listener = server.listen(0)
    multiprocessing.Process(target=server.serve, args=[listener], daemon=True).start()
    port = listener.getsockname()[1]
    moving_the_rate(port)
    print("\n| dragging without a pause | calls | a second | median | p95 |\n|---|---|---|---|---|")
    dragging(port, f"{SEATS} on a lesson", "gradient-descent", SEATS)
    dragging(port, f"{SEATS} on the workbench", "workbench", SEATS)
    dragging(port, "1 on the workbench, beside a long fit", "workbench", 1, beside_long_fit=True)


if __name__ == "__main__":
    main()
