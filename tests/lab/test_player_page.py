import pytest

RUNAWAY = "fn spin() -> f32 { while (true) {} return 0.0; }\ntest ends\n    then spin() == 0.0\n"


def editor(tab):
    return tab.field("lab_player.figure.spec_text")


def failed(tab):
    checks = tab.settle().page.locator("[data-check][data-verdict=fail]").all()
    return [check.get_attribute("data-check") for check in checks]


def open_file(tab, name, content):
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    tab.field("lab_player.figure.open").set_input_files(file)


def test_the_source_spec_passes_until_backward_is_broken(visit, shared):
    source = (shared / "source-lessons" / "mse_loss.t27").read_text(encoding="utf-8")
    tab = visit("en/player/")
    editor(tab).fill(source)
    tab.expect(tab.readout("passed")).to_have_text("4 of 4")
    editor(tab).fill(source.replace("scale = 2.0", "scale = 1.0"))
    assert failed(tab) == ["backward_matches_finite_difference"]


def test_breaking_backward_and_mending_it(visit, lang):
    tab = visit(f"{lang}/player/")
    editor(tab).fill(editor(tab).input_value().replace("= 2.0 *", "= 1.0 *", 1))
    assert failed(tab) == ["backward_matches_finite_differences"]
    assert tab.tasks_done() == ["break"]
    tab.expect(tab.page.locator(".clauses")).to_contain_text("grad = [0.5, -1.0, -0.16666667]")
    tab.expect(tab.page.locator(".editor .faulty")).to_contain_text("grad[0]")
    assert "?" not in tab.address
    assert len(failed(tab.go("en/player/"))) == 1  # The edit outlasts the page.
    tab.button("lab_player.figure.restore").click()
    assert failed(tab) == []


def test_a_lesson_opens_on_its_numbers_and_the_call_can_be_stepped(visit):
    tab = visit("en/mse/?stage=all")
    tab.page.get_by_label("Prediction 3").fill("5")
    tab.settle().page.locator(".to-player a").click()
    tab.expect(tab.page.get_by_label("predictions", exact=True)).to_have_value("[1.5, 2, 5]")
    assert tab.value("result") == pytest.approx(4.25 / 3)
    tab.press(tab.button("lab.figure.step"), "Enter", times=6)
    tab.expect(tab.page.locator(".editor .current")).to_contain_text("total += error * error")
    tab.button("lab.figure.step").click()
    tab.expect(tab.page.locator("[data-variable=total]")).to_have_text("0.25")
    tab.button("lab.figure.back").click()
    tab.expect(tab.page.locator("[data-variable=total]")).to_have_text("0.0")
    tab.press(tab.field("lab_player.figure.position"), "End")
    assert tab.tasks_done() == ["through"]
    tab.field("lab_player.figure.function").first.select_option("backward")
    tab.page.get_by_label("targets", exact=True).fill("[0, 2, 2]")
    tab.expect(tab.readout("written-grad")).to_have_text("[1.0, 0.0, 2.0]")


def test_descent_opens_on_its_next_update(visit):
    tab = visit("en/gradient-descent/?lr=0.5")
    tab.page.locator(".to-player a").click()
    tab.expect(tab.readout("result")).to_have_text("Line{ .w = 1.5, .b = 2.0 }")
    assert "module LineStep" in editor(tab).input_value()


@pytest.mark.only_on("server")
def test_the_typed_text_and_its_colours_wrap_alike(visit):
    tab = visit("en/player/", width=375)
    tab.page.locator(".editor > div").evaluate("layers => layers.style.minHeight = 0")
    typed = editor(tab).evaluate("area => (area.style.height = 0, area.scrollHeight)")
    assert typed == tab.page.locator(".editor > div").bounding_box()["height"]


def test_files_that_run_away_or_are_no_specs(visit):
    tab = visit("en/player/")
    open_file(tab, "spin.t27", RUNAWAY.encode())
    tab.expect(tab.page.locator(".clauses")).to_contain_text("Does this ever end?")
    for content, cause in [(b"\x89PNG\r\n", "not UTF-8"), (b" " * 500_000, "too long")]:
        open_file(tab, "<img src=x>", content)
        tab.expect(tab.page.get_by_role("alert")).to_contain_text(cause)
        assert editor(tab).input_value() == RUNAWAY
    editor(tab).fill("// <img src=x>\nfn f( {")
    tab.expect(tab.page.locator(".beside .problem")).to_contain_text("Line 2")
    tab.expect(tab.page.locator(".editor .comment")).to_have_text("// <img src=x>")


def choose(tab, name):
    tab.field("lab_player.figure.example").first.select_option(label=name)
    return editor(tab.settle()).input_value()


@pytest.mark.only_on("server")
def test_no_text_is_lost_to_a_file_to_restoring_or_to_undo(visit):
    tab = visit("en/player/?spec=own")
    editor(tab).fill("// mine")
    for text in (b"// first\r\n", b"// second"):
        open_file(tab, "a.t27", text)
        tab.expect(editor(tab)).to_have_value(text.decode().replace("\r", ""))
    tab.go(tab.address).expect(editor(tab)).to_have_value("// second")
    assert [choose(tab, name) for name in ("Your own", "a.t27")] == ["// mine", "// first\n"]

    original = choose(tab, "Huber loss")
    editor(tab).press("ControlOrMeta+A")
    tab.page.keyboard.type("// edited")
    tab.button("lab_player.figure.restore").click()
    tab.press(editor(tab), "ControlOrMeta+Z", times=3)
    assert editor(tab).input_value() == original
    tab.button("lab_player.figure.unrestore").click()
    assert editor(tab).input_value() == "// edited"


@pytest.mark.only_on("server")
def test_a_score_is_shown_only_for_the_text_that_earned_it(visit):
    tab, held = visit("en/player/", has_socket=False), []
    green = tab.page.locator(".clean, [data-verdict=pass]")
    original = editor(tab).input_value()
    tab.page.route("**/call/**", lambda route: held.append(route), times=1)
    with tab.page.expect_request("**/call/**"):
        editor(tab).fill(original + "// still right")
    editor(tab).fill(broken := original.replace("= 2.0 *", "= 1.0 *", 1))
    tab.expect(green).to_have_count(0)
    with tab.page.expect_response("**/call/**"):
        held.pop().continue_()  # It is a clean sheet, for a text that is gone.
    tab.expect(tab.page.locator(".clean")).to_have_count(0)
    assert (len(failed(tab)), editor(tab).input_value()) == (1, broken)

    editor(tab).fill(" " * 100_001)
    tab.expect(tab.readout("passed")).to_have_text("not run")
    tab.expect(green).to_have_count(0)
    choose(tab, "Huber loss")
    assert len(choose(tab, "Mean squared error")) == 100_001


@pytest.mark.only_on("server")
def test_on_a_phone_the_failing_values_are_in_full_view(visit):
    tab = visit("en/player/", width=375)
    editor(tab).fill(editor(tab).input_value().replace("= 2.0 *", "= 1.0 *", 1))
    values = tab.settle().page.locator("[data-held=false] .values").bounding_box()
    frame = tab.page.locator(".clauses").bounding_box()
    assert values["y"] + values["height"] <= frame["y"] + frame["height"]
    assert values["x"] + values["width"] <= 375
