"""The workbench's scene, held against the library and the command line."""

import base64
import csv
import gc
import gzip
import io
import json
import runpy
import shlex
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from typer.testing import CliRunner

import slopewise as sw
from slopewise.cli.app import app_for
from slopewise.engine.data import Data
from slopewise.explain import repeat
from slopewise.lab import scenes
from slopewise.lab.workbench import open_file, open_run
from slopewise.lab.workbench.examples import EXAMPLES, SETTINGS, example_csv
from slopewise.lab.workbench.limits import LIMITS
from slopewise.lab.workbench.store import STORE
from slopewise.words import languages

FLATS = example_csv("flats", "en").encode()
NAMES = ["<img src=x onerror=alert(1)>", 'a"; import os', "$(touch x), it's", "--lr", "=1+1"]

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")


def call(state, lang="en", **changes):
    reply = scenes.call("workbench", state | changes, lang)
    return json.loads(json.dumps(reply, allow_nan=False))


def upload(content, name="t.csv", state=None, **reading):
    sent = {"name": name, "content": base64.b64encode(content).decode(), **reading}
    return call(state or {}, _upload=sent, _fresh=True)


def by_command(line):
    result = CliRunner().invoke(app_for([]), [*shlex.split(line)[1:], "--json"])
    return json.loads(result.stdout)


def by_python(code, **names):
    Path("repeat.py").write_text(code, "utf-8")
    return runpy.run_path("repeat.py", names)["run"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"lr": 2e-7, "steps": 40},
        {"lr": "1/3", "scale": "standard", "optimizer": "nesterov", "steps": 5},
        {"loss": "huber", "drop": [1], "l2": 0.1},
        {"loss": "mae", "target": 2, "drop": [7]},
        {"optimizer": "adam", "lr": 1, "schedule": "step", "scale": "whiten", "steps": 30},
        {"batch_size": 64},
        {"batch_size": 16, "lr": 0.01, "scale": "standard", "steps": 7},
        {"schedule": "cosine", "steps": 9},
        {"target": 1},
        {"target": 1, "lr": 0.1, "scale": "standard", "steps": 20, "drop": [3]},
        {"formula": "log(price) = a + b*area_m2^p", "l2": 3, "scale": "whiten", "drop": [2]},
        {"formula": "a + b*$2", "start": "b=5/2", "lr": 1e-5, "steps": 30, "loss": "huber"},
        {"terms": "area_m2^2, $2*built", "drop": [1], "l2": "auto"},
        {"loss": "huber", "delta": "2,5", "l2": 0.1, "penalty": "standard"},
    ],
    ids=str,
)
def test_the_command_and_the_python_lines_repeat_the_run(changes):
    Path("t.csv").write_bytes(FLATS)
    scene = call(upload(FLATS)["state"], **changes)["scene"]
    for again in (by_command(scene["command"]), by_python(scene["python"]).to_dict()):
        assert (again["outcome"], again["steps"]) == (scene["outcome"]["id"], scene["steps"])
        assert (again["loss"], again["r2"]) == (scene["loss"], scene["scores"].get("r2"))


def test_names_stay_text_in_everything_that_is_taken_away():
    rows = [NAMES, *np.random.default_rng(0).normal(size=(9, 5)).round(2)]
    with Path("-it's; $x.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    state = upload(Path(file.name).read_bytes(), file.name)["state"]
    for target, drop in ((1, [2, 3]), (2, [4]), (3, [5]), (4, [1]), (5, [])):
        scene = call(state, target=target, drop=drop, _download="predictions")["scene"]
        kept = [name for n, name in enumerate(NAMES, 1) if n not in (target, *drop)]
        assert list(by_command(scene["command"])["coef"]) == kept
        assert list(by_python(scene["python"]).names) == kept
        heading = next(csv.reader(io.StringIO(scene["download"]["text"])))
        assert heading == [f"predicted_{NAMES[target - 1]}"]


@pytest.mark.parametrize("name", ["body mass (g)", "it's", "цена", "面积", "@x", "a;b", "a\\b"])
def test_the_command_for_windows_has_the_name_in_double_quotes(name):
    Path("t.csv").write_text(f"x,{name}\n1,2\n2,5\n3,7\n", "utf-8")
    line = call(open_file("t.csv", sep=","))["scene"]["windowsCommand"]
    assert line == f'slopewise fit t.csv --target "{name}" --sep ","'
    assert by_command(line)["r2"] == pytest.approx(75 / 76)


@pytest.mark.parametrize("name", [*NAMES[:3], "%PATH%", "a&b", "“; x", "`n", "a\\", "a\x1b", "*"])
def test_windows_gets_no_command_in_which_a_name_could_act(name):
    pd.DataFrame({"x": [1, 2, 3], name: [2, 5, 7]}).to_csv("t.csv", index=False)
    scene = call(open_file("t.csv", sep=","))["scene"]
    assert (bool(scene["command"]), scene["windowsCommand"]) == (True, None)


def test_options_that_only_python_has_get_no_command():
    tuned = {"loss": sw.Huber(2.0), "optimizer": sw.Momentum(0.5), "intercept": False, "lr": 0.1}
    line = "slopewise fit t.csv --loss huber --optimizer momentum --no-intercept --lr 0.1"
    assert repeat.command("t.csv", tuned) == f"{line} --delta 2 --momentum 0.5"
    assert repeat.command("t.csv", {"optimizer": sw.Adam(beta1=0.5)}) is None
    assert repeat.command("t.csv", {"weights": np.ones(3)}) is None
    assert repeat.command(None, {}) is None


def test_the_model_file_and_the_predictions_agree_with_least_squares():
    state = upload(FLATS)["state"]
    Path("m.json").write_text(call(state, _download="model")["scene"]["download"]["text"], "utf-8")
    text = call(state, _download="predictions")["scene"]["download"]["text"]
    frame = pd.get_dummies(pd.read_csv(io.BytesIO(FLATS)), dtype=float)
    full = frame.dropna()
    coef = np.linalg.lstsq(full.drop(columns="price"), full["price"])[0]
    expected = pytest.approx(frame.drop(columns="price").to_numpy() @ coef, nan_ok=True)
    assert pd.read_csv(io.StringIO(text))["predicted_price"].to_numpy() == expected
    assert sw.load("m.json").predict(FLATS) == expected
    assert "diverged" in call(state, lr=0.01, _download="model")["error"]["message"]


@pytest.mark.parametrize(
    ("content", "state", "code"),
    [
        (FLATS, {"lr": 0.01}, "rate_too_high"),
        (FLATS, {"lr": 1e-8}, "crawling"),
        (FLATS, {"lr": 0.1, "scale": "standard", "batch_size": 20}, "noise_floor"),
        (example_csv("twins", "en").encode(), {}, "collinear"),
        (b"g,b,x,y\na,0,1,2\nb,1,2,5\nc,0,3,7\na,0,4,7\nb,1,6,1\nc,0,5,0\n", {}, "collinear"),
        (b"b,g,x,y\n0,a,1,2\n1,b,2,5\n0,c,3,7\n0,a,4,7\n1,b,6,1\n0,c,5,0\n", {}, "collinear"),
        (b"c,x,y\n1,1,2\n1,2,5\n1,3,7\n", {}, "constant_column"),
        (b"x,y\n1,no\n2,no\n3,yes\n4,yes\n", {}, "separable"),
    ],
    ids=range(8),
)
def test_a_remedy_cures_its_finding(content, state, code):
    reply = call(upload(content)["state"], **state)
    [finding] = reply["scene"]["findings"]
    cured = call(reply["state"], **finding["changes"])["scene"]
    assert (finding["code"], cured["outcome"]["id"], cured["findings"]) == (code, "converged", [])


def test_separable_classes_have_no_minimum_to_be_above():
    curve = upload(b"x,y\n1,no\n2,no\n3,yes\n4,yes\n")["scene"]["curve"]
    assert (curve["isExcess"], curve["tolerance"]) == (False, None)
    assert curve["log"][:5] == curve["linear"][:5]


@pytest.mark.parametrize("state", [{}, {"optimizer": "nesterov"}, {"scale": "whiten"}, {"lr": 0.1}])
def test_the_story_says_when_the_slider_is_for_another_optimiser(state):
    scene = call({"table": "deliveries"}, **{"scale": "none"} | state)["scene"]
    is_tuned = scene["used"]["optimizer"] == "nesterov" and "optimizer" not in state
    assert is_tuned == ("marks are for plain descent" in scene["story"]) == (not state)


def test_moving_the_rate_does_not_touch_the_rows():
    state = upload(FLATS)["state"]
    expected = call(state, lr=0.3, scale="standard")
    bench = STORE.find(state["_key"])
    call(state, lr=0.2, scale="standard")
    data = bench.idle[0].source.data
    assert isinstance(data, Data)
    bench.table.matrix[:] = data.X[:] = data.y[:] = np.nan
    assert call(state, lr=0.3, scale="standard") == expected


@pytest.mark.parametrize(
    ("rows", "width", "settings"),
    [
        (100, 1, {"lr": 1e-5}),
        (100, 1, {"lr": 1e-5, "steps": 20_000}),
        (200, 50, {"lr": 1e-5}),
        (8000, 1, {"lr": 1e-5, "steps": 2500, "loss": "huber"}),
        (8000, 1, {"formula": "a*$1 + b*sin($1) + c*cos($1) + d*tanh($1) + f*$1^2"}),
    ],
)
def test_a_fitted_table_holds_no_more_memory_than_is_counted_for_it(rows, width, settings):
    X, text = np.random.default_rng(0).normal(5, 2, (rows, width + 1)), io.BytesIO()
    np.savetxt(text, X.cumsum(axis=1), "%.3f", ",")
    call(upload(text.getvalue())["state"], **settings)  # Loads whatever is loaded only once.
    tracemalloc.start()
    state = upload(text.getvalue())["state"]
    assert "outcome" in call(state, **settings)["scene"]
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held <= STORE.find(state["_key"]).memory


def test_another_view_and_a_download_do_not_descend_again(monkeypatch):
    state = call(upload(FLATS)["state"], lr=0.1, scale="standard")["state"]
    monkeypatch.setitem(LIMITS, "path", 0)
    assert call(state, across=1, up=2, _download="model")["scene"]["download"]
    assert call(state, lr=0.2)["scene"]["refusal"]


def test_a_scene_does_not_depend_on_the_calls_before_it():
    content = example_csv("exams", "en").encode()
    state = upload(content)["state"] | {"steps": 20, "lr": 0.01, "scale": "standard"}
    changes = [{"lr": 0.02}, {"across": 1, "up": 2}, {"scale": "none"}, {"l2": 0.1}, {"lr": 9}]
    for change in [*changes, {"formula": "a*$1 + b"}, {"axis": "linear"}, {"formula": ""}]:
        state |= change
        fresh = state | {"_key": upload(content)["state"]["_key"]}
        assert call(state)["scene"] == call(fresh)["scene"], change


def test_contours_join_models_of_equal_loss():
    frame = pd.read_csv(io.StringIO(example_csv("deliveries", "en")))
    x, y = frame.to_numpy().T
    path = call({"table": "deliveries"}, lr=0.01, across=2, up=1)["scene"]["path"]
    assert path["optimum"] == pytest.approx(np.polyfit(x, y, 1)[::-1])
    assert path["points"][1] == pytest.approx([0.02 * y.mean(), 0.02 * (x * y).mean()])
    assert len(path["contours"]) > 8
    for line in path["contours"]:
        losses = [np.mean((w * x + b - y) ** 2) for b, w in line]
        assert np.ptp(losses) < 0.03 * np.mean(losses)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "picture"),
        (b"", "empty"),
        (b"name,town\nAda,Oslo\nBo,Rome\nCy,Bern\n", "No column holds numbers"),
        (b"x,y\n" + b"1,2\n" * 2500, "more than 10,000 bytes"),
        (gzip.compress(b"x,y\n" + b"1,2\n" * 2500), "more than 10,000 bytes"),
        (b"x,y\n" + b"1,2\n" * 1001, "more than 2,000 cells"),
        (b"1," * 1000 + b"1\n", "more than 1,000 columns"),
    ],
    ids=range(7),
)
def test_a_bad_table_is_refused_with_its_cause_and_the_last_one_stays(content, cause, monkeypatch):
    monkeypatch.setitem(LIMITS, "upload", 10_000)
    monkeypatch.setitem(LIMITS, "cells", 2000)
    before = upload(FLATS)
    assert cause in upload(content, state=before["state"])["error"]["message"]
    assert call(before["state"]) == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"y\n1\n2\n", "no column to predict “y” from"),
        (b"x,y\n1e120,1e-120\n-2e120,3e-120\n", "“x” and “y” differ by a factor of over 1e120"),
    ],
    ids=range(2),
)
def test_a_table_that_cannot_be_fitted_is_kept_and_described(content, cause):
    scene = call(upload(content)["state"])["scene"]
    assert (cause in scene["refusal"], scene["names"][-1]) == (True, "y")


def test_a_bad_setting_costs_none_of_the_others():
    reply = call({}, target=99, lr="0.0.1", steps="5,000", optimizer="adam")
    settings = [reply["state"][name] for name in ("target", "lr", "steps", "optimizer")]
    assert settings == [0, "0.0.1", 5000, "adam"]
    assert list(reply["scene"]["faults"]) == ["lr"]
    assert [each.partition(":")[0] for each in reply["scene"]["ignored"]] == ["target"]


def test_a_constant_last_column_is_passed_over_with_a_reason():
    scene = upload(b"x,y,year\n1,2,2024\n2,5,2024\n4,7,2024\n")["scene"]
    assert scene["notes"] == ["“year” is the same in every row, so the target is “y”."]
    assert "--target y" in scene["command"]


@pytest.mark.parametrize("name", ["sales.2024.q1.csv", "sales.2024.q1.csv.gz"])
def test_a_download_keeps_the_dots_in_its_tables_name(name):
    scene = call(upload(FLATS, name)["state"], _download="predictions")["scene"]
    assert scene["download"]["name"] == "sales.2024.q1-predictions.csv"


def test_a_small_file_of_very_many_cells_is_refused(monkeypatch):
    monkeypatch.setitem(LIMITS, "upload", 100_000)
    monkeypatch.setitem(LIMITS, "cells", 2000)
    content = pd.DataFrame({"x": np.zeros(2_000_000), "y": 1.0}).to_parquet()
    assert "more than 2,000 cells" in upload(content)["error"]["message"]


def test_a_run_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setitem(LIMITS, "seconds", 0)
    assert "stopped after 0 seconds" in call({}, optimizer="adam", lr=1)["scene"]["refusal"]


def test_a_column_with_a_stray_word_is_left_out_and_explained():
    rows = "".join(f"{n},{'oops' if n == 3 else n * n},{n % 4},t{n}\n" for n in range(12))
    scene = upload(f"a,b,y,note\n{rows}".encode())["scene"]
    assert scene["command"] == "slopewise fit t.csv --target y --drop b"
    assert scene["notes"][0].startswith("Line 5, column “b”: “oops” is not a number")
    assert "as asked" not in json.dumps(scene)


def test_the_settings_for_gaps_and_categories_are_those_of_the_command():
    rows = "".join(f"{n % 3},{'n.d.' if n == 3 else n * n},{n % 7}\n" for n in range(30))
    Path("t.csv").write_text(f"deck,b,y\n{rows}")
    scene = call(open_file("t.csv"))["state"]
    scene = call(scene, missing="n.d.", categories="deck")["scene"]
    again = by_command(scene["command"])
    assert (list(again["coef"]), again["loss"]) == (["deck=1", "deck=2", "b"], scene["loss"])
    assert (scene["notes"], scene["ledger"]["rows"]) == ([], "29 rows used, 1 dropped")
    assert scene["ledger"]["notes"][0].endswith("It is line 5.")
    assert list(call({}, categories="nothing")["scene"]["faults"]) == ["categories"]


def test_typed_columns_go_into_a_link_by_number_and_so_suit_any_language():
    reply = call({}, terms="log(area_m2), `built`^2")
    assert reply["state"]["terms"] == "log($2), `$3`^2"
    russian = call(reply["state"], "ru")["scene"]
    assert russian["texts"]["terms"] == "log({1}), `{2}`^2".format(*russian["names"])
    assert russian["loss"] == pytest.approx(reply["scene"]["loss"])


def test_the_picture_of_the_coefficients_has_the_intervals_of_statsmodels():
    frame = pd.read_csv(io.StringIO(example_csv("exams", "en")))
    X = frame.drop(columns="result")
    theirs = sm.Logit(frame["result"] == "pass", sm.add_constant(X)).fit(disp=False)
    expected = pd.concat([theirs.params, theirs.conf_int()], axis=1)[1:].mul(X.std(ddof=0), axis=0)
    scene = call({"table": "exams"})["scene"]
    assert [row[0] for row in scene["effects"]["rows"]] == list(X)
    assert [row[1:] for row in scene["effects"]["rows"]] == pytest.approx(expected.to_numpy(), 1e-4)
    run = sw.fit(frame, loss="logistic")
    assert scene["scores"]["held_out_accuracy"] == run.held_out["accuracy"]


def test_a_formula_is_drawn_as_the_curve_that_scipy_finds():
    def cooling(minutes, c, a, k):
        return c + a * np.exp(-k * minutes)

    x, y = pd.read_csv(io.StringIO(example_csv("tea", "en"))).to_numpy().T
    theirs, _ = curve_fit(cooling, x, y, [20, 70, 0.05])
    for lang in languages():
        scene = call({"table": "tea"}, lang, **SETTINGS["tea"])["scene"]
        across, up = np.transpose(scene["fit"]["guide"])
        assert up == pytest.approx(cooling(across, *theirs), rel=1e-6)
        assert scene["fit"]["points"] == pytest.approx(np.column_stack([x, y]))
    assert scene["scores"]["r2"] > 0.99 > 0.85 > call({"table": "tea"})["scene"]["scores"]["r2"]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("__import__('pathlib').Path('made').touch()", "▶"),
        ("celsius = a*minuts", "a value in “Starting values”"),
        ("a*(minutes", "never closed"),
        ("a*minutes + 9**9**9", "9**9**9"),
        ("(" * 900 + "a*minutes" + ")" * 900, "too long"),
        ("a" * 2001, "2,000"),
    ],
    ids=range(6),
)
def test_a_bad_formula_stays_text_and_gets_a_message_beside_it(formula, cause):
    scene = call({"table": "tea"}, formula=formula)["scene"]
    assert (cause in scene["faults"]["formula"], scene["texts"]["formula"]) == (True, formula)
    assert list(Path().iterdir()) == []


def test_several_classes_are_counted_as_scikit_learn_counts_them():
    frame = pd.read_csv(io.StringIO(example_csv("fruit", "en")))
    X, y = frame.drop(columns="fruit"), frame["fruit"]
    theirs = LogisticRegression(C=np.inf, tol=1e-10, max_iter=10_000).fit(X, y)
    scene = call({"table": "fruit"}, _download="predictions")["scene"]
    assert scene["confusion"]["counts"] == confusion_matrix(y, theirs.predict(X)).tolist()
    chances = pd.read_csv(io.StringIO(scene["download"]["text"])).to_numpy()
    assert chances == pytest.approx(theirs.predict_proba(X), abs=1e-4)


def curved():
    x, noise = np.linspace(0, 9, 80), np.random.default_rng(0).normal(size=80)
    return pd.DataFrame({"my x": x, "y": x**2 + noise}).to_csv(index=False).encode()


def coded():
    x, noise = np.arange(80.0), np.random.default_rng(0).normal(size=80)
    return (
        pd.DataFrame({"x": np.where(x % 20, x, -999), "y": x + noise}).to_csv(index=False).encode()
    )


def wide():
    cells = np.random.default_rng(0).normal(size=(40, 26))
    cells[:, -1] += cells[:, :-1].sum(axis=1) / 2
    return pd.DataFrame(cells.round(3)).add_prefix("c").to_csv(index=False).encode()


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (example_csv("deliveries", "en").encode(), "influential_rows"),
        (curved(), "curved_residuals"),
        (coded(), "missing_code"),
        (wide(), "overfit"),
    ],
    ids=range(4),
)
def test_a_finding_about_the_model_or_the_table_has_a_remedy_that_can_be_repeated(content, code):
    Path("t.csv").write_bytes(content)
    reply = upload(content)
    [finding] = [each for each in reply["scene"]["findings"] if each["code"] == code]
    cured = call(reply["state"], **finding["changes"])["scene"]
    assert code not in [each["code"] for each in cured["findings"]]
    assert by_command(cured["command"])["loss"] == cured["loss"] != reply["scene"]["loss"]


def test_a_file_opens_with_its_path_and_its_reading_in_the_command():
    Path("my table.csv").write_text("x;y\n1,234;1\n2,345;2\n3,111;4\n")
    scene = call(open_file("my table.csv", decimal=","))["scene"]
    assert scene["command"] == "slopewise fit 'my table.csv' --target y --decimal ,"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"features": ["district", "built"], "drop": "district=suburb", "l2": 0.5},
        {"loss": sw.Huber(9.0), "optimizer": sw.Momentum(0.5), "lr": 1e-7, "steps": 9},
        {"weights": "area_m2", "intercept": False, "start": [1, 2, 3], "lr": 1e-8},
        {"formula": "log(price) = a + b*area_m2^p", "start": {"p": 0.5}},
        {"formula": "price = a*area_m2", "weights": "built", "lr": 1e-5, "steps": 9},
        {"target": "district", "l2": 0.1, "penalty": "standard"},
        {"features": ["area_m2", "log(built)"], "l2": "auto"},
        {"batch_size": 32, "epochs": 2, "seed": 5, "schedule": sw.StepDecay(3, 0.5)},
    ],
    ids=range(9),
)
def test_a_run_opens_as_it_was(options):
    Path("t.csv").write_bytes(FLATS)
    run = sw.fit("t.csv", **options)
    scene = call(open_run(run), _download="model")["scene"]
    assert (scene["steps"], scene["loss"]) == (run.steps, pytest.approx(run.loss, rel=1e-12))
    assert by_python(scene["python"]).loss == pytest.approx(run.loss, rel=1e-12)
    Path("m.json").write_text(scene["download"]["text"], "utf-8")
    assert sw.load("m.json").predict(FLATS) == pytest.approx(run.predict(FLATS), nan_ok=True)


def test_a_run_on_arrays_opens_as_it_was(table):
    X, y = table(classes=True)
    run = sw.fit(X, np.where(y, "yes", "no"), "logistic", weights=np.arange(60), drop="x1")
    scene = call(open_run(run))["scene"]
    assert (scene["loss"], scene["command"]) == (pytest.approx(run.loss), None)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_the_same_in_every_language(name):
    shown = [call({"table": name}, lang, _download="table")["scene"] for lang in languages()]
    for scene in shown:
        assert scene["loss"] == pytest.approx(shown[0]["loss"])
        Path(scene["download"]["name"]).write_text(scene["download"]["text"], "utf-8")
        assert by_python(scene["python"]).loss == scene["loss"]


def test_the_pages_suggestions_are_true():
    assert call({}, lr=0.01)["scene"]["outcome"]["id"] == "diverged"
    mse, huber = (call({"table": "deliveries"}, loss=loss)["scene"] for loss in ("mse", "huber"))
    assert huber["findings"] == []
    assert huber["scores"]["r2"] < mse["scores"]["r2"]
    assert sum(miss > 10 for _, miss in huber["residuals"]["points"]) == 4


CELLS = st.sampled_from(["0", "1", "2.5", "-7", "1e9", "1e-30", "3e120", "a", "b", "", '"'])
COLUMNS = st.lists(CELLS, min_size=1, max_size=3).map(lambda cells: (cells * 6)[:6])
CHANGES = {
    "loss": ["mae", "huber", "logistic", "softmax", "x.t27"],
    "optimizer": ["momentum", "adam"],
    "scale": ["none", "standard", "whiten"],
    "lr": [1e-300, 0.01, 3, 1e300],
    "terms": ["$1^2", "log($1), $9", "`", "$1", 3],
    "formula": ["a*$1", "$2 = a*exp(k*$1)", "log($1) = a/($2 - b)", "sqrt(-a*a - 1)*$1", "a", "="],
    "start": ["a=1e300", "a"],
    "missing": ["0", "a, b"],
    "categories": ["$1", "?"],
    "l2": ["auto", 1e-300, 1e-20, 0.1, 1e20, 1e300],
    "batch_size": [2],
    "target": [1, 2, 9],
    "drop": [[1], [2, 4], "1,2", [None]],
    "across": [1, 9],
    "up": [2],
    "_download": ["model", "predictions", "table", []],
}


@given(
    st.lists(COLUMNS, max_size=3),
    st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in CHANGES.items()}),
)
def test_any_table_and_settings_get_a_finite_scene_or_a_message(columns, changes):
    rows = zip(*columns, "314159", strict=True)
    reply = upload("\n".join(map(",".join, rows)).encode())
    reply = call(reply["state"], steps=20, **changes) if "state" in reply else reply
    assert "scene" in reply or reply["error"]["message"]


JUNK = st.none() | st.integers() | st.text(max_size=4) | st.lists(st.none(), max_size=1)
PARTS = ["name", "content", "sep", "decimal", "header", "encoding", "sheet"]


@given(st.binary(max_size=30) | st.just(FLATS), st.dictionaries(st.sampled_from(PARTS), JUNK))
def test_any_upload_gets_a_scene_or_a_message(content, junk):
    reply = call({}, _upload={"content": base64.b64encode(content).decode()} | junk)
    assert "scene" in reply or reply["error"]["message"]
