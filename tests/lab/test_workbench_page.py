"""The workbench in a browser."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

import slopewise as sw

LINE = "secret_x,secret_z,secret_y\n1,0,2\n2,1,5\n3,0,7\n4,1,8\n"
FLATS = Path(__file__).parents[2] / "examples" / "flats.csv"


def control(tab, key):
    return tab.page.get_by_label(tab.say(f"lab_workbench.figure.{key}"), exact=True)


def choose(tab, content, name="mine.csv"):
    content = content.encode() if isinstance(content, str) else content
    control(tab, "table").set_input_files({"name": name, "mimeType": "", "buffer": content})
    return tab.settle()


def download(tab, kind):
    with tab.page.expect_download() as event:
        tab.button(f"lab_workbench.figure.downloads.{kind}").click()
    return event.value.path()


def outcome(tab):
    return tab.settle().readout("outcome").get_attribute("data-value")


def test_an_automatic_choice_is_shown_and_can_be_chosen_again(visit):
    tab = visit("en/workbench/").settle()
    shown = "menus => menus.map(menu => menu.selectedOptions[0]?.text)"
    assert all(tab.page.locator("select").evaluate_all(shown))
    for index, name in ((3, "nesterov"), (0, None)):
        control(tab, "optimizer").select_option(index=index)
        assert outcome(tab) == "converged"
        assert control(tab, "optimizer").input_value() == (name or "")
    assert control(tab, "optimizer").evaluate_all(shown) == ["auto: plain"]


def test_the_reference_tables_give_the_command_lines_r2(visit, shared):
    tab = visit("en/workbench/")
    targets = {
        "penguins": "body_mass_g",
        "Auto": "mpg",
        "winequality-red": "quality",
        "engel": "foodexp",
    }
    for name, target in targets.items():
        path = shared / "data" / f"{name}.csv"
        choose(tab, path.read_bytes(), path.name)
        control(tab, "target").select_option(label=target)
        assert tab.value("r2") == pytest.approx(sw.fit(path, target=target).r2, abs=1e-12)
        if name == "Auto":
            tab.expect(tab.readout("notes")).to_contain_text(
                re.compile("Dropped 5.*Left out “name”")
            )


def test_a_textbook_run_on_penguins_diverges_and_one_click_cures_it(visit, shared, lang):
    tab = choose(visit(f"{lang}/workbench/"), (shared / "data" / "penguins.csv").read_bytes())
    control(tab, "target").select_option(label="body_mass_g")
    tab.field("lab.figure.rate").fill("0.01")
    assert outcome(tab) == "diverged"
    tab.expect(tab.page.locator("[data-finding=rate_too_high]")).to_contain_text("year")
    tab.button("lab_workbench.figure.apply").click()
    assert (outcome(tab), tab.value("r2")) == ("converged", pytest.approx(0.8768, abs=1e-4))


@pytest.mark.only_on("server")
def test_ticks_far_from_zero_keep_their_digits_and_their_room(visit):
    tab = visit("en/workbench/")
    ticks = tab.page.locator(".plot").first.locator(".tick")
    for low in (2007, -1_700_000_000):
        choose(tab, f"x,y\n0,{low}\n1,{low + 1}\n2,{low + 2}\n")
        for anchor in ("middle", "end"):
            axis = ticks.and_(tab.page.locator(f"[text-anchor={anchor}]"))
            values = [float(text.replace("−", "-")) for text in axis.all_text_contents()]
            assert values == sorted(set(values))
            assert low <= values[0] <= values[-1] <= low + 2
        edge = tab.page.locator(".plot").first.bounding_box()["x"]
        assert min(tick.bounding_box()["x"] for tick in ticks.all()) >= edge


def test_a_table_is_dropped_or_pasted_and_a_bad_one_replaces_nothing(visit):
    tab = visit("en/workbench/")
    send = """([kind, text]) => {
      const data = new DataTransfer();
      if (kind === "drop") data.items.add(new File([text], "dropped.csv"));
      else data.setData("text/plain", text);
      const init = { dataTransfer: data, clipboardData: data, bubbles: true, cancelable: true };
      document.body.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, init));
    }"""
    tab.page.evaluate(send, ["paste", "a\tb\n1\t2\n2\t4\n3\t6\n"])
    assert tab.value("r2") == pytest.approx(1)
    tab.page.evaluate(send, ["drop", LINE])
    r2 = tab.value("r2")
    for content, cause in [
        (b"\x89PNG\r\n\x1a\n", "picture"),
        (b"", "empty"),
        (b"a,b\nx,y\n", "No"),
    ]:
        tab.expect(choose(tab, content).page.get_by_role("alert")).to_contain_text(cause)
    tab.page.evaluate(send.replace("[text]", "[new Uint8Array(50_000_001)]"), ["drop", ""])
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("50,000,000 bytes")
    tab.field("lab.figure.rate").fill("0.05")
    assert tab.value("r2") == pytest.approx(r2)
    tab.expect(tab.readout("table")).to_contain_text("dropped.csv")

    choose(tab, "x;y\n1,234;1\n2,345;2\n3,111;4\n")
    control(tab, "readers.decimal").select_option(",")
    tab.expect(tab.readout("command")).to_have_text("slopewise fit mine.csv --target y --decimal ,")


def test_names_stay_text_and_the_files_can_be_taken_away(visit, axe):
    names = '<img src=x onerror=alert(1)>,"a""; import os",=1+1'
    tab = choose(visit("en/workbench/", width=375), names + LINE[LINE.index("\n") :])
    tab.button("lab_workbench.figure.keep").click()
    tab.page.get_by_role("checkbox", name="<img src=x onerror=alert(1)>").click()
    tab.expect(tab.readout("command")).to_contain_text("--drop '<img src=x onerror=alert(1)>'")
    tab.expect(tab.page.locator("#figure img")).to_have_count(0)
    heading, *values = download(tab, "predictions").read_text("utf-8").splitlines()
    assert (heading, [*map(float, values)]) == ("predicted_=1+1", pytest.approx([4.5, 6.5] * 2))
    assert sw.load(download(tab, "model")).coef == pytest.approx({'a"; import os': 2})
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 375
    assert axe(tab, "#figure") == []


@pytest.mark.only_on("server")
def test_on_windows_the_command_is_quoted_for_its_shells_or_left_out(visit):
    tab = visit("en/workbench/", user_agent="Mozilla/5.0 (Windows NT 10.0; Win64; x64)")
    choose(tab, "a&b,my y\n1,2\n2,5\n3,7\n")
    tab.expect(tab.readout("command")).to_have_text('slopewise fit mine.csv --target "my y"')
    control(tab, "target").select_option(label="a&b")
    tab.expect(tab.readout("python")).to_contain_text("target='a&b'")
    tab.expect(tab.readout("command")).to_have_count(0)


def test_runs_are_compared_and_returned_to(visit):
    tab = visit("en/workbench/?table=deliveries")
    r2 = tab.value("r2")
    tab.button("lab_workbench.figure.keep").click()
    control(tab, "loss_menu").select_option("huber")
    control(tab, "across").select_option(label="intercept")
    assert tab.value("r2") < r2
    tab.expect(tab.readout("runs").locator(".differs").first).to_have_text("LossMSEHuber")
    assert "across=2&up=1" in tab.address
    tab.button("lab_workbench.figure.show", name="A").click()
    assert tab.value("r2") == r2


def test_the_menus_show_the_run_that_is_on_show(visit):
    tab = visit("en/workbench/")
    control(tab, "target").select_option(label="built")
    control(tab, "optimizer").select_option("adam")
    tab.settle().button("lab_workbench.figure.examples.exams").click()
    tab.expect(control(tab, "target").locator(":checked")).to_have_text("result")
    tab.expect(control(tab, "optimizer").locator(":checked")).to_have_text("auto: Newton")
    control(tab, "loss_menu").focus()
    control(tab, "loss_menu").select_option("mse")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("two classes")
    tab.expect(control(tab, "loss_menu").locator(":checked")).to_have_text("MSE")
    tab.expect(tab.page.locator(".plot")).to_have_count(0)
    control(tab, "loss_menu").select_option("")
    assert outcome(tab) == "converged"


def test_the_table_follows_a_change_of_language_but_not_a_link(visit):
    tab = choose(visit("en/workbench/"), LINE, "secret.csv")
    control(tab, "target").select_option(label="secret_x")
    tab.settle().page.locator("[data-mark=fastest]").click()
    tab.settle().page.wait_for_url(re.compile("lr="))
    r2, link = tab.value("r2"), tab.address
    assert "secret" not in link
    assert "key" not in link
    tab.page.get_by_role("link", name="Русский").click()
    tab.page.wait_for_url(re.compile("/ru/"))
    assert tab.value("r2") == r2
    stranger = visit(link)
    stranger.expect(stranger.page.get_by_role("alert")).to_contain_text("never carries the data")
    assert "secret" not in stranger.page.content()
    choose(stranger.go(stranger.address), LINE)
    assert stranger.value("r2") == r2


@pytest.mark.only_on("server")
def test_a_table_is_sent_once_and_again_only_if_the_lab_has_lost_it(visit):
    tab, sent = visit("en/workbench/", has_socket=False), []
    tab.page.on(
        "request", lambda request: request.post_data and sent.append(request.post_data_json)
    )
    choose(tab, "x,y\n" + "1,2\n2,5\n3,7\n4,8\n" * 25_000)
    tab.press(tab.field("lab.figure.rate_slider"), "ArrowLeft", 3)
    assert ["_upload" in state for state in sent] == [True] + [False] * max(1, len(sent) - 1)

    def lose(route):
        asked = route.request.post_data_json
        reply = route.fetch(post_data=asked | {"_key": "forgotten"}).json()
        route.fulfill(json=reply | {"state": asked})

    tab.page.route("**/call/**", lose, times=1)
    tab.field("lab.figure.rate").fill("9")
    tab.expect(tab.readout("outcome")).to_have_text("diverged")
    tab.expect(tab.readout("table")).to_contain_text("100,000 rows")
    assert sum("_upload" in state for state in sent) == 2


@pytest.mark.only_on("server")
def test_the_command_opens_the_workbench_on_a_file(start_lab, visit):
    _, address = start_lab(FLATS, "--categories", "district")
    tab = visit(address, root=f"http://{urlsplit(address).netloc}/")
    tab.expect(tab.readout("table")).to_contain_text("120 rows")
    tab.expect(tab.readout("command")).to_contain_text("--categories district")
    assert "/en/workbench/?table=own" in tab.address
    assert "key" not in tab.address
    assert tab.go(tab.address).value("r2") == sw.fit(FLATS).r2
    command = [sys.executable, "-m", "slopewise", "lab", "--no-browser", "none.csv"]
    missing = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (missing.returncode, missing.stderr) == (2, "There is no file “none.csv”.\n")


OTHER = "a,b,c,d\n1,9,2,4\n2,7,5,1\n3,8,7,7\n4,1,8,2\n6,2,3,3\n7,4,1,9\n"


def is_showing(tab, name, command):
    tab.settle().expect(tab.readout("table")).to_contain_text(name)
    tab.expect(tab.readout("command")).to_have_text(f"slopewise fit {name} {command}")
    return True


def open_table(tab, name):
    tab.page.get_by_role("button", name=name, exact=True).click()
    return tab.settle()


@pytest.mark.only_on("server")
def test_a_converged_path_is_seen_to_end_at_the_optimum(visit, shared):
    tab = visit("en/workbench/")
    for name, target in (("penguins", "body_mass_g"), ("Auto", "mpg")):
        choose(tab, (shared / "data" / f"{name}.csv").read_bytes(), f"{name}.csv")
        control(tab, "target").select_option(label=target)
        control(tab, "scale").select_option("standard")
        plot = tab.settle().page.locator(".plot").nth(3)
        points = plot.locator("polyline.accent").get_attribute("points")
        xs, ys = np.array(re.split("[ ,]", points), float).reshape(-1, 2).T
        centre = re.match(r"M(.+?)[ ,](.+?)m", plot.locator(".dot.optimum").get_attribute("d"))
        optimum = [*map(float, centre.groups())]
        assert [xs[-1], ys[-1]] == pytest.approx(optimum, abs=0.5)
        assert 0 < ys.min() < ys.max() < plot.bounding_box()["height"]


@pytest.mark.only_on("server")
def test_a_table_whose_first_fit_fails_stays_for_the_user_to_choose(visit):
    tab = choose(visit("en/workbench/"), "huge,x,y\n1e130,1,2\n-2e130,2,5\n3e130,4,7\n")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("huge")
    tab.page.get_by_role("checkbox", name="huge").click()
    assert is_showing(tab, "mine.csv", "--target y --drop huge")


@pytest.mark.only_on("server")
def test_each_table_keeps_its_settings_and_runs_wherever_the_user_goes(visit):
    tab = choose(visit("en/workbench/"), LINE, "first.csv")
    keep = tab.button("lab_workbench.figure.keep")
    for steps in ("1", "2", "5,000"):
        tab.field("lab.figure.rate").fill("0.01")
        control(tab, "steps").fill(steps)
        tab.settle()
        keep.click()
    assert tab.value("step") == 5000
    control(tab, "steps").fill("4")
    tab.settle().expect(keep).to_be_disabled()
    first = "--target secret_y --lr 0.01 --steps 4"

    open_table(tab, "Late deliveries").expect(tab.readout("runs")).to_have_count(0)
    assert is_showing(open_table(tab, "first.csv"), "first.csv", first)
    tab.page.wait_for_url(re.compile("table=own.*steps=4|steps=4.*table=own"))
    tab.go("en/mse/").go("en/workbench/")
    control(choose(tab, OTHER, "second.csv"), "target").select_option(label="a")
    assert is_showing(tab, "second.csv", "--target a")
    for _ in range(2):
        tab.page.go_back()
    assert is_showing(tab, "first.csv", first)

    tab.page.get_by_role("link", name="Русский").click()
    tab.page.wait_for_url(re.compile("/ru/"))
    tab.page.reload()
    assert is_showing(tab, "first.csv", first)
    steps = tab.readout("runs").get_by_role("row", name=tab.say("lab_workbench.figure.steps"))
    assert steps.locator("td").all_inner_texts() == ["1", "2", "5000", "4"]
    assert is_showing(open_table(tab, "second.csv"), "second.csv", "--target a")
    tab.button("lab_workbench.figure.close", name="first.csv").click()
    assert "first.csv" not in tab.page.evaluate("JSON.stringify(sessionStorage)")


@pytest.mark.only_on("server")
def test_another_way_of_reading_is_for_the_open_table_and_not_a_refused_one(visit):
    tab = choose(choose(visit("en/workbench/"), LINE), b"\x89PNG\r\n\x1a\n", "photo.png")
    tab.page.get_by_text("Read mine.csv another way").click()
    control(tab, "readers.header").select_option("yes")
    assert is_showing(tab, "mine.csv", "--target secret_y --header")


@pytest.mark.only_on("server")
def test_replies_that_are_late_or_out_of_order_undo_nothing(visit):
    tab, held = visit("en/workbench/", has_socket=False), {}

    def hold(route):
        if upload := route.request.post_data_json.get("_upload"):
            held[upload["name"]] = route
        else:
            route.continue_()

    def send(**files):
        for name, text in files.items():
            file = {"name": f"{name}.csv", "mimeType": "", "buffer": text.encode()}
            with tab.page.expect_request("**/call/**"):
                control(tab, "table").set_input_files(file)

    def answer(*names):
        for name in names:
            while f"{name}.csv" not in held:
                tab.page.wait_for_timeout(10)
            route = held.pop(f"{name}.csv")
            route.continue_()
            assert route.request.response().ok

    tab.page.route("**/call/**", hold)
    send(good=LINE, bad="")
    answer("bad", "good")
    assert is_showing(tab, "good.csv", "--target secret_y")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("bad.csv was not opened")
    assert is_showing(tab.go(tab.address), "good.csv", "--target secret_y")

    send(slow=LINE, quick=OTHER)
    answer("quick", "slow")
    assert is_showing(tab, "quick.csv", "--target d")

    send(late=LINE)
    tab.button("lab_workbench.figure.examples.deliveries").click()
    tab.field("lab.figure.rate").fill("0.01")
    answer("late")
    assert is_showing(tab, "deliveries.csv", "--target minutes --lr 0.01")
    assert is_showing(open_table(tab, "late.csv"), "late.csv", "--target secret_y")


@pytest.mark.only_on("server")
def test_a_copy_of_the_tab_leaves_the_first_its_table(visit):
    tab = choose(visit("en/workbench/", has_socket=False), LINE, "first.csv")
    with tab.page.expect_popup() as opening:
        tab.page.evaluate("open(location.href)")  # It gets a copy of the session's storage.
    with opening.value as page:
        copy = type(tab)(page, tab.root)
        assert is_showing(copy, "first.csv", "--target secret_y")
        assert is_showing(choose(copy, OTHER, "second.csv"), "second.csv", "--target d")
    sent = []
    tab.page.on("request", lambda request: sent.append(request.post_data))
    tab.field("lab.figure.rate").fill("0.01")
    assert is_showing(tab, "first.csv", "--target secret_y --lr 0.01")
    assert ["_upload" in each for each in sent if each] == [False]


@pytest.mark.only_on("server")
def test_a_lost_table_is_asked_for_again_and_gets_its_settings_and_runs_back(visit):
    tab = choose(visit("en/workbench/"), LINE)
    control(tab, "loss_menu").select_option("huber")
    tab.settle().button("lab_workbench.figure.keep").click()
    # As after a restart of the lab, with a file too large for the tab's storage.
    tab.go("en/").page.evaluate("""() => {
      const memory = JSON.parse(sessionStorage["slopewise.tables"]);
      for (const t of memory.tables) if (t.key) Object.assign(t, { key: "old", upload: undefined });
      sessionStorage["slopewise.tables"] = JSON.stringify(memory);
    }""")
    open_table(tab.go("en/workbench/"), "mine.csv")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("no longer has mine.csv")
    assert is_showing(choose(tab, LINE), "mine.csv", "--target secret_y --loss huber")
    tab.expect(tab.readout("runs")).to_be_visible()


@pytest.mark.only_on("server")
def test_the_ledger_and_the_intervals_are_shown_and_a_spare_column_can_be_ticked(visit):
    random = np.random.default_rng(0)
    rows = [f"{n},{n % 9},{random.random():.2f},{n % 9 + random.normal():.2f}" for n in range(60)]
    rows[3] = "3,NA,0.5,1"
    tab = choose(visit("en/workbench/"), "\n".join(["id,x,noise,y", *rows]))
    tab.expect(tab.readout("rows")).to_have_text("59 rows used, 1 dropped")
    tab.expect(tab.readout("notes")).to_contain_text(re.compile("line 5.*“id”: a counter"))
    assert tab.value("held_out_r2") < tab.value("r2")
    effects = tab.page.locator("[data-effect]")
    assert [each.get_attribute("class") for each in effects.all()] == ["range ", "range unsure"]

    spare = tab.page.get_by_role("checkbox", name="id")
    spare.click()
    assert is_showing(tab, "mine.csv", "--target y --features x,noise,id")
    tab.expect(control(tab, "terms")).to_have_value("id")
    spare.click()
    assert is_showing(tab, "mine.csv", "--target y")


def test_a_formula_is_typed_drawn_and_linked_and_classes_are_counted(visit):
    tab = visit("en/workbench/?table=tea")
    field, line = control(tab, "formula"), tab.value("r2")
    field.fill("celsius = c + a*exp(-k*minutes")
    tab.settle().expect(tab.page.get_by_role("alert")).to_contain_text("never closed")
    field.press("End")
    field.press(")")
    r2 = tab.value("r2")
    assert r2 > 0.99 > line
    tab.expect(tab.page.locator(".plot").first.locator("polyline.accent")).to_be_visible()
    tab.page.wait_for_url(re.compile("%241%29"))
    assert "minutes" not in tab.address
    linked = visit(tab.address.replace("/en/", "/ru/"))
    assert linked.value("r2") == pytest.approx(r2)
    linked.expect(control(linked, "formula")).to_have_value("градусы = c + a*exp(-k*минуты)")

    tab.go("en/workbench/?formula=<img src=x onerror=alert(1)>")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("<img")
    tab.button("lab_workbench.figure.examples.fruit").click()
    assert (
        sum(map(int, tab.settle().readout("confusion").locator("tbody td").all_inner_texts()))
        == 150
    )


@pytest.mark.only_on("server")
def test_a_half_typed_setting_outlasts_other_changes_and_a_reload(visit):
    tab = visit("en/workbench/")
    tab.field("lab.figure.rate").fill("1e-")
    control(tab.settle(), "optimizer").select_option("adam")
    tab.go(tab.address).expect(tab.field("lab.figure.rate")).to_have_value("1e-")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("1e-")
    tab.field("lab.figure.rate").fill("1e-3")
    assert is_showing(tab, "flats.csv", "--target price --optimizer adam --lr 0.001")


@pytest.mark.only_on("server")
def test_on_a_phone_the_reason_for_a_divergence_is_next_to_the_rate(visit):
    tab = visit("en/workbench/?lr=0.01", width=375)
    reason = tab.page.locator("[data-finding=rate_too_high]").bounding_box()
    assert (
        0 < reason["y"] + reason["height"] - tab.field("lab.figure.rate").bounding_box()["y"] < 667
    )


@pytest.mark.only_on("server")
def test_on_a_phone_a_coefficient_fits_on_two_lines_and_a_search_shows_no_steps(visit):
    tab = visit("ru/workbench/", width=375)
    boxes = [row.bounding_box() for row in tab.page.locator(".halves tbody tr").all()]
    assert max(box["height"] for box in boxes) < 50
    assert max(box["x"] + box["width"] for box in boxes) < 375
    tab.expect(tab.readout("step")).to_have_count(1)
    tab.button("lab_workbench.figure.examples.tea").click()
    tab.expect(tab.readout("step")).to_have_count(0)


@pytest.mark.only_on("server")
@pytest.mark.parametrize("width", [390, 800, 1366])
def test_no_menu_cuts_its_words_short(visit, width):
    shortfall = """(menu) => {
      const given = menu.offsetWidth;
      menu.style.width = "max-content";
      return menu.offsetWidth - given;
    }"""
    for query in ("l2=1&loss=huber", "table=tea&formula=a*exp(-k*$1)"):
        menus = visit(f"ru/workbench/?{query}", width=width).page.locator(".method select")
        assert max(menu.evaluate(shortfall) for menu in menus.all()) <= 0


@pytest.mark.only_on("site")
def test_in_a_sandboxed_frame_the_results_can_still_be_taken(visit):
    tab = visit("en/")
    tab.page.evaluate("""() => document.body.replaceChildren(Object.assign(
      document.createElement("iframe"),
      { src: "workbench/", sandbox: "allow-scripts allow-same-origin",
        allow: "clipboard-write 'none'", width: 1200, height: 1000 },
    ), Object.assign(document.createElement("textarea"), { id: "notes" }))""")
    frame, notes = tab.page.frame_locator("iframe"), tab.page.locator("#notes")

    def copied():
        frame.get_by_role("button", name="Copy", exact=True).first.click()
        notes.clear()
        notes.press("ControlOrMeta+V")
        return notes.input_value()

    assert copied() == "slopewise fit flats.csv --target price"
    frame.get_by_role("button", name="Model file").click()
    frame.get_by_role("button", name="Show it as text").click()
    assert "area_m2" in json.dumps(json.loads(copied()))
    tab.complaints[:] = [each for each in tab.complaints if "sandbox" not in each]
