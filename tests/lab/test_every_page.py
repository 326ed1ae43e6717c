"""What holds for every page. A new lesson is covered as soon as its files exist."""

import json
import shutil
import time
from urllib.parse import urlsplit

import pytest

from slopewise.lab import exercises, pages, scenes
from slopewise.lab.lessons import course
from slopewise.words import catalogue

LESSONS = [slug for slug, page in course("en").items() if page.order is not None]
WIDTH = "document.documentElement.scrollWidth"
PROGRESS = "slopewise.progress"


@pytest.mark.only_on("server")
@pytest.mark.parametrize("address", [each for each in pages.addresses() if each[:3] == "zh/"])
def test_a_chinese_page_fits_a_phone(visit, address):
    assert visit(f"{address}?stage=all", width=320).page.evaluate(WIDTH) <= 320


@pytest.mark.only_on("server")
@pytest.mark.parametrize("slug", ["", "glossary", *course("en")])
def test_a_russian_page_is_light_accessible_and_fits_a_phone_and_a_slide(visit, axe, slug):
    """One visit serves the slow checks, in the language whose text is longest."""
    tab = visit(f"ru/{slug}/" if slug else "ru/", width=320, fresh=True)
    sizes = tab.page.evaluate("performance.getEntries().map(e => e.transferSize ?? 0)")
    assert 10_000 < sum(sizes) <= 150_000
    for _ in course("ru")[slug].stages if slug in LESSONS else []:
        assert tab.settle().page.evaluate(WIDTH) <= 320
        assert axe(tab, "#lesson") == []
        tab.page.locator('[data-moves="1"]').dispatch_event("click")
    assert tab.settle().page.evaluate(WIDTH) <= 320
    assert axe(tab) == []
    tab.page.emulate_media(color_scheme="dark", reduced_motion="reduce")
    is_first = slug in (
        "",
        "glossary",
        LESSONS[0],
    )  # Outside their figures, lessons share their colours.
    assert axe(tab, "html" if is_first else "#figure", runOnly=["color-contrast"]) == []
    if slug in LESSONS:
        tab.page.set_viewport_size({"width": 1366, "height": 768})
        tab.page.evaluate("document.body.classList.add('embedded')")
        box = tab.settle().page.locator("#figure").bounding_box()
        assert box["y"] + box["height"] <= 768


CROSSED = """(plot) => {
  const lines = [...plot.querySelectorAll("polyline.bold")];
  const points = lines.flatMap((line) =>
    Array.from({ length: line.getTotalLength() }, (_, length) => line.getPointAtLength(length)));
  const isCrossed = ({ x, y, width, height }) =>
    points.some((at) => at.x > x && at.x < x + width && at.y > y + 2 && at.y < y + height - 2);
  const labels = [...plot.querySelectorAll(".label")];
  return labels.map((label) => [label.textContent, isCrossed(label.getBBox())]);
}"""


@pytest.mark.only_on("server")
@pytest.mark.parametrize(
    "address",
    [
        "en/optimizers/?stage=all",
        "ru/optimizers/?stage=all",
        "ru/workbench/",
        "ru/workbench/?table=exams",
    ],
)
def test_no_path_runs_through_a_label(visit, address):
    plots = visit(address).page.locator(".plot").all()
    labels = [label for plot in plots for label in plot.evaluate(CROSSED)]
    assert labels
    assert [text for text, is_crossed in labels if is_crossed] == []


def test_an_embedded_figure_stands_alone(visit):
    tab = visit("en/gradient-descent/?embed=1&step=1")
    tab.expect(tab.page.get_by_role("heading")).to_have_count(0)
    assert tab.value("loss") == pytest.approx(2.825)


@pytest.mark.only_on("site")
def test_the_engine_in_the_browser_agrees_on_every_scene_and_exercise(visit):
    calls = [(slug, {}) for slug in course("en")]
    calls += [("gradient-descent", each.state) for each in course("en")["gradient-descent"].stages]
    calls += [
        ("exercise", {"lesson": slug, "name": name, "seed": seed, "answer": "1"})
        for slug in course("en")
        for name in exercises.of(slug)
        for seed in (1, 2)
    ]
    tab = visit("ru/")
    replies = tab.page.evaluate(
        """async ([root, words, calls]) => {
          const { connect } = await import(`${root}web/carriers/pyodide.js`);
          const call = connect({ lang: "ru", words, report() {} });
          return JSON.stringify(await Promise.all(calls.map((each) => call(...each))));
        }""",
        [tab.root, catalogue("site", "ru")["figure"], [list(each) for each in calls]],
    )
    for (name, state), reply in zip(calls, json.loads(replies), strict=True):
        expected = {
            path: pytest.approx(leaf, rel=1e-6, abs=1e-9) if isinstance(leaf, float) else leaf
            for path, leaf in leaves(scenes.call(name, state, "ru"), name)
        }
        assert dict(leaves(reply, name)) == expected


def leaves(value, path):
    """Each number and sentence in some JSON, with the way to it."""
    if not isinstance(value, dict | list | tuple):
        return [(path, value)]
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, child in children for leaf in leaves(child, f"{path}.{key}")]


def test_an_exercise_names_a_slip_and_accepts_the_answer(visit):
    lesson = LESSONS[0]
    tab, name = visit(f"en/{lesson}/"), next(iter(exercises.of(lesson)))
    tab.exercise(name).get_by_role("button", name="New numbers").click()
    seed = tab.settle().exercise(name).locator("form").get_attribute("data-seed")
    exercise = exercises.draw(lesson, name, int(seed))
    slip, wrong = next(iter(exercise.slips.items()))
    assert seed != "1"
    assert tab.answer(name, str(wrong)) == slip
    assert tab.answer(name, f"{exercise.answer:.4g}".replace(".", ",")) == "right"
    tab.page.keyboard.type("1")
    tab.expect(tab.exercise(name).locator(".reply")).to_have_count(0)
    tab.go(tab.address)
    tab.expect(tab.exercise(name).locator(".solved")).to_have_attribute("data-seed", seed)


@pytest.mark.only_on("server")
def test_the_quiz_replies_and_the_index_shows_progress(visit):
    tab = visit("en/mse/")
    tab.page.get_by_label("3 times as much").check()
    tab.expect(tab.page.locator(".reply:visible")).to_contain_text("Not quite")
    tab.page.get_by_label("9 times as much").check()
    tab.expect(tab.page.locator(".reply:visible")).to_contain_text("Right")
    tab.go("zh/").expect(tab.page.locator("[data-lesson=mse] progress")).to_have_attribute(
        "value", "1"
    )


@pytest.mark.only_on("server")
def test_arrowing_past_the_right_option_is_no_answer(visit):
    tab = visit("en/mse/")
    question = tab.page.locator("fieldset").first
    tab.press(tab.page.get_by_label("3 times as much"), "ArrowDown", times=5)
    tab.expect(tab.page.get_by_label("9 times as much")).to_be_checked()
    assert tab.page.evaluate("key => localStorage[key] ?? null", PROGRESS) is None
    tab.page.keyboard.press("Enter")
    tab.expect(question).to_have_class("question solved")


@pytest.mark.only_on("server")
def test_the_index_shows_new_progress_after_back(browser, lab_url):
    """Playwright turns the back/forward cache off, so this needs a browser of its own."""
    options = {"executable_path": shutil.which("chromium")}
    options["ignore_default_args"] = ["--disable-back-forward-cache"]
    with browser.browser_type.launch(**options) as caching:
        page = caching.new_page()
        page.goto(f"{lab_url}en/")
        page.evaluate("window.isSamePage = true")
        page.get_by_role("link", name="Start here").click()
        page.get_by_label("Prediction 3").fill("3")
        page.locator('[data-asks="target"][data-done="true"]').wait_for()
        session = page.context.new_cdp_session(page)
        page.evaluate("history.back()")
        seen = "window.isSamePage && document.querySelector('progress').value"
        for _ in range(200):
            reply = session.send("Runtime.evaluate", {"expression": seen})["result"]
            if reply.get("value"):
                break
            time.sleep(0.05)
        assert reply.get("value") == 1


def stored(url, progress):
    origin = "http://" + urlsplit(url).netloc
    item = {"name": PROGRESS, "value": json.dumps(progress)}
    return {"origins": [{"origin": origin, "localStorage": [item]}]}


@pytest.mark.only_on("server")
def test_progress_of_version_1_opens(visit, lab_url):
    lessons = {
        "mse": {
            "done": ["bottom", "predict-typical", "exercise-loss"],
            "total": 8,
            "seeds": {"loss": 7},
        }
    }
    tab = visit(
        "en/mse/?stage=all", storage_state=stored(lab_url, {"version": 1, "lessons": lessons})
    )
    assert tab.tasks_done() == ["bottom"]
    tab.expect(tab.page.locator('.stepper [data-done="true"]')).to_have_text("4")
    tab.expect(tab.exercise("loss").locator(".solved")).to_have_attribute("data-seed", "7")


@pytest.mark.only_on("server")
def test_progress_of_a_later_version_is_left_alone(visit, lab_url):
    later = {"version": 2, "lessons": "in another shape"}
    tab = visit("en/mse/", storage_state=stored(lab_url, later))
    tab.page.get_by_label("9 times as much").check()
    assert json.loads(tab.page.evaluate("key => localStorage[key]", PROGRESS)) == later


@pytest.mark.only_on("server")
def test_two_figures_on_a_page_keep_their_own_state_and_one_call_in_flight(visit):
    tab = visit("en/")
    sent = tab.page.evaluate(
        """async ([root, setup]) => {
          const { mount } = await import(`${root}web/figure.js`);
          const { default: view } = await import(`${root}web/views/mse.js`);
          const sent = [[], []];
          const [a, b] = sent.map((log) => {
            const call = async (_, state) => (log.push(state.step), { ...setup.first, state });
            const element = document.body.appendChild(document.createElement("div"));
            return mount(element, { ...setup, view, call });
          });
          await Promise.all([1, 2, 3].map((step) => a.set({ step })));
          await b.set({ reduction: "sum" });
          return sent;
        }""",
        [tab.root, json.loads(json.dumps(pages.figure("mse", "en")))],
    )
    assert sent == [[1, 3], [0]]
    checked = tab.page.locator("[type=radio]:checked").all()
    assert [radio.get_attribute("data-option") for radio in checked] == ["mean", "sum"]
