"""The first three lessons in a browser: their tasks, one exercise each, and predicting first."""

import pytest

from slopewise.lab import exercises


def solve(tab, lesson, name):
    exercise = exercises.draw(lesson, name, 1)
    slip, wrong = next(iter(exercise.slips.items()))
    assert tab.answer(name, str(wrong)) == slip
    assert tab.answer(name, str(exercise.answer)) == "right"


def test_batches(visit, lang):
    tab = visit(f"{lang}/batches/")
    tab.page.locator('[data-output="3"]').hover()
    tab.expect(tab.page.locator(".product div.lit span")).to_have_text(["3", "1"])
    tab.press(tab.handle("p2"), "ArrowUp")
    assert (tab.value("loss"), tab.tasks_done()) == (6, [])
    tab.field("lab_batches.figure.intercept").fill("3")
    tab.field("lab_batches.figure.weight", i=1).fill("2")
    assert (tab.value("loss"), tab.tasks_done()) == (2.5, ["hit"])
    tab.field("lab_batches.figure.weight", i=2).fill("1")
    tab.page.locator("[data-option=column]").check()
    tab.expect(tab.page.locator(".pairs .stray")).to_have_count(12)
    tab.field("lab_batches.figure.weight", i=1).fill("0")
    tab.field("lab_batches.figure.intercept").fill("9,5")
    assert (tab.value("computed"), tab.tasks_done()) == (17.25, ["hit", "fool"])
    solve(tab, "batches", "row")


def test_the_chain_rule(visit, lang):
    tab = visit(f"{lang}/chain-rule/")
    assert (tab.value("dw"), tab.tasks_done()) == (6, [])
    tab.drag("nudge", right=-60)
    assert tab.tasks_done() == ["shrink"]
    tab.drag("nudge", right=60)  # It can be picked up again, though it lies on the other handle.
    assert float(tab.page.locator("[data-field=nudge]").input_value()) > 0.1
    tab.page.locator("[data-field=x]").fill("0")
    assert (tab.value("dp"), tab.value("dw"), tab.tasks_done()) == (-1, 0, ["shrink", "cut"])
    solve(tab, "chain-rule", "weight")


def test_gradients(visit, lang):
    tab = visit(f"{lang}/gradients/")
    tab.press(tab.handle("nudge"), "ArrowLeft", times=7)
    assert tab.value("measured") == pytest.approx(-2.6, abs=1e-6)
    assert tab.tasks_done() == ["measure"]
    tab.press(tab.handle("w"), "Shift+ArrowRight", times=2)
    tab.press(tab.handle("point"), "ArrowUp", times=6)
    assert (tab.value("dw"), tab.value("db"), tab.tasks_done()) == (0, -1, ["aim", "measure"])
    solve(tab, "gradients", "measure")


def test_a_prediction_comes_before_its_answer(visit):
    tab = visit("en/mse/?t=5,5,5")
    reply = tab.page.locator(".seen p:visible")
    tab.expect(reply).to_have_count(0)
    tab.page.get_by_role("button", name="4", exact=True).click()
    assert reply.inner_text().startswith("Not quite. The MSE is an area")
    assert tab.value("loss") == 4
    tab.button("lab_lesson.page.next").click()
    tab.expect(reply).to_have_count(0)
    tab.go("en/mse/")  # A later visit begins at the first open question.
    tab.page.get_by_role("button", name="Beyond 2.2").click()
    assert reply.inner_text().startswith("Yes.")
    tab.expect(tab.page.get_by_label("Prediction 3")).to_have_value("2.6")


@pytest.mark.only_on("server")
def test_a_prediction_does_not_do_the_learners_task(visit):
    tab = visit("en/gradient-descent/")
    tab.page.get_by_role("button", name="Close to 0").click()
    assert (round(tab.value("loss"), 2), tab.tasks_done()) == (11.85, [])
