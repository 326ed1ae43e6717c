"""Results on both sides of the sizes at which a table is sampled or read in chunks."""

from unittest.mock import patch

import numpy as np
import pytest
from pytest import approx

import slopewise as sw
from slopewise.engine.inference import sample
from slopewise.engine.inference.folds import hashed
from slopewise.errors import InputError
from slopewise.tables.read import delimited, source

ROWS = 2000
#: The rows in the order in which a sample takes them.
BY_KEY = np.argsort(hashed(np.arange(ROWS), -1))


@pytest.fixture(params=[ROWS, 200], ids=["all_rows", "sampled"])
def sampling(request):
    with patch.object(sample, "MOST_ROWS", request.param):
        yield


@pytest.fixture(params=[10**9, 0], ids=["whole", "streamed"])
def streaming(request):
    with (
        patch.object(source, "STREAM_FROM", request.param),
        patch.multiple(delimited, HEAD=1, CHUNK=1000),
    ):
        yield


def linear(noise=1.0):
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, 2))
    return X, X @ [1, 2] + noise * random.normal(size=ROWS)


@pytest.mark.parametrize("is_baseline", [False, True])
@pytest.mark.parametrize(
    ("rare", "typo"),
    [(BY_KEY[-20:], BY_KEY[-1]), (BY_KEY[-20:], BY_KEY[-21]), (BY_KEY[range(-19, 1)], BY_KEY[0])],
    ids=["in_it", "elsewhere", "its_only_sampled_row"],
)
def test_a_typo_is_told_from_the_sound_rows_of_a_rare_category(sampling, rare, typo, is_baseline):
    X, y = linear()
    X = np.column_stack([X, np.isin(np.arange(ROWS), rare) != is_baseline])
    y[rare] += 50
    y[typo] = 1e4
    [finding] = sw.fit(X, y).findings
    assert (finding.code, finding.numbers.get("lines")) == ("influential_rows", [typo])
    others = np.delete(np.column_stack([X, np.ones(ROWS), y]), typo, axis=0)
    expected = np.linalg.lstsq(others[:, :-1], others[:, -1])[0]
    assert [*finding.numbers["coef_without"].values()] == approx(expected[:-1])


def test_neither_row_of_a_category_of_two_is_blamed_alone(sampling):
    X, y = linear()
    X = np.column_stack([X, np.isin(np.arange(ROWS), BY_KEY[-2:])])
    y[BY_KEY[-1]] = 1e4
    blamed = {line for each in sw.fit(X, y).findings for line in each.numbers.get("lines", ())}
    assert blamed in (set(), {*BY_KEY[-2:]})


@pytest.mark.parametrize("heavy", [BY_KEY[:3], BY_KEY[-3:]], ids=["sampled", "passed_over"])
def test_a_few_heavy_rows_do_not_make_outliers_of_the_light_ones(sampling, heavy):
    weights = np.ones(ROWS)
    weights[heavy] = 1e4
    X, y = linear(noise=weights**-0.5)
    y[BY_KEY[-10]] = 1e4
    [finding] = sw.fit(X, y, weights=weights).findings
    assert finding.numbers["lines"] == [BY_KEY[-10]]


@pytest.mark.parametrize("loss", ["huber", "mae"])
def test_a_robust_model_of_noise_is_compared_with_the_constant_of_all_the_rows(sampling, loss):
    X, y = linear()
    noise = y - X @ [1, 2]
    [finding] = sw.fit(X, noise, loss).findings
    assert finding.code == "no_better_than_constant"
    if loss == "mae":
        assert finding.numbers["constant"] == approx(np.abs(noise - np.median(noise)).mean())


def predicted(tmp_path, first, last):
    """By a model of a + b, for a table in which `a` is written as `first` until the last row."""
    a, b = np.random.default_rng(0).integers(100, size=(2, 20))
    path = tmp_path / "new.csv"
    path.write_text("a;b\n" + f"{first};0.5\n" * 1000 + f"{last};0.5\n")
    return sw.fit({"a": a, "b": b, "y": a + b}).predict(path)


def test_a_late_decimal_mark_follows_the_other_columns(streaming, tmp_path):
    assert predicted(tmp_path, "7", "1.234")[-1] == approx(1.734, abs=1e-3)


@pytest.mark.parametrize(
    ("first", "last", "key"), [("7", "1,234", "ambiguous_decimal"), ("$7", "€7", "mixed_units")]
)
def test_a_late_doubt_about_a_column_stops_predictions(streaming, tmp_path, first, last, key):
    with pytest.raises(InputError) as caught:
        predicted(tmp_path, first, last)
    assert caught.value.key == f"tables.{key}"


@pytest.mark.parametrize("start", [0, 1])
def test_the_third_step_of_an_even_series_is_no_total(streaming, tmp_path, start):
    rows = (f"{(start + i) / 7},{'uv'[i % 2]},{i % 11 + 1}\n" for i in range(200))
    (path := tmp_path / "series.csv").write_text("t,side,y\n" + "".join(rows))
    assert sw.fit(path).to_dict()["rows_used"] == 200
