"""The command, run as users run it."""

import io
import json
import os
import shlex
import subprocess
import sys
from collections import namedtuple

import pandas as pd
import pytest
from pytest import approx

from slopewise import cli

Result = namedtuple("Result", "status out err")
HOUSES = "area,town,price\n50,a,105\n60,b,135\n80,a,165\n45,b,105\n100,c,225\n70,c,165\n65,,1\n"


@pytest.fixture
def slopewise(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "houses.csv").write_text(HOUSES)
    (tmp_path / "line.csv").write_text("x,y\n0,1\n1,3\n")

    def run(command):
        monkeypatch.setattr(sys, "argv", ["slopewise", *shlex.split(command)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Result(ended.value.code, *capsys.readouterr())

    return run


def in_a_process(*arguments, **options):
    command = [sys.executable, "-X", "importtime", "-m", "slopewise", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, **options)


def test_penguins_print_the_model_and_explain_the_run_without_heavy_imports(shared):
    result = in_a_process("fit", shared / "data/penguins.csv", "--target", "body_mass_g", text=True)
    assert result.returncode == 0
    for part in ("Converged", "Dropped 11 rows", "“Adelie”", "890.958", "282.189", "0.876814", "█"):
        assert part in result.stdout
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "polars", "narwhals", "matplotlib", "lark", "starlette"}


def test_standard_input_and_a_terminal_that_is_not_utf8():
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    table = "цена,x\n1,0\n3,1\n".encode()
    result = in_a_process("fit", "-", "--target", "цена", input=table, env=environment)
    assert result.returncode == 0
    assert result.stdout.decode("ascii").startswith("Converged")


def test_json_has_the_promised_keys(slopewise):
    result = json.loads(slopewise("fit houses.csv --json").out)
    assert result["coef"] == approx({"area": 2, "town=b": 10, "town=c": 20})
    assert (result["intercept"], result["loss"], result["r2"]) == approx((5, 0, 1))
    assert (result["outcome"], result["rows_used"], result["rows_dropped"]) == ("converged", 6, 1)
    assert (result["columns_left_out"], result["findings"]) == ([], [])
    assert result["steps"] > 0 < result["lr"] < result["lr_limit"]


@pytest.mark.parametrize(
    ("options", "status"),
    [("--lr 0.1 --steps 1", 0), ("--lr 0.8", 1), ("--lr 1e300", 1), ("--steps 0", 1), ("", 0)],
)
@pytest.mark.parametrize("output", ["--json", "--lang en", "--lang zh", "--lang ru"])
def test_exit_statuses(slopewise, options, status, output):
    result = slopewise(f"fit line.csv {options} {output}")
    assert (result.status, result.err) == (status, "")
    assert not {"nan", "NaN", "Infinity"} & set(result.out.replace(",", " ").split())


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (HOUSES, "--lr 0.01"),
        ('"a, $b",c,"F ""x""",y\n1,5,2,1\n2,5,4,3\n3,5,6,4\n7,5,14,9\n', "--drop c"),
    ],
)
def test_the_printed_remedy_can_be_pasted(slopewise, tmp_path, table, options):
    (tmp_path / "t.csv").write_text(table)
    flags = slopewise(f"fit t.csv {options}").out.partition("Try: ")[2]
    cured = json.loads(slopewise(f"fit t.csv {options} {flags} --json").out)
    assert flags
    assert (cured["outcome"], cured["findings"]) == ("converged", [])


def test_other_losses_and_optimizers(slopewise):
    options = "--loss huber --delta 2 --momentum 0.5 --lr 0.1 --steps 1 --start 0,1 --json"
    result = json.loads(slopewise(f"fit line.csv {options}").out)
    assert result["optimizer"] == {"name": "momentum", "decay": 0.5}
    assert (result["coef"]["x"], result["intercept"], result["limit_kind"]) == (0.1, 1.1, "bound")


def test_analyze(slopewise):
    assert "0.763932" in slopewise("analyze line.csv").out
    result = json.loads(slopewise("analyze line.csv --optimizer momentum --json").out)
    assert result["lr_limit"] == approx(1.9 * 0.763932)
    assert result["optimum"]["coef"] == approx({"x": 2})


def test_loss(slopewise):
    out = slopewise("loss --predictions 1.5,2,2 --targets 1,2,3").out
    assert all(part in out for part in ("0.4167", "0.333", "-0.666"))
    result = slopewise("loss --predictions=-1,2 --targets 0,0 --loss mae --reduction none --json")
    assert json.loads(result.out) == {"loss": [1, 2], "gradient": [-1, 1]}


def test_predict_gives_one_row_for_each_row(slopewise, tmp_path):
    slopewise("fit houses.csv --save model.json --plot run.png")
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    predictions = pd.read_csv(io.StringIO(slopewise("predict model.json houses.csv").out))
    expected = [105, 135, 165, 105, 225, 165, float("nan")]
    assert predictions["predicted_price"].tolist() == approx(expected, nan_ok=True)
    (tmp_path / "new.csv").write_text("area,town\n1,a\n2,Oslo\n")
    result = slopewise("predict model.json new.csv")
    assert (result.status, result.out, "“Oslo”" in result.err) == (2, "", True)


def test_a_diverged_run_does_not_replace_a_saved_model(slopewise, tmp_path):
    slopewise("fit line.csv --save model.json")
    before = (tmp_path / "model.json").read_text()
    assert "not saved" in slopewise("fit line.csv --lr 5 --save model.json").err
    assert (tmp_path / "model.json").read_text() == before


def test_names_appear_as_typed_and_cannot_drive_the_terminal(slopewise, tmp_path):
    (tmp_path / "t.csv").write_text(
        "[bold]x,:smile:,\x1b[2Jz,=1+1\n0,5,1,1\n1,5,0,3\n3,5,7,4\n4,5,1,1\n"
    )
    out = slopewise("fit t.csv --save model.json").out
    assert all(name in out for name in ("[bold]x", ":smile:", "=1+1"))
    assert "\x1b" not in out
    assert "[bold]x" in slopewise("fit t.csv --target [bold]").err
    assert slopewise("predict model.json t.csv").out.startswith("predicted_=1+1\n")


@pytest.mark.parametrize(
    ("table", "command", "cause"),
    [
        ("", "fit t.csv", "empty"),
        ("x,y\n", "fit t.csv", "header"),
        ("x,y\n1,\n,2\n", "fit t.csv", "row"),
        ("x,y\n1,2\n3,4\n5,6,7\n8,9\n", "fit t.csv", "ine 4"),
        (HOUSES, "fit t.csv --target prise", "“price”"),
        (HOUSES, "fit t.csv --target prise --lang ru", "«price»"),
        (HOUSES, "fit t.csv --loss logistic --target town", "two"),
        *[(HOUSES, f"fit t.csv --lr={lr}", "lr must be") for lr in ("0", "-1", "nan")],
        (HOUSES, "fit t.csv --delta 2", "--loss huber"),
        (HOUSES, "fit t.csv --lang fr", "en, ru and zh"),
        (HOUSES, "fit t.csv --save t.csv", "destroy"),
        (HOUSES, "fit t.csv --save m.json --plot nowhere/p.png", "folder"),
        (HOUSES, "fit t.csv --save m.json --plot p.doc", "png"),
        (HOUSES, "predict t.csv t.csv", "not a model file"),
        (HOUSES, "predict m.json t.csv", "m.json"),
        ("", "loss --predictions 1,2 --targets 1", "(2,)"),
        ("", "loss --predictions 1,two --targets 1,2", "“1,two”"),
    ],
)
def test_bad_input_is_one_message_and_changes_no_file(slopewise, tmp_path, table, command, cause):
    (tmp_path / "t.csv").write_text(table)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = slopewise(command)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_long_work_shows_a_progress_bar_in_a_terminal(slopewise, monkeypatch):
    monkeypatch.setattr("slopewise.cli.bar.DELAY", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Descending" in slopewise("fit line.csv --lr 0.1 --optimizer adam").err
