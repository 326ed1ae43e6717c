"""Runs on which a verdict or a remedy is easy to get wrong, and what is true of them."""

import math
import warnings

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import rosen, rosen_der
from scipy.special import expit, log_softmax

import slopewise as sw
from slopewise import words

T = np.arange(0, 561, 40.0)


def decay(params):
    a, k, c = params
    curve = np.exp(-k * T)
    residuals = a * curve + c - (1000 * np.exp(-0.008 * T) + 50)
    return np.mean(residuals**2), 2 * np.array([curve, -a * T * curve, 0 * T + 1]) @ residuals / 15


def valley(p):
    return 1e10 * p["x"] ** 2 + p["y"] ** 2, {"x": 2e10 * p["x"], "y": 2 * p["y"]}


def saturating(x):
    return (np.tanh(x) - 0.5) ** 2, 2 * (np.tanh(x) - 0.5) / np.cosh(x) ** 2


def cross_entropy(w):
    x, y = np.array([-30, -2, -1, 1, 2, 30]), np.array([0, 0, 0, 1, 1, 1])
    p = 1 / (1 + np.exp(-w * x))
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)), np.mean((p - y) * x)


def rosenbrock(x):
    return rosen(x), rosen_der(x)


def run_on(function, start, **options):
    return {"value_and_grad": function, "start": start, **options}


CASES = {
    "a valley": (
        run_on(valley, {"x": 1, "y": 1}, lr=1e-11, steps=80),
        ("unfinished", "crawling", ["y"], "far steeper along “x” than along “y”"),
    ),
    "a low rate on unequal parameters": (
        run_on(decay, (900, 0.01, 0), lr=1e-10),
        ("unfinished", "crawling", ["x0"], "far steeper along “x1” than along “x0”"),
    ),
    "Adam far from the end": (
        run_on(decay, (900, 0.01, 0), lr=0.01, optimizer="adam"),
        ("unfinished", "crawling", ["x0"], "at least 1868"),
    ),
    "an explosion that ends on a flat": (
        run_on(decay, (900, 0.01, 0), lr=1e-8),
        ("diverged", "rate_too_high", ["x1"], "1.24e-9"),
    ),
    "a forgotten term": (
        run_on(lambda x: ((x - 3) ** 2, 2 * x), -1.0, lr=0.1),
        ("unfinished", "wrong_gradient", ["x"], "off by the constant 6"),
    ),
    "a forgotten term, at its zero": (
        run_on(lambda x: ((x - 3) ** 2, 2 * x), 0.0, lr=0.1),
        ("unfinished", "wrong_gradient", ["x"], "slope of -6"),
    ),
    "a forgotten penalty, which is zero at the start": (
        run_on(lambda x: ((x - 3) @ (x - 3) + x @ x / 9, 2 * (x - 3)), [0.0, 0.0], lr=0.1),
        ("unfinished", "wrong_gradient", ["x0", "x1"], "step 1,000"),
    ),
    "a wrong sign": (
        run_on(lambda x: (x**2, -2 * x), 1.0, lr=0.1),
        ("diverged", "wrong_gradient", ["x"], "wrong sign"),
    ),
    "a forgotten 2": (
        run_on(lambda x: (x @ x, x), [1.0, 2.0], lr=0.1),
        ("converged", "wrong_gradient", ["x0", "x1"], "gives a 2"),
    ),
    "a sum for a mean, among many": (
        run_on(lambda x: (np.mean(x**2), 2 * x), np.linspace(1, 2, 400), lr=0.1, steps=5),
        ("unfinished", "wrong_gradient", [], "divided by 400"),
    ),
    "thrown onto a plateau": (
        run_on(saturating, 0.3, lr=100),
        ("unfinished", "plateau", ["x"], "100 is above 1.05"),
    ),
    "begun on a plateau": (
        run_on(lambda x: (max(x, 0) + 1, float(x > 0)), -1e9, lr=0.1),
        ("unfinished", "plateau", ["x"], "cannot tell"),
    ),
    "a saddle": (
        run_on(lambda x: (x[0] ** 2 - x[1] ** 2, 2 * x * [1, -1]), [1.0, 0.0], lr=0.3, steps=100),
        ("unfinished", "plateau", [], "saddle point"),
    ),
    "log(0) while falling": (
        run_on(cross_entropy, 0.0, lr=0.01),
        ("unfinished", "not_finite", [], "The rate is not the cause"),
    ),
    "a step out of the domain": (
        run_on(lambda x: (x - math.log(x), 1 - 1 / x), 20.0, lr=8),
        ("unfinished", "not_finite", [], "gone too far"),
    ),
    "no bottom": (
        run_on(lambda x: (-(x**2), -2 * x), 1.0, lr=1),
        ("diverged", "not_finite", [], "no minimum"),
    ),
    "a rate above the start's limit": (
        run_on(rosenbrock, [-1.2, 1], lr=0.1),
        ("diverged", "rate_too_high", ["x0"], "at the start"),
    ),
    "separable classes": (
        run_on(lambda w: (np.logaddexp(0, -w), -expit(-w)), 0.0, lr=1),
        ("unfinished", "plateau", ["x"], "seems to have no minimum"),
    ),
    "a slope without end": (
        run_on(lambda x: (x, 1), 0.0, lr=0.1),
        ("unfinished", "not_finite", [], "no sign of a bottom"),
    ),
    "a jump over the hill behind a minimum": (
        run_on(lambda x: (x**3 - 3 * x, 3 * x**2 - 3), 2.0, lr=0.5),
        ("diverged", "not_finite", [], "has a local minimum"),
    ),
    "a rate right on the limit": (
        run_on(lambda x: (x**2, 2 * x), 5.0, lr=1),
        ("unfinished", "overshooting", [], "for ever"),
    ),
    "a rate just under the limit": (
        run_on(lambda x: (x**2, 2 * x), 5.0, lr=0.999),
        ("unfinished", "overshooting", [], "zigzag"),
    ),
    "one saturated weight among many that are on their way": (
        run_on(
            lambda x: (x[1:] @ x[1:] + 1e12 * np.exp(-x[0]), [-1e12 * np.exp(-x[0]), *2 * x[1:]]),
            [12.0, 1, 1, 1, 1],
            lr=5e-6,
        ),
        ("unfinished", "crawling", [], "can still fall"),
    ),
    "a corner": (
        run_on(lambda x: (abs(x), np.sign(x)), 1.05, lr=0.4),
        ("unfinished", "overshooting", [], "bounces"),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_minimize_says_what_is_true(case):
    options, (outcome, code, names, sentence) = CASES[case]
    run = sw.minimize(**options)
    [finding] = run.findings
    assert (run.outcome, finding.code, finding.columns) == (outcome, code, names)
    assert sentence in run.explain()
    assert all(run.explain(lang) for lang in words.languages())
    if "cured_in" in finding.numbers:
        assert sw.minimize(**options | finding.remedy).outcome == "converged"


@pytest.mark.parametrize(
    ("function", "start", "minimum"),
    [
        (rosenbrock, [-1.2, 1], [1, 1]),
        (rosenbrock, np.zeros(20), np.ones(20)),
        (decay, [900, 0.01, 0], [1000, 0.008, 50]),
        (lambda x: (np.sum(x**4), 4 * x**3), [1.0, -2.0], [0, 0]),
        (lambda x: (np.sum((x - 2) ** 2), 2 * (x - 2)), np.zeros(1000), np.full(1000, 2)),
    ],
)
def test_without_a_rate_it_reaches_the_minimum(function, start, minimum):
    run = sw.minimize(function, start)
    assert (run.outcome, run.findings, run.optimizer.name) == ("converged", [], "lbfgs")
    assert run.point == approx(minimum, rel=1e-7, abs=1e-6)
    assert sw.minimize(function, run.point, 1e-12, 3).outcome == "converged" or not any(minimum)


def total(p):
    return (p[0] + 3 * p[1] - 6) ** 2 + 1, 2 * (p[0] + 3 * p[1] - 6) * np.array([1, 3])


def product(p):
    return (p[0] * p[1] - 6) ** 2 + 1, 2 * (p[0] * p[1] - 6) * p[::-1]


@pytest.mark.parametrize("function", [total, product])
def test_a_valley_of_minima_is_a_minimum(function):
    run = sw.minimize(function, [1.0, 2.0], 0.02)
    assert (run.outcome, run.loss, run.findings) == ("converged", approx(1), [])


def test_a_point_that_is_lowest_on_every_line_but_not_on_a_curve_is_no_minimum():
    def peano(p):
        u, v = p[0] + p[1], p[0] - p[1]
        du, dv = 8 * u**3 - 6 * u * v, 2 * v - 3 * u**2
        return (v - u**2) * (v - 2 * u**2), [du + dv, du - dv]

    assert sw.minimize(peano, [1.0, -1.0], 0.1).outcome == "unfinished"


def test_a_saddle_is_found_among_many_parameters():
    M = np.random.default_rng(0).normal(size=(30, 20))
    with pytest.warns(sw.ConvergenceWarning):
        run = sw.minimize(factorising(M), (np.full((30, 8), 0.1), np.full((8, 20), 0.1)))
    assert run.findings[0].cause == "saddle"
    early = sw.minimize(factorising(M), (np.full((30, 8), 0.1), np.full((8, 20), 0.1)), 1e-3, 5)
    assert "gradient vanishes" not in early.explain()


def factorising(M):
    def error(params):
        U, V = params
        E = U @ V - M
        return np.sum(E**2), (2 * E @ V.T, 2 * U.T @ E)

    return error


def test_a_matrix_factorisation_reaches_the_truncated_svd():
    random = np.random.default_rng(0)
    M = random.normal(size=(8, 6))
    run = sw.minimize(factorising(M), (random.normal(size=(8, 2)), random.normal(size=(2, 6))))
    assert (run.outcome, run.findings) == ("converged", [])
    assert run.loss == approx(np.sum(np.linalg.svd(M)[1][2:] ** 2), rel=1e-12)


def test_softmax_on_unscaled_columns_converges_though_a_shift_of_all_scores_is_free():
    random = np.random.default_rng(0)
    X, Y = random.normal([45, 17, 1], [5, 2, 0], (90, 3)), np.eye(3)[np.arange(90) % 3]
    X[:, :2] += 6 * Y[:, :2]

    def loss(W):
        logs = log_softmax(X @ W, axis=1)
        return -np.sum(Y * logs) / 90, X.T @ (np.exp(logs) - Y) / 90

    run = sw.minimize(loss, np.zeros((3, 3)))
    assert (run.outcome, run.findings) == ("converged", [])


@pytest.mark.parametrize("hidden", [10, 40])
def test_a_network_that_fits_exactly_has_converged_and_its_gradient_is_not_blamed(hidden):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30, 10)), random.normal(size=30)

    def loss(p):
        H = np.tanh(X @ p["W"])
        e = H @ p["v"] - y
        return e @ e, {"W": 2 * X.T @ (np.outer(e, p["v"]) * (1 - H**2)), "v": 2 * e @ H}

    start = {"W": random.normal(size=(10, hidden)) / 3, "v": random.normal(size=hidden) / 3}
    run = sw.minimize(loss, start)
    assert (run.outcome, run.findings) == ("converged", [])
    assert run.loss < 1e-25
    assert sw.minimize(loss, run.point, 1e-4, 3).findings == []


def test_the_solver_gets_past_corners_and_does_not_blame_its_pace(table):
    X, y = table()
    A = np.column_stack([X, np.ones(len(y))])

    def mae(w):
        return np.abs(A @ w - y).mean(), np.sign(A @ w - y) @ A / len(y)

    with pytest.warns(sw.ConvergenceWarning):
        run = sw.minimize(mae, np.zeros(A.shape[1]))
    assert (run.loss, run.findings) == (approx(sw.fit(X, y, "mae").loss, rel=1e-7), [])
    assert "at a corner" in run.explain()


def test_the_steps_needed_are_not_read_off_a_distant_points_curvature():
    assert "too short to tell" in sw.minimize(rosenbrock, [-1.2, 1], 1e-3, 0).explain()
    needed = sw.minimize(rosenbrock, [-1.2, 1], 1e-3).findings[0].numbers["needed"]
    outcomes = [sw.minimize(rosenbrock, [-1.2, 1], 1e-3, int(needed * k)).outcome for k in (0.5, 2)]
    assert outcomes == ["unfinished", "converged"]


@pytest.mark.parametrize(
    ("function", "outcome", "cause"),
    [
        (lambda x: (np.exp(-x), -np.exp(-x)), "unfinished", "asymptote"),
        (lambda x: (x**3, 3 * x**2), "diverged", "unbounded"),
        (lambda x: (x, 1), "diverged", "unbounded"),
    ],
)
def test_a_function_without_a_minimum_is_said_to_have_none(function, outcome, cause):
    assert sw.minimize(function, 0.5, 0.3, 5000).outcome == "unfinished"
    with pytest.warns(sw.ConvergenceWarning):
        run = sw.minimize(function, 0.5)
    assert (run.outcome, run.findings[0].cause) == (outcome, cause)


def test_a_random_function_gets_no_verdict():
    random = np.random.default_rng(0)
    run = sw.minimize(lambda x: (x @ x + random.random() / 100, 2 * x), [1.0, 2.0], 0.1)
    assert (run.outcome, run.findings[0].cause) == ("unfinished", "random")


def test_a_function_that_has_changed_since_is_not_diagnosed():
    runs = []
    for centre in (1, 2):
        runs.append(sw.minimize(lambda x: ((x - centre) ** 2, 2 * (x - centre)), 0.0, 0.1))  # noqa: B023
    assert [run.outcome for run in runs] == ["converged"] * 2
    assert "can no longer be examined" in runs[0].explain()
    assert runs[1].findings == []


def smooth_function(random):
    """A function with several minima, plateaus or none, and the same in units that suit it."""
    size = random.integers(1, 6)
    mixing = np.linalg.qr(random.normal(size=(size, size)))[0] if random.random() < 0.6 else None
    heights = 10 ** random.uniform(-4, 4, size) * 10 ** random.uniform(-6, 6)
    shapes = [
        lambda z: (z**2, 2 * z),
        lambda z: (np.logaddexp(z, -z), np.tanh(z)),
        lambda z: ((z**2 - 1) ** 2 + z / 3, 4 * z * (z**2 - 1) + 1 / 3),
        lambda z: (-np.exp(-(z**2)), 2 * z * np.exp(-(z**2))),
        lambda z: (z**2 / 20 + np.sin(z), z / 10 + np.cos(z)),
        lambda z: (np.logaddexp(0, -z), -1 / (1 + np.exp(z))),
    ]
    chosen = [shapes[index] for index in random.choice(6, size, p=[0.3, 0.2, 0.2, 0.1, 0.15, 0.05])]
    units = 10 ** random.uniform(-1, 1, size) ** random.choice([1, 1, 3]) * 10 ** random.uniform(
        -5, 5
    )
    units = units * 10 ** (random.uniform(-4, 4, size) * (random.random() < 0.4))
    centre = random.normal(size=size) * random.choice([0, 1, 1000])
    mixing, level = np.eye(size) if mixing is None else mixing, random.choice([0, 0, 1e3])

    def parts(x):
        z = mixing @ (x / units - centre)
        return np.array([shape(each) for shape, each in zip(chosen, z, strict=True)]).T

    def function(x):
        values, slopes = parts(x)
        return heights @ (values + level), (heights * slopes) @ mixing / units

    def is_near_a_minimum(x):
        """Each term depends on its own coordinate, whose slope must cross zero upward close by."""
        steps = 1e-3 * mixing * units
        return all(parts(x - h)[1, i] < 0 < parts(x + h)[1, i] for i, h in enumerate(steps))

    limit = 1 / np.linalg.eigvalsh((mixing / units).T * heights @ (mixing / units))[-1]
    return function, (centre + 2 * random.normal(size=size)) * units, limit, is_near_a_minimum


def random_run(seed):
    random = np.random.default_rng(seed)
    function, start, limit, is_near_a_minimum = smooth_function(random)
    optimizer = random.choice(
        ["gd", "gd", "momentum", "nesterov", "adam", "rmsprop", "lbfgs", "lbfgs"]
    )
    lr = limit if optimizer in ("gd", "momentum", "nesterov") else np.abs(start).min() / 10
    lr = None if optimizer == "lbfgs" else lr * 10 ** random.uniform(-1.5, 1)
    with warnings.catch_warnings(action="ignore"):
        run = sw.minimize(function, start, lr, random.choice([3, 40, 300]), str(optimizer))
        return run, is_near_a_minimum(run.point)


def test_converged_is_said_only_at_a_minimum_no_higher_than_the_start():
    runs = [random_run(seed) for seed in [*range(250), 1010, 1062, 1234, 1471]]
    converged = [(run, is_near) for run, is_near in runs if run.outcome == "converged"]
    assert len(converged) > 30
    assert all(is_near and run.loss <= run.losses[0] for run, is_near in converged)
    for run, _ in runs[:40]:
        assert "wrong_gradient" not in [finding.code for finding in run.findings]
        assert run.explain()


def test_a_random_or_rounded_function_neither_passes_nor_fails_any_gradient():
    random = np.random.default_rng(0)
    for factor in (0, 1, 7):
        check = sw.check_gradient(
            lambda x: np.sum((x * (random.random(3) > 0.1)) ** 2),
            lambda x, factor=factor: factor * x,
            [1.0, 2.0, 3.0],
        )
        assert (check.ok, check.mistake) == (False, "inconclusive")
        assert "random" in check.explain()


@pytest.mark.parametrize(
    "rounded",
    [lambda v: round(v, 4), lambda v: round(v, 1), lambda v: float(f"{v:.3g}"), np.float16],
)
def test_a_rounded_loss_does_not_make_a_right_gradient_wrong(rounded):
    for at in np.random.default_rng(0).normal(size=(15, 3)) * np.geomspace(0.01, 3, 15)[:, None]:
        check = sw.check_gradient(lambda x: float(rounded(float(np.cosh(x).sum()))), np.sinh, at)
        assert check.mistake in (None, "inconclusive")


def test_one_wrong_number_is_not_called_a_constant_factor():
    check = sw.check_gradient(lambda x: (x - 3) ** 2, lambda x: 2 * x, 1.0)
    assert (check.mistake, check.factor) == ("wrong_components", None)
    assert sw.check_gradient(lambda x: (x - 3) ** 2, lambda x: x - 3, 1.0).factor == 0.5


def test_no_remedy_drops_a_column_that_the_fit_needs():
    random = np.random.default_rng(0)
    after = random.uniform(1000, 5000, 40)
    before = after + random.uniform(0, 40, 40)
    run = sw.fit({"before": before, "after": after, "y": 2 * (before - after) + random.random(40)})
    [finding] = run.landscape.findings
    assert (finding.code, finding.cause, finding.remedy) == ("collinear", "needed", {})


def test_an_exact_copy_is_dropped_but_not_a_near_one_that_matters():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 50))
    X, y = np.column_stack([a, a + b / 1000, 2 * a]), b + noise / 10
    run = sw.fit(X, y)
    assert run.findings[0].remedy == {"drop": ["x2"]}
    assert sw.fit(X, y, **run.findings[0].remedy).loss == approx(run.loss)


def test_a_rare_baseline_does_not_make_the_other_categories_collinear():
    random = np.random.default_rng(0)
    town = np.append("a", random.choice(["b", "c"], 5000, p=[0.7, 0.3]))
    assert sw.analyze({"town": town, "y": random.normal(size=5001)}).findings == []


def test_a_square_is_centred_and_not_dropped():
    year = np.arange(1990.0, 2021)
    y = (year - 2003) ** 2 + np.random.default_rng(0).normal(size=31)
    run = sw.fit({"year": year, "square": year**2, "y": y})
    [finding] = run.landscape.findings
    assert "subtract 2005 from “year”" in run.explain()
    assert "drop" not in finding.remedy
    centred = sw.fit({"year": year - 2005, "square": (year - 2005) ** 2, "y": y})
    assert (centred.loss, centred.landscape.findings) == (approx(run.loss), [])


@pytest.mark.parametrize(("rare", "cause"), [("c", "rare"), ("0", "reference")])
def test_a_rare_category_leaves_a_usable_model(rare, cause, table):
    X, y = table(rows=80, columns=1, classes=True)
    town = np.array([rare] + ["a", "b"] * 40)[:80]
    run = sw.fit({"age": X[:, 0], "town": town, "y": y}, loss="logistic")
    without = sw.fit({"age": X[1:, 0], "town": town[1:], "y": y[1:]}, loss="logistic")
    [finding] = run.landscape.findings
    assert (run.outcome, finding.code, finding.cause) == ("converged", "rare_category", cause)
    assert finding.numbers["rows"] == 1
    assert run.coef[0] == approx(without.coef[0], rel=1e-8)
    assert all(run.explain(lang) for lang in words.languages())


def test_the_shared_cases(shared):
    run = sw.fit(shared / "cases/rare-category.csv", loss="logistic")
    assert (run.outcome, run.coef[0]) == ("converged", approx(-0.01465, abs=1e-5))
    assert (run.findings[0].code, run.findings[0].columns) == ("rare_category", ["town=C"])
    assert "drop" not in sw.fit(shared / "cases/gross-and-tare.csv").findings[0].remedy
    options = {"target": "body_mass_g", "loss": "huber", "scale": "standard", "lr": 0.293}
    assert "δ = 1 caps every" in sw.fit(shared / "data/penguins.csv", **options).explain()


@pytest.mark.parametrize(("loss", "cause"), [("huber", "huber"), ("mae", "capped")])
def test_a_capped_gradient_is_not_blamed_on_the_columns(loss, cause, table):
    X, y = table()
    X[:, 0] += 3 * X[:, 1]
    finding = sw.fit(X, 500 * y + 4000, loss, lr=0.2, scale="standard").findings[0]
    assert (finding.code, finding.cause, finding.columns) == ("crawling", cause, [])


@pytest.mark.parametrize("loss", ["huber", "logistic", "mae"])
def test_newtons_method_is_reported_by_its_name_and_can_be_asked_for(loss, table):
    X, y = table(classes=loss == "logistic")
    run = sw.fit(X, y, loss)
    assert (run.to_dict()["optimizer"]["name"], run.lr) == ("newton", None)
    assert "Newton's method" in run.explain()
    again = sw.fit(X, y, loss, run.lr, run.steps, run.optimizer, run.scale)
    np.testing.assert_array_equal(again.path, run.path)
    with pytest.raises(ValueError, match="takes no rate"):
        sw.fit(X, y, loss, lr=0.1, optimizer="newton")


@pytest.mark.parametrize(("lr", "is_said"), [(0.8, True), (1.5, True), (1.6, False)])
def test_the_half_is_mentioned_just_where_it_would_converge(lr, is_said):
    assert ("half_mse" in sw.fit([0, 1], [1, 3], lr=lr).explain()) == is_said
    assert (sw.fit([0, 1], [1, 3], "half_mse", lr).outcome == "converged") == is_said


def test_features_that_change_after_the_fit_do_not_change_its_diagnosis(table):
    X, y = table()
    run, expected = (sw.fit(X, y, "huber", lr=0.01, steps=50) for _ in range(2))
    expected = expected.explain()
    X *= 2
    assert run.explain() == expected
    X, y = table(rows=100_000)
    run = sw.fit(X, y, "huber", lr=0.01, steps=1)
    X *= 2
    with pytest.raises(ValueError, match="changed since the fit"):
        run.explain()
