"""The HTML report, and the card that a notebook shows."""

import json
import shlex
import subprocess
import sys
from html.parser import HTMLParser

import pytest

import slopewise as sw

HOSTILE = "<img src=x onerror=alert(1)>"
TABLE = f"{HOSTILE},town,a'; b\n50.123,a,105\n60,b,135\n80,a,160\n45,b,107\n100,a,225\n70,,1\n"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.addresses, self.text, self.code = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data
        self.code += [data] if self.lasttag == "pre" and data.strip() else []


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
    assert [address[:22] for address in page.addresses] == ["data:image/png;base64,"]
    assert all(part in page.text for part in (HOSTILE, "Dropped 1 row", "crawling", "RMSE"))
    assert not any(secret in html for secret in (str(tmp_path), "50.123", "<script"))
    assert slopewise(*shlex.split(page.code[0])[1:], folder=tmp_path) == run
    assert page.code[1].startswith("""slopewise fit "my table.csv" """)
    assert shlex.split(page.code[1]) == shlex.split(page.code[0])
    program = f"{page.code[2]}assert run.loss == {run['loss']}"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True)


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
