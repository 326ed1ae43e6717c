"""Fits with no start, on curves of many kinds and in awkward units."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import slopewise as sw
from slopewise.formula import parse

YEARS = np.arange(1900.0, 2021, 2)
SECONDS = 1.7e9 + np.arange(0, 6 * 86400, 3600.0)  # Since 1970.
DOSES = np.append(0, np.geomspace(1e-10, 1e-5, 15)).repeat(2)  # In moles.
PEAKS = "a*exp(-((x-m)/s)^2) + b*exp(-((x-n)/u)^2) + c*exp(-((x-o)/v)^2)"
CURVES = [
    ("V*x/(K+x)", np.geomspace(1e-9, 1e-6, 20), [3e-4, 4e-8]),
    ("b + (t-b)/(1 + (c/x)^n)", DOSES, [5, 100, 3e-8, 0.7]),
    ("b + (t-b)/(1 + exp(n*(log(x) - log(c))))", DOSES, [5, 100, 1.4, 3e-8]),
    ("V*x/(K + x + x^2/I)", np.geomspace(1, 1e4, 30), [3, 40, 900]),
    ("a*exp(k*x) + c", YEARS, [1e-20, 0.03, 1e5]),
    ("a*r^x", YEARS, [1e-20, 1.03]),
    ("L/(1 + exp(-k*(x-m)))", YEARS, [3e8, 0.08, 1975]),
    ("L/(1 + exp(a - b*x))", SECONDS, [30, 170020, 1e-4]),
    ("K/(1 + (K-P)/P*exp(-r*x))", np.linspace(0, 50, 40), [9e6, 2e4, 0.25]),
    ("a*exp(-exp(-c*(x-m)))", YEARS, [800, 0.06, 1950]),
    ("exp(-(x-m)/u) + c", SECONDS, [1.7e9 + 3e5, 9e4, 20]),
    ("a*(exp(-k*x) - exp(-r*x))", np.linspace(0, 24, 20), [10, 0.15, 1.2]),
    ("a*sin(w*x + p) + c", SECONDS, [2, 2 * np.pi / 86400, 1, 3]),
    ("a*cos(2*pi*(x-m)/T) + c", SECONDS, [2, 1.7e9 + 5000, 44712, 3]),
    ("a*sin(2*pi*f*x + p)", np.linspace(0, 1, 5000), [1, 440, 2]),
    ("a*exp(-g*x)*cos(w*x + p)", np.linspace(0, 2e-6, 120), [2, 1.5e6, 4e7, 0.4]),
    ("a*exp(-(x-m)^2/(2*s^2)) + c", np.linspace(400, 700, 50_000), [5, 656.3, 0.3, 1]),
    ("a*g^2/((x-m)^2 + g^2) + c", np.linspace(9e9, 9.1e9, 100), [-5, 2e6, 9.03e9, 1]),
    (PEAKS, np.linspace(1000, 2000, 150), [5, 1200, 30, 2, 1290, 50, 1, 1800, 25]),
    ("a*x^b", np.geomspace(1e-9, 1e-6, 30), [1e7, 0.75]),
    ("a*x^b + c", np.geomspace(1e6, 1e12, 30), [400, -0.3, 1.7]),
    ("a*(x-m)^b", YEARS, [2, 1890, 1.7]),
    ("A*exp(-E/(8.314*x))", np.linspace(280, 400, 15), [1e13, 9e4]),
    ("a/x^5/(exp(b/x) - 1)", np.linspace(2e-7, 3e-6, 60), [1e-16, 2.5e-6]),
]


def noisy(formula, x, truth):
    """The curve as a function of its parameters, and rows scattered about it."""
    model = parse(formula)
    names = [name for name in model.names if name != "x"]

    def curve(params):
        return model({"x": x, **dict(zip(names, params, strict=True))})

    y = curve(truth)
    return curve, y + np.random.default_rng(0).normal(0, 0.02 * np.ptp(y), len(x))


@pytest.mark.parametrize(("formula", "x", "truth"), CURVES, ids=[each[0] for each in CURVES])
def test_the_search_does_as_well_as_scipy_does_from_the_truth(formula, x, truth):
    curve, y = noisy(formula, x, truth)
    with np.errstate(all="ignore"):
        peer = least_squares(lambda p: (curve(p * truth) - y) / np.ptp(y), np.ones(len(truth)))
    run = sw.fit(x, y, formula=formula)
    assert run.loss <= np.mean((curve(peer.x * truth) - y) ** 2) * (1 + 1e-9)
    assert (run.outcome, run.findings) == ("converged", [])


@pytest.mark.parametrize("index", [0, 1, 6, 11, 15, 17, 19])
def test_a_change_of_units_changes_no_prediction(index):
    formula, x, truth = CURVES[index]
    y, between = noisy(formula, x, truth)[1], (x[1:] + x[:-1]) / 2
    expected = sw.fit(x, y, formula=formula).predict(between)
    for across, up in ((1e9, 1e-6), (1 / 3600, 1e12)):
        found = sw.fit(x * across, y * up, formula=formula).predict(between * across) / up
        assert found == pytest.approx(expected, abs=1e-6 * np.ptp(y))


def test_a_fit_repeats_and_is_written_as_a_person_would():
    x = np.linspace(0, 10, 80)
    y = noisy(formula := "a*sin(w*x + p)*exp(-(x/s)^2)", x, [2, 7, 1, 6])[1]
    first, again, other = (sw.fit(x, y, formula=formula, seed=seed).coef for seed in (0, 0, 5))
    assert first.tolist() == again.tolist()
    # Neither a negative width or frequency, nor a wave that only the rows cannot tell from it.
    assert first == pytest.approx([2, 7, 1, 6], rel=0.05)
    assert other == pytest.approx(first)


def test_many_peaks_do_not_end_in_pairs_that_cancel():
    x = np.linspace(0, 100, 500)
    y = sum((1 + m / 50) * np.exp(-(((x - m) / 2) ** 2)) for m in range(8, 100, 12))
    y += np.random.default_rng(0).normal(0, 0.01, len(x))
    formula = "+".join(f"a{i}*exp(-((x - m{i})/s{i})^2)" for i in range(8))
    centres = sw.fit(x, y, formula=formula, seed=3).coef[1::3]
    assert np.sort(centres) == pytest.approx(np.arange(8, 100, 12), abs=0.05)


def test_a_partial_start_picks_which_peak_is_which():
    formula, x, truth = CURVES[18]
    y = noisy(formula, x, truth)[1]
    found = sw.fit(x, y, formula=formula, start={"m": 1790, "n": 1210}).to_dict()["coef"]
    assert [found[name] for name in "mno"] == pytest.approx([1800, 1200, 1290], abs=5)


X = np.linspace(0, 10, 30)
NOISE = np.random.default_rng(0).normal(0, 0.1, 30)


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
@pytest.mark.parametrize(
    ("formula", "y", "outcome", "cause", "names"),
    [
        ("a*b*x + c", 2 * X + NOISE, "converged", "redundant", "ab"),
        ("a*exp(b + k*x)", np.exp(0.3 * X) + NOISE, "converged", "redundant", "ab"),
        ("(a + b*x)/(c + d*x)", (1 + X) / (3 + X), "converged", "redundant", "abcd"),
        ("V*x/(K + x)", 2 * X, "unfinished", "unbounded", "VK"),
        ("a*exp(-k*x) + c", X, "unfinished", "unbounded", "ac"),
        ("a*sigmoid(k*(x - m))", (X > 5) * 1.0, "unfinished", "unbounded", "k"),
        ("a*exp(-k*x) + c", 0 * X + 3, "unfinished", "flat", "k"),
    ],
)
def test_unidentifiable_parameters_are_named(formula, y, outcome, cause, names):
    run = sw.fit(X, y, formula=formula)
    found = [(each.code, each.cause, each.columns) for each in run.findings]
    assert (run.outcome, found) == (outcome, [("unidentifiable", cause, list(names))])
    assert run.stderr is None
    assert all(f"“{name}”" in run.explain() for name in names)
    assert all(map(run.explain, ["zh", "ru"]))


@pytest.mark.parametrize(
    ("formula", "x", "y"),
    [
        ("a*x + b", X, 2 * X),
        ("a*exp(k*x)", X, 0 * X + 2),
        ("a*sin(w*x + p)", X, np.sin(X)),
        ("a + b*x + c*x^2", SECONDS, ((SECONDS - 1.7e9) / 1e5) ** 2),
    ],
)
def test_a_zero_or_a_narrow_valley_is_not_unidentifiable(formula, x, y):
    run = sw.fit(x, y, formula=formula)
    assert (run.outcome, run.findings) == ("converged", [])
    assert run.predict(x) == pytest.approx(y, abs=1e-6)


def test_a_start_on_a_saddle_is_not_called_a_minimum():
    x = np.linspace(-np.pi, np.pi, 41)
    run = sw.fit(x, -np.cos(x), formula="cos(x + p)", start=[0])
    assert run.loss < 1e-20
    assert "Your start led to no clear minimum" in run.explain()
