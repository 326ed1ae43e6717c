"""What `fit` takes, what it refuses, and what its result offers."""

import doctest
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from threadpoolctl import threadpool_info

import slopewise as sw
from slopewise.api import checking, fitting, minimizing

COLUMNS = {
    "area": [50.0, 60, 80, 45, 100, 70, 65, 90],
    "town": ["a", "b", "a", "b", "c", "c", "a", "b"],
    "price": [105.0, 135, 165, 105, 225, 165, 135, 195],
}
EXACT = {"area": 2, "town=b": 10, "town=c": 20}


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_any_frame_with_a_named_or_a_separate_target(frame):
    features = frame({name: COLUMNS[name] for name in ("area", "town")})
    for run in (
        sw.fit(frame(COLUMNS), target="price"),
        sw.fit(frame(COLUMNS), "price"),
        sw.fit(features, COLUMNS["price"]),
        sw.fit(features, pd.DataFrame({"price": COLUMNS["price"]})),
    ):
        assert run.to_dict()["coef"] == approx(EXACT)
        assert run.predict(features) == approx(COLUMNS["price"])
        assert run.predict([[10, 1, 0]]) == approx([35])
        assert run.predict({"town": "b", "area": 10}) == approx([35])


@pytest.mark.parametrize(("drop", "names"), [("Town", ["area"]), (["town=c"], ["area", "town=b"])])
def test_dropping_a_column_or_one_category(drop, names):
    run = sw.fit(COLUMNS, drop=drop)
    assert list(run.names) == names
    assert sw.mse(run.predict(COLUMNS), COLUMNS["price"]) == approx(run.loss)


def test_a_weight_of_two_counts_a_row_twice_and_zero_hides_even_a_nan(table):
    X, y = table(rows=9)
    weights = np.array([2, 0, 1] * 3)
    expected = sw.fit(X.repeat(weights, axis=0), y.repeat(weights), lr=0.05, steps=5)
    X[1] = np.nan
    assert sw.fit(X, y, lr=0.05, steps=5, weights=weights).path == approx(expected.path)


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (False, True)])
@pytest.mark.parametrize("as_table", [False, True])
def test_two_labels_give_probabilities_of_the_second(labels, as_table, table):
    X, y = table(rows=200, columns=1, classes=True)
    named = np.array(labels)[y.astype(int)]
    run = (
        sw.fit({"x": X[:, 0], "y": named}, loss="logistic")
        if as_table
        else sw.fit(X, named, "logistic")
    )
    assert run.predict(X).mean() == approx(y.mean())
    assert run.accuracy == np.mean((run.predict(X) > 0.5) == y)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *[({"lr": lr}, "lr must be") for lr in (0, -1, np.nan, np.inf, "0.1")],
        ({"steps": -1}, "steps"),
        ({"steps": 2.5}, "whole"),
        ({"lr": 0.1, "steps": 10**12}, "too many"),
        ({"lr": 0.1, "batch_size": 1, "epochs": 10**12}, "too many"),
        ({"steps": 1, "epochs": 1}, "not both"),
        ({"batch_size": 0}, "batch_size"),
        ({"l2": -1}, "l2"),
        ({"loss": "hinge"}, "mse, half_mse, mae, huber, logistic and softmax"),
        ({"optimizer": "lion"}, "adam"),
        ({"scale": "minmax"}, "whiten"),
        ({"schedule": "linear"}, "cosine"),
        ({"start": [1, 2, 3]}, "2 numbers"),
        ({"start": [1, np.nan]}, "finite"),
        ({"loss": "logistic"}, "has 3"),
        ({"y": [1, 2]}, r"\(3,\).*\(2,\)"),
        ({"y": None}, "targets"),
        ({"X": [], "y": []}, "no rows"),
        ({"X": [[1, 2], [3, np.nan], [5, 6]]}, "Row 1 .* “x1” is NaN"),
        ({"y": [1, 2, np.inf]}, "Row 2 .* “y” is inf"),
        ({"X": [1e200, 2e200, 4e200]}, "“x” are too large"),
        ({"X": [1e-200, 2e-200, 4e-200]}, "“x” are too large or too small"),
        ({"X": [1e120, 2e120, 0], "y": [1e-120, 0, 0], "loss": "mae"}, "“x” and “y” differ"),
        ({"l2": 1e300}, "“l2” and"),
        ({"l2": 1e-300}, "and “l2”"),
        ({"X": [0, 0, 0], "intercept": False}, "nothing to fit"),
        ({"drop": "z"}, "“z”"),
    ],
    ids=str,
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        sw.fit(**{"X": [1, 2, 3], "y": [2, 4, 7], **options})


def test_a_nan_deep_in_a_large_table_is_located(table):
    X, y = table(rows=50_000)
    X[41_234, 2] = np.nan
    with pytest.raises(ValueError, match=r"Row 41,234 .* “x2”"):
        sw.fit(X, y, weights=np.arange(50_000))


def test_a_huge_cap_on_an_automatic_fit_costs_nothing():
    assert sw.fit([0, 1], [1, 3], steps=10**12).steps < 1000


def test_a_run_is_unmoved_by_later_changes_to_the_data_and_can_be_pickled(table):
    X, y = table()
    expected = sw.fit(X.copy(), y.copy(), "huber", lr=0.01).to_dict()
    run = sw.fit(X, y, "huber", lr=0.01)
    X[:], y[:] = 0, 0
    assert pickle.loads(pickle.dumps(run)).to_dict() == expected


def test_a_diverged_run_is_strict_json():
    result = sw.fit([1, 2, 3], [2, 4, 7], lr=1e200).to_dict()
    assert json.loads(json.dumps(result, allow_nan=False))["outcome"] == "diverged"


@pytest.mark.parametrize("lang", ["en", "zh", "ru"])
@pytest.mark.parametrize(
    "options", [{}, {"lr": 1.0}, {"lr": 1e-9, "loss": "huber"}, {"features": "$a_b$"}], ids=str
)
@pytest.mark.filterwarnings("error")
def test_plots_show_names_as_typed(options, lang, tmp_path):
    columns = {"$a_b$": COLUMNS["area"], "town": COLUMNS["town"], r"$\bad{$": COLUMNS["price"]}
    figure = sw.fit(columns, **options).plot(tmp_path / "run.svg", lang)
    assert len(figure.axes) == (3 if "lr" in options else 4)
    assert figure.axes[0].get_ylabel() == r"$\bad{$"
    assert (tmp_path / "run.svg").read_text().count(r"$\bad{$") >= 1


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("lr", [0.1, 5])
def test_a_descent_on_a_function_can_be_plotted(size, lr):
    heights = np.arange(1, size + 1)
    figure = sw.minimize(lambda x: (heights @ x**2, 2 * heights * x), np.ones(size), lr).plot()
    assert len(figure.axes) == min(size, 2)
    assert figure._repr_png_().startswith(b"\x89PNG")


def large_fit(seed):
    X = np.random.default_rng(seed).normal(size=(150_000, 4))
    y = X.sum(axis=1) + np.sin(np.arange(150_000))
    return [*sw.fit(X, y, "huber").coef, sw.mse(X, X[::-1])]


def thread_counts():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_threads_and_forks_give_the_same_answers_and_leave_blas_as_it_was(driver):
    """The driver is fixed, since last bits change when a compiled loop takes over from NumPy."""
    before = thread_counts()
    expected = [large_fit(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(large_fit, range(4))) == expected
    assert before.items() <= thread_counts().items()  # Numba may have loaded another library.
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    context.Process(target=lambda: answers.put(large_fit(0)), daemon=True).start()
    assert answers.get(timeout=60) == expected[0]


@pytest.mark.parametrize("module", [checking, fitting, minimizing])
def test_the_docstrings_examples(module):
    results = doctest.testmod(module)
    assert (results.attempted > 0, results.failed) == (True, 0)


@pytest.mark.parametrize("slip", ["OSLO", "Oslo.", "Ｏｓｌｏ"])
def test_a_slip_in_a_constant_text_column_is_no_second_category(slip):
    run = sw.fit(COLUMNS | {"town": [slip, *["Oslo"] * 7]})
    assert (run.names, run.to_dict()["columns_left_out"]) == (("area",), ["town"])
