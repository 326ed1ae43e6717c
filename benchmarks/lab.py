"""The lab in Chromium: bytes a page, and the time from input to paint while dragging.

A sample runs from a pointer move's own time stamp to the end of the main thread's work on the
first frame that shows its result. Moves come at 60 Hz, as from a mouse.
"""

import math
import multiprocessing
import shutil
import time

import numpy as np
from playwright.sync_api import Page, sync_playwright

from slopewise.lab import server

MOVES = 300
FRAME = 1 / 60
DRAGS = [
    ("mse/?stage=all", "[data-handle=p3]"),
    ("mse/?stage=all", "[data-handle=bowl]"),
    ("gradient-descent/?step=10", "[data-handle=point2]"),
    ("gradient-descent/?step=10", "[data-handle=start]"),
    ("gradient-descent/?step=10&kept_lr=0.1,0.3,0.6&kept_steps=20,20,20", "[type=range]"),
]

# Each call answers the newest move before it was sent, and is drawn as soon as it is parsed.
STOPWATCH = """() => {
  const samples = (window.samples = []);
  let moved = 0;
  addEventListener("pointerrawupdate", (event) => { moved = event.timeStamp; }, true);
  const send = fetch;
  window.fetch = async (...request) => {
    const cause = moved;
    const reply = await (await send(...request)).json();
    const channel = new MessageChannel();
    const answered = performance.now() - cause;
    channel.port1.onmessage = () => samples.push([answered, performance.now() - cause]);
    requestAnimationFrame(() => channel.port2.postMessage(0));
    return { json: () => reply };
  };
}"""


def drag(page: Page, selector: str) -> np.ndarray:
    """Milliseconds to the reply and to the paint, for each call made while circling a handle."""
    page.locator(selector).hover()
    box = page.locator(selector).bounding_box()
    assert box
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.down()
    page.wait_for_timeout(300)
    page.evaluate(STOPWATCH)
    began = time.perf_counter()
    for move in range(MOVES):
        page.mouse.move(x + 40 * math.sin(move / 8), y + 40 * math.cos(move / 8))
        time.sleep(max(0, began + (move + 1) * FRAME - time.perf_counter()))
    page.mouse.up()
    return np.array(page.evaluate("samples"))


def main() -> None:
    listener = server.listen(0)
    multiprocessing.Process(target=server.serve, args=[listener], daemon=True).start()
    root = f"http://{server.HOST}:{listener.getsockname()[1]}/en/"
    print(f"{'drag':42} {'kB':>4} {'calls':>6} {'reply p50':>10} {'paint p50':>10} {'p95':>6}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for address, selector in DRAGS:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(root + address, wait_until="networkidle")
            size = sum(page.evaluate("performance.getEntries().map(e => e.transferSize ?? 0)"))
            replies, paints = drag(page, selector).T
            name = f"{address.partition('/')[0]} {selector}"
            print(
                f"{name:42} {size / 1000:4.0f} {len(paints):6} {np.median(replies):10.1f}"
                f" {np.median(paints):10.1f} {np.percentile(paints, 95):6.1f}"
            )
            page.close()
    print(f"Times are in ms. The goal is a p95 of one frame, {1000 * FRAME:.1f} ms.")


if __name__ == "__main__":
    main()
