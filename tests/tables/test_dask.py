"""Dask collections give the fit of the same rows in memory, and stay on their workers."""

import os
import signal
from contextlib import contextmanager

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import slopewise as sw
from slopewise.engine import progress
from slopewise.errors import InputError

ROWS = 9000  # Enough for the curvature to be measured on a sample.
random = np.random.default_rng(0)
X = np.c_[random.normal(size=ROWS), 1.7e9 + np.sort(random.uniform(0, 100, ROWS))]
Y = 2 * X[:, 0] + (X[:, 1] - 1.7e9) / 50 + random.logistic(size=ROWS)
W = np.arange(ROWS) * (np.arange(ROWS) > 3000.0)
FRAME = pd.DataFrame({"x": X[:, 0], "time": X[:, 1], "city": ["Omsk", "Tver"] * 4500, "y": Y})
FRAME.loc[ROWS - 3 :, "city"], FRAME.loc[5, "x"] = "Anapa", np.nan


def chunked(values, rows=2000):
    return da.from_array(values, (rows, 1)[: values.ndim])


def counts(run):
    """A partition has no line numbers of the whole table."""
    told = run.source.to_dict()
    return told | {
        "notes": [(n["code"], n.get("rows")) for n in told["notes"] if n["code"] != "parts"]
    }


def assert_same(run, expected):
    assert (run.names, run.outcome) == (expected.names, expected.outcome)
    assert (run.source.classes, counts(run)) == (expected.source.classes, counts(expected))
    assert_allclose([*run.path[-1], run.loss], [*expected.path[-1], expected.loss], rtol=1e-9)


@pytest.mark.parametrize("weights", [None, W])
@pytest.mark.parametrize("loss", ["mse", "huber", "logistic"])
def test_arrays_however_they_are_chunked(loss, weights):
    y = np.where(np.sort(Y) > 1, "yes", "no") if loss == "logistic" else Y
    options = {"loss": loss, "weights": weights, "l2": 0.01}
    assert_same(sw.fit(chunked(X, 900), chunked(y, 4000), **options), sw.fit(X, y, **options))


def test_frames_with_columns_beside_them_and_empty_partitions():
    frame = dd.from_pandas(FRAME.assign(w=W + 1), 5)
    frame, expected = frame[frame.w > 4001], FRAME.assign(w=W + 1)[4001:]
    for table in ("x", "time", "city"), ("x",):
        runs = [sw.fit(f[list(table)], f.y, weights=f.w) for f in (frame, expected)]
        assert_same(*runs)
        assert_allclose(runs[0].predict(frame), runs[1].predict(expected), atol=1e-6)
    unknown_lengths = frame[["x", "time"]].values
    run = sw.fit(unknown_lengths, frame.y)
    assert_allclose(run.coef, sw.fit(X[4001:], Y[4001:]).coef, rtol=1e-9)
    assert_allclose(run.predict(chunked(X)), run.predict(X), atol=1e-6)


@pytest.mark.parametrize("made_by", ["shuffle", "sort", "parquet"])
def test_columns_of_one_frame_keep_their_rows_together(made_by, tmp_path):
    wide = FRAME.assign(**{f"k{n}": np.arange(ROWS) % 50 for n in range(8)})
    frame = dd.from_pandas(wide, 8)
    if made_by == "parquet":  # Dask joins partitions, the more so the fewer columns are read.
        frame.to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    else:
        frame = frame.shuffle("k0") if made_by == "shuffle" else frame.sort_values("k0")
    features = ["x", "time", "city"]
    assert_same(sw.fit(frame[features], frame.y), sw.fit(wide[features], wide.y))


def test_arrays_that_would_be_shuffled_apart_are_refused():
    frame = dd.from_pandas(FRAME.dropna().assign(k=lambda f: f.index % 50), 8).shuffle("k")
    for y in frame.y, frame.y.values:
        with pytest.raises(InputError, match="persist"):
            sw.fit(frame[["x", "time"]].values, y)
    frame, expected = frame.persist(), sw.fit(FRAME[["x", "time", "y"]])
    assert_allclose(sw.fit(frame[["x", "time"]].values, frame.y).coef, expected.coef, rtol=1e-9)


@pytest.mark.parametrize("made_by", ["shuffle", "merge"])
def test_a_reordered_frame_with_an_array_of_targets_is_refused(made_by):
    frame = dd.from_pandas(FRAME.dropna().assign(k=lambda f: f.index % 50), 8)
    keys = dd.from_pandas(pd.DataFrame({"k": range(50)}), 8)
    frame = frame.shuffle("k") if made_by == "shuffle" else frame.merge(keys, on="k")
    with pytest.raises(InputError, match="persist"):
        sw.fit(frame[["x", "time"]], frame.y.values)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((chunked(X), Y[1:]), {}, "one target for each row"),
        ((chunked(FRAME.x.to_numpy()), Y), {}, "partition 0 .*Row 5 .*NaN"),
        ((chunked(X), Y), {"weights": 0 * W}, "weights are zero"),
        ((chunked(X), Y), {"weights": -W}, "partition .*not negative"),
        ((chunked(X), Y), {"loss": "logistic"}, "exactly two classes"),
        ((chunked(X), Y), {"batch_size": 10}, "stay on their workers"),
        ((dd.from_pandas(FRAME, 3), Y), {}, "same partitions"),
        ((dd.from_pandas(FRAME, 3), dd.from_pandas(FRAME.y, 2)), {}, "3 partitions"),
        ((dd.from_pandas(FRAME.replace(Y[-1], np.inf), 3),), {}, "partition 2 .*Row 3000"),
    ],
)
def test_bad_collections_are_named(data, options, message):
    with pytest.raises(InputError, match=message):
        sw.fit(*data, **options)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    place = {"host": "127.0.0.1", "local_directory": str(tmp_path_factory.mktemp("workers"))}
    size = {"n_workers": 2, "threads_per_worker": 1}
    with (
        LocalCluster(**place, **size, dashboard_address=None, silence_logs=50) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_agrees_with_memory_and_with_a_folder(client, tmp_path, monkeypatch):
    frame, expected = dd.from_pandas(FRAME, 4), sw.fit(FRAME)
    frame.to_csv(tmp_path, index=False)
    assert_same(sw.fit(tmp_path), expected)
    # The workers have their own copy of the package, so only this process loses the means to read.
    monkeypatch.setattr("slopewise.engine.chunked_data.summarize", None)
    with client.as_current():
        assert_same(sw.fit(frame), expected)
        assert sw.analyze(frame).lr_limit == pytest.approx(sw.analyze(FRAME).lr_limit, rel=1e-9)


def test_a_worker_may_be_killed_part_way(client):
    victims = [min(client.run(os.getpid).values())]

    @contextmanager
    def killing(name, total):
        yield lambda amount=1: victims and os.kill(victims.pop(), signal.SIGKILL)

    with client.as_current(), progress.watching(killing):
        run = sw.fit(dd.from_pandas(FRAME, 4), loss="huber", scale="whiten")
    assert not victims
    assert_same(run, sw.fit(FRAME, loss="huber", scale="whiten"))
