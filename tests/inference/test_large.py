"""Rows in chunks are judged just as rows in memory, and squared error reads them once."""

from contextlib import contextmanager, nullcontext

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import slopewise as sw
from slopewise.engine import progress
from slopewise.engine.inference import sample
from slopewise.tables.read import delimited, source

ROWS = 900


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 300)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    a, b = random.uniform(1, 5, (2, ROWS))
    town = np.where(np.arange(ROWS) > 800, "Anapa", random.choice(["Omsk", "Tver"], ROWS))
    y = 2 * a - b + (town == "Tver") + random.normal(size=ROWS)
    frame = pd.DataFrame({"a": a, "b": b, "town": town, "w": random.uniform(1, 3, ROWS), "y": y})
    frame.loc[[7, 400], "a"] = np.nan
    return frame


@pytest.fixture
def both(tmp_path, monkeypatch):
    """Fit a frame's file whole, and then in chunks."""

    def fit(frame, **options):
        frame.to_csv(path := tmp_path / "table.csv", index=False)
        whole = sw.fit(path, **options)
        monkeypatch.setattr(source, "STREAM_FROM", 0)
        for name, value in {"HEAD": 1, "CHUNK": 9000, "POLARS_FROM": 0}.items():
            monkeypatch.setattr(delimited, name, value)
        streamed = sw.fit(path, **options)
        assert streamed.source.sketch
        return whole, streamed

    return fit


@contextmanager
def tasks_begun():
    tasks = []
    with progress.watching(lambda name, _: nullcontext(tasks.append(name) or (lambda *_: None))):
        yield tasks


def assert_alike(run, expected):
    assert run.held_out == pytest.approx(expected.held_out, rel=1e-6)
    assert run.stderr == pytest.approx(expected.stderr, rel=1e-6)
    assert run.model.ranges == pytest.approx(expected.model.ranges)
    assert run.explanation().advice == expected.explanation().advice


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("loss", ["mse", "huber", "logistic"])
def test_a_streamed_file(both, frame, loss, weights):
    frame = frame.assign(y=frame.y > 3) if loss == "logistic" else frame
    whole, streamed = both(frame, loss=loss, weights=weights, seed=4)
    assert whole.stderr is not None
    assert_alike(streamed, whole)


def test_squared_error_needs_no_second_reading(both, frame):
    whole, streamed = both(frame.assign(y=frame.y + frame.b**2), l2="auto", drop="town=Tver")
    with tasks_begun() as tasks:
        assert_alike(streamed, whole)
        assert [finding.code for finding in streamed.findings] == ["curved_residuals"]
        assert "read" not in tasks
        streamed.source.lines([0])
        assert "read" in tasks
    assert "It was tried on" in streamed.explain()


def test_a_typo_outside_the_sample_is_found(both, frame):
    whole, _ = both(frame.dropna())
    row = max(set(range(800)) - set(whole.trust.assessment.sample.positions))
    frame = frame.dropna().reset_index(drop=True)
    frame.loc[row, "y"] = 999
    (finding,) = both(frame)[1].findings
    assert (finding.code, finding.numbers["lines"]) == ("influential_rows", [row + 2])
    assert finding.numbers["r2_without"] == pytest.approx(sw.fit(frame.drop(index=row)).r2)


@pytest.mark.parametrize("loss", ["mse", "logistic"])
def test_dask(table, loss):
    X, y = table(rows=ROWS, classes=loss == "logistic")
    parts = da.from_array(X, ((2, 401, 497), 3)), da.from_array(y, ((2, 401, 497),))
    assert_alike(sw.fit(*parts, loss), sw.fit(X, y, loss))


def test_a_wide_table_is_not_read_again_for_the_luck_of_its_sample(table, both):
    X, y = table(rows=ROWS, columns=40)
    _, streamed = both(pd.DataFrame(X).add_prefix("c").assign(y=y).round(1))
    with tasks_begun() as tasks:
        assert "Checked for influential rows" in streamed.explain()
    assert "read" not in tasks
