import pytest


def test_dragging_the_third_prediction_to_its_target(visit, lang):
    tab = visit(f"{lang}/mse/?stage=all")
    tab.expect(tab.readout("loss")).to_have_text("0.4167")
    assert tab.tasks_done() == []
    half_unit = tab.centre("p1")[1] - tab.centre("p2")[1]
    tab.drag("p3", down=-2 * half_unit)
    tab.expect(tab.readout("loss")).to_have_text("0.0833")
    assert tab.value("loss") == pytest.approx(1 / 12)
    assert tab.tasks_done() == ["target"]
    assert tab.handle("bowl").get_attribute("aria-valuenow") == "3"


def test_finding_the_bottom_of_the_bowl_by_keyboard(visit, lang):
    tab = visit(f"{lang}/mse/?stage=all")
    tab.press(tab.handle("bowl"), "ArrowRight", times=10)
    assert tab.value("loss") == pytest.approx(1 / 12)
    assert tab.field("lab_mse.figure.prediction", i=3).input_value() == "3"
    assert tab.tasks_done() == ["target", "bottom"]
    tab.expect(tab.page.locator("#figure [role=status]")).to_contain_text("0.0833")


def test_a_finger_drags_a_prediction_and_not_the_page(visit):
    tab = visit("en/mse/?stage=all", width=375, has_touch=True)
    tab.page.locator(".plot").first.scroll_into_view_if_needed()
    (x, y), scrolled = tab.centre("p3"), tab.page.evaluate("scrollY")
    touch = tab.page.context.new_cdp_session(tab.page)
    half_unit = tab.centre("p1")[1] - tab.centre("p2")[1]
    for kind, up in [("touchStart", 0), ("touchMove", half_unit), ("touchMove", 2 * half_unit)]:
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - up}]}
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.expect(tab.readout("loss")).to_have_text("0.0833")
    assert tab.page.evaluate("scrollY") == scrolled


def test_a_miss_of_two_is_drawn_four_times_as_large(visit):
    tab = visit("en/mse/?p=2,2,1")
    small, _, large = (square.bounding_box() for square in tab.page.locator(".square").all())
    assert small["width"] == pytest.approx(small["height"])
    assert large["width"] * large["height"] / small["width"] ** 2 == pytest.approx(4, rel=0.05)


def test_steps_reductions_and_points(visit):
    tab = visit("en/mse/?stage=all")
    tab.button("lab.figure.step").click()
    assert tab.value("loss") == pytest.approx((0.4**2 + 0.8**2) / 3)
    tab.page.get_by_role("radio", name="sum").check()
    assert tab.value("loss") == pytest.approx(0.8)
    tab.page.get_by_role("radio", name="none").check()
    tab.expect(tab.readout("loss")).to_have_text("0.16, 0, 0.64")
    tab.button("lab.figure.reset").click()
    tab.button("lab_mse.figure.add").click()
    assert tab.value("loss") == pytest.approx(1.5 / 4)
    tab.button("lab_mse.figure.remove", i=1).click()
    tab.page.get_by_label("Target 1").fill("1/2")
    assert tab.value("loss") == pytest.approx((2.25 + 1 + 0.25) / 3)


def test_a_bad_number_is_explained_beside_its_field(visit):
    tab = visit("en/mse/?stage=all")
    field = tab.page.get_by_label("Prediction 3")
    message = field.locator("../..").get_by_role("alert")
    for typed in ("", "<b>x"):
        field.fill(typed)
        tab.expect(message).to_contain_text(typed or "Type a number")
        assert tab.value("loss") == pytest.approx(5 / 12)
    field.fill("3,0")
    assert tab.value("loss") == pytest.approx(1 / 12)
    tab.expect(message).to_have_count(0)


@pytest.mark.only_on("server")
def test_a_field_that_keeps_the_focus_follows_a_finger(visit):
    tab = visit("en/mse/?stage=1", width=390, has_touch=True)
    field = tab.page.get_by_label("Prediction 3")
    field.fill("2.5")
    x, y = tab.settle().centre("p3")
    touch = tab.page.context.new_cdp_session(tab.page)
    for kind, down in [("touchStart", 0), ("touchMove", 30), ("touchMove", 60)]:
        point = {"x": x, "y": y + down}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    tab.expect(field).not_to_have_value("2.5")
    tab.expect(field).to_be_focused()
