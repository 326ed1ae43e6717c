"""What only the static site does. The lessons' own tests run on it too."""

import json
import re
import shutil
import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest

from slopewise.lab import scenes
from slopewise.lab.scenes import player
from slopewise.lab.workbench.examples import EXAMPLES, example_csv

pytestmark = pytest.mark.only_on("site")

# Playwright sees and can hold up the requests of a page's own worker, but not of a shared one.
WITHOUT_SHARED_WORKERS = "delete globalThis.SharedWorker"


@pytest.fixture
def spoil(site_folder):
    """Copy the site beside itself, with one file changed or left out. Returns its address."""
    copies = []

    def copy(name, content):
        copies.append(site_folder.with_name(f"spoilt-{name.replace('/', '-')}"))
        shutil.copytree(site_folder, copies[-1])
        (copies[-1] / name).write_bytes(content) if content else (copies[-1] / name).unlink()
        return copies[-1].name + "/"

    yield copy
    for each in copies:
        shutil.rmtree(each)


def test_input_waits_for_the_engine_and_a_failed_download_is_tried_again(visit):
    tab, held = visit("en/", fresh=True), []
    tab.page.add_init_script(WITHOUT_SHARED_WORKERS)
    tab.page.context.route("**/libraries.zip*", lambda route: held.append(route))
    status = tab.go("en/gradient-descent/?stage=all").page.locator("#status")
    assert tab.value("loss") == pytest.approx(5)
    tab.expect(status).to_contain_text(re.compile("Loading the engine: [5-9]0%"))
    held.pop().abort()
    tab.expect(status).to_contain_text("The engine is not running")
    tab.complaints[:] = [each for each in tab.complaints if "ERR_FAILED" not in each]

    for rate in ("0.3", "0.8"):
        tab.field("lab.figure.rate").fill(rate)
    tab.button("lab.figure.step").click()
    tab.expect(status).to_contain_text(re.compile("Loading the engine: [5-9]0%"))
    held.pop().continue_()
    tab.expect(status).to_be_empty(timeout=120_000)
    assert tab.value("loss") == pytest.approx(5.8)


def test_a_link_and_what_is_done_before_the_engine_is_ready_are_kept(visit):
    tab, held = visit("en/", fresh=True), []
    page, status = tab.page, tab.page.locator("#status")
    page.add_init_script(WITHOUT_SHARED_WORKERS)
    page.context.route("**/libraries.zip*", lambda route: held.append(route))

    def while_loading():
        tab.expect(status).to_contain_text(re.compile("[5-9]0.?%"))
        return page

    def change_language():
        while_loading().get_by_role("link", name="Русский").click()
        page.wait_for_url(re.compile("/ru/"))
        return while_loading().url.partition("?")[2]

    page.goto(f"{tab.root}en/gradient-descent/?lr=0.5&step=2")
    assert change_language() == "stage=all&lr=0.5&step=2"
    page.goto(f"{tab.root}en/workbench/?table=exams")
    while_loading().get_by_label("Steps").fill("7")
    assert change_language() == "table=exams&steps=7"

    spec = "fn forward(x: f32) -> f32 { return 2.0 * x; }"
    page.goto(f"{tab.root}en/player/?spec=own&args=x=4")
    editor = while_loading().get_by_label("Text of the spec")
    assert editor.input_value() == ""
    held[-1].abort()
    tab.expect(status).to_contain_text("The engine is not running")
    page.context.unroute("**/libraries.zip*")
    editor.fill(spec)
    tab.expect(tab.readout("result")).to_have_text("8.0", timeout=120_000)
    assert editor.input_value() == spec
    tab.field("lab_player.figure.example").first.select_option("mse")
    assert "module Mse" in editor.input_value()
    tab.complaints.clear()


def test_every_example_gives_the_numbers_of_the_server(visit):
    tab = visit("en/workbench/")
    for name in EXAMPLES:
        tab.button(f"lab_workbench.figure.examples.{name}").click()
        served = scenes.call("workbench", dict(parse_qsl(urlsplit(tab.address).query)))["scene"]
        assert tab.value("loss") == pytest.approx(served["loss"], rel=1e-9)
        with tab.page.expect_download() as event:
            tab.button("lab_workbench.figure.downloads.table").click()
        assert event.value.path().read_text("utf-8") == example_csv(name, "en")
    tab.go("en/player/")
    for name in player.EXAMPLES.keys() - {player.OWN}:
        tab.field("lab_player.figure.example").first.select_option(name)
        served = scenes.call("player", {"spec": name})["scene"]
        assert tab.value("passed") == served["passed"]
        assert tab.readout("result").inner_text() == served["call"]["result"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("engine/files.json", None, "files.json: 404"),
        ("engine/python_stdlib.zip", None, "python_stdlib.zip: 404"),
        ("engine/pyodide.asm.wasm", b"<html>Sign in</html>", "WebAssembly"),
        ("web/carriers/pyodide-worker.js", None, "pyodide-worker.js: 404"),
    ],
)
def test_a_runtime_that_fails_is_reported_beside_the_text(
    visit, lab_url, spoil, name, content, reason
):
    tab = visit("en/mse/?step=1", root=lab_url.removesuffix("course/") + spoil(name, content))
    tab.expect(tab.page.locator("#status")).to_contain_text("The engine is not running")
    tab.expect(tab.page.locator("#status")).to_contain_text(reason)
    tab.expect(tab.page.locator("article")).to_be_visible()
    assert "link is damaged" not in tab.page.inner_text("#figure")
    assert tab.value("loss") == pytest.approx(5 / 12)
    tab.complaints.clear()


def test_the_root_leads_to_the_readers_language(browser, lab_url):
    with browser.new_context(locale="ru-RU") as context:
        page = context.new_page()
        page.goto(lab_url, wait_until="commit")
        page.wait_for_url(f"{lab_url}ru/")


@pytest.mark.parametrize("address", ["", "zh/mse/"])
def test_opened_as_a_file_a_page_gives_the_command(browser, site_folder, address):
    with browser.new_page() as page:
        page.goto((site_folder / address / "index.html").as_uri())
        assert "python -m http.server" in page.get_by_role("alert").inner_text()


def test_penguins_give_the_r2_of_the_command_line(visit, shared):
    file = shared / "data" / "penguins.csv"
    command = [sys.executable, "-m", "slopewise", "fit", file, "--json"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    tab = visit("en/workbench/")
    tab.page.locator("[type=file]").set_input_files(file)
    tab.expect(tab.page.locator("#figure")).to_contain_text("penguins.csv")
    assert tab.value("r2") == pytest.approx(printed["r2"], rel=1e-9)


def test_the_workbench_says_that_it_takes_only_text(visit, tmp_path):
    import polars

    polars.DataFrame({"x": [0, 1], "y": [1, 3]}).write_parquet(file := tmp_path / "table.parquet")
    tab = visit("en/workbench/")
    tab.page.locator("[type=file]").set_input_files(file)
    tab.expect(tab.page.get_by_role("alert")).to_contain_text(tab.say("tables.text_only"))


def test_the_deepest_specs_do_not_overflow_the_browsers_stack(visit):
    """Pyodide does not survive that, and a worker's stack is smaller than a process's."""
    tab = visit("en/player/")
    for depth in (0, 90):
        body = "-(" * depth + "f(n + 1.0)" + ")" * depth
        spec = f"fn f(n: f32) -> f32 {{ return {body}; }}\ntest ends\n    then f(0.0) == 0.0\n"
        tab.field("lab_player.figure.spec_text").fill(spec)
        tab.settle().expect(tab.page.locator("[data-check]")).to_have_attribute(
            "data-verdict", "fail"
        )
