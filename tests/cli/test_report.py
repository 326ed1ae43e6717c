"""The HTML report, and the card that a notebook shows."""

import json
import shlex
import subprocess
import sys
from html.parser import HTMLParser

import pytest

import slopewise as sw
from slopewise import t27

SVG = "data:image/svg+xml;base64"
HOSTILE = "<img src=x onerror=alert(1)>"
TABLE = f"{HOSTILE},town,a'; b\n50.123,a,105\n60,b,135\n80,a,160\n45,b,107\n100,a,225\n70,,1\n"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.addresses, self.text, self.within = [], "", None
        self.code = {"pre": [], "code": []}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag in self.code:
            self.within = tag
            self.code[tag].append("")
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data
        if self.within:
            self.code[self.within][-1] += data

    def handle_endtag(self, tag):
        if tag == self.within:
            self.within = None


def slopewise(*arguments, folder):
    command = [sys.executable, "-m", "slopewise", *arguments, "--json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)


def test_a_report_stands_alone_keeps_names_as_text_and_repeats_its_run(tmp_path):
    (tmp_path / "my table.csv").write_text(TABLE)
    options = ["--target", "a'; b", "--lr", "1e-5", "--loss", "huber", "--delta", "2"]
    run = slopewise(
        "fit", tmp_path / "my table.csv", *options, "--report", "r.html", folder=tmp_path
    )
    html = (tmp_path / "r.html").read_text("utf-8")
    page = Page(html)
    assert [address.partition(",")[0] for address in page.addresses] == [SVG] * 3
    assert all(part in page.text for part in (HOSTILE, "Dropped 1 row", "crawling", "RMSE"))
    assert not any(secret in html for secret in (str(tmp_path), "50.123", "<script"))
    assert slopewise(*shlex.split(page.code["pre"][0])[1:], folder=tmp_path) == run
    assert page.code["pre"][1].startswith("""slopewise fit "my table.csv" """)
    assert shlex.split(page.code["pre"][1]) == shlex.split(page.code["pre"][0])
    program = f"{page.code['pre'][2]}assert run.loss == {run['loss']}"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True)


def test_a_report_speaks_as_its_maker_does_and_names_no_folder(tmp_path, run_cli):
    table, report = tmp_path / "t.csv", tmp_path / "r.html"
    table.write_text("x,y\n0,1\n1,3\n")
    run_cli("fit", table, "--lr", "2", "--report", report)
    [remedy] = Page(report.read_text("utf-8")).code["code"]
    assert remedy.startswith("Try: --lr 0.")
    sw.fit(table, lr=2).report(report)
    assert Page(report.read_text("utf-8")).code["code"] == [remedy.replace("Try: --lr ", "lr=")]

    run_cli("fit", table, "--loss", t27.SPECS / "mae.t27", "--lr", "0.1", "--report", report)
    page = Page(report.read_text("utf-8"))
    assert "--loss mae.t27" in page.text
    assert str(t27.SPECS) not in page.text


def test_a_report_of_standard_input_says_so(tmp_path):
    command = [sys.executable, "-m", "slopewise", "fit", "-", "--report", "r.html"]
    subprocess.run(command, cwd=tmp_path, input=b"x,y\n0,1\n1,3\n", capture_output=True)
    html = (tmp_path / "r.html").read_text("utf-8")
    assert ">A table from standard input<" in html
    assert ">-<" not in html


@pytest.mark.parametrize("name", ["r.xlsx", "r.pdf"])
def test_a_report_is_not_given_the_name_of_another_format(tmp_path, run_cli, name):
    (tmp_path / name).write_text("mine")
    result = run_cli("fit", tmp_path / "unread.csv", "--report", tmp_path / name)
    assert (result.status, (tmp_path / name).read_text()) == (2, "mine")
    assert "ends in .html" in result.err


@pytest.mark.parametrize(("lang", "word"), [("zh", "已发散"), ("ru", "разошёлся")])
def test_a_report_of_arrays_in_another_language(tmp_path, lang, word):
    sw.fit([0, 1], [1, 3], lr=1e9).report(tmp_path / "r.html", lang)
    assert word in Page((tmp_path / "r.html").read_text("utf-8")).text


@pytest.mark.parametrize("call", [sw.fit, sw.analyze])
def test_a_notebook_gets_a_table_with_names_as_text(call):
    html = call(TABLE.encode())._repr_html_()
    assert "<table" in html
    assert HOSTILE in Page(html).text
    assert Page(html).addresses == []
