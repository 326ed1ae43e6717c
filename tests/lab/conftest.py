"""Fixtures for the lab. Browser tests know it only through `lab_url` and `visit`."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from slopewise.words import languages, say

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
COMMAND = "import typer; from slopewise.cli.lab import lab; typer.run(lab)"


@pytest.fixture(scope="session")
def start_lab():
    """Run the lab's command. Returns its process and the address that it printed."""
    processes = []

    def start(port=0):
        arguments = [sys.executable, "-c", COMMAND, "--no-browser", "--port", str(port)]
        process = subprocess.Popen(
            arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        processes.append(process)
        return process, re.search(r"http://\S+/", process.stdout.readline())[0]

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture(scope="session")
def lab_url(start_lab):
    """The lab's root, ending in a slash."""
    return start_lab()[1]


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop for as long as it runs.
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    api.expect.set_options(timeout=15_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=languages())
def lang(request):
    return request.param


@pytest.fixture
def visit(browser, lab_url):
    """Open an address such as `en/mse/`, with any of Playwright's context options.

    The test fails if a page logs an error, asks anything of another host, or ends showing NaN.
    """
    tabs = []

    def open_tab(address, root=lab_url, width=1366, **options):
        context = browser.new_context(viewport={"width": width, "height": 1100}, **options)
        tabs.append(Tab(context.new_page(), root))
        return tabs[-1].go(address)

    yield open_tab
    for tab in tabs:
        html = tab.page.content()
        tab.page.context.close()
        assert tab.complaints == []
        assert not re.findall(r".{0,40}\b(?:NaN|Infinity|undefined)\b", html)


@pytest.fixture(scope="session")
def axe():
    """A function from a tab to axe-core's serious and critical findings."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed; run `npm install`")
    source = AXE.read_text(encoding="utf-8")

    def findings(tab):
        tab.page.evaluate(source)
        found = tab.page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
        grave = [each for each in found if each["impact"] in ("serious", "critical")]
        return [(each["id"], node["html"]) for each in grave for node in each["nodes"]]

    return findings


class Tab:
    """A page of the lab. Controls are found by the key of their name, in the page's language."""

    def __init__(self, page, root):
        from playwright.sync_api import expect

        self.page, self.root, self.expect, self.complaints = page, root, expect, []
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("console", lambda m: m.type == "error" and self.complaints.append(m.text))
        page.on("request", lambda r: r.url.startswith(root) or self.complaints.append(r.url))

    def go(self, address):
        self.page.goto(self.root + address.removeprefix(self.root))
        return self.settle()

    def settle(self):
        """Wait until every figure is drawn and has had its last reply."""
        waiting = "#figure:not(.mounted), .plot:empty, [aria-busy]"
        self.expect(self.page.locator(waiting)).to_have_count(0)
        return self

    def say(self, key, **values):
        return say(key, self.page.locator("html").get_attribute("lang"), **values)

    def button(self, key, **values):
        return self.page.get_by_role("button", name=self.say(key, **values))

    def field(self, key, **values):
        return self.page.get_by_label(self.say(key, **values))

    def readout(self, name):
        return self.page.locator(f'[data-readout="{name}"]')

    def value(self, name):
        """A readout at full precision."""
        return float(self.settle().readout(name).get_attribute("data-value"))

    def handle(self, name):
        return self.page.locator(f'[data-handle="{name}"]')

    def centre(self, handle):
        self.handle(handle).scroll_into_view_if_needed()
        box = self.handle(handle).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def drag(self, handle, right=0, down=0):
        x, y = self.centre(handle)
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + right, y + down, steps=4)
        self.page.mouse.up()
        return self.settle()

    def press(self, target, key, times=1):
        target.focus()
        for _ in range(times):
            self.page.keyboard.press(key)
        return self.settle()

    def tasks_done(self):
        done = self.settle().page.locator('[data-task][data-done="true"]')
        return [task.get_attribute("data-task") for task in done.all()]

    def exercise(self, name):
        return self.page.locator(f'[data-exercise="{name}"]')

    def answer(self, name, text):
        """Submit an answer to an exercise, and return the verdict."""
        self.exercise(name).get_by_role("textbox").fill(text)
        self.page.keyboard.press("Enter")
        return self.settle().exercise(name).locator("[data-verdict]").get_attribute("data-verdict")
