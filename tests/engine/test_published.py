"""Numbers that others have published: the lessons, three courses, and NIST."""

import json

import numpy as np
import pytest
from pytest import approx

import slopewise as sw

LESSON = [0, 1], [1, 3]
GOOGLE = [3.5, 3.69, 3.44, 3.43, 4.34, 4.42, 2.37], [18, 15, 18, 16, 15, 14, 24]


def codes(run):
    return [finding.code for finding in run.findings]


def test_the_mean_squared_error_lesson():
    value, gradient = sw.mse.value_and_grad([1.5, 2, 2], [1, 2, 3])
    assert value == approx(0.4167, abs=5e-5)
    assert gradient == approx([0.333, 0, -0.667], abs=5e-4)
    assert sw.mse([1.5, 2, 3], [1, 2, 3]) == approx(0.0833, abs=5e-5)


def test_the_gradient_descent_lesson():
    run = sw.fit(*LESSON, lr=0.1, steps=1)
    assert run.losses == approx([5, 2.825])
    assert run.path == approx(np.array([[0, 0], [0.3, 0.4]]))
    assert (run.outcome, run.findings) == ("unfinished", [])


def test_the_lessons_landscape():
    land = sw.analyze(*LESSON)
    assert (land.lr_overshoot, land.lr_best, land.lr_limit) == approx((0.381966, 2 / 3, 0.763932))
    assert land.condition == approx(2.618034 / 0.381966)
    assert (*land.optimum.coef, land.optimum.intercept, land.optimum.loss) == approx((2, 1, 0))


def test_googles_crash_course():
    run = sw.fit(*GOOGLE, lr=0.01, steps=20)
    assert run.path[:6, 0] == approx([0, 1.20, 2.05, 2.66, 3.09, 3.40], abs=0.005)
    assert run.path[:6, 1] == approx([0, 0.34, 0.59, 0.78, 0.91, 1.01], abs=0.005)
    assert run.losses[:6] == approx([303.71, 170.84, 103.17, 68.70, 51.13, 42.17], abs=0.005)
    assert run.loss == approx(32.39, abs=0.005)
    assert run.landscape.lr_limit == approx(0.0698201)
    assert run.landscape.optimum.loss == approx(1.4697, abs=5e-5)
    assert (run.outcome, codes(run)) == ("unfinished", ["crawling"])


def test_courseras_two_houses():
    run = sw.fit([1, 2], [300, 500], loss="half_mse", lr=0.01, steps=10_000)
    assert run.path[1] == approx([6.5, 4])
    assert run.path[-1] == approx([199.9929, 100.0116], abs=5e-5)
    assert run.landscape.lr_limit == approx(0.583592)
    wild = sw.fit([1, 2], [300, 500], loss="half_mse", lr=0.8, steps=10)
    assert wild.losses[[1, 2, 10]] == approx([2.58e5, 7.82e5, 5.60e9], rel=2e-3)
    assert wild.outcome == "diverged"


def test_courseras_three_houses():
    X = [[2104, 5, 1, 45], [1416, 3, 2, 40], [852, 2, 1, 35]]
    run = sw.fit(X, [460, 232, 178], loss="half_mse", lr=5e-7, steps=1000)
    assert run.losses[[1, 901]] == approx([2529.46, 687.69], abs=0.005)
    assert run.predict(X) == approx([426.19, 286.17, 171.47], abs=0.005)
    assert codes(run) == ["crawling", "collinear"]


def test_courseras_logistic_run():
    X = [[0.5, 1.5], [1, 1], [1.5, 0.5], [3, 0.5], [2, 2], [1, 2.5]]
    run = sw.fit(X, [0, 0, 0, 1, 1, 1], loss="logistic", lr=0.1, steps=10_000)
    assert run.losses[1] == approx(0.684610468560574, rel=1e-13)
    assert run.coef == approx([5.28, 5.08], abs=0.005)
    assert run.intercept == approx(-14.222409982019837, rel=1e-11)
    assert (run.outcome, codes(run)) == ("unfinished", ["separable"])


@pytest.mark.parametrize(
    ("optimizer", "lr", "end", "outcome"),
    [
        ("gd", 0.4, [-0.943467, -0.000073], "unfinished"),
        ("gd", 0.6, [-0.387814, -1673.365109], "diverged"),
        (sw.Momentum(0.5), 0.6, [0.007188, 0.002553], "unfinished"),
        (sw.Momentum(0.25), 0.6, [-0.126340, -0.186632], "unfinished"),
    ],
)
def test_dive_into_deep_learning(optimizer, lr, end, outcome):
    heights = np.array([0.1, 2])
    run = sw.minimize(lambda x: (heights @ x**2, 2 * heights * x), [-5, -2], lr, 20, optimizer)
    assert run.path[-1] == approx(end, abs=5e-7)
    assert run.outcome == outcome


@pytest.mark.parametrize(
    ("file", "target", "rows", "r2"),
    [
        ("penguins.csv", "body_mass_g", 333, 0.8768138099),
        ("Auto.csv", "mpg", 392, 0.8214780765),
        ("winequality-red.csv", "quality", 1599, 0.3605517030),
        ("engel.csv", "foodexp", 235, 0.8303645671),
    ],
)
def test_real_tables_need_only_a_target(shared, file, target, rows, r2):
    result = sw.fit(shared / "data" / file, target=target).to_dict()
    assert (result["outcome"], result["rows_used"]) == ("converged", rows)
    assert result["r2"] == approx(r2, abs=1e-10)


# The correct digits in the exact solution of each float64 matrix.
REACHABLE = {
    "Norris": 14.1,
    "Pontius": 13.5,
    "NoInt1": 14.7,
    "NoInt2": 15,
    "Filip": 7.6,
    "Longley": 14.6,
    "Wampler1": 15,
    "Wampler2": 13.2,
    "Wampler3": 15,
    "Wampler4": 15,
    "Wampler5": 15,
}


@pytest.mark.parametrize("name", REACHABLE)
@pytest.mark.parametrize("copies", [1, 300])
def test_nists_certified_problems(shared, name, copies):
    problem = json.loads((shared / "data/nist/certified.json").read_text())[name]
    rows = np.loadtxt(shared / f"data/nist/{name}.csv", delimiter=",", skiprows=1)
    rows = np.tile(rows, (copies, 1))  # The same answer, by the path that large tables take.
    X = rows[:, 1:] ** np.arange(1, problem["degree"] + 1) if problem["degree"] else rows[:, 1:]
    certified = np.array(problem["params"], float)

    def digits(model):
        found = np.append(model.intercept, model.coef)[-len(certified) :]
        return -np.log10(max(np.abs(found / certified - 1).max(), 1e-15))

    run = sw.fit(X, rows[:, 0], intercept=problem["intercept"])
    assert run.outcome == "converged"
    assert digits(run) >= 7
    optimum = sw.analyze(X, rows[:, 0], intercept=problem["intercept"]).optimum
    assert digits(optimum) >= (REACHABLE[name] - 0.5 if copies == 1 else 7)
