"""Awkward types, streams and processes give an answer or one clear message."""

import gzip
import os
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

import slopewise as sw
from slopewise.errors import InputError
from slopewise.tables import limits
from slopewise.tables.read import source

TABLE = "面积,цена\n1,2\n2,5\n4,7\n"


def test_an_arrow_integer_may_exceed_the_digits_of_a_float():
    table = pa.table({"big": [2**60 + 1, None, 3], "g": [*"aba"], "x": [1, 2, 4], "y": [2, 4, 8]})
    assert sw.fit(table, drop=["big", "g"]).coef == approx([2])


@pytest.mark.parametrize("dtype", ["string", "boolean", object])
def test_a_pandas_na_among_classes_is_a_gap(dtype):
    y = pd.Series([True, False, pd.NA, True, False, False]).astype(dtype)
    with pytest.raises(InputError, match=r"Row 2 .*NaN"):
        sw.fit(range(6), y, loss="logistic")
    assert sw.fit(pd.DataFrame({"x": range(6)}), y, loss="logistic").source.data.rows == 5


def test_a_lack_of_memory_is_named(monkeypatch):
    def too_large(*_):
        raise MemoryError

    monkeypatch.setattr("slopewise.tables.sifting.design_matrix", too_large)
    with pytest.raises(InputError, match="not enough memory"):
        sw.fit({"g": [*"abab"], "y": range(4)})


def test_an_endless_line_stops_the_unpacking(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "line", source.BLOCK)
    monkeypatch.setitem(limits.LIMITS, "gzip", 4 * source.BLOCK)
    with pytest.raises(InputError, match="A line is longer"):
        sw.fit(gzip.compress(b"1" * 8 * source.BLOCK, 1))


def command(*arguments, **settings):
    run = [sys.executable, "-m", "slopewise", *arguments]
    return subprocess.run(run, capture_output=True, **settings)


@pytest.mark.parametrize(("stream", "name"), [(0, b"input"), (1, b"output")])
def test_a_closed_stream_is_named(stream, name):
    result = command("fit", "-", preexec_fn=lambda: os.close(stream))
    assert (result.returncode, result.stderr.split()[:4]) == (
        2,
        [b"Standard", name, b"is", b"closed,"],
    )


def test_redirected_output_is_utf8_under_a_windows_code_page():
    result = command(
        "fit", "-", input=TABLE.encode(), env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert all(name.encode() in result.stdout for name in ("面积", "цена"))


FORKED = """
import multiprocessing, polars as pl
pl.read_csv(b"x\\n" + b"1\\n" * 500_000).group_by("x").len()
def work():
    import slopewise as sw
    from slopewise.tables.read import delimited
    delimited.POLARS_FROM = 0
    return sw.fit(b"x,y\\n" + b"1,2\\n2,4\\n" * 20_000).coef.round(6).tolist()
{first}
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(60))
"""


@pytest.mark.parametrize("first", ["", "import slopewise"])
def test_a_child_does_not_wait_for_threads_that_its_parent_started_in_polars(first):
    assert subprocess.check_output([sys.executable, "-c", FORKED.format(first=first)]) == b"[2.0]\n"


def test_every_public_name_is_found_on_first_use():
    assert {*sw.__all__} <= {name for name in dir(sw) if getattr(sw, name, None)}
    assert not hasattr(sw, "fitt")
