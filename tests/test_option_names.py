"""A sentence names an option as its reader gives it: in Python, in a command or on a page."""

import base64
import inspect
import re

import pytest
import typer

import slopewise as sw
from slopewise import words
from slopewise.api.inputs import Reading
from slopewise.cli.app import app_for
from slopewise.lab import scenes
from slopewise.lab.workbench import open_run

CLASSES = "x,sold\n1,won\n2,lost\n3,won\n4,lost\n5,lost\n6,won\n"
STRAY = "a,x,y\n2,1,2\n1,2,3\n7,3,5\n3,4o,4\n5,5,7\n4,6,9\n"
AMBIGUOUS = "x;y\n1.234;1\n2.345;2\n3.456;4\n"
#: The topics whose sentences only the command can show.
COMMAND_ONLY = {"cli", "help", "site", "lab"}


@pytest.fixture
def table(tmp_path):
    def written(text):
        (path := tmp_path / "t.csv").write_text(text)
        return str(path)

    return written


def workbench(text, lang, **state):
    upload = {"name": "t.csv", "content": base64.b64encode(text.encode()).decode()}
    return str(scenes.call("workbench", {"_upload": upload, **state}, lang))


@pytest.mark.parametrize("lang", words.languages())
@pytest.mark.parametrize(
    ("text", "keyword", "flag", "controls"),
    [
        (CLASSES, "loss='logistic'", "--loss logistic", ["loss_menu", "names.loss.logistic"]),
        (CLASSES, "target=", "--target", ["target"]),
        (STRAY, "drop=", "--drop", ["features"]),
        (AMBIGUOUS, "decimal=','", "--decimal ,", []),
    ],
)
def test_a_refusal_names_what_its_reader_has(table, run_cli, lang, text, keyword, flag, controls):
    typed = "".join(run_cli("fit", table(text), "--loss", "mse", "--lang", lang)[1:])
    with pytest.raises(sw.InputError) as caught:
        sw.fit(table(text), loss="mse")
    called = caught.value.explain(lang)
    assert flag in typed
    assert keyword in called
    assert "--" not in called
    assert "=" not in typed

    label = " → ".join(words.say(f"lab_workbench.figure.{key}", lang) for key in controls)
    named = words.say("language.quoted", lang, text=label) if controls else flag
    assert named in workbench(text, lang, loss="mse")


def test_a_note_does_too(table, run_cli):
    path = table("1,2\n2,3\n3,5\n")
    run = sw.fit(path)
    assert "give --header." in run_cli("fit", path).out
    assert "give header=True." in run.explain()
    assert "give header=True." in str(scenes.call("workbench", open_run(run))["scene"]["ledger"])


@pytest.mark.parametrize("lang", words.languages())
def test_shared_sentences_name_only_real_options_and_leave_the_spelling_open(lang):
    paths = [path for path in (words.FOLDER / lang).iterdir() if path.stem not in COMMAND_ONLY]
    text = "".join(path.read_text("utf-8") for path in paths)
    assert re.findall(r"(?<!\{)--[a-z]+", text) == []

    named = set(re.findall(r"\{--(\w+)", text))
    calls = [
        inspect.signature(each).parameters for each in (sw.fit, sw.load_loss, sw.Model.predict)
    ]
    commands = typer.main.get_command(app_for([])).commands
    flags = {each.name for name in ("fit", "spec", "predict") for each in commands[name].params}
    assert {"sep", "root"} <= named <= flags & set(Reading.__annotations__).union(*calls)
