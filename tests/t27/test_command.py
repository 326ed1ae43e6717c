"""`slopewise spec`."""

import json

import pytest
import typer
from typer.testing import CliRunner

from slopewise import t27
from slopewise.cli.spec import spec
from slopewise.errors import InputError

PASSING = "invariant fine : 1 < 2;"
FAILING = 'test "[bold]sum[/]"\n  given x = 1 + 1\n  then x == 3'


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(spec)

    def invoke(*arguments, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.t27").write_text(text, encoding="utf-8")
        return CliRunner().invoke(app, [str(tmp_path), *map(str, arguments)])

    return invoke


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (PASSING, 0),
        (FAILING, 1),
        ("test empty\n  then true", 1),
        ("test prose\n  then all is well", 1),
        ("const A = 1;", 1),
        (f"fn f() {{ g(); }}\n{PASSING}", 1),
        ("const = 1;", 2),
    ],
)
def test_only_passes_are_success(run, text, status):
    assert run("--json", only=text).exit_code == status


def test_a_failure_shows_its_values_and_names_stay_text(run):
    output = run(only=FAILING).output
    for part in ("test [bold]sum[/]", "x = 2", "only.t27:3:8", "2 == 3", "1 failed"):
        assert part in output


def test_one_bad_file_does_not_stop_the_others(run):
    result = run("--lang", "ru", a="const = 1;", b=PASSING)
    assert result.exit_code == 2
    assert "a.t27:1:7" in result.output
    assert result.output.endswith("пройдено: 1, не загружено файлов: 1\n")


def test_json_has_one_object_a_file(run):
    bad, good = json.loads(run("--json", a="const = 1;", b=FAILING).output)
    assert (bad["error"]["line"], bad["error"]["column"], bad["checks"]) == (1, 7, [])
    assert good["path"].endswith("b.t27")
    assert good["error"] is None
    assert [(c["name"], c["kind"], c["verdict"]) for c in good["checks"]] == [
        ("[bold]sum[/]", "test", "fail")
    ]


def test_bad_input_is_left_for_main_to_print(run, tmp_path):
    assert run().exception.key == "t27.file.none_found"
    assert run("--root", tmp_path / "absent", only=PASSING).exception.key == "t27.file.no_root"
    assert isinstance(run(only="const = 1;").exception, InputError)


def test_imports_are_found_under_the_root(run):
    text = "use mae;\ninvariant imported : mae::cost(1.0, 3.0) == 2.0;"
    assert run("--root", t27.SPECS, only=text).exit_code == 0
