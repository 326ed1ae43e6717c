"""NIST's 27 nonlinear problems, against their certified values."""

import json

import numpy as np
import pytest

import slopewise as sw


@pytest.fixture(scope="module")
def problems(shared):
    folder = shared / "data" / "nist-nonlinear"
    certified = json.loads((folder / "certified.json").read_text())
    assert len(certified) == 27
    return [(name, folder / f"{name}.csv", problem) for name, problem in certified.items()]


def test_both_starts_give_the_certified_parameters_and_standard_errors(problems):
    for name, path, problem in problems:
        for start in problem["starts"]:
            run = sw.fit(path, formula=problem["formula"], start=start)
            found = run.to_dict()
            assert (found["outcome"], found["findings"]) == ("converged", []), name
            assert found["coef"] == pytest.approx(problem["parameters"], rel=1e-7, abs=0), name
            # Lanczos1's residuals are 1e-13, so float64 holds only three of their digits.
            rel = 5e-3 if name == "Lanczos1" else 1e-6
            assert found["stderr"] == pytest.approx(problem["standard_errors"], rel, 0), name


def test_no_start_gives_the_certified_sum(problems):
    for name, path, problem in problems:
        run = sw.fit(path, formula=problem["formula"])
        total, rel = run.loss * run.source.data.rows, 1e-2 if name == "Lanczos1" else 1e-8
        assert np.isclose(total, problem["residual_sum_of_squares"], rel, 0), name
        assert run.outcome == "converged", name
