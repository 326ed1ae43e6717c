"""Take the README's picture of the lab."""

import multiprocessing
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from slopewise.lab import server

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "lab.png"
ADDRESS = "en/gradient-descent/?lr=0.7&step=3&kept_lr=0.1&kept_steps=20&embed=1"


def main() -> None:
    listener = server.listen(0)
    multiprocessing.Process(target=server.serve, args=[listener], daemon=True).start()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 800}, device_scale_factor=1.5)
        page.goto(f"http://{server.HOST}:{listener.getsockname()[1]}/{ADDRESS}")
        page.locator("[data-readout=step][data-value='3']").wait_for()
        page.locator("#figure").screenshot(path=PICTURE)
    print(PICTURE)


if __name__ == "__main__":
    main()
