"""`sw.diagnose` and `slopewise diagnose` say what a record shows, and no more."""

import json

import numpy as np
import pytest
from pytest import approx

import slopewise as sw
from slopewise import words


def problem(kind, seed=0, rows=40):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.normal(1, 2, (rows, 2)), np.ones(rows)])
    y = X @ random.normal(size=3) + random.normal(size=rows)
    limit = rows / np.linalg.eigvalsh(X.T @ X)[-1]
    if kind == "mse":
        return (lambda w: (np.mean((X @ w - y) ** 2), 2 * X.T @ (X @ w - y) / rows)), limit

    def logistic(w):
        z = X @ w
        slopes = (1 + np.tanh(z / 2)) / 2 - (y > 0)
        return np.mean(np.logaddexp(0, z) - (y > 0) * z), X.T @ slopes / rows

    return logistic, 8 * limit


@np.errstate(all="ignore")
def record(function, lr, slip=1, steps=60, late=False, dtype=float):
    w, history = np.zeros(3), []
    for _ in range(steps):
        loss, gradient = function(w)
        new = w - lr * slip * gradient
        history.append((loss, new if late else w, slip * gradient))
        w = new
    return [np.array(each, dtype) for each in zip(*history, strict=True)]


def codes(diagnosis):
    assert len({diagnosis.explain(lang) for lang in words.languages()}) == 3
    json.dumps(diagnosis.to_dict(), allow_nan=False)
    return [finding.code for finding in diagnosis.findings]


@pytest.mark.parametrize("kind", ["mse", "logistic"])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("slip", [-1, 0.5, 2, 40])
def test_a_wrong_gradient_is_measured(kind, late, slip):
    function, limit = problem(kind)
    diagnosis = sw.diagnose(*record(function, limit / 100 / abs(slip), slip, late=late))
    assert codes(diagnosis) == ["wrong_gradient"]
    assert diagnosis.findings[0].numbers["factor"] == slip
    assert ("divided by 40" in diagnosis.explain()) == (slip == 40)


def test_a_missing_mean_is_the_cause_even_where_the_run_explodes():
    function, limit = problem("mse")
    assert codes(sw.diagnose(*record(function, limit / 2, 40, 400))) == ["wrong_gradient"]


def test_one_wrong_component_is_named_as_the_user_names_it():
    function, limit = problem("mse")
    losses, *arrays = record(function, limit / 10, np.array([1, 1, 0.5]))
    path, gradients = ([{"w": row[:2], "b": row[2]} for row in each] for each in arrays)
    (finding,) = sw.diagnose(losses, path, gradients).findings
    assert (finding.code, finding.columns) == ("wrong_gradient", ["b"])
    assert finding.numbers["measured"] == approx(function(np.zeros(3))[1][2])


def test_an_update_that_adds_the_gradient():
    function, limit = problem("mse")
    assert codes(sw.diagnose(*record(function, -limit / 50))) == ["wrong_sign"]


@pytest.mark.parametrize("steps", [30, 3000])
@pytest.mark.parametrize(("share", "code"), [(1.3, "rate_too_high"), (1e-6, "crawling")])
def test_the_limit_is_measured_and_the_suggested_rate_cures_the_run(share, code, steps):
    function, limit = problem("mse")
    diagnosis = sw.diagnose(*record(function, share * limit, steps=steps))
    assert codes(diagnosis) == [code]
    assert diagnosis.findings[0].numbers["limit"] == approx(limit, rel=0.2 if share < 1 else 1e-3)
    cured = sw.diagnose(*record(function, diagnosis.findings[0].remedy["lr"], steps=200))
    assert codes(cured) == []
    assert "gradients agree" in cured.explain()


@pytest.mark.parametrize("seed", range(12))
def test_a_right_gradient_is_never_blamed(seed):
    random = np.random.default_rng(seed)
    for kind in ("mse", "logistic"):
        function, limit = problem(kind, seed)
        for share in (1e-4, 0.1, 0.5, 0.9, 0.999, 1.5, 30):
            options = {"late": seed % 2, "dtype": ["f4", "f8"][seed // 2 % 2]}
            with np.errstate(over="ignore"):
                history = record(function, share * limit, steps=random.integers(4, 300), **options)
            assert not {"wrong_gradient", "wrong_sign"} & set(codes(sw.diagnose(*history)))


def test_mini_batches_cannot_test_a_gradient():
    functions = iter([problem("mse", seed, 8)[0] for seed in range(60)])
    diagnosis = sw.diagnose(*record(lambda w: next(functions)(w), 0.01))
    assert "wrong_gradient" not in codes(diagnosis)
    assert "cannot test" in diagnosis.explain()


def test_the_path_alone_shows_an_overshoot_but_losses_alone_show_no_cause():
    function, limit = problem("mse")
    losses, path, gradients = record(function, 1.5 * limit)
    for half in ({"path": path}, {"gradients": gradients}):
        (finding,) = sw.diagnose(losses, **half).findings
        assert (finding.code, finding.numbers["divisor"]) == ("rate_too_high", approx(3, rel=1e-3))
    alone = sw.diagnose(losses)
    assert codes(alone) == codes(sw.diagnose(record(function, -limit / 9)[0])) == ["diverging"]
    assert alone.findings[0].numbers["factor"] == approx(4)
    assert "record the parameters" in alone.explain()


T = np.arange(200)
NOISE = np.random.default_rng(0).normal(size=200)


@pytest.mark.parametrize(
    ("losses", "expected", "said"),
    [
        (0.1 + np.exp(-T / 10), [], "levelled off"),
        (np.exp(-T / 50), [], "still falling"),
        (1 / (1 + T), [], "still falling"),
        (0.3 + 2 * np.exp(-T / 10) + 0.05 * NOISE, [], "varies by about 0.04"),
        (-5 + np.exp(-T / 10) * 4, [], "levelled off"),
        ([3, 2, 1.5], [], "too few"),
        ([1e-3, *(0.1 + np.exp(-T / 10))], [], "levelled off"),
        (2 - 1e-4 * T, ["crawling"], "likely causes"),
        (2.3 + 0.02 * NOISE, ["plateau"], "likely causes"),
        (np.full(50, 0.693), ["plateau"], "exactly 0.693"),
        ([1, 0.5, 0.3, np.nan, np.nan], ["not_finite"], "at step 3"),
        ([np.nan] * 4, ["not_finite"], "very first"),
        ([1, 1e3, 1e20, 1e200, np.inf, np.nan], ["diverging"], "NaN or infinite in 2 of 6"),
    ],
)
def test_what_losses_alone_show(losses, expected, said):
    diagnosis = sw.diagnose(losses)
    assert codes(diagnosis) == expected
    assert said in repr(diagnosis)


def test_tensors_are_taken_as_they_were_recorded(torch):
    function, limit = problem("mse")
    losses, path, gradients = record(function, 1.2 * limit)
    path = [(torch.tensor(row[:2], requires_grad=True), torch.tensor(row[2])) for row in path]
    losses = [torch.tensor(each, requires_grad=True) for each in losses]
    assert codes(sw.diagnose(losses, path, torch.tensor(gradients))) == ["rate_too_high"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([3, 2, 1], [[0], [1]]), "path has 2 entries and losses has 3"),
        (([3, 2], [[0], [1]], [[0, 1], [1, 1]]), "They must match"),
        (([3, 2], [[0], [1, 2]]), "same shape"),
        (([3, 2], [np.ones(2)] * 2), "w.copy"),
        ((["a", "b"],), "must hold numbers"),
        (([1],), "at least two"),
        ((3.0,), "at least two"),
        (([],), "at least two"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.diagnose(*arguments)


TRAINING = 2 * np.exp(-np.arange(30) / 6)
OVERFITTING = 0.5 + 0.004 * (np.arange(30) - 11) ** 2


def keras(training, validation):
    rows = [
        f"{i},0.5,{a},0.5,{b}" for i, (a, b) in enumerate(zip(training, validation, strict=True))
    ]
    return "\n".join(["epoch,accuracy,loss,val_accuracy,val_loss", *rows])


def lightning(training, validation):
    rows = ["epoch,lr-Adam,step,train_kl_loss,train_loss_epoch,train_loss_step,val_loss"]
    for i, (a, b) in enumerate(zip(training, validation, strict=True)):
        for step in (10 * i + 4, 10 * i + 9):
            rows += [f",0.001,{step},,,,", f"{i},,{step},7,,{a},"]
        rows += [f"{i},,{step},,,,{b}", f"{i},,{step},,{a},,"]
    return "\n".join(rows)


@pytest.mark.parametrize("log", [keras, lightning])
@pytest.mark.parametrize(
    ("training", "validation", "expected", "said"),
    [
        (TRAINING, TRAINING + 0.1, [], "lowest at epoch 29"),
        (TRAINING, OVERFITTING, ["overfit"], "Stop at epoch 11"),
        (*[[1, 0.8, 0.7, "nan", "nan"]] * 2, ["not_finite"], "at epoch 3"),
    ],
)
def test_logs_as_frameworks_write_them(
    tmp_path, run_cli, log, training, validation, expected, said
):
    (path := tmp_path / "log.csv").write_text(log(training, validation))
    found = json.loads(run_cli("diagnose", path, "--json").out)
    assert [each["code"] for each in found["findings"]] == expected
    assert found["columns"] == ["loss" if log is keras else "train_loss_step", "val_loss"]
    assert said in run_cli("diagnose", path).out


def test_a_log_without_a_loss_column(tmp_path, run_cli):
    (path := tmp_path / "log.csv").write_text("epoch,mse\n0,3\n1,2\n2,1\n")
    refused = run_cli("diagnose", path)
    assert (refused.status, "“epoch” and “mse”" in refused.err) == (2, True)
    assert "from 3 to 1" in run_cli("diagnose", path, "--column", "mse").out
    path.write_text("3\n2\n1\n")
    assert "from 3 to 1" in run_cli("diagnose", path).out
