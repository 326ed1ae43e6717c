"""Textbook runs: the path that they take, and the limits that govern it."""

import tracemalloc

import numpy as np
import pytest
from pytest import approx

import slopewise as sw
from slopewise.engine.losses import LOSSES
from slopewise.engine.optimizers import OPTIMIZERS

LINEAR = ["gd", "momentum", "nesterov"]


def torch_path(torch, X, y, loss, optimizer, lr, batches, l2=0.0, scheduler=None):
    functions, optim = torch.nn.functional, torch.optim
    cost = {
        "mse": functions.mse_loss,
        "half_mse": lambda p, t: functions.mse_loss(p, t) / 2,
        "mae": functions.l1_loss,
        "huber": functions.huber_loss,
        "logistic": functions.binary_cross_entropy_with_logits,
    }[loss]
    kind, options = {
        "gd": (optim.SGD, {}),
        "momentum": (optim.SGD, {"momentum": 0.9}),
        "nesterov": (optim.SGD, {"momentum": 0.9, "nesterov": True}),
        "adagrad": (optim.Adagrad, {}),
        "rmsprop": (optim.RMSprop, {}),
        "adam": (optim.Adam, {}),
    }[optimizer]
    X, y = torch.tensor(X), torch.tensor(y)
    params = torch.zeros(X.shape[1] + 1, dtype=torch.float64, requires_grad=True)
    stepper = kind([params], lr=lr, **options)
    schedule = scheduler and scheduler(stepper)
    path = [params.tolist()]
    for rows in batches:
        stepper.zero_grad()
        penalty = l2 * params[:-1].square().sum()
        (cost(X[rows] @ params[:-1] + params[-1], y[rows]) + penalty).backward()
        stepper.step()
        if schedule:
            schedule.step()
        path.append(params.tolist())
    return np.array(path)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_path_equals_pytorchs(loss, optimizer, torch, table, driver):
    X, y = table(classes=loss == "logistic")
    run = sw.fit(X, y, loss, lr=0.003, steps=100, optimizer=optimizer, l2=0.05)
    expected = torch_path(torch, X, y, loss, optimizer, 0.003, [slice(None)] * 100, l2=0.05)
    np.testing.assert_allclose(run.path, expected, rtol=0, atol=1e-9)
    losses = [LOSSES[loss](X @ p[:-1] + p[-1], y) + 0.05 * p[:-1] @ p[:-1] for p in expected]
    assert run.losses == approx(losses, rel=1e-9)


@pytest.mark.parametrize(
    ("loss", "optimizer", "size"),
    [("mse", "gd", 1), ("huber", "nesterov", 7), ("logistic", "adam", 16)],
)
def test_batches_follow_the_seeded_shuffle(loss, optimizer, size, torch, table, driver):
    X, y = table(classes=loss == "logistic")
    random = np.random.default_rng(5)
    orders = [random.permutation(60) for _ in range(3)]
    batches = [order[first : first + size] for order in orders for first in range(0, 60, size)]
    expected = torch_path(torch, X, y, loss, optimizer, 0.01, batches, l2=0.1)
    options = {"lr": 0.01, "optimizer": optimizer, "batch_size": size, "seed": 5, "l2": 0.1}
    by_epoch = sw.fit(X, y, loss, epochs=3, **options)
    np.testing.assert_allclose(by_epoch.path, expected[:: len(batches) // 3], atol=1e-9)
    assert by_epoch.steps == len(batches)
    by_step = sw.fit(X, y, loss, steps=len(batches) - 1, **options)
    np.testing.assert_allclose(by_step.path, expected[:-1], atol=1e-9)


@pytest.mark.parametrize("schedule", [sw.StepDecay(7, 0.5), "cosine"])
def test_schedules_equal_pytorchs(schedule, torch, table):
    X, y = table()
    theirs = torch.optim.lr_scheduler

    def scheduler(stepper):
        is_cosine = schedule == "cosine"
        return (
            theirs.CosineAnnealingLR(stepper, 50) if is_cosine else theirs.StepLR(stepper, 7, 0.5)
        )

    expected = torch_path(torch, X, y, "mse", "momentum", 0.02, [slice(None)] * 50, 0, scheduler)
    run = sw.fit(X, y, lr=0.02, steps=50, optimizer="momentum", schedule=schedule)
    np.testing.assert_allclose(run.path, expected, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"batch_size": 64, "epochs": 2, "steps": None}])
def test_the_drivers_agree_on_weighted_rows(options, table, on_both_drivers):
    X, y = table(rows=30_000, columns=9)
    options = {"lr": 0.01, "steps": 20, "weights": np.abs(y), "scale": "standard", **options}
    slow, fast = on_both_drivers(lambda: sw.fit(X, y, "huber", **options))
    np.testing.assert_allclose(fast.path, slow.path, atol=1e-12)
    assert fast.losses == approx(slow.losses, rel=1e-12)


@pytest.mark.parametrize(
    "shape", [(1, 1), (33, 12), (1025, 17), (8193, 2), (603, 303), (70_001, 9)]
)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("is_weighted", [True, False])
def test_the_drivers_agree_on_any_shape(
    shape, order, is_weighted, table, on_both_drivers, monkeypatch
):
    monkeypatch.setattr("slopewise.engine.data.COPIED", 0)  # A copy would be by columns.
    X, y = table(0, *shape)
    options = {"weights": np.abs(y), "intercept": False} if is_weighted else {}
    slow, fast = on_both_drivers(lambda: sw.fit(X.copy(order), y, "huber", 1e-3, 5, **options))
    np.testing.assert_allclose(fast.path, slow.path, atol=1e-13)
    assert fast.excess == approx(slow.excess, rel=1e-9)


@pytest.mark.parametrize("size", [7, 100, 2500])
def test_the_drivers_agree_when_an_epoch_is_gathered_in_parts(size, table, on_both_drivers):
    X, y = table(0, 5003, 300)
    options = {"lr": 1e-3, "batch_size": size, "epochs": 2, "weights": np.abs(y)}
    slow, fast = on_both_drivers(lambda: sw.fit(X, y, optimizer="momentum", **options))
    np.testing.assert_allclose(fast.path, slow.path, rtol=1e-9, atol=1e-12)


def test_a_large_plain_array_is_not_copied(table):
    X, y = table(0, 100_000, 40)
    sw.fit(X, y, "huber", lr=0.01, steps=5)  # Loading the kernel takes memory too.
    tracemalloc.start()
    sw.fit(X, y, "huber", lr=0.01, steps=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("optimizer", LINEAR)
@pytest.mark.parametrize("seed", range(12))
def test_the_limit_parts_convergence_from_divergence(optimizer, seed, table):
    X, y = table(seed, columns=1 + seed % 4)
    options = {
        "optimizer": optimizer,
        "loss": ["mse", "half_mse"][seed % 2],
        "scale": ["none", "none", "standard", "whiten"][seed % 4],
        "intercept": seed % 5 > 0,
        "l2": 0.3 * (seed % 3 == 0),
        "weights": np.abs(y) if seed > 7 else None,
    }
    limit = sw.analyze(X, y, **options).lr_limit
    below = sw.fit(X, y, lr=0.99 * limit, steps=5000, **options)
    above = sw.fit(X, y, lr=1.01 * limit, steps=5000, **options)
    assert (below.outcome, above.outcome) == ("converged", "diverged")
    assert below.path[-1] == approx(below.landscape.optimum.params, abs=1e-8)
    assert above.loss > 1e6 * above.losses[0]


def test_a_rate_above_the_limit_is_diverged_before_the_loss_rises():
    run = sw.fit([0, 1], [1, 3], lr=0.77, steps=2, start=[2 + 0.85, 1 - 0.526])
    assert run.loss < run.losses[0]
    assert run.outcome == "diverged"


@pytest.mark.parametrize("lr", [0.9, 1e6, 1e300])
@pytest.mark.parametrize("options", [{}, {"batch_size": 1}, {"optimizer": "nesterov"}])
def test_a_run_stops_at_its_last_finite_point(lr, options):
    run = sw.fit([0, 1, 2], [1, 3, 4], lr=lr, steps=100_000, **options)
    assert run.outcome == "diverged"
    assert len(run.path) == len(run.losses) == run.steps + 1 < 100_000
    assert np.isfinite(run.path).all()
    assert np.isfinite(run.losses).all()
    assert "nan" not in run.explain()


@pytest.mark.parametrize("optimizer", LINEAR)
@pytest.mark.parametrize("seed", range(6))
def test_steps_needed_is_just_enough(optimizer, seed, table):
    X, y = table(seed)
    land = sw.analyze(X * [1, 5, 0.3], y, optimizer=optimizer)
    lr = land.lr_best * [1, 0.3][seed % 2]
    needed = land.steps_needed(lr)
    outcomes = [
        sw.fit(X * [1, 5, 0.3], y, lr=lr, steps=steps, optimizer=optimizer).outcome
        for steps in (needed, int(0.7 * needed))
    ]
    assert outcomes == ["converged", "unfinished"]
    assert land.steps_needed(1.01 * land.lr_limit) == np.inf


@pytest.mark.parametrize("optimizer", LINEAR)
def test_the_fastest_rate_shrinks_the_error_fastest_in_the_long_run(optimizer, table):
    X, y = table()
    A = np.column_stack([X * [1, 8, 0.3], np.ones(60)])
    hessian, eye = 2 * A.T @ A / 60, np.eye(4)
    decay, ahead = 0.9 * (optimizer != "gd"), 0.9 * (optimizer == "nesterov")

    def radius(lr):
        kick = (1 + ahead) * hessian, (ahead or 1) * decay * eye
        step = np.block([[eye - lr * kick[0], -lr * kick[1]], [hessian, decay * eye]])
        return np.abs(np.linalg.eigvals(step)).max()

    land = sw.analyze(A[:, :-1], y, optimizer=optimizer)
    assert radius(land.lr_limit) == approx(1)
    assert radius(land.lr_best) <= min(map(radius, np.linspace(0, land.lr_limit, 500))) + 1e-9


def test_the_condition_number_survives_timestamps():
    x = 1.7e9 + 60 * np.arange(10)
    # For one feature the Hessian's determinant is 4 var(x), and its trace all but λmax.
    expected = (np.mean(x**2) + 1) ** 2 / np.var(x)
    assert sw.analyze(x, np.arange(10)).condition == approx(expected, rel=1e-6)


@pytest.mark.parametrize("shape", [(40, 4), (8, 30), (8, 700)])
@pytest.mark.parametrize("l2", [0, 0.5])
@pytest.mark.parametrize("constants", [[], [0.0], [3.0, -2.0]], ids=str)
def test_the_limit_equals_the_hessians(shape, l2, constants, table):
    X, y = table(0, *shape)
    X[:, : len(constants)] = constants
    A = np.column_stack([X, np.ones(len(X))])
    hessian = 2 * A.T @ A / len(X) + 2 * l2 * np.diag([1.0] * shape[1] + [0])
    land = sw.analyze(X, y, l2=l2)
    assert (land.limit_kind, land.lr_limit) == (
        "exact",
        approx(2 / np.linalg.eigvalsh(hessian)[-1]),
    )


@pytest.mark.parametrize("loss", ["huber", "logistic"])
@pytest.mark.parametrize("optimizer", LINEAR)
def test_a_safe_bound_is_safe(loss, optimizer, table):
    X, y = table(classes=loss == "logistic")
    land = sw.analyze(X, y, loss, optimizer=optimizer)
    run = sw.fit(X, y, loss, 0.99 * land.lr_limit, 3000, optimizer, start=[9, -9, 9, 9])
    assert (land.limit_kind, run.outcome) == ("bound", "converged")


@pytest.mark.parametrize("options", [{"loss": "mae"}, {"optimizer": "adam"}])
def test_an_unknown_limit_is_called_unknown(options, table):
    land = sw.analyze(*table(), **options)
    assert (land.limit_kind, land.lr_limit, land.steps_needed(0.1)) == ("unknown", None, None)
    assert "unknown" in land.explain()
