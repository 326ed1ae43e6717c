"""The full figures of the background lessons in a browser: their tasks, and one exercise each."""

import pytest

from slopewise.lab import exercises


def solve(tab, lesson, name):
    exercise = exercises.draw(lesson, name, 1)
    slip, wrong = next(iter(exercise.slips.items()))
    assert tab.answer(name, str(wrong)) == slip
    assert tab.answer(name, str(exercise.answer)) == "right"


def test_batches(visit, lang):
    tab = visit(f"{lang}/batches/?stage=all")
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
    tab = visit(f"{lang}/chain-rule/?stage=all")
    assert (tab.value("dw"), tab.tasks_done()) == (6, [])
    tab.drag("nudge", right=-60)
    assert tab.tasks_done() == ["shrink"]
    nudge = tab.page.locator("[data-field=nudge]").input_value()
    tab.drag("w", right=30)  # The two handles stay apart, however small the nudge.
    assert tab.value("dw") > 6
    assert tab.page.locator("[data-field=nudge]").input_value() == nudge
    tab.drag("nudge", right=60)
    assert float(tab.page.locator("[data-field=nudge]").input_value()) > 0.1
    tab.page.locator("[data-field=x]").fill("0")
    assert (tab.value("dp"), tab.value("dw"), tab.tasks_done()) == (-1, 0, ["shrink", "cut"])
    solve(tab, "chain-rule", "weight")


def test_gradients(visit, lang):
    tab = visit(f"{lang}/gradients/?stage=all")
    tab.press(tab.handle("nudge"), "ArrowLeft", times=7)
    assert tab.value("measured") == pytest.approx(-2.6, abs=1e-6)
    assert tab.tasks_done() == ["measure"]
    tab.press(tab.handle("w"), "Shift+ArrowRight", times=2)
    tab.press(tab.handle("point"), "ArrowUp", times=6)
    assert (tab.value("dw"), tab.value("db"), tab.tasks_done()) == (0, -1, ["aim", "measure"])
    solve(tab, "gradients", "measure")
