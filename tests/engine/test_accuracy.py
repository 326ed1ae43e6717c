"""The quick routes through linear algebra, against exact arithmetic and LAPACK."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.linalg import lstsq, svdvals

import slopewise as sw
from slopewise.engine.compensated import total_pull
from slopewise.engine.data import Data
from slopewise.engine.summary import summarize

exact = np.vectorize(Fraction)


@pytest.mark.parametrize("shape", [(1, 1), (40, 6), (4200, 2), (3, 5000)])
def test_the_exact_gradient_keeps_the_digits_that_cancel(shape, table):
    X, y = table(0, *shape)
    X *= 10.0 ** np.random.default_rng(0).integers(-30, 30, shape[1])
    params, A = sw.fit(X, y).path[-1], np.column_stack([X, np.ones(len(X))])
    expected = ((exact(A) @ exact(params) - exact(y)) @ exact(A)).astype(float)
    sizes = (np.abs(A) @ np.abs(params) + np.abs(y)) @ np.abs(A)
    errors = np.abs(total_pull(Data.of(X, y).pieces, params) - expected)
    assert (errors <= 1e-25 * sizes + 1e-15 * np.abs(expected)).all()


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-7, 1e-10])
@pytest.mark.parametrize("columns", [4, 16, 50])
def test_a_large_summary_keeps_its_shortest_axes(gap, columns, table):
    X, y = table(0, 9000, columns)
    X[:, 1], X[:, 2] = X[:, 0] + gap * X[:, 1], 7.0
    both = np.column_stack([X, y])
    summary = summarize(Data.of(X, y))
    expected = svdvals(np.delete(both - both.mean(axis=0), 2, axis=1)) / np.sqrt(len(X))
    assert not summary.root[:, 2].any()
    assert svdvals(summary.root)[:columns] == approx(expected, rel=1e-9, abs=1e-15)
    assert summary.mean == approx(both.mean(axis=0), abs=1e-13)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_large_table_with_nearly_equal_columns(noise, table):
    X, y = table(rows=30_000, columns=5)
    X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]
    y = X @ np.arange(1.0, 6) + 2 + noise * y
    expected = lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]
    assert sw.fit(X, y).path[-1] == approx(expected, rel=1e-7)


def test_a_large_table_in_which_nothing_varies():
    run = sw.fit(np.full((20_000, 2), 3.0), np.full(20_000, 7.0))
    assert (run.outcome, run.path[-1].tolist()) == ("converged", [0, 0, approx(7)])


def test_a_tiny_column_in_a_large_table_is_not_taken_for_a_constant(table):
    X, y = table(rows=20_000)
    with pytest.raises(ValueError, match="x1"):
        sw.fit(X * [1, 1e-200, 1], y)
