"""The static site: its bytes, and the time to the first figure and to the first answer.

Times run from the start of navigation to a link that asks for one step. The host is Python's
`http.server` on this machine, which compresses nothing, so a real network adds its own time.
"""

import gzip
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from slopewise.lab import site

ROUNDS = 3
ADDRESS = "gradient-descent/?step=1"
STOPWATCH = """
  const shown = (isThere) => new Promise((resolve) => {
    const look = () => (isThere() ? resolve(performance.now()) : requestAnimationFrame(look));
    look();
  });
  window.times = Promise.all([
    shown(() => document.querySelector(".plot svg")),
    shown(() => document.querySelector("[data-readout=loss]")?.textContent === "2.825"),
  ]);
"""


@contextmanager
def hosted() -> Iterator[tuple[Path, str]]:
    """A new site's folder and address."""
    command = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with TemporaryDirectory() as folder, subprocess.Popen(command, cwd=folder, **pipes) as host:
        try:
            site.build(Path(folder))
            yield Path(folder), re.search(r"http://\S+/", host.stdout.readline())[0]
        finally:
            host.kill()


def show_sizes(folder: Path) -> None:
    print(f"{'part':24} {'MB':>6} {'gzipped':>8}")
    for name, pattern in {"whole site": "**/*", "engine": "engine/*"}.items():
        contents = [path.read_bytes() for path in folder.glob(pattern) if path.is_file()]
        packed = sum(len(gzip.compress(content, 6)) for content in contents)
        print(f"{name:24} {sum(map(len, contents)) / 1e6:6.1f} {packed / 1e6:8.1f}")


def measure(page: Page, address: str) -> list[float]:
    page.goto(address)
    return [milliseconds / 1000 for milliseconds in page.evaluate("times")]


def main() -> None:
    times = defaultdict(list)
    with hosted() as (folder, root), sync_playwright() as playwright:
        show_sizes(folder)
        launch = playwright.chromium.launch_persistent_context
        for _ in range(ROUNDS):
            with TemporaryDirectory() as profile:
                for visit in ("cold", "cached"):  # The second browser inherits only the cache.
                    with launch(profile, executable_path=shutil.which("chromium")) as browser:
                        browser.add_init_script(STOPWATCH)
                        page = browser.new_page()
                        times[visit].append(measure(page, f"{root}en/{ADDRESS}"))
                        times["next page"].append(measure(page, f"{root}zh/{ADDRESS}"))
    print(f"\n{'visit (median seconds)':24} {'figure':>6} {'answer':>8}")
    for visit in ("cold", "cached", "next page"):
        figure, answer = map(median, zip(*times[visit], strict=True))
        print(f"{visit:24} {figure:6.2f} {answer:8.2f}")


if __name__ == "__main__":
    main()
