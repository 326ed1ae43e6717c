import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import slopewise as sw

VERSION_1 = Path(__file__).with_name("model-v1.json")
ROWS = {"town": ["c", "a", "b"], "area": [10, 20, None]}


def test_a_version_1_file_opens_and_predicts_unchanged():
    assert sw.load(VERSION_1).predict(ROWS) == approx([45, 45, np.nan], nan_ok=True)


@pytest.mark.parametrize("options", [{}, {"drop": "x1"}, {"loss": "logistic"}], ids=str)
def test_a_saved_model_predicts_exactly_the_same(options, table, tmp_path):
    X, y = table(classes=True)
    run = sw.fit(X, y, **options)
    run.save(tmp_path / "model.json")
    assert sw.load(tmp_path / "model.json").predict(X).tolist() == run.predict(X).tolist()
    assert json.loads((tmp_path / "model.json").read_text())["format_version"] == 2


def test_a_full_disk_leaves_the_earlier_model_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("earlier")

    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(ValueError, match="No space"):
        sw.fit([0, 1], [1, 3]).save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        (path.name, "earlier")
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 3', "version 3.*Upgrade"),
        ('"intercept": 5.0', '"intercept": NaN', "“intercept”"),
        ('"intercept": 5.0', '"intercept": ', "not valid JSON"),
        ('"area": 2.0', '"area": "2"', "“coef”"),
        ('"area": 2.0,', "", "“coef”"),
        ('"c"\n', '"d"\n', "“inputs”"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(old, new, cause, tmp_path):
    (tmp_path / "model.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        sw.load(tmp_path / "model.json")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@given(choices=st.data(), value=JSON)
def test_any_damage_gives_our_own_error_or_a_model_that_works(choices, value, tmp_path_factory):
    node = stored = json.loads(VERSION_1.read_text())
    while True:
        key = choices.draw(
            st.sampled_from(list(node if isinstance(node, dict) else range(len(node))))
        )
        if not isinstance(node[key], dict | list) or not node[key] or choices.draw(st.booleans()):
            break
        node = node[key]
    node[key] = value
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(stored))
    try:
        outcome = len(sw.load(path).predict(ROWS))
    except sw.InputError as error:
        outcome = str(error)
    assert outcome == 3 or isinstance(outcome, str)


def test_a_long_array_is_predicted_whole_and_its_far_rows_are_named(table):
    run = sw.fit(*table(columns=20))
    X = np.random.default_rng(0).random((130_001, 20))
    X[[3, 130_000], 7], X[70_000, 2] = 1e6, -1e6
    with pytest.warns(UserWarning, match=r"(?s)row 70000, “x2”.*rows 3 and 130000, “x7”"):
        assert run.predict(X) == pytest.approx(X @ run.coef + run.intercept)
    assert run.predict(X[:0]).shape == (0,)
