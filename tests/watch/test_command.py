"""`slopewise watch` runs a script as `python` would."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/train.py"
#: By hand, since `torch.optim` takes a second to load.
SCRIPT = """
import os, pickle, sys
os.environ["OMP_NUM_THREADS"] = "1"
os.chdir("..")
import torch, neighbour
class Own: ...
def keeps_the_globals_in_a_cycle(): ...
left_open = open(os.path.join(os.path.dirname(__file__), "note.txt"), "w")
left_open.write("kept")
print(sys.argv, __name__, __file__, torch.get_num_threads(), pickle.dumps(Own()))
torch.manual_seed(0)
w, x = torch.zeros(2, requires_grad=True), torch.randn(20, 2)
for step in range(12):
    ((x @ w - 31415.9 * x[:, 0]) ** 2).mean().backward()
    w.data -= 0.01 * w.grad
    if "stale" not in sys.argv:
        w.grad = None
print(w.tolist())
exec(compile(sys.argv[-1], "ending", "exec"))
"""


@pytest.fixture
def run(torch, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").touch()

    def run(*arguments):
        command = [sys.executable, "-X", "utf8", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


def test_a_healthy_script_prints_what_it_would_and_gets_one_line(run, tmp_path):
    arguments = "train.py", "--lang", "ru", "--help", "--json", "pass"
    watched = run("-m", "slopewise", "watch", *arguments)
    assert (tmp_path / "note.txt").read_text() == "kept"
    assert (watched.returncode, watched.stdout) == (0, run(*arguments).stdout)
    (line,) = watched.stderr.strip().splitlines()
    assert line.startswith("Slopewise watched 12 steps and found no mistake.")


def test_a_fault_is_printed_at_once_and_written_after_an_exception(run, tmp_path):
    options = "--json", "out.json", "--report", "out.html"
    result = run("-m", "slopewise", "watch", *options, "train.py", "stale", "1 / 0")
    order = ["Gradients pile up", "Traceback", "ZeroDivisionError", "found 1 fault"]
    assert sorted(order, key=result.stderr.index) == order
    assert (result.returncode, "script.py" in result.stderr) == (1, False)
    written = json.loads((tmp_path / "out.json").read_text())
    (finding,) = written["findings"]
    assert [finding[key] for key in ("code", "severity", "step", "file", "line")] == [
        *("stale_gradients", "fault", 2, str(tmp_path / "train.py"), 14)
    ]
    (loop,) = written["loops"]
    assert loop["lr"]["values"] == pytest.approx([0.01] * len(loop["lr"]["steps"]), rel=1e-3)
    assert (len(loop["losses"]), loop["limit"]["steps"]) == (12, [1])
    page = (tmp_path / "out.html").read_text("utf-8")
    assert (page.count("<img"), "Gradients pile up" in page) == (3, True)
    assert not any(private in page for private in ("31415", str(tmp_path)))


@pytest.mark.parametrize(
    ("ending", "status"), [("sys.exit(0)", 1), ("sys.exit(7)", 7), ("os.kill(os.getpid(), 2)", 130)]
)
def test_the_scripts_own_status_comes_before_a_fault(run, ending, status):
    result = run("-m", "slopewise", "watch", "train.py", "stale", ending)
    assert result.returncode == status
    assert result.stderr.endswith("Gradients pile up from step to step (train.py, line 14)\n")


def test_a_script_that_never_trains_and_a_missing_pytorch(run):
    result = run("-m", "slopewise", "watch", "neighbour.py")
    assert (result.returncode, "saw no training" in result.stderr) == (0, True)
    without = "import sys; sys.modules['torch'] = None; from slopewise.cli import main; main()"
    result = run("-c", without, "watch", "train.py")
    assert (result.returncode, 'pip install ".[torch]"' in result.stderr) == (2, True)


def test_a_missing_script_and_an_output_that_would_replace_it(run_cli, tmp_path):
    assert run_cli("watch", tmp_path / "absent.py")[0::2] == (
        2,
        f"Cannot read “{tmp_path / 'absent.py'}”: No such file or directory.\n",
    )
    assert "destroy" in run_cli("watch", "--json", EXAMPLE, EXAMPLE).err


def test_the_example_has_its_one_mistake_and_is_drawn(watched):
    watch = watched(exec, compile(EXAMPLE.read_text(), EXAMPLE, "exec"), {})
    assert (watch.codes, len(watch.losses)) == (["stale_gradients"], 300)
    figure = watch.plot()
    assert [len(axes.lines) for axes in figure.axes] == [2, 2, 3]
    assert all("Gradients pile up" in axes.texts[0].get_text() for axes in figure.axes)
    assert "Gradients pile up" in watch._repr_html_()
