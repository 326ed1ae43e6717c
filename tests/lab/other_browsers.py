"""A lesson, the player and the workbench in Firefox and WebKit. `make browsers` runs this file.

Its name keeps it out of `make test`, since it needs programs that the other tests do not.
"""

import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import slopewise as sw

FLATS = Path(__file__).parents[2] / "examples" / "flats.csv"
BUSY = "#figure:not(.mounted), .plot:empty, [aria-busy]"


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not on PATH; docs/workbench.md says where to get it"
    return found


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def webkit():
    return webdriver.WebKitGTK(service=webdriver.WebKitGTKService(program("WebKitWebDriver")))


@pytest.fixture(scope="module", params=[firefox, webkit])
def window(request):
    with request.param() as driver:
        yield driver


@pytest.fixture
def page(window, lab_url):
    return Page(window, lab_url)


class Page:
    def __init__(self, driver, root):
        self.driver, self.root = driver, root

    def go(self, address):
        self.driver.get(self.root + address)

    def find(self, selector, by=By.CSS_SELECTOR):
        """An element, once the figure has had its last reply."""
        settled = WebDriverWait(self.driver, 180, 0.05)
        settled.until_not(lambda driver: driver.find_elements(By.CSS_SELECTOR, BUSY))
        element = WebDriverWait(self.driver, 30).until(lambda d: d.find_element(by, selector))
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def field(self, name):
        return self.find(f'#figure [aria-label="{name}"]')

    def type(self, name, text):
        self.field(name).send_keys(Keys.CONTROL, "a")
        self.field(name).send_keys(text)

    def press(self, name):
        self.find(f'//*[@id="figure"]//button[normalize-space()="{name}"]', By.XPATH).click()

    def value(self, name):
        return self.find(f'[data-readout="{name}"]').get_attribute("data-value")


def test_a_lesson_takes_a_step(page):
    page.go("en/gradient-descent/?stage=all")
    page.type("Learning rate", "0.8")
    page.press("Step")
    assert float(page.value("loss")) == pytest.approx(5.8)


@pytest.mark.only_on("server")
def test_later_calls_go_through_the_socket(page):
    page.go("en/gradient-descent/?stage=all")
    for _ in range(6):
        page.press("Step")
    assert page.value("step") == "6"
    requests = page.driver.execute_script("return performance.getEntries().map(e => e.name)")
    assert 1 <= sum("/call/en/" in address for address in requests) < 6


def test_the_player_runs_a_typed_spec_and_keeps_it(page):
    page.go("en/player/?spec=own")
    page.field("Text of the spec").send_keys("fn twice(x: f32) -> f32 { return 2.0 * x; }")
    page.type("x", "1/4")
    assert page.value("result") == "0.5"
    Select(page.field("Example")).select_by_value("mse")
    assert float(page.value("result")) == pytest.approx(5 / 12)
    page.go("en/player/?spec=own&args=x=4")
    assert page.value("result") == "8.0"


def test_the_workbench_fits_a_file_cures_a_divergence_and_keeps_both(page, tmp_path):
    page.go("en/workbench/")
    page.press("Cooling tea")
    assert float(page.value("r2")) > 0.99
    page.field("Table").send_keys(str(FLATS))
    page.find(".own")
    r2 = sw.fit(FLATS).r2
    assert float(page.value("r2")) == pytest.approx(r2)
    page.type("Learning rate", "0.01")
    assert page.value("outcome") == "diverged"
    page.press("Keep this run")
    page.press("Apply the remedy")
    assert page.value("outcome") == "converged"

    page.go("en/")
    page.go("en/workbench/")
    (other := tmp_path / "other.csv").write_text("x,y\n0,1\n1,3\n2,5\n")
    page.field("Table").send_keys(str(other))
    page.find(".own + .own")
    assert float(page.value("r2")) == pytest.approx(1)
    for _ in range(2):  # These browsers bring the first page back alive, from their cache.
        page.driver.back()
    page.find(".own + .own")
    assert float(page.value("r2")) == pytest.approx(r2)

    page.find("a[hreflang=ru]").click()
    WebDriverWait(page.driver, 30).until(lambda driver: "/ru/" in driver.current_url)
    assert float(page.value("r2")) == pytest.approx(r2)
    assert len(page.find("[data-readout=runs]").find_elements(By.CSS_SELECTOR, ".kept0")) == 1
