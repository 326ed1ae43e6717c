"""The full figures of lessons 3 to 6 in a browser: each guided task, done as a learner would."""

import re

import pytest


def choose(tab, option):
    tab.page.locator(f'[data-option="{option}"]').check()
    return tab.settle()


def test_the_tasks_on_the_learning_rate(visit):
    tab = visit("en/learning-rate/?stage=all")
    tab.press(tab.handle("rate"), "ArrowRight", times=2)
    assert tab.field("lab.figure.rate").input_value() == "0.12"
    tab.page.locator("[data-mark=overshoot]").click()
    assert tab.value("steep") == 0
    choose(tab, "ft").expect(tab.readout("outcome")).to_have_text("diverged")
    assert tab.tasks_done() == ["once"]
    tab.drag("rate", right=-25).expect(tab.readout("outcome")).to_have_text("unfinished")
    choose(tab, "standard").page.locator("[data-mark=fastest]").click()
    assert tab.tasks_done() == ["once", "safe", "cure"]
    assert tab.value("b") == pytest.approx(3.073394)


def test_the_tasks_on_optimisers(visit):
    tab = visit("zh/optimizers/?stage=all")
    decay = tab.field("lab_optimizers.figure.decay")
    method = tab.say("lab_optimizers.figure.methods.momentum")
    rate = tab.field("lab_optimizers.figure.rate_of", method=method)
    decay.fill("0.7")
    rate.fill("1,2")
    assert tab.value("momentum") == 29
    choose(tab, "wells").expect(rate).to_have_value("0.02")
    decay.fill("0.9")
    tab.expect(tab.readout("momentum")).to_have_attribute("data-fate", "arrives")
    tab.drag("start", right=330).expect(tab.readout("gd")).to_have_attribute("data-fate", "arrives")
    choose(choose(tab, "noise"), "all").button("lab.figure.step").click()
    assert tab.tasks_done() == ["tune", "escape", "quiet"]
    tab.expect(tab.page).to_have_url(re.compile("step=11"))
    assert tab.go(tab.address).value("step") == 11


def test_the_tasks_on_likelihood(visit):
    tab = visit("ru/likelihood/?stage=all")
    before = tab.value("total")
    tab.field("lab_likelihood.figure.end", x=0).fill("1.2")
    tab.press(tab.handle("end2"), "Shift+ArrowUp", times=2)
    assert tab.value("total") < before
    assert tab.tasks_done() == ["likely"]
    assert tab.drag("last", down=-110).tasks_done() == ["likely", "outlier"]


def test_the_tasks_on_linear_regression_and_the_way_to_the_workbench(visit):
    tab = visit("en/linear-regression/?stage=all")
    tab.button("lab_linear_regression.figure.finish").click()
    assert tab.value("held") == pytest.approx(19.6, abs=0.05)
    assert tab.tasks_done() == ["exact"]
    assert tab.drag("l2", right=150).tasks_done() == ["exact", "penalty"]
    tab.drag("l2", right=-200)
    assert tab.field("lab_linear_regression.figure.l2").input_value() == "0"
    assert choose(tab, "200").tasks_done() == ["exact", "penalty", "rows"]
    link = tab.page.locator(".prose").get_by_role("link", name="workbench")
    assert link.get_attribute("href") == "../workbench/"


def test_a_zigzag_stays_on_the_plot(visit):
    tab = visit("en/learning-rate/?stage=3")
    tab.page.get_by_role("button", name="Slows it down").click()
    tab.expect(tab.readout("outcome")).to_have_text("converged")
    zigzag = tab.page.get_by_role("group", name="Contours").locator("polyline.accent")
    assert len(zigzag.get_attribute("points").split()) == 101  # None has left the plot.


@pytest.mark.only_on("server")
@pytest.mark.parametrize("address", ["learning-rate/?unit=ft&lr=0.01", "likelihood/?ends=0,1"])
def test_reset_leads_back_to_the_starting_figure(visit, address):
    tab = visit(f"en/{address.partition('?')[0]}?stage=all")
    first = tab.value("loss")
    assert tab.go(f"en/{address}").value("loss") != first
    tab.button("lab.figure.reset").click()
    assert tab.value("loss") == first


@pytest.mark.only_on("server")
@pytest.mark.parametrize(
    ("stage", "answer"),
    [
        ("learning-rate/?stage=2", "[data-mark]"),
        ("learning-rate/?stage=5", ".best, [data-readout=outcome]"),
        ("optimizers/?stage=4", ".adam"),
        ("likelihood/?stage=3", ".area.accent"),
        ("linear-regression/?stage=3", ".plot .accent, [data-readout=held]"),
        ("linear-regression/?stage=5", "polyline.accent"),
        ("chain-rule/?stage=5", ".arrow, [data-readout=dw]"),
        ("batches/?stage=5", ".pairs"),
    ],
)
def test_a_stage_withholds_what_it_asks_about(visit, stage, answer):
    tab = visit(f"en/{stage}")
    assert tab.page.locator("#figure").locator(answer).count() == 0
    assert tab.go(f"en/{stage.partition('?')[0]}?stage=all").page.locator(answer).count() > 0
