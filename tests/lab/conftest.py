"""Fixtures for the lab. Browser tests know it only through `lab_url` and `visit`.

Each runs on the server and on the static site, unless it is marked `only_on("server")` or
`only_on("site")`. While working on a lesson, `-k "not site"` is quicker.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock

from slopewise.errors import InputError
from slopewise.lab import site
from slopewise.words import languages, say

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
COMMAND = [sys.executable, "-m", "slopewise", "lab", "--no-browser"]
# In the text of a spec, `undefined` is a keyword.
HTML = """() => {
  const page = document.documentElement.cloneNode(true);
  for (const quote of page.querySelectorAll("#setup, .editor, .clauses, .variables")) {
    quote.textContent = quote.textContent.replaceAll("undefined", "");
  }
  return page.outerHTML;
}"""


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(carrier): run on the server or the site alone")


def pytest_generate_tests(metafunc):
    if "carrier" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only_on")
        metafunc.parametrize("carrier", only.args if only else ["server", "site"])


def pytest_collection_modifyitems(items):
    """A test of every language shares them out: Chinese on the site, the others on the server."""

    def is_repeat(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        is_shared = {"carrier", "lang"} <= set(given) and not item.get_closest_marker("only_on")
        return is_shared and (given["carrier"] == "site") != (given["lang"] == "zh")

    items[:] = [item for item in items if not is_repeat(item)]


@pytest.fixture(scope="session")
def start_lab():
    """Run the lab's command. Returns its process and the address that it printed."""
    processes = []

    def start(*arguments, port=0):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = subprocess.Popen([*COMMAND, "--port", str(port), *arguments], **pipes)
        processes.append(process)
        return process, re.search(r"http://\S+", process.stdout.readline())[0]

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture(scope="session")
def server_url(start_lab):
    return start_lab()[1]


@pytest.fixture(scope="session")
def site_folder(tmp_path_factory):
    """The static site, which the first worker to ask builds for all."""
    if not shutil.which("npm"):
        pytest.skip("npm, which fetches Pyodide, is not on PATH")
    common = tmp_path_factory.getbasetemp()
    common = common.parent if "PYTEST_XDIST_WORKER" in os.environ else common
    folder = common / "host" / "some" / "course"
    with FileLock(common / "site.lock"):
        try:
            if not folder.exists():
                site.build(folder)
        except InputError as error:
            pytest.skip(f"the runtime could not be fetched: {error}")
    return folder


@pytest.fixture(scope="session")
def site_url(site_folder):
    """The static site, under a sub-path of a host that knows nothing about it."""
    command = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, cwd=site_folder.parents[1], **pipes) as host:
        yield re.search(r"http://\S+/", host.stdout.readline())[0] + "some/course/"
        host.kill()


@pytest.fixture
def lab_url(request, carrier):
    """The lab's root, ending in a slash."""
    return request.getfixturevalue(f"{carrier}_url")


@pytest.fixture(scope="session")
def chromium():
    """The browser, and the event loop that Playwright runs it on."""
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    api.expect.set_options(timeout=15_000)
    with api.sync_playwright() as playwright:
        loop = asyncio.get_running_loop()
        # A process for each tab would cost more than most tests do.
        yield playwright.chromium.launch(executable_path=path, args=["--process-per-site"]), loop
        asyncio._set_running_loop(loop)


@pytest.fixture(scope="module")
def browser(chromium):
    """Playwright claims the thread's event loop. Between modules, other tests get it back."""
    browser, loop = chromium
    asyncio._set_running_loop(loop)
    yield browser
    asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def profile(chromium):
    """A lasting browser context for each root, as the page that holds it open.

    That page keeps the static site's engine running, as a learner's other tab would.
    """

    @cache
    def keeper(root):
        page = chromium[0].new_context().new_page()
        page.goto(f"{root}en/mse/?embed=1&step=1")
        page.locator("#figure.mounted:not([aria-busy])").wait_for(timeout=120_000)
        return page

    return keeper


@pytest.fixture(params=languages())
def lang(request):
    return request.param


@pytest.fixture
def visit(browser, profile, lab_url):
    """Open an address such as `en/mse/`, with any of Playwright's context options.

    With `fresh`, the browser has never seen the lab, and the test may change the tab's context.
    With `has_socket=False`, every call is a request, which the test can watch or hold back.
    The test fails if a page logs an error, asks anything of another host, or ends showing NaN.
    """
    tabs = []
    with ExitStack() as closing:

        def open_tab(address, root=lab_url, width=1366, height=1100, fresh=False, **options):
            media = {name: options.pop(name, None) for name in ("color_scheme", "reduced_motion")}
            has_touch, has_socket = options.pop("has_touch", False), options.pop("has_socket", True)
            if fresh or options or root != lab_url:
                context = closing.enter_context(browser.new_context(**options))
            else:
                keeper = profile(root)
                closing.callback(keeper.evaluate, "localStorage.clear()")
                context = keeper.context
            page = closing.enter_context(context.new_page())
            page.set_viewport_size({"width": width, "height": height})
            page.emulate_media(**media)
            if has_touch:
                touch = {"enabled": True}
                context.new_cdp_session(page).send("Emulation.setTouchEmulationEnabled", touch)
            if not has_socket:
                page.route_web_socket("**/call/*", lambda socket: socket.close())
            tabs.append(Tab(page, root))
            return tabs[-1].go(address)

        yield open_tab
        for tab in tabs:
            assert tab.complaints == []
            assert not re.findall(r".{0,40}\b(?:NaN|Infinity|undefined)\b", tab.page.evaluate(HTML))


@pytest.fixture(scope="session")
def axe():
    """A function from a tab to axe-core's serious and critical findings."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed; run `npm install`")
    source = AXE.read_text(encoding="utf-8")

    def findings(tab, within="html", **options):
        if not tab.page.evaluate("'axe' in window"):
            tab.page.evaluate(source)
        run = "async (parts) => (await axe.run(...parts)).violations"
        found = tab.page.evaluate(run, [within, {"resultTypes": ["violations"], **options}])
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
        # A locator would look less and less often, and so wait up to half a second too long.
        waiting = "#figure:not(.mounted), .plot:empty, [aria-busy]"
        self.page.wait_for_function(
            "(any) => !document.querySelector(any)", arg=waiting, polling=20
        )
        return self

    @property
    def address(self):
        """After quick changes the page delays writing its address, until a pause or a click."""
        return self.settle().page.evaluate("dispatchEvent(new Event('click')), location.href")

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
