import pytest

import slopewise as sw


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_one_step_then_a_rate_that_diverges_then_a_link(visit, lang, by):
    tab = visit(f"{lang}/gradient-descent/?stage=all")
    step, rate = tab.button("lab.figure.step"), tab.field("lab.figure.rate")
    slider = tab.field("lab.figure.rate_slider")
    step.click() if by == "mouse" else tab.press(step, "Enter")
    assert [tab.value(name) for name in ("w", "b", "loss")] == pytest.approx([0.3, 0.4, 2.825])
    if by == "mouse":
        width = slider.bounding_box()["width"]
        slider.click(position={"x": 9 + 0.8 * (width - 18), "y": 12})
    else:
        rate.fill("0.8")
    tab.expect(rate).to_have_value("0.8")
    tab.expect(tab.readout("outcome")).to_have_text(tab.say("lab.outcomes.diverged"))
    assert tab.readout("outcome").get_attribute("data-value") == "diverged"
    assert tab.go(tab.address).value("loss") == pytest.approx(5.8)


def test_a_new_rate_keeps_the_run_another_language_keeps_the_figure_and_reset_clears_it(visit):
    tab = visit("en/gradient-descent/?stage=all")
    tab.press(tab.button("lab.figure.step"), "Enter", times=4)
    tab.button("lab.figure.back").click()
    assert tab.value("step") == 3
    tab.page.get_by_label("Learning rate").fill("0.5")
    assert tab.value("kept0") == pytest.approx(sw.fit([0, 1], [1, 3], lr=0.1, steps=3).loss)
    tab.page.get_by_role("link", name="中文").click()
    tab.expect(tab.page.locator(".label", has_text="η = 0.1")).to_have_count(2)
    assert tab.field("lab.figure.rate").input_value() == "0.5"
    tab.button("lab.figure.reset").click()
    assert tab.value("loss") == pytest.approx(5)
    tab.expect(tab.page).to_have_url(f"{tab.root}zh/gradient-descent/?stage=all")


def test_playing_the_fastest_rate_converges_and_stops(visit):
    tab = visit("en/gradient-descent/?step=40")
    tab.page.locator("[data-mark=fastest]").click()
    assert tab.settle().field("lab.figure.rate").input_value() == "0.6667"
    tab.button("lab.figure.play").click()
    tab.expect(tab.readout("outcome")).to_have_text("converged")
    tab.expect(tab.button("lab.figure.play")).to_be_visible()
    assert [tab.value("w"), tab.value("b")] == pytest.approx([2, 1], abs=1e-4)
    assert tab.tasks_done() == ["quick"]


def test_the_marks_follow_the_points_and_the_run_follows_the_start(visit):
    tab = visit("en/gradient-descent/?stage=all")
    limit = tab.page.locator("[data-mark=limit]")
    assert float(limit.get_attribute("data-value")) == pytest.approx(0.763932)
    tab.drag("point2", right=tab.centre("point2")[0] - tab.centre("point1")[0])
    # For x = (0, 2) the curvatures are 3 ± √5.
    assert float(limit.get_attribute("data-value")) == pytest.approx(2 / (3 + 5**0.5))
    tab.press(tab.handle("start"), "ArrowUp", times=3)
    assert tab.value("b") == pytest.approx(0.3)


def test_bad_input_keeps_the_last_good_figure(visit):
    tab = visit("en/gradient-descent/?step=1")
    slips = [("Learning rate", "1e300", "Use a number from"), ("x of point 2", "0", "the same x")]
    for label, typed, message in slips:
        tab.page.get_by_label(label).fill(typed)
        tab.expect(tab.page.get_by_role("alert")).to_contain_text(message)
        assert tab.value("loss") == pytest.approx(2.825)
        tab.button("lab.figure.step").click()
        assert tab.value("step") == 2
        tab.button("lab.figure.back").click()


def test_a_mangled_link_is_explained_and_the_figure_still_works(visit):
    tab = visit("en/gradient-descent/?lr=0.%E0%A4&x=1&step=-3&toString=1")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("This link is damaged at “x”")
    tab.button("lab.figure.step").click()
    assert tab.value("loss") == pytest.approx(2.825)


def test_a_runaway_ends_cleanly_and_fits_a_phone(visit):
    tab = visit("ru/gradient-descent/?lr=100&step=999&axis=log", width=375)
    assert 1e9 < tab.value("loss") < 1e15
    tab.expect(tab.button("lab.figure.step")).to_be_disabled()
    assert tab.tasks_done() == []  # The link did it, and not the learner.
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.only_on("server")
def test_a_diverging_run_does_not_flatten_a_kept_one(visit):
    tab = visit("en/gradient-descent/?lr=0.8&step=50&kept_lr=0.1&kept_steps=50")
    assert tab.value("loss") > 10_000
    curve = tab.page.locator(".plot").last
    kept = curve.locator("polyline.kept0").bounding_box()
    assert kept["height"] > curve.bounding_box()["height"] / 5


@pytest.mark.only_on("server")
def test_a_refused_number_is_taken_once_another_field_makes_it_right(visit):
    tab = visit("en/gradient-descent/?stage=all")
    first, second = (tab.page.get_by_label(f"x of point {i}") for i in (1, 2))
    first.fill("1")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("the same x")
    for typed in ("", "2"):
        second.fill(typed)
        tab.settle()
        assert first.input_value() == "1"
    tab.expect(tab.page).to_have_url(f"{tab.root}en/gradient-descent/?stage=all&x=1,2")


def test_a_wrong_sign_by_hand_goes_uphill_and_a_slip_in_the_loop_is_named(visit):
    tab = visit("en/gradient-descent/?stage=4&w=-0.3")
    tab.page.get_by_label("New b").fill("-0,4")
    tab.expect(tab.page.locator(".feedback")).to_contain_text("uphill. Subtract")
    tab.expect(tab.readout("loss")).to_have_text("7.825")
    tab.go("en/gradient-descent/?stage=6")
    tab.page.get_by_label("Code for dw").fill("mean(e*x)")
    tab.expect(tab.page.locator(".feedback")).to_contain_text("is the 2 missing?")
    tab.page.get_by_role("button", name="Hint").click()
    tab.expect(tab.page.locator(".feedback").last).to_contain_text("Hint for dw")


@pytest.mark.only_on("server")
def test_the_slider_follows_a_raw_move_to_where_the_browser_then_puts_it(visit):
    tab = visit("en/gradient-descent/?stage=all")
    slider = tab.field("lab.figure.rate_slider")
    box = slider.bounding_box()
    places = [(round(box["x"] + box["width"] * n / 9), box["y"] + 12) for n in range(1, 11)]
    slider.evaluate("(it) => it.addEventListener('input', (e) => inputs.push(e.isTrusted))")
    tab.page.evaluate("window.inputs = []")
    tab.page.mouse.move(*places[0])
    assert tab.value("step") == 0
    assert tab.page.evaluate("inputs") == []
    tab.page.mouse.down()
    for place in places[1:]:
        tab.page.mouse.move(*place)
        tab.settle()
    tab.page.mouse.up()
    # After the press, the browser's own move finds nothing left to change.
    assert True not in tab.page.evaluate("inputs")[1:]
    tab.expect(tab.field("lab.figure.rate")).to_have_value(slider.get_attribute("max"))
