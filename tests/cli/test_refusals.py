"""Bad input ends the command with one message, in terms of what was typed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import slopewise as sw
from slopewise import words


@pytest.mark.parametrize(
    ("table", "command", "cause"),
    [
        ("", "fit t.csv", "empty"),
        ("x,y\n", "fit t.csv", "header"),
        ("x,y\n1,\n,2\n", "fit t.csv", "row"),
        ("x,y\n1,2\n3,4\n5,6,7\n8,9\n", "fit t.csv", "ine 4"),
        (None, "fit t.csv --target prise", "“price”"),
        (None, "fit t.csv --target prise --lang ru", "«price»"),
        (None, "fit t.csv --loss logistic --target town", "two"),
        *[(None, f"fit t.csv --lr={lr}", "--lr must be") for lr in ("0", "-1", "nan")],
        (None, "fit t.csv --lr 0,1 --lang ru", "Для --lr нужно число с точкой"),
        *[(None, f"fit t.csv --steps {n}", "whole") for n in ("1.5", "1.000", "0,500", "1e999")],
        (None, "fit t.csv --start 1,2", "--start needs 4 numbers, not 2"),
        (None, "lab --port 70000", "70000"),
        (None, "fit t.csv --delta 2", "--loss huber"),
        (None, "fit t.csv --lang fr", "en, ru and zh"),
        (None, "fit t.csv --save t.csv", "destroy"),
        (None, "fit t.csv --save m.json --plot nowhere/p.png", "folder"),
        (None, "fit t.csv --save m.json --plot p.doc", "png"),
        (None, "predict t.csv t.csv", "not a model file"),
        (None, "predict m.json t.csv", "m.json"),
        (
            None,
            "loss --predictions 1,2 --targets 1",
            "--predictions has 2 numbers and --targets has 1",
        ),
        (None, "loss --predictions 1,two --targets 1,2", "“1,two”"),
    ],
)
def test_bad_input_is_one_message_and_changes_no_file(slopewise, tmp_path, table, command, cause):
    (tmp_path / "t.csv").write_text(Path("houses.csv").read_text() if table is None else table)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = slopewise(command)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("lang", words.languages())
@pytest.mark.parametrize(
    "command",
    [
        *[
            f"fit line.csv --{option}=-1"
            for option in ("lr", "l2", "steps", "epochs", "batch-size", "seed", "momentum", "start")
        ],
        *[f"fit line.csv --{option}=x" for option in ("loss", "optimizer", "scale", "schedule")],
        "fit line.csv --loss huber --delta=0",
        "fit line.csv --steps 1 --epochs=1",
        "fit houses.csv --drop=town=z",
        "analyze line.csv --l2=x",
        "loss --predictions 1 --targets 1 --reduction=x",
        "loss --predictions 1 --targets 1 --weights=1,2",
        "loss --predictions 1 --targets=1,2",
    ],
)
def test_an_error_names_the_option_as_it_is_typed(slopewise, command, lang):
    result = slopewise(f"{command} --lang {lang}")
    assert result.status == 2
    assert command.split()[-1].partition("=")[0] in result.err
    assert bool(re.search("[а-я]", result.err)) == (lang == "ru")


def test_a_model_of_arrays_asks_for_its_number_of_columns(slopewise):
    sw.fit([0, 1], [1, 3]).save("model.json")
    assert "1 column in order, but the table has 2" in slopewise("predict model.json line.csv").err


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
@pytest.mark.parametrize("output", [[], ["--json"]])
def test_a_full_disk_is_one_message(output):
    command = [sys.executable, "-m", "slopewise", "fit", "-", *output]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            command, input=b"x,y\n0,1\n1,3\n", stdout=full, stderr=subprocess.PIPE
        )
    assert (result.returncode, result.stderr.count(b"\n")) == (2, 1)
    assert b"Cannot write the output" in result.stderr
