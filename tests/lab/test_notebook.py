"""The widgets: in Python, in the example notebook, and in JupyterLab."""

import json
import os
import re
import secrets
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import slopewise as sw
from slopewise.lab import scenes
from slopewise.lab.lessons import course

pytest.importorskip("anywidget", reason="anywidget is not installed")

EXAMPLES = Path(__file__).parents[2] / "examples"
WIDGET = "application/vnd.jupyter.widget-view+json"
CELLS = {
    "first": 'import slopewise as sw\nsw.lesson("gradient-descent")',
    "second": 'sw.lesson("gradient-descent", lang="zh", lr=0.8)',
    "run": "sw.fit([0, 1, 2], [1, 3, 4]).explore()",
    "all": f"display(*map(sw.lesson, {list(course('en'))}))",
}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_the_lab_loads_only_when_asked_for_and_names_its_extra():
    result = python(
        "import sys, slopewise as sw\n"
        "print([name for name in sys.modules if 'slopewise.lab' in name])\n"
        "sys.modules['anywidget'] = None\n"
        "sw.lesson('mse')"
    )
    assert result.stdout == "[]\n"
    assert 'pip install ".[notebook]"' in result.stderr


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("descent", {}, "no lesson “descent”.*gradient-descent.*workbench"),
        ("mse", {"lang": "de"}, "Unknown lang “de”"),
        ("gradient-descent", {"rate": 1}, "no setting “rate”.*lr"),
        ("gradient-descent", {"lr": 1e9}, "value of lr. Use a number from"),
        ("gradient-descent", {"x": [0, "a"]}, "value of x. “a” is not a number"),
    ],
)
def test_a_bad_argument_is_named(name, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.lesson(name, **options)


def test_a_figure_can_be_set_up_with_arrays():
    widget = sw.lesson("mse", p=np.array([1, 2]), t=(1, 4))
    assert json.loads(widget._setup["figure"])["first"]["state"]["p"] == [1, 2]


def test_a_table_chosen_in_one_view_leaves_the_run_for_the_others():
    state = json.loads(sw.fit([0, 1, 2], [1, 3, 4]).explore()._setup["figure"])["first"]["state"]
    chosen = scenes.call("workbench", state | {"_upload": {"content": "eCx5CjEsMgoyLDUK"}})
    assert chosen["scene"]["size"] == "2 rows, 2 columns"
    assert scenes.call("workbench", state)["scene"]["size"] == "3 rows, 2 columns"


def test_a_scene_that_fails_still_replies(monkeypatch):
    widget, sent = sw.lesson("mse"), []
    monkeypatch.setattr(widget, "send", sent.append)
    monkeypatch.setattr("slopewise.lab.scenes.call", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        widget._answer(widget, {"id": "7", "name": "mse", "piece": "{}", "isLast": True}, [])
    assert sent == [{"id": "7", "reply": None}]


def test_the_example_notebook_runs():
    nbclient = pytest.importorskip("nbclient", reason="nbclient is not installed")
    import nbformat

    notebook = nbformat.read(EXAMPLES / "tour.ipynb", 4)
    nbformat.validate(notebook)
    nbclient.execute(notebook, cwd=EXAMPLES, timeout=120)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert sum(WIDGET in output.get("data", {}) for output in outputs) == 4


@pytest.fixture
def jupyterlab(browser, tmp_path):
    """A page of JupyterLab, open on a notebook of `CELLS`."""
    pytest.importorskip("jupyterlab", reason="JupyterLab is not installed")
    from nbformat import v4, write

    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    cells = [v4.new_code_cell(code) for code in CELLS.values()]
    write(v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "test.ipynb")
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    token = secrets.token_hex()
    env = os.environ | dict.fromkeys(homes, str(tmp_path / "home")) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    pipes = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=env, **pipes) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stderr)
            root = next(filter(None, found))[0]
            with browser.new_page(viewport={"width": 1366, "height": 3000}) as page:
                page.goto(f"{root}doc/tree/test.ipynb?token={token}")
                page.get_by_text("| Idle").wait_for(timeout=120_000)
                yield page
        finally:
            server.terminate()
            server.communicate()


def test_widgets_in_jupyterlab(jupyterlab, tmp_path):
    """One test, for JupyterLab is slow to start."""
    from playwright.sync_api import expect

    page, errors = jupyterlab, []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    cells = page.locator(".jp-CodeCell")
    first, second, run, every = (cells.nth(n) for n in range(len(CELLS)))
    expect(every.locator(".mounted:not(:empty)")).to_have_count(len(course("en")), timeout=60_000)

    first.get_by_role("button", name="Step").click()
    expect(first.locator("[data-readout=loss]")).to_have_text("2.825")
    expect(second.locator("[data-readout=loss]")).to_have_text("5")
    second.get_by_role("button", name=sw.words.say("lab.figure.step", "zh")).click()
    expect(second.locator("[data-readout=loss]")).to_have_text("5.8")
    expect(first.locator("[data-readout=loss]")).to_have_text("2.825")

    # To JupyterLab, 2 means "make this cell a heading", and an arrow "go to the next cell".
    first.get_by_label("Learning rate").clear()
    first.get_by_label("Learning rate").press_sequentially("0.2")
    expect(first.locator("[data-readout=loss]")).to_have_text("1.3")
    expect(cells).to_have_count(len(CELLS))
    second.locator("[type=range]").press("ArrowDown")
    expect(second.locator("[data-readout=loss]")).not_to_have_text("5.8")
    expect(second.locator("[type=range]")).to_be_focused()

    first.locator("[data-handle=start]").drag_to(
        first.get_by_text("optimum", exact=True), force=True
    )
    expect(first.locator("[data-readout=loss]")).not_to_have_text("1.3")

    r2 = float(run.locator("[data-readout=r2]").get_attribute("data-value"))
    assert r2 == pytest.approx(np.corrcoef([0, 1, 2], [1, 3, 4])[0, 1] ** 2)
    # More than Jupyter lets through in one message.
    rows = "".join(f"{n},{2 * n}{' ' * 400}\n" for n in range(20_000))
    (file := tmp_path / "large.csv").write_text(f"x,y\n{rows}")
    run.locator("[type=file]").set_input_files(file)
    expect(run.locator("[data-readout=r2]")).to_have_text("1", timeout=60_000)

    styles = page.evaluate("[...document.querySelectorAll('style')].map(s => s.textContent)")
    assert not [style for style in styles if "slopewise" in style]
    assert errors == []
