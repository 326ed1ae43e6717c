"""The command, run as users run it."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
from pytest import approx

from slopewise import words


def in_a_process(*arguments, **options):
    command = [sys.executable, "-X", "importtime", "-m", "slopewise", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, **options)


def test_penguins_print_the_model_and_explain_the_run(slopewise, shared):
    result = slopewise(f"fit {shlex.quote(str(shared))}/data/penguins.csv --target body_mass_g")
    assert result.status == 0
    for part in ("Converged", "Dropped 11 rows", "“Adelie”", "890.958", "282.189", "0.876814"):
        assert part in result.out


def test_a_small_fit_needs_no_heavy_imports():
    result = in_a_process("fit", "-", input="x,y\n0,1\n1,3\n", text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "polars", "narwhals", "matplotlib", "lark", "starlette"}
    assert not imported & {"numpy.random", "concurrent.futures", "slopewise.api.formula_run"}


def test_standard_input_and_redirected_output_in_a_locale_that_is_not_utf8():
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    table = "цена,x\n1,0\n3,1\n".encode()
    result = in_a_process("fit", "-", "--target", "цена", input=table, env=environment)
    assert result.returncode == 0
    assert "цена" in result.stdout.decode("utf-8")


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
        ("area,price\n50,105\n60,135\n80,165\n", "--lr 0.01"),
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
    assert (result.status, result.out.split()[2:], "“Oslo”" in result.err) == (0, ['""'], True)
    (tmp_path / "new.csv").write_text("area,town\n2,Oslo\n")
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


def test_long_work_shows_a_progress_bar_in_a_terminal(slopewise, monkeypatch):
    monkeypatch.setattr("slopewise.cli.bar.DELAY", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Descending" in slopewise("fit line.csv --lr 0.1 --optimizer adam").err


@pytest.mark.parametrize("steps", ["20000", "20,000", "20\xa0000", "2e4", "２００００"])
def test_a_count_can_be_typed_as_it_is_printed(slopewise, steps):
    out = slopewise(f"fit line.csv --lr 0.7639 --steps '{steps}'").out
    assert out.count("20,000") == 2  # In the headline, and under the curve.
    assert re.search(r"The zigzag takes \d+,\d{3} steps", out)


def test_numbers_from_a_chinese_keyboard_or_a_formula(slopewise):
    result = slopewise("loss --predictions １。５，−2 --targets 1,0 --reduction none --json")
    assert json.loads(result.out)["loss"] == [0.25, 4]


@pytest.mark.parametrize("command", ["--lang zh fit line.csv", "fit --lang=ZH line.csv"])
def test_the_language_can_be_given_anywhere(slopewise, command):
    assert "已收敛" in slopewise(command).out


@pytest.mark.parametrize(("lang", "letter"), [("zh", "[一-龥]"), ("ru", "[а-я]")])
def test_help_is_translated_whole_and_every_sentence_of_it_is_used(slopewise, lang, letter):
    def letters(text):
        return "".join(re.findall(letter, text))

    catalogue = words.catalogue("help", lang)
    commands = [name.removeprefix("slopewise") for name in catalogue["command"]]
    shown = "".join(slopewise(f"{command} -h --lang {lang}").out for command in commands)
    sentences = [sentence for group in catalogue.values() for sentence in group.values()]
    assert [each for each in sentences if letters(each) not in letters(shown)] == []
    assert "…" not in shown


def test_version(slopewise):
    assert re.fullmatch(r"slopewise \d+\.\d+\S*\n", slopewise("--version").out)


@pytest.mark.parametrize(("option", "page"), [("", ""), ("--lang ru", "ru/")])
def test_the_lab_opens_in_the_language_asked_for(slopewise, monkeypatch, option, page):
    monkeypatch.setattr("slopewise.lab.server.serve", lambda listener: listener.close())
    out = slopewise(f"lab line.csv --port 0 --no-browser {option}").out
    assert re.search(rf":\d+/{page}workbench/#key=", out)
    assert ("Лаборатория" in out) == bool(option)


def test_letters_without_a_font_cost_one_sentence(slopewise, tmp_path):
    (tmp_path / "t.csv").write_text("x,a\ue123\ue124\n0,1\n1,3\n", "utf-8")
    result = slopewise("fit t.csv --encoding utf-8 --plot p.png")
    assert result.err == words.say("cli.no_font") + "\n"


@pytest.mark.parametrize(("name", "flags"), [("a b", '--drop "a b"'), ("a&b", None)])
def test_on_windows_a_remedy_keeps_a_name_as_text(slopewise, tmp_path, monkeypatch, name, flags):
    (tmp_path / "t.csv").write_text(f"x,{name},y\n0,7,1\n1,7,3\n2,7,4\n")
    monkeypatch.setattr("slopewise.explain.windows.sys", SimpleNamespace(platform="win32"))
    out = slopewise("fit t.csv").out
    assert f"Leave out “{name}”" in out
    assert flags in out if flags else "--drop" not in out


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ("--features 'Area, m2'", ["Area, m2"]),
        ("--features 'Area,area, M2,Age'", ["Area", "Area, m2", "Age"]),
        ("--drop 'Area, m2,Age'", ["Area"]),
    ],
)
def test_a_name_with_a_comma_needs_no_inner_quotes(slopewise, tmp_path, options, used):
    rows = "".join(f"{i};{i * i};{i % 3};{i % 4}\n" for i in range(9))
    (tmp_path / "t.csv").write_text("Area;Area, m2;Age;y\n" + rows)
    assert list(json.loads(slopewise(f"fit t.csv {options} --json").out)["coef"]) == used


def test_the_curve_of_separable_classes_speaks_of_no_minimum(slopewise, tmp_path):
    (tmp_path / "apart.csv").write_text("x,y\n1,no\n2,no\n3,yes\n4,yes\n")
    (tmp_path / "mixed.csv").write_text("x,y\n1,no\n2,yes\n3,no\n4,yes\n")
    title = "Loss above its minimum"
    assert title not in slopewise("fit apart.csv --lr 0.5 --steps 50").out
    assert title in slopewise("fit mixed.csv --lr 0.5 --steps 50").out
