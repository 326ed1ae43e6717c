"""The lab in Chromium: bytes a page, and the time from input to paint while dragging.

A sample runs from a pointer move's own time stamp to the end of the main thread's work on the
first frame that shows its result. Moves come at 60 Hz, as from a mouse.

That time includes the wait for the screen's next frame, which is anything up to a whole frame, and
is the same for a page that does nothing. So the time without the wait is given too, as the work.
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
  let [moved, drawn] = [0, 0];
  addEventListener("pointerrawupdate", (event) => { moved = event.timeStamp; }, true);
  const anyText = { characterData: true, subtree: true };
  new MutationObserver(() => { drawn = performance.now(); }).observe(document.body, anyText);
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (call) {
    const cause = moved;
    send.call(this, call);
    const answer = this.onmessage;
    this.onmessage = (reply) => {
      const channel = new MessageChannel();
      const answered = (drawn = performance.now());
      channel.port1.onmessage = ({ data: waited }) => {
        const painted = performance.now() - cause;
        samples.push([answered - cause, painted - waited, painted]);
      };
      requestAnimationFrame(() => channel.port2.postMessage(performance.now() - drawn));
      this.onmessage = answer;
      answer(reply);
    };
  };
}"""


def drag(page: Page, selector: str) -> np.ndarray:
    """Milliseconds to the reply, of work, and to the paint, for each call during a drag."""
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
    columns = "".join(f"{name + ' p50':>11}{'p95':>6}" for name in ("reply", "work", "paint"))
    print(f"{'drag':42} {'kB':>4} {'calls':>6}{columns}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for address, selector in DRAGS:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(root + address, wait_until="networkidle")
            size = sum(page.evaluate("performance.getEntries().map(e => e.transferSize ?? 0)"))
            samples = drag(page, selector)
            name = f"{address.partition('/')[0]} {selector}"
            pairs = np.percentile(samples, [50, 95], axis=0).T
            times = "".join(f"{usual:11.1f}{slow:6.1f}" for usual, slow in pairs)
            print(f"{name:42} {size / 1000:4.0f} {len(samples):6}{times}")
            page.close()
    print(f"Times are in ms. The goal is a p95 of one frame, {1000 * FRAME:.1f} ms.")


if __name__ == "__main__":
    main()
