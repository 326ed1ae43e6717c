"""The manual's examples run, and print what it says that they do."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def pages_with(text):
    pages = [page for page in PAGES if text in page.read_text("utf-8")]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def in_a_copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "src/slopewise/t27/specs", tmp_path / "src/slopewise/t27/specs")
    monkeypatch.chdir(tmp_path)


@pages_with("```pycon")
def test_python_examples(page, request):
    text = "\n".join(blocks(page, "pycon"))
    if "import torch" in text:
        request.getfixturevalue("torch")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, None)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pages_with("```console")
def test_commands_print_the_lines_shown(page):
    for example in "".join(blocks(page, "console")).split("$ slopewise ")[1:]:
        command, *shown = example.splitlines()
        arguments = [sys.executable, "-X", "utf8", "-m", "slopewise", *shlex.split(command)]
        result = subprocess.run(arguments, capture_output=True, encoding="utf-8")
        assert result.returncode < 2, result.stderr
        assert set(filter(None, shown)) <= set(result.stdout.splitlines())


@pages_with("](")
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
