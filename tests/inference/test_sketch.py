from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
import pytest

from slopewise.engine.data import Data
from slopewise.engine.inference import sample
from slopewise.engine.inference.folds import fold_of
from slopewise.engine.inference.sketch import Sketch


def assert_same(a, b):
    for one, other in zip(a.folds, b.folds, strict=True):
        assert one.mass == pytest.approx(other.mass)
        assert one.mean == pytest.approx(other.mean)
        assert one.root.T @ one.root == pytest.approx(other.root.T @ other.root)
    assert a.sample.positions.tolist() == b.sample.positions.tolist()
    assert a.sample.table == pytest.approx(b.sample.table)
    assert a.sample.weights == pytest.approx(b.sample.weights)
    assert a.ranges == pytest.approx(b.ranges)


def test_folds_are_of_one_size_and_follow_the_seed_but_not_the_week():
    folds = fold_of(0, 5003, seed=0)
    assert set(np.bincount(folds)) == {1000, 1001}
    assert np.bincount(folds[::5]) == pytest.approx([200] * 5, rel=0.2)
    assert np.mean(folds == fold_of(0, 5003, seed=1)) == pytest.approx(0.2, abs=0.03)
    assert np.mean(folds == fold_of(0, 5003, seed=2**70 + 5)) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_sketch_does_not_depend_on_the_chunks(table, monkeypatch, weighted):
    monkeypatch.setattr(sample, "MOST_ROWS", 30)
    X, y = table(rows=100)
    weights = np.linspace(1, 9, 100)

    def sketch(first, end):
        chunk = Data.of(X[first:end], y[first:end], weights[first:end] if weighted else None)
        return Sketch.of(replace(chunk, start=first), seed=3)

    whole = sketch(0, 100)
    assert len(whole.sample.positions) == 30
    assert_same(reduce(add, (sketch(*cut) for cut in pairwise([0, 1, 3, 47, 48, 100]))), whole)


def test_a_sketch_follows_its_columns(table):
    X, y = table()
    matrix, shift = np.diag([1.0, -2, 1, 1])[:, [1, 0, 3]], np.array([5.0, 0, 0])
    whole, changed = Sketch.of(Data.of(X, y), 0), np.column_stack([X, y]) @ matrix + shift
    assert_same(whole.transformed(matrix, shift), Sketch.of(Data.of(changed[:, :2], y), 0))
    assert_same(whole.only([2, 0]), Sketch.of(Data.of(X[:, [2, 0]], y), 0))
