"""`minimize` and `check_gradient`."""

import math
from unittest.mock import Mock

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import rosen, rosen_der

import slopewise as sw
from slopewise.engine.optimizers import OPTIMIZERS


def bowl(x, unit=1.0):
    return unit * np.sum((x - 3) ** 2), unit * 2 * (x - 3)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_finds_the_bottom_of_a_bowl(optimizer):
    lr = 2.0 if optimizer == "adagrad" else 0.1
    run = sw.minimize(bowl, np.zeros((2, 2)), lr, 1500, optimizer, schedule="cosine")
    assert (run.outcome, run.path.shape) == ("converged", (1501, 2, 2))
    assert run.point == approx(np.full((2, 2), 3), abs=1e-4)
    assert "local" in run.explain()


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize(
    ("lr", "steps", "outcome"),
    [
        (0.1, 100, "converged"),
        (0.1, 10, "unfinished"),
        (1e-9, 10, "unfinished"),
        (1.01, 5, "diverged"),
    ],
)
def test_the_outcome_does_not_depend_on_the_functions_units(unit, lr, steps, outcome):
    assert sw.minimize(lambda x: bowl(x, unit), [0.0, 1.0], lr / unit, steps).outcome == outcome


def test_a_flat_curve_in_a_valley_is_not_convergence():
    heights = np.array([1, 1e-9])
    run = sw.minimize(lambda x: (heights @ x**2, 2 * heights * x), [10.0, 1.0], 0.4, 500)
    assert run.losses[-1] == approx(run.losses[50], rel=1e-5)
    assert run.outcome == "unfinished"


def test_a_saddle_is_not_a_minimum():
    run = sw.minimize(lambda x: (x[0] ** 2 - x[1] ** 2, 2 * x * [1, -1]), [1.0, 0.0], 0.3, 100)
    assert run.outcome == "unfinished"
    assert "not a minimum" in run.explain()


def test_rosenbrock():
    def both(x):
        return rosen(x), rosen_der(x)

    assert sw.minimize(both, [-1.2, 1], 1e-3, 4000, "nesterov").outcome == "converged"
    assert sw.minimize(both, [-1.2, 1], 1e-3, 4000).outcome == "unfinished"
    assert sw.minimize(both, [-1.2, 1], 0.1).outcome == "diverged"


def test_overflow_in_plain_python_is_an_outcome():
    run = sw.minimize(lambda x: (math.cosh(x), math.sinh(x)), 3.0, lr=1)
    assert run.outcome == "diverged"
    assert np.isfinite(run.losses).all()


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x @ x, "pair"),
        (lambda x: (x, x), "one number"),
        (lambda x: (x @ x, x[:, None]), r"\(2, 1\).*\(2,\)"),
        (lambda x: (np.nan, x), "finite"),
    ],
)
def test_a_function_that_returns_the_wrong_thing(function, cause):
    with pytest.raises(ValueError, match=cause):
        sw.minimize(function, [1.0, 2.0], lr=0.1)


X = np.random.default_rng(0).normal(size=(50, 3))
Y = X @ [1, 2, 3]


def mean_square(w):
    return np.mean((X.astype(w.dtype) @ w - Y.astype(w.dtype)) ** 2)


def its_gradient(w):
    return (2 * X.T @ (X @ w - Y) / 50).astype(w.dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("factor", "mistake"),
    [(1, None), (-1, "wrong_sign"), *[(k, "constant_factor") for k in (2, 0.5, 50, 1 / 50, -25)]],
)
def test_a_constant_factor_is_named(dtype, factor, mistake):
    at = np.array([0.5, -1, 2], dtype)
    check = sw.check_gradient(mean_square, lambda w: factor * its_gradient(w), at)
    assert (check.ok, check.mistake) == (mistake is None, mistake)
    assert check.factor == (factor if mistake else None)
    assert all(check.explain(lang) for lang in ("en", "zh", "ru"))


@pytest.mark.parametrize(
    ("dtype", "slip"), [(np.float64, 1.0001), (np.float32, 1.02), (float, np.nan)]
)
def test_the_wrong_components_are_named(dtype, slip):
    check = sw.check_gradient(
        mean_square, lambda w: its_gradient(w) * [1, slip, 1], np.zeros(3, dtype)
    )
    assert (check.mistake, check.components) == ("wrong_components", (1,))


def test_a_wrong_shape_is_named():
    check = sw.check_gradient(mean_square, lambda w: its_gradient(w)[:, None], np.zeros(3))
    assert check.mistake == "wrong_shape"
    assert "(3, 1)" in check.explain()


AWKWARD = {
    "rosenbrock": (rosen, rosen_der),
    "huge offset": (lambda x: 1e9 + x @ x, lambda x: 2 * x),
    "cancelling offset": (lambda x: (1e4 + x @ x) - 1e4, lambda x: 2 * x),
    "tiny": (lambda x: 1e-15 * np.sum(x**2), lambda x: 2e-15 * x),
    "logarithm": (lambda x: sum(math.log(abs(v)) for v in x), lambda x: 1 / x),
    "root": (lambda x: np.sqrt(np.abs(x)).sum(), lambda x: np.sign(x) / 2 / np.sqrt(np.abs(x))),
    "ripples": (
        lambda x: np.sin(300 * np.tanh(x)).sum(),
        lambda x: 300 * np.cos(300 * np.tanh(x)) * (1 - np.tanh(x) ** 2),
    ),
    "corners": (lambda x: np.abs(x).sum(), np.sign),
    "float32 inside": (lambda x: float(np.sum(x.astype("f4") ** 2)), lambda x: 2 * x),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_no_false_alarm_on_badly_scaled_functions(name, dtype):
    random = np.random.default_rng(1)
    for _ in range(25):
        at = (random.normal(size=3) * 10.0 ** random.integers(-6, 7, 3)).astype(dtype)
        check = sw.check_gradient(*AWKWARD[name], at)
        if check.mistake == "inconclusive":  # Only where rounding would hide a slip of a fifth.
            f, grad = AWKWARD[name]
            assert (dtype, "offset" in name) == (np.float32, True)
            assert sw.check_gradient(f, lambda x: 1.2 * grad(x), at).mistake == "inconclusive"  # noqa: B023
        else:
            assert check.ok, (at, check)


@pytest.mark.parametrize("size", [1e-8, 1, 1e8])
@pytest.mark.parametrize("name", ["tiny", "logarithm", "root", "corners"])
def test_a_slip_is_still_caught_on_them(name, size):
    f, grad = AWKWARD[name]
    assert sw.check_gradient(f, lambda x: 2 * grad(x), size * np.array([1.0, -2.0])).factor == 2


def test_a_dead_unit_does_not_hide_a_slip_elsewhere():
    check = sw.check_gradient(
        lambda x: np.maximum(x, 0).sum(), lambda x: [0, 1.01, 1], [-0.01, 1, 2]
    )
    assert check.components == (1,)


def test_no_false_alarm_at_a_corner_or_a_minimum():
    assert sw.check_gradient(lambda x: np.maximum(x, 0).sum(), lambda x: 1.0 * (x > 0), [0.0, 1.0])
    assert sw.check_gradient(mean_square, its_gradient, [1.0, 2.0, 3.0])


def test_a_right_gradient_costs_two_calls_a_component():
    calls = []

    def f(x):
        calls.append(x)
        return np.sin(x).sum()

    assert sw.check_gradient(f, np.cos, np.linspace(0.1, 1, 40)).ok
    assert len(calls) == 1 + 2 * 40


def test_a_component_close_to_zero_costs_two_more():
    f = Mock(wraps=lambda x: 100 + np.sin(x).sum())
    assert sw.check_gradient(f, np.cos, [1.0, 1e-5, 2.0]).ok
    assert f.call_count <= 1 + 2 * 3 + 2


@pytest.mark.parametrize(
    ("steps", "outcome", "most"), [(20, "unfinished", 15), (200, "converged", 300)]
)
def test_the_calls_that_the_outcome_takes(steps, outcome, most):
    function = Mock(wraps=bowl)
    assert sw.minimize(function, np.zeros(100), 0.1, steps).outcome == outcome
    assert function.call_count - steps <= most


def test_lower_ground_beyond_a_hill_does_not_undo_a_minimum():
    def two_basins(x):
        return min((x**2, 2 * x), ((x + 4) ** 2 - 9, 2 * (x + 4)))

    assert sw.minimize(two_basins, 4.0, lr=0.5, steps=1).outcome == "converged"


def test_a_slope_that_one_fine_step_cannot_see_is_not_confirmed_as_zero():
    check = sw.check_gradient(lambda x: 1e13 + x[0] + x[1], lambda x: [1.0, 0.0], [1.0, 1.0])
    assert check.components == (1,)


def line(w, b):
    residuals = X @ w + b - (Y + 4)
    return np.mean(residuals**2), 2 * residuals @ X / 50, 2 * residuals.mean()


def test_parameters_in_a_tuple():
    def both(params):
        value, *gradient = line(*params)
        return value, tuple(gradient)

    run = sw.minimize(both, (np.zeros(3), 0.0), 0.1, 300)
    (w, b), (ws, bs) = run.point, run.path
    assert (run.outcome, [*w, b]) == ("converged", approx([1, 2, 3, 4]))
    assert (ws.shape, bs.shape) == ((301, 3), (301,))
    assert sw.check_gradient(lambda p: both(p)[0], lambda p: both(p)[1], (np.ones(3), 0)).ok


def test_parameters_in_a_dict_are_called_by_their_keys():
    def gradient(params):
        _, dw, db = line(**params)
        return {"b": db / 2, "w": dw}

    at = {"w": np.ones(3), "b": 0}
    check = sw.check_gradient(lambda p: line(**p)[0], gradient, at)
    assert (check.components, check.measured["b"]) == ((3,), approx(2 * check.claimed["b"]))
    assert "“b”" in check.explain()
    assert "w[2]" in sw.minimize(lambda p: (line(**p)[0], gradient(p)), at, 0.1).explain()
    assert (
        sw.check_gradient(lambda p: line(**p)[0], lambda p: {"w": 0}, at).mistake == "wrong_shape"
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_parameters_in_tensors(dtype, torch):
    features, targets = (torch.tensor(a, dtype=getattr(torch, dtype)) for a in (X, Y + 4))

    def both(params):
        loss = (features @ params[0] + params[1] - targets).square().mean()
        return loss, torch.autograd.grad(loss, params)

    start = [features.new_zeros(shape, requires_grad=True) for shape in (3, ())]
    assert sw.check_gradient(lambda p: both(p)[0], lambda p: both(p)[1], start).ok
    for lr in (0.1, None):
        run = sw.minimize(both, start, lr)
        assert (run.outcome, run.findings) == ("converged", [])
        assert run.point[0].tolist() == approx([1, 2, 3], rel=1e-4)
        assert (run.point[1].dtype, start[1].item()) == (features.dtype, 0)
