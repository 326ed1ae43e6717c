"""Formulas through `fit`, `analyze`, model files and the command."""

import html
import json
import pickle
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import curve_fit, least_squares, minimize
from scipy.stats import t as student

import slopewise as sw

DECAY, FORMULA = Path(__file__).parents[2] / "examples" / "decay.csv", "y = a*exp(-k*t) + c"
T, Y = np.loadtxt(DECAY, delimiter=",", skiprows=1).T
START = {"a": 900, "k": 0.01, "c": 0}


def decay(t, a, k, c):
    return a * np.exp(-k * t) + c


def test_weights_standard_errors_and_intervals_agree_with_scipy():
    weights = np.random.default_rng(0).uniform(0.2, 5, len(T))
    run = sw.fit({"t": T, "y": Y, "w": weights}, formula=FORMULA, weights="w")
    coef, covariance = curve_fit(decay, T, Y, run.coef * 1.1, weights**-0.5, xtol=1e-14, ftol=1e-14)
    assert run.names == ("a", "k", "c")
    assert pickle.loads(pickle.dumps(run)).explain() == run.explain()
    assert run.coef == pytest.approx(coef, rel=1e-6)
    assert run.stderr == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-5)

    a, k, _ = coef
    slopes = np.array([np.exp(-100 * k), -100 * a * np.exp(-100 * k), 1])
    noise = weights @ (Y - decay(T, *coef)) ** 2 / (len(T) - 3)
    margin = student.ppf(0.975, len(T) - 3) * np.sqrt(slopes @ covariance @ slopes + noise)
    expected = decay(100, *coef) + np.array([0, -margin, margin])
    assert run.predict({"t": 100}, interval=0.95)[0] == pytest.approx(expected, rel=1e-6)


def test_held_out_error_is_that_of_a_refit_on_each_fold():
    run, errors = sw.fit(DECAY, formula=FORMULA), np.empty(len(T))
    for out in (run.folds == fold for fold in range(5)):
        errors[out] = Y[out] - decay(T[out], *curve_fit(decay, T[~out], Y[~out], run.coef)[0])
    assert run.held_out["loss"] == pytest.approx(np.mean(errors**2), rel=1e-5)
    tested = sw.fit(T, Y, formula="log(y) = a + b*x^c", test=(T, Y))
    assert tested.held_out["loss"] == pytest.approx(tested.loss)
    assert [f.code for f in sw.fit(DECAY, formula="y = a*t").findings] == [
        "no_better_than_constant"
    ]


def test_robust_losses_reach_the_optimum_despite_outliers():
    y = Y + 3000 * (np.arange(len(T)) % 11 == 5)
    huber = sw.fit(T, y, formula="a*exp(-k*x) + c", loss="huber", delta=15)
    settings = {"loss": "huber", "f_scale": 15, "x_scale": "jac", "ftol": 1e-14, "xtol": 1e-14}
    peer = least_squares(lambda p: decay(T, *p) - y, [1000, 0.008, 50], **settings)
    assert huber.coef == pytest.approx(peer.x, rel=1e-5)

    mae = sw.fit(T, y, formula="a*exp(-k*x) + c", loss="mae")
    simplex = minimize(lambda p: sw.mae(decay(T, *p), y), mae.coef * 1.001, method="Nelder-Mead")
    assert simplex.fun - 1e-2 < mae.loss <= simplex.fun + 1e-7
    assert (huber.outcome, mae.outcome, mae.stderr) == ("converged", "converged", None)


@pytest.mark.parametrize("loss", ["mse", "half_mse", "mae", "huber", "logistic"])
def test_a_linear_formula_is_the_linear_model(table, loss):
    X, y = table(classes=loss == "logistic")
    weights = np.arange(len(y)) % 4
    loss = sw.Huber(4) if loss == "huber" else loss
    line = sw.fit(X, y, loss, weights=weights)
    run = sw.fit(X, y, loss, weights=weights, formula="r*x2 + p*x0 + q*x1 + b")
    assert run.loss == pytest.approx(line.loss, rel=1e-7)
    assert run.predict(X) == pytest.approx(line.predict(X), abs=1e-5)
    if loss != "mae":
        assert run.stderr == pytest.approx([*line.stderr[[2, 0, 1]], line.intercept_stderr], 1e-4)
        assert run.predict(X, 0.9) == pytest.approx(line.predict(X, 0.9), abs=1e-4)


def test_many_rows_give_the_fit_that_scipy_finds():
    t = np.linspace(0, 600, 60_000)
    y = decay(t, 1000, 0.008, 50) + np.random.default_rng(0).normal(0, 10, len(t))
    coef, covariance = curve_fit(decay, t, y, list(START.values()), xtol=1e-14, ftol=1e-14)
    run = sw.fit({"t": t, "y": y}, formula=FORMULA, start=START)
    assert run.coef == pytest.approx(coef, rel=1e-7)
    assert run.stderr == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-5)
    assert run.path[0].tolist() == list(START.values())


@pytest.mark.parametrize(("optimizer", "lr"), [("gd", 1e-10), ("adam", 1e-4)])
def test_a_rate_gives_pytorchs_run(torch, optimizer, lr):
    run = sw.fit(DECAY, formula=FORMULA, start=START, lr=lr, steps=20, optimizer=optimizer)
    p = torch.tensor([*START.values()], dtype=float, requires_grad=True)
    peer = {"gd": torch.optim.SGD, "adam": torch.optim.Adam}[optimizer]([p], lr=lr)
    for _ in range(20):
        peer.zero_grad()
        (
            (p[0] * torch.exp(-p[1] * torch.tensor(T)) + p[2] - torch.tensor(Y)) ** 2
        ).mean().backward()
        peer.step()
    assert run.coef == pytest.approx(p.tolist(), rel=1e-10)


def test_a_textbook_run_is_diagnosed_in_the_parameters_names_and_its_remedy_works():
    asked = {"formula": FORMULA, "start": START}
    for lr, outcome, code in (1e-10, "unfinished", "crawling"), (1e-8, "diverged", "rate_too_high"):
        run = sw.fit(DECAY, lr=lr, **asked)
        assert (run.outcome, [each.code for each in run.findings]) == (outcome, [code])
        assert re.search("steep(er|est) along “k”", run.explain())
        assert sw.fit(DECAY, **asked | {"lr": lr} | run.findings[0].remedy).outcome == "converged"


def test_the_limit_near_the_best_fit_is_where_descent_turns_unstable():
    x = np.linspace(0, 2, 20)
    asked = {"X": x, "y": 2 * np.exp(-x) + np.sin(9 * x) / 5, "formula": "a*exp(-k*x)"}
    land = sw.analyze(**asked)
    assert (land.limit_kind, land.to_dict()["optimum"]["exists"]) == ("local", True)
    start = land.optimum.coef * 1.001
    below, above = (sw.fit(**asked, lr=f * land.lr_limit, start=start) for f in (0.98, 1.02))
    assert (below.outcome, above.findings[0].code) == ("converged", "rate_too_high")
    noisy = sw.fit(**asked, lr=land.lr_limit / 20, batch_size=5, epochs=300)
    assert noisy.coef == pytest.approx(land.optimum.coef, rel=0.05)


def test_the_command_saves_plots_reports_and_predicts(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text(DECAY.read_text().replace("t,y", "time (s),y"))
    asked = "fit", "d.csv", "--formula", "y ~ a*exp(-k*`time (s)`) + c", "--start", "k=0.01, a=5"
    result = run_cli(*asked, "--save", "m.json", "--plot", "p.png", "--report", "r.html")
    assert result.status == 0
    assert "Levenberg-Marquardt" in result.out
    assert "not a proven global minimum" in result.out
    assert Path("p.png").stat().st_size > 10_000

    page = html.unescape(re.sub("<[^>]+>", "", Path("r.html").read_text("utf-8")))
    repeated = json.loads(
        run_cli(*shlex.split(re.search("slopewise (fit .*)", page)[1]), "--json").out
    )
    assert repeated["coef"] == sw.load("m.json").coef
    predictions = list(map(float, run_cli("predict", "m.json", "d.csv").out.split()[1:]))
    assert predictions == pytest.approx(decay(T, **repeated["coef"]))


@pytest.mark.parametrize(
    "formula", ["__import__('os').mkdir('x')", "a*t.real + k + c", "a*t", "9**9**9", 5, "a+k+c"]
)
def test_a_formula_in_a_model_file_is_as_inert_as_a_typed_one(tmp_path, formula):
    stored = sw.fit(DECAY, formula=FORMULA).model.to_dict() | {"formula": formula}
    (path := tmp_path / "m.json").write_text(json.dumps(stored))
    with pytest.raises(sw.InputError):
        sw.load(path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["y = a*exp(-k*Time"], "character 10 is never closed: y = a*exp▶(-k*Time"),
        (["y = a*Tme"], "Did you mean “Time”?"),
        (["y = a*open(Time)"], "“open”, at character 7, is not a function"),
        (["y = a*Time.max"], "“Time.max”, at character 7"),
        (["y = 2*Time"], "nothing to fit"),
        (["y = a*y"], "cannot be on the right side"),
        (["y = a + b*Time + c*Time^2 + d*Time^3 + f*Time^4"], "5 parameters, but there are only 4"),
        (["y = a*log(Time)"], "line 6, where it needs log(-4)"),
        (["log(Time) = a*y"], "line 6, where it needs log(-4)"),
        (["y = a/Time"], "line 7, where it needs 1 / 0"),
        (["y = Time*sqrt(-1 - a^2)"], "No values were found"),
        (["y = " + "(" * 10_000 + "a*Time" + ")" * 10_000], "too long"),
        (["y = a*Time + 9**9**9"], "too large"),
        (["y = a*Time", "--start", "b=1"], "--start names “b”"),
        (["y = a*Time", "--start", "a=1,a=2"], "each name once"),
        (["y = a*Time", "--start", "1,2"], "one number for each"),
        (["y = a*Time", "--l2", "1"], "--l2 is for linear models"),
        (["y = a*Time", "--optimizer", "adam"], "need a rate in --lr"),
        (["y = a*Time", "--loss", "softmax"], "more than two classes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_message(run_cli, tmp_path, arguments, message):
    (path := tmp_path / "t.csv").write_text("Time,y\n1,2\n2,4.1\n\n3,NA\n-4,8\n0,1\n")
    result = run_cli("fit", path, "--formula", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in " ".join(result.err.split())


def test_the_target_may_be_named_or_given_apart():
    expected, right = sw.fit(DECAY, formula=FORMULA).coef, "a*exp(-k*t) + c"
    assert sw.fit(DECAY, target="y", formula=right).coef == pytest.approx(expected)
    assert sw.fit({"t": T}, Y, formula=right).coef == pytest.approx(expected)
    assert sw.fit({"t": T}, np.sqrt(Y), formula=f"y^2 = {right}").coef == pytest.approx(expected)


def test_arrays_refuse_a_gap_and_name_its_row():
    with pytest.raises(sw.InputError, match=r"Row 2 .* is NaN"):
        sw.fit([1, 2, np.nan, 4], [1, 2, 3, 4], formula="a*x")
    with pytest.raises(sw.InputError, match=r"row 2 .* sqrt\(-3\)"):
        sw.fit([1, 2, -3, 4], [1, 2, 3, 4], formula="a*sqrt(x)", weights=[0, 1, 1, 1])


@pytest.mark.parametrize("weight", [1e-3, 1, 1e3])
def test_a_formula_is_compared_with_the_best_constant_under_its_loss(weight):
    y, weights = Y + 3000 * (np.arange(len(T)) % 11 == 5), np.full(len(T), weight)
    [finding] = sw.fit(T, y, "mae", weights=weights, formula="a*x").findings
    assert finding.numbers["constant"] == pytest.approx(np.abs(y - np.median(y)).mean())
    assert sw.fit(T, Y, weights=weights, formula="a*exp(-k*x)").findings == []
    assert sw.fit(T, Y, weights=weights, formula="a*x").findings != []
