"""A file read in chunks gives what it gives when read whole: the fit, the notes and the errors."""

import errno
import gzip
import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import warnings
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import slopewise as sw
from slopewise.engine import chunked_data, progress
from slopewise.errors import InputError
from slopewise.tables import chunks
from slopewise.tables.read import delimited, parquet, source
from slopewise.words import say

ROWS = 1500


@contextmanager
def in_chunks(chunk=5000):
    with (
        patch.object(source, "STREAM_FROM", 0),
        patch.object(chunks, "IN_MEMORY", 1),
        patch.object(parquet, "CHUNK_CELLS", 1),
        patch.multiple(delimited, HEAD=1, CHUNK=chunk, POLARS_FROM=0),
    ):
        yield


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x, city = random.normal(size=ROWS), random.choice(["Omsk", "Tver"], ROWS)
    time = 1.7e9 + np.sort(random.uniform(0, 100, ROWS))
    y = 2 * x + (time - 1.7e9) / 50 + (city == "Tver") + random.logistic(size=ROWS)
    weight = random.uniform(0, 1, ROWS) * np.arange(ROWS) * (np.arange(ROWS) > 200)
    return pd.DataFrame({"x": x, "time": time, "city": city, "w": weight, "up": y > 1, "y": y})


@pytest.fixture
def path(frame, tmp_path):
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def streamed(*arguments, **options):
    with in_chunks():
        return sw.fit(*arguments, **options)


def assert_same(run, expected):
    assert isinstance(run.source.data, chunked_data.ChunkedData)
    assert (run.names, run.outcome) == (expected.names, expected.outcome)
    assert_allclose(run.path[-1], expected.path[-1], rtol=1e-9)
    assert_allclose(run.loss, expected.loss, rtol=1e-9)
    # Away from the optimum, R² feels the last bit of an intercept of 3e7.
    assert_allclose(run.r2 or run.accuracy, expected.r2 or expected.accuracy, rtol=1e-7)
    assert counts(run) == counts(expected)


def counts(run):
    told = run.source.to_dict()
    return told | {"notes": [n for n in told["notes"] if n["code"] not in ("parts", "encoding")]}


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l2": 0.1, "intercept": False},
        {"drop": "city=Tver"},
        {"loss": "huber"},
        {"loss": "mae"},
        {"loss": "logistic", "target": "up"},
        {"loss": "huber", "lr": 0.5, "steps": 5, "scale": "standard"},
    ],
    ids=str,
)
def test_chunks_give_the_same_fit(path, options, weights):
    options = options | {"features": ["x", "time", "city"], "weights": weights}
    assert_same(streamed(path, **options), sw.fit(path, **options))


def test_a_column_of_timestamps_keeps_its_digits(frame, path):
    centred = np.c_[frame.x, frame.time - 1.7e9, np.ones(ROWS)]
    with in_chunks():
        optimum = sw.analyze(path, features=["x", "time"]).optimum
    assert_allclose(optimum.coef, np.linalg.lstsq(centred, frame.y)[0][:2], rtol=1e-12)


def test_nearly_collinear_columns_are_refined_by_more_passes(frame, path):
    frame.assign(w=frame.x + 1e-6 * np.sin(np.arange(ROWS))).to_csv(path, index=False)
    assert_same(streamed(path), sw.fit(path))


@pytest.mark.parametrize("loss", ["mse", "huber"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_the_text_is_parsed_once_though_a_category_comes_last(frame, path, loss, is_sorted):
    if is_sorted:  # The first chunks then have a single city.
        frame.sort_values("city").to_csv(path, index=False)
    path.write_text(path.read_text() + "1,1.7e9,Anapa,1,True,2\n2,1.7e9,TVER,1,False,4\n")
    sizes = []

    @contextmanager
    def watcher(name, total):
        yield sizes.append if name == "read" else lambda amount=1: None

    with progress.watching(watcher):
        run = streamed(path, loss=loss)
        run.to_dict()
    assert_same(run, sw.fit(path, loss=loss))
    assert 1 <= sum(sizes) / path.stat().st_size < 1.2  # The first chunk is looked at twice.


HEAD = "".join(f"{n % 7},{'ab'[n % 2]},{n * n % 11}\n" for n in range(60))
CELLS = [
    "1",
    "2",
    "2.5",
    "",
    "NA",
    "-",
    "a",
    "A",
    "b",
    "c",
    "inf",
    "true",
    "Total",
    "é",
    "1.2.2024",
]


@st.composite
def changing_files(draw):
    """Each stretch of rows has cells of its own, so the first chunks mislead."""
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        choices = [draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=2)) for _ in "uv"]
        for n in range(draw(st.sampled_from([1, 2, 30, 100]))):
            lines.append(",".join([*(c[n % len(c)] for c in choices), str(n % 5)]) + "\n")
    head = draw(st.sampled_from([HEAD, ",,1\n" * 40]))
    return "u,v,y\n" + head + "".join(lines) + draw(st.sampled_from(["", "\n,,\n", "9,Total,9"]))


def outcome(path, **options):
    try:
        with warnings.catch_warnings(action="ignore"):
            run = sw.fit(path, header=True, **options)
    except InputError as error:
        return str(error), 0
    return (run.source.describe("en"), run.model.encoding, run.source.to_dict()), run.path[-1]


@given(
    changing_files(),
    st.sampled_from([{}, {"weights": "u"}, {"target": "v", "loss": "logistic", "l2": 1}]),
)
def test_late_cells_count_just_as_early_ones(tmp_path_factory, content, options):
    path = tmp_path_factory.getbasetemp() / "changing.csv"
    path.write_text(content, "utf-8")
    with patch.multiple(delimited, HEAD=1, CHUNK=100):
        told, params = outcome(path, **options)
    with in_chunks(100):
        told_in_chunks, params_in_chunks = outcome(path, **options)
    assert told_in_chunks == told
    assert_allclose(params_in_chunks, params, atol=1e-8)


@pytest.mark.parametrize("fit", [sw.fit, streamed])
def test_a_word_with_a_rare_gap_is_constant_and_costs_no_row(fit, frame, path):
    frame["city"] = ["Omsk"] * (ROWS - 1) + [None]
    frame.loc[::2, "x"] = None
    frame[["city", "x", "y"]].to_csv(path, index=False)
    told = fit(path).to_dict()
    assert (told["rows_used"], [*told["coef"]]) == (ROWS // 2, ["x"])
    assert ["city"] in [n["columns"] for n in told["notes"] if n["code"] == "left_out.constant"]


@pytest.mark.parametrize("features", [["city"], ["x", "city"]])
def test_a_file_may_be_sorted_by_its_categories(frame, path, features):
    frame.loc[::3, "city"] = None
    frame.sort_values("city", ascending=False).to_csv(path, index=False)
    assert_same(streamed(path, features=features), sw.fit(path, features=features))


def test_a_late_category_gets_a_feature_and_a_late_stray_is_named(path):
    clean = path.read_text()
    path.write_text(clean + "1,1.7e9,Anapa,1,True,2\n")
    assert streamed(path).names[2:4] == ("city=Omsk", "city=Tver")
    path.write_text(clean + "one,1.7e9,Omsk,1,True,2\n")
    with pytest.raises(InputError, match=f"Line {ROWS + 2}, column “x”: “one”"):
        streamed(path)


@pytest.mark.parametrize("fit", [sw.fit, streamed])
@pytest.mark.parametrize("weights", [None, "x"])
def test_a_number_too_large_to_square_is_named(fit, weights, path):
    path.write_text(path.read_text() + "1e308,1.7e9,Omsk,1,True,2\n")
    with pytest.raises(InputError, match=f"Line {ROWS + 2}, column “x”: .*too large"):
        fit(path, weights=weights)


@pytest.mark.parametrize("fit", [sw.fit, streamed])
def test_totals_are_known_under_thousands_of_names(fit, path):
    path.write_text(
        "id,x,y\n" + "".join(f"n{n},{n},{n + 1}\n" for n in range(6000)) + "Total,17997000,18003000"
    )
    assert_allclose(fit(path).path[-1], [1, 1])


def test_rows_that_are_not_data_are_known_in_any_chunk(path):
    rows = [f"n{n},{n},{n + 1}\n" for n in range(9000)]
    rows[7000:7000] = [f"Subtotal,{sum(range(7000))},{sum(range(7001))}\n", "id,x,y\n"]
    sums = f"all,{sum(range(9000))},{sum(range(9001))}\n"
    path.write_text("".join(["id,x,y\n", *rows, sums, "Source: a survey\n"]))
    run = streamed(path)
    assert run.source.describe("en") == sw.fit(path).source.describe("en")
    assert_allclose(run.path[-1], [1, 1])
    skipped = {note.code: note.lines for note in run.source.notes if note.lines}
    assert skipped == {"totals": (7002, 9004), "repeated_header": (7003,), "remarks": (9005,)}


@pytest.mark.parametrize("form", ["parquet", "gzip", "packed parquet", "utf-16", "stdin"])
def test_other_forms_stream_too(form, frame, path, monkeypatch):
    expected, content = sw.fit(path), path.read_bytes()
    content = frame.to_parquet(row_group_size=400) if "parquet" in form else content
    content = gzip.compress(content) if form in ("gzip", "packed parquet") else content
    path.write_bytes(content.decode().encode(form) if form == "utf-16" else content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    with in_chunks(), patch.object(parquet, "IN_MEMORY", 1):
        run = sw.fit("-" if form == "stdin" else path)
        assert_same(run, expected)
        assert_allclose(run.source.data.in_memory.y, frame.y)  # A second pass.


@pytest.fixture
def folder(frame, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    frame[:500].to_csv(folder / "part-2.csv", index=False)
    frame[:0].to_csv(folder / "part-3.csv", index=False)
    frame[500:900].iloc[:, ::-1].to_csv(folder / "part-9.csv.gz", index=False)
    frame[900:].to_parquet(folder / "part-10.parquet", index=False)
    (folder / "_SUCCESS").touch()
    return folder


def test_a_folder_is_one_table(folder, frame):
    run, expected = sw.fit(folder), sw.fit(frame)
    assert_same(run, expected)
    assert "“part-9.csv.gz” and “part-10.parquet”" in run.explain()
    assert_allclose(run.predict(folder), expected.predict(frame), atol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,time,town,w,up,y\n1,2,a,1,True,2\n", "“part-5.csv”.*“part-2.csv”.*“city” and “town”"),
        ("x,time,city,w,up,y\n1,2,a,1,True,2\n1,2,a,1,True,b\n", "“part-5.csv”: Line 3.*“b”"),
        (
            "x,time,city,w,up,y\n" + "1,2,a,1,True,2\n" * 3 + "1,2",
            "“part-5.csv”.*cut short.*line 5",
        ),
        ("", "“part-5.csv”.*empty"),
    ],
)
def test_a_bad_part_is_named(folder, content, message):
    (folder / "part-5.csv").write_text(content)
    with pytest.raises(InputError, match=message) as caught:
        sw.fit(folder)
    assert all("part-5.csv" in caught.value.explain(lang) for lang in ("zh", "ru"))


def test_a_folder_without_tables_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no CSV"):
        sw.fit(tmp_path)


def test_batches_are_drawn_from_the_whole_table_or_refused(path, monkeypatch):
    options = {"lr": 0.01, "batch_size": 32, "epochs": 2, "scale": "standard", "weights": "w"}
    assert_allclose(streamed(path, **options).path, sw.fit(path, **options).path, rtol=1e-9)
    monkeypatch.setattr(chunked_data, "MOST_GATHERED", 1000)
    with pytest.raises(InputError, match="over the limit of 1,000"):
        streamed(path, **options)


@pytest.mark.parametrize("loss", ["mse", "huber"])
def test_a_streamed_run_can_be_pickled_and_drawn(path, loss):
    options = {"features": ["x"], "loss": loss}
    with in_chunks(30_000):
        figure = pickle.loads(pickle.dumps(sw.fit(path, **options))).plot()
    drawn = (
        f.axes[0].collections[0].get_offsets() for f in (figure, sw.fit(path, **options).plot())
    )
    assert_allclose(*drawn)


def test_a_file_that_has_changed_is_not_read_again(path):
    run = streamed(path)
    path.write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="has changed"):
        run.plot()


def test_predict_prints_everything_or_nothing(run_cli, path, tmp_path):
    sw.fit(path).save(model := tmp_path / "model.json")
    _, whole, _ = run_cli("predict", model, path)
    with in_chunks():
        status, chunks, _ = run_cli("predict", model, path)
        assert_allclose(
            *(np.loadtxt(io.StringIO(out), skiprows=1) for out in (chunks, whole)), 0, 1e-7
        )
        path.write_text(path.read_text() + "1,1.7e9,Omsk,1,True,2,3\n")
        late, out, message = run_cli("predict", model, path)
    assert (status, late, out) == (0, 2, "")
    assert "has 7 cells" in message


def test_a_forked_child_does_not_wait_for_the_threads_of_polars(frame, path):
    expected = streamed(path).coef
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_allclose(pool.apply_async(streamed, [path]).get(30).coef, expected, rtol=1e-9)
        with pytest.raises(InputError, match="spawn"):
            pool.apply_async(sw.fit, [frame.to_parquet()]).get(30)


FORCED = """
import resource, sys
from slopewise import cli
from slopewise.tables import chunks
from slopewise.tables.read import delimited, source
source.STREAM_FROM, chunks.IN_MEMORY, delimited.CHUNK = 0, 1, 10_000
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop()),) * 2)
cli.main()
"""


@pytest.fixture
def process(tmp_path):
    """Start a fit that would replace a model, and check afterwards that it has left no trace."""
    (place := tmp_path / "place").mkdir()
    (model := place / "model.json").write_text("earlier")

    def start(file, room):
        arguments = ["fit", file, "--loss", "huber", "--save", model, room]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            [sys.executable, "-B", "-c", FORCED, *map(str, arguments)],
            env=os.environ | {"TMPDIR": str(place)},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            **pipes,
        )

    yield start
    assert (list(place.iterdir()), model.read_text()) == ([model], "earlier")


def test_a_full_disk_is_named(process, tmp_path):
    (path := tmp_path / "long.csv").write_text("x,y\n" + "1,2\n3,5\n4,4\n" * 20_000)
    fit = process(path, room=10_000)
    out, message = fit.communicate()
    assert (fit.returncode, out) == (2, b"")
    assert message.decode().startswith("Cannot write a temporary file in")
    assert os.strerror(errno.EFBIG) in message.decode()
    assert message.count(b"\n") == 1


def test_ctrl_c_leaves_nothing_behind(process):
    fit = process("-", room=10**9)
    fit.stdin.write(b"x,y\n" + b"1,2\n" * 1_000_000)  # This returns once most has been stored.
    fit.send_signal(signal.SIGINT)
    out, message = fit.communicate()
    assert (fit.returncode, out) == (130, b"")
    assert message.decode().strip() == say("large.interrupted")
