"""Every stage of every lesson, done in a browser by the moves that its Markdown declares."""

import math

import pytest

from slopewise.lab.lessons import course

STAGED = [slug for slug, lesson in course("en").items() if lesson.stages]
SCREENS = {"laptop": (1366, 768), "phone": (390, 844)}
# Play pauses between steps so that people can follow it, and answers wait for typing to end.
HURRY = """() => {
  const wait = setTimeout;
  setTimeout = (act, ms) => wait(act, ms < 550 ? 0 : ms);
}"""
OUT_OF_SIGHT = """(selector) => [...document.querySelectorAll(selector)].flatMap((each) => {
  const { top, right, bottom, left } = each.getBoundingClientRect();
  const isSeen = top > -1 && left > -1 && bottom < innerHeight + 1 && right < innerWidth + 1;
  return isSeen ? [] : [`${each.className} ends at ${Math.round(right)}, ${Math.round(bottom)}`];
})"""


def drag(tab, handle, to):
    """Move the mouse a little to learn the plot's scale, then home in on the place."""
    goal, slider = to if isinstance(to, list) else [to], tab.handle(handle)
    kinds = slider.get_attribute("class").split()
    axes = [0, 1] if "xy" in kinds else [int("y" in kinds)]

    def move(pixel):
        tab.page.mouse.move(*pixel)
        text = tab.settle() and slider.get_attribute("aria-valuetext")
        return [float(value) for value in text.replace("−", "-").split(", ")]

    pixel = list(tab.centre(handle))
    last = list(pixel), move(pixel)
    tab.page.mouse.down()
    pixel = [pixel[0] + 12, pixel[1] - 12]
    for _ in range(12):
        if (values := move(pixel)) == pytest.approx(goal):
            break
        before, last = last, (list(pixel), values)
        for i, axis in enumerate(axes):
            moved, changed = pixel[axis] - before[0][axis], values[i] - before[1][i]
            wanted = goal[i] - values[i]
            guess = math.copysign(12, wanted * (-1) ** axis) if wanted else 0
            pixel[axis] += max(-90, min(wanted * moved / changed, 90)) if changed else guess
    tab.page.mouse.up()


def make(tab, move):
    figure = tab.page.locator("#figure")
    if "drag" in move:
        drag(tab, move["drag"], move["to"])
    elif "type" in move:
        figure.get_by_label(move["into"], exact=True).fill(move["type"])
    elif "press" in move:
        tab.press(tab.handle(move["on"]), move["press"], move.get("times", 1))
    else:
        named = {"name": move["click"], "exact": True}
        control = figure.get_by_role("button", **named).or_(figure.get_by_role("radio", **named))
        for _ in range(move.get("times", 1)):
            control.click()
    tab.page.locator("[data-playing]").wait_for(state="detached")
    tab.settle()


def walk(tab, lesson, look):
    """Do each task of each stage. `look` is called when the task is asked, and when it is done."""
    page = tab.page
    page.evaluate(HURRY)
    for number, stage in enumerate(lesson.stages, 1):
        for task in stage.tasks:
            asked = page.locator(f'[data-tasks="{number}"] [data-asks="{task.key}"]')
            tab.settle()
            assert asked.get_attribute("data-passed") == "false", task.id
            look(number, stage, task, is_done=False)
            if task.options:
                asked.locator("[data-right]").click()
            for move in task.solution:
                make(tab, move)
            tab.expect(asked, task.id).to_have_attribute("data-done", "true")
            tab.settle()
            look(number, stage, task, is_done=True)
        page.locator('[data-moves="1"]').click()


@pytest.mark.only_on("server")
@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("slug", STAGED)
def test_each_stage_can_be_done_with_its_text_and_plots_in_view(visit, slug, screen):
    width, height = SCREENS[screen]
    tab = visit(f"en/{slug}/?stage=1", width=width, height=height)
    faults = []

    def look(number, stage, task, is_done):
        parts = f'[data-stage="{number}"], [data-asks="{task.key}"], #figure .plot, .stepper'
        unseen = tab.page.evaluate(OUT_OF_SIGHT, parts)
        faults.extend(f"stage {number}, task {task.id}: {fault}" for fault in unseen)
        if is_done:
            assert tab.page.evaluate("document.documentElement.scrollWidth") <= width

    walk(tab, course("en")[slug], look)
    assert faults == []
    tab.expect(tab.page.locator("#lesson")).to_have_attribute("data-layout", "alone")


def done(tab):
    """The tasks in the learner's stored progress."""
    stored = tab.settle().page.evaluate("JSON.parse(localStorage['slopewise.progress'] ?? '{}')")
    return [task for lesson in stored.get("lessons", {}).values() for task in lesson["done"]]


@pytest.mark.only_on("server")
def test_a_link_that_sets_the_figure_and_names_no_stage_opens_it_in_full(visit):
    tab = visit("en/")
    links = {"": ["1"], "?stage=3": ["3"], "?stage=all": [], "?p=1,2&t=2,3": [], "?embed=1": []}
    for query, stages in links.items():
        texts = tab.go(f"en/mse/{query}").page.locator("[data-stage]:visible").all()
        assert [text.get_attribute("data-stage") for text in texts] == stages
        assert tab.page.locator(".plot").count() == (1 if stages else 2)
        assert tab.page.get_by_role("alert").count() == 0


@pytest.mark.only_on("server")
def test_only_what_the_learner_does_is_progress(visit):
    tab = visit("en/mse/?stage=1&p=1.5,2,3&moved=point")
    tab.page.get_by_role("link", name="Русский").click()
    tab.page.wait_for_url("**/ru/mse/?stage=1&p=1.5,2,3&moved=point")
    assert done(tab) == []
    tab.go("en/mse/?stage=7&task=1").go("en/mse/?step=25")
    make(tab, {"click": "Play"})
    assert (tab.value("loss") < 1e-5, done(tab)) == (True, [])
    make(tab, {"click": "Reset"})
    make(tab, {"type": "3", "into": "Prediction 3"})
    assert done(tab) == ["target"]


@pytest.mark.only_on("server")
def test_a_link_shows_a_reply_only_beside_the_figure_that_it_speaks_of(visit):
    tab = visit("en/mse/?stage=3&task=1")
    replies = tab.page.locator(".task .reply:visible")
    assert replies.count() == 0
    tab.go("en/mse/?stage=3&task=1&p=1.5,2,2.5")
    assert replies.count() == 0
    tab.go("en/mse/?stage=3&task=1&p=1.5,2,1")
    assert replies.count() == 1
    assert (tab.go("en/mse/?stage=4&task=1").value("loss"), replies.count()) == (4, 1)


@pytest.mark.only_on("server")
def test_the_closing_text_and_the_answer_wait_until_the_last_question_is_answered(visit):
    tab = visit("en/mse/?stage=7", width=390, height=844)
    closing = tab.page.locator("article h2").first
    answer = tab.page.locator(".right-option:visible")
    assert (closing.is_visible(), answer.count()) == (False, 0)
    tab.page.get_by_role("button", name="Short of 2.2").click()
    assert (closing.is_visible(), answer.inner_text()) == (True, "Beyond 2.2")
    tab.page.get_by_role("button", name="Previous").click()
    assert not closing.is_visible()


@pytest.mark.only_on("server")
def test_a_stage_keeps_its_place_and_reset_returns_to_its_start(visit):
    tab = visit("en/gradient-descent/?stage=7")
    tab.page.get_by_role("button", name="Close to 0").click()
    assert tab.page.locator(".task .reply:visible").inner_text().startswith("Not quite")
    for name in ("Previous", "Next"):
        tab.page.get_by_role("button", name=name).click()
    assert tab.value("loss") == pytest.approx(11.85, abs=0.005)
    assert tab.go("zh/gradient-descent/?stage=7&task=1").value("step") == 30
    tab.button("lab.figure.reset").click()
    assert tab.value("loss") == pytest.approx(0.52)
    tab.expect(tab.page.locator(".guesses:visible")).to_have_count(1)
    tab.expect(tab.page.locator("[data-mark], [data-readout=outcome]")).to_have_count(0)


@pytest.mark.only_on("server")
@pytest.mark.parametrize("slug", STAGED)
def test_reset_restores_the_full_figure(visit, slug):
    tab = visit(f"en/{slug}/?stage=all")
    start = tab.address
    tab.press(tab.page.locator("[data-handle], #figure .field input").first, "ArrowUp")
    tab.expect(tab.page).not_to_have_url(start)
    make(tab, {"click": "Reset"})
    tab.expect(tab.page).to_have_url(start)
