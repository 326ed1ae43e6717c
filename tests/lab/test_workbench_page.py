"""The workbench in a browser."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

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
    assert "across=2&up=1" in tab.page.url
    tab.button("lab_workbench.figure.show", name="A").click()
    assert tab.value("r2") == r2


def test_the_menus_show_the_run_that_is_on_show(visit):
    tab = visit("en/workbench/")
    control(tab, "target").select_option(label="built")
    control(tab, "optimizer").select_option("adam")
    tab.settle().button("lab_workbench.figure.examples.exams").click()
    tab.expect(control(tab, "target").locator(":checked")).to_have_text("result")
    tab.expect(control(tab, "optimizer").locator(":checked")).to_have_text("auto: plain")
    control(tab, "loss_menu").focus()
    control(tab, "loss_menu").select_option("mse")
    tab.expect(tab.page.get_by_role("alert")).to_contain_text("two classes")
    tab.expect(control(tab, "loss_menu").locator(":checked")).to_have_text("auto: logistic")


def test_the_table_follows_a_change_of_language_but_not_a_link(visit):
    tab = choose(visit("en/workbench/"), LINE, "secret.csv")
    control(tab, "target").select_option(label="secret_x")
    tab.settle().page.locator("[data-mark=fastest]").click()
    r2, link = tab.value("r2"), tab.page.url
    assert "secret" not in link
    assert "key" not in link
    tab.page.get_by_role("link", name="Русский").click()
    tab.page.wait_for_url(re.compile("/ru/"))
    assert tab.value("r2") == r2
    stranger = visit(link)
    stranger.expect(stranger.page.get_by_role("alert")).to_contain_text("never carries the data")
    assert "secret" not in stranger.page.content()


@pytest.mark.only_on("server")
def test_a_table_is_sent_once_and_again_only_if_the_lab_has_lost_it(visit):
    tab, sent = visit("en/workbench/"), []
    tab.page.on(
        "request", lambda request: request.post_data and sent.append(request.post_data_json)
    )
    choose(tab, "x,y\n" + "1,2\n2,5\n3,7\n4,8\n" * 25_000)
    tab.press(tab.field("lab.figure.rate_slider"), "ArrowLeft", 3)
    assert ["_upload" in state for state in sent] == [True] + [False] * max(1, len(sent) - 1)
    other = sent[-1] | {"_upload": {"content": "eCx5CjEsMgoyLDUK"}}  # As from a copy of the tab.
    tab.page.request.post(f"{tab.root}call/en/workbench", data=other)
    tab.field("lab.figure.rate").fill("9")
    tab.expect(tab.readout("outcome")).to_have_text("diverged")
    tab.expect(tab.readout("table")).to_contain_text("100,000 rows")


@pytest.mark.only_on("server")
def test_the_command_opens_the_workbench_on_a_file(start_lab, visit):
    _, address = start_lab(FLATS)
    tab = visit(address, root=f"http://{urlsplit(address).netloc}/")
    tab.expect(tab.readout("table")).to_contain_text("120 rows")
    assert tab.page.url.endswith("/en/workbench/?table=own")
    assert tab.go(tab.page.url).value("r2") == sw.fit(FLATS).r2
    command = [sys.executable, "-m", "slopewise", "lab", "--no-browser", "none.csv"]
    missing = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (missing.returncode, missing.stderr) == (2, "There is no file “none.csv”.\n")
