"""Formulas beside SciPy and lmfit, and softmax beside scikit-learn. Ours are whole `fit` calls."""

import json
import statistics
import time
import warnings
from pathlib import Path

import lmfit
import numpy as np
from race import clock, heading, race
from scipy.optimize import curve_fit
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import slopewise as sw
from slopewise.formula import parse_equation

NIST = Path(__file__).parents[2] / "shared" / "data" / "nist-nonlinear"
CURVES = {
    "a*exp(-k*x) + c": ({"a": 1000, "k": 0.008, "c": 50}, {"a": 900, "k": 0.01, "c": 0}),
    "a*exp(-((x - m)/s)**2) + c": (
        {"a": 500, "m": 250, "s": 40, "c": 20},
        {"a": 400, "m": 230, "s": 60, "c": 0},
    ),
    "v*x/(k + x)": ({"v": 800, "k": 70}, {"v": 500, "k": 20}),
}


def as_function(equation):
    """The formula as a peer's user would write it. These texts are our own."""
    arguments = ", ".join([*equation.inputs, *equation.parameters])
    return eval(f"lambda {arguments}: {equation.model.text}", dict(vars(np)))


def curve(formula, truth, start, rows):
    equation, x = parse_equation(f"y = {formula}", ["x", "y"]), np.linspace(0, 600, rows)
    y = equation.model({"x": x, **truth}) + np.random.default_rng(0).normal(0, 10, rows)
    function, first = as_function(equation), list(start.values())
    race(
        f"`{formula}` from a start, {rows:,} points",
        lambda: sw.fit(x, y, formula=formula, start=start).coef,
        {"`curve_fit`": lambda: curve_fit(function, x, y, first)[0]},
        goal=2,
    )


def softmax(name, X, y, goal):
    """Each of scikit-learn's solvers runs at the loosest tolerance that is right to 1e-4."""
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y).predict_proba(X)
    peers = {}
    for solver in ("lbfgs", "newton-cg", "newton-cholesky"):
        found = len(peers)
        for tol in 10.0 ** -np.arange(3, 9):
            model = LogisticRegression(solver=solver, tol=tol, max_iter=500)
            if np.abs(model.fit(X, y).predict_proba(X) - exact).max() < 1e-4:
                peers[f"`LogisticRegression`, {solver}"] = lambda m=model: m.fit(
                    X, y
                ).predict_proba(X)
            if len(peers) > found or model.n_iter_[0] >= model.max_iter:
                break

    def ours():
        return sw.fit(X, y, loss="softmax", l2=0.5 / len(y)).predict(X)

    race(f"softmax on {name}", ours, peers, goal, rtol=1e-4)


def timed(work, repeats):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - started)
    return answer, statistics.median(seconds)


def by_lmfit(equation, table, start):
    model = lmfit.Model(as_function(equation), independent_vars=list(equation.inputs))
    y, columns = equation.target(table), {name: table[name] for name in equation.inputs}

    def fit():
        try:
            return np.array([*map(model.fit(y, **columns, **start).best_values.get, start)])
        except ValueError:
            return np.full(len(start), np.nan)

    return fit


def nist():
    """The peers are wrong on some problems, so the answers are counted and not compared."""
    results = {"Slopewise": [], "lmfit": [], "Slopewise, with no start": []}
    for name, problem in json.loads((NIST / "certified.json").read_text()).items():
        rows = np.genfromtxt(NIST / f"{name}.csv", delimiter=",", names=True)
        table, text = {key: rows[key].copy() for key in rows.dtype.names}, problem["formula"]
        equation = parse_equation(text, table)
        certified = np.array([problem["parameters"][key] for key in equation.parameters])
        for given in problem["starts"]:
            start = {key: given[key] for key in equation.parameters}
            fits = {
                "Slopewise": lambda t=table, f=text, s=start: sw.fit(t, formula=f, start=s).coef,
                "lmfit": by_lmfit(equation, table, start),
            }
            for who, fit in fits.items():
                coef, seconds = timed(fit, 5)
                results[who].append((np.abs(coef / certified - 1).max() < 1e-6, seconds))
        run, seconds = timed(lambda t=table, f=text: sw.fit(t, formula=f), 1)
        is_right = run.loss * len(rows) < problem["residual_sum_of_squares"] * (1 + 1e-6) + 1e-24
        results["Slopewise, with no start"].append((is_right, seconds))
    print("\n| NIST's nonlinear problems | right to 6 digits | median time | longest |")
    print("|---|---|---|---|")
    for who, each in results.items():
        right, seconds = zip(*each, strict=True)
        times = clock(statistics.median(seconds)), clock(max(seconds))
        print(f"| {who} | {sum(right)} of {len(right)} | {times[0]} | {times[1]} |")


warnings.simplefilter("ignore")
heading("Formulas and softmax")
for formula, values in CURVES.items():
    curve(formula, *values, 400_000)
    curve(formula, *values, 100)
softmax("digits, 1,797 × 64, 10 classes", *load_digits(return_X_y=True), goal=1)
random = np.random.default_rng(0)
X = random.standard_normal((100_000, 20))
y = (X @ random.normal(0, 0.5, (20, 5)) + random.gumbel(size=(len(X), 5))).argmax(axis=1)
softmax("100,000 × 20, 5 classes", X, y, goal=2)
if NIST.is_dir():
    nist()
else:
    print("\nNIST's problems are not in ../shared/data/nist-nonlinear.")
