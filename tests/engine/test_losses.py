import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_expit

import slopewise as sw
from slopewise.engine.losses import LOSSES

every_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
REDUCTIONS = ["mean", "sum", "none"]


def sample(seed, shape):
    random = np.random.default_rng(seed)
    return 3 * random.normal(size=shape), random.random(shape), random.random(shape) + 0.1


@every_loss
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_values_and_gradients_equal_pytorchs(loss, reduction, torch, driver):
    functions = torch.nn.functional
    theirs = {
        "mse": functions.mse_loss,
        "half_mse": lambda *args, **options: functions.mse_loss(*args, **options) / 2,
        "mae": functions.l1_loss,
        "huber": functions.huber_loss,
        "logistic": functions.binary_cross_entropy_with_logits,
    }[loss.name]
    p, t, _ = sample(0, (7, 5))
    leaf = torch.tensor(p, requires_grad=True)
    expected = theirs(leaf, torch.tensor(t), reduction=reduction)
    expected.sum().backward()
    value, gradient = loss.value_and_grad(p, t, reduction)
    np.testing.assert_allclose(value, expected.detach(), rtol=1e-13)
    np.testing.assert_allclose(gradient, leaf.grad, rtol=1e-12)
    np.testing.assert_array_equal(loss(p, t, reduction), value)
    np.testing.assert_array_equal(loss.grad(p, t, reduction), gradient)


@every_loss
@given(seed=st.integers(0, 10**6), size=st.integers(1, 6), reduction=st.sampled_from(REDUCTIONS))
def test_gradients_agree_with_finite_differences(loss, seed, size, reduction):
    p, t, w = sample(seed, size)
    slopes = [
        np.sum(loss(p + nudge, t, reduction, w) - loss(p - nudge, t, reduction, w)) / 2e-6
        for nudge in 1e-6 * np.eye(size)
    ]
    np.testing.assert_allclose(loss.grad(p, t, reduction, w), slopes, atol=1e-6)


@every_loss
def test_the_declared_curvature_is_the_largest_one(loss):
    p = np.linspace(-5, 5, 10_001)
    steepest = (np.diff(loss.grad(p, 0 * p, "sum")) / np.diff(p)).max()
    assert steepest == pytest.approx(loss.curvature, rel=1e-5) if loss.curvature else steepest > 100


LAYOUTS = {
    "plain": lambda a: a,
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[::-1, ::2],
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "list": lambda a: a.tolist(),
}


@pytest.mark.parametrize("loss", [sw.mse, sw.Huber(0.7), sw.logistic], ids=repr)
@pytest.mark.parametrize("seed", range(12))
def test_the_drivers_agree(loss, seed, on_both_drivers):
    random = np.random.default_rng(seed)
    p, t, w = sample(seed, (random.integers(1, 400), random.integers(1, 400)))
    dtypes = random.choice(["f8", "f4", "f4", "f2", "i4", "u1"], 2)
    layouts = [LAYOUTS[name] for name in random.choice(list(LAYOUTS), 2)]
    p, t = layouts[0](np.abs(p).astype(dtypes[0])), layouts[1](t.round().astype(dtypes[1]))
    options = REDUCTIONS[seed % 3], w if seed % 4 == 0 else None
    (value, gradient), (fast_value, fast_gradient) = on_both_drivers(
        lambda: loss.value_and_grad(p, t, *options)
    )
    assert fast_gradient.dtype == gradient.dtype
    tolerance = 2e-6 if gradient.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(fast_value, value, rtol=tolerance)
    np.testing.assert_allclose(fast_gradient, gradient, rtol=tolerance)


@pytest.mark.parametrize(("dtype", "reach"), [(np.float32, 80), (np.float64, 700)])
def test_the_logistic_loss_is_right_to_its_last_digits(dtype, reach, driver):
    logits = np.concatenate([np.linspace(-reach, reach, 5001), np.linspace(-2, 2, 5001)])
    logits = logits.astype(dtype)
    costs, slopes = sw.logistic.value_and_grad(logits, 0 * logits, "none")
    tolerance, exact = 5 * np.finfo(dtype).eps, logits.astype(np.float64)
    np.testing.assert_allclose(costs, -log_expit(-exact), rtol=tolerance)
    np.testing.assert_allclose(slopes, expit(exact), rtol=tolerance)


def test_float32_weights_may_add_up_to_more_than_float32_holds(driver):
    assert sw.mse([1, 3], [0, 0], weights=np.float32([3e38, 3e38])) == pytest.approx(5)


@pytest.mark.parametrize("logit", [1000.0, 40.0, 700.0])
def test_the_logistic_loss_is_stable_far_out(logit, driver):
    costs, slopes = sw.logistic.value_and_grad([logit, -logit, logit, -logit], [0, 1, 1, 0], "none")
    tail = np.exp(-logit)
    np.testing.assert_allclose(costs, [logit, logit, tail, tail], rtol=1e-14)
    np.testing.assert_allclose(slopes, [1, -1, -tail, tail], rtol=1e-14)


@pytest.mark.parametrize("miss", [1e25, 1e-25])
def test_float32_squares_do_not_leave_the_range(miss, driver):
    assert sw.mse(np.float32([miss, miss]), np.float32([0, 0])) / miss**2 == pytest.approx(1)


@pytest.mark.parametrize("where", ["fresh", "predictions", "strided", "float32"])
def test_out_receives_the_gradient(where, driver):
    p, t, _ = sample(0, 50)
    expected = np.mean((p - t) ** 2), 2 * (p - t) / 50
    buffers = {"fresh": np.empty(50), "strided": np.empty(100)[::2], "float32": np.empty(50, "f4")}
    out = buffers.get(where, p)
    value, gradient = sw.mse.value_and_grad(p, t, out=out)
    assert gradient is out
    assert value == pytest.approx(expected[0])
    np.testing.assert_allclose(out, expected[1], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_huge_out_is_filled_to_its_end_and_no_further(dtype, driver):
    p, t = np.random.default_rng(0).random((2, 4_200_037), dtype)
    memory = np.full(len(p) + 200, 7, dtype)
    out = memory[1:][: len(p)]
    assert sw.mse.value_and_grad(p, t, "sum", out=out)[0] == pytest.approx(sw.mse(p, t, "sum"))
    np.testing.assert_array_equal(out, 2 * (p - t))
    assert np.count_nonzero(memory == 7) == 200


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("kind", [np.matrix, np.ma.array])
def test_out_may_be_a_subclass(kind, driver):
    p, t, _ = sample(0, (30, 30))
    out = kind(np.empty_like(p))
    assert sw.mse.grad(p, t, "sum", out=out) is out
    np.testing.assert_array_equal(out, 2 * (p - t))


def test_a_users_own_formula_runs_as_python_at_any_size(driver):
    class Picky(sw.Loss):
        @staticmethod
        def formula(prediction, target):
            if np.any(target < 0):
                raise ValueError("negative")
            return np.clip(prediction, 0, 1), 0 * target

    assert Picky()([5, 0], [1, 1]) == 0.5
    with pytest.raises(ValueError, match="negative"):
        Picky()([5, 0], [1, -1])


@every_loss
def test_empty_input_scalars_and_nan(loss, driver):
    assert loss([], []) == 0
    assert loss.grad([], []).shape == (0,)
    assert loss(0.5, 1) == loss([0.5], [1])
    value, gradient = loss.value_and_grad([np.nan, 1], [1, 1])
    assert np.isnan(value)
    assert np.isnan(gradient).tolist() == [True, False]


def test_a_masked_value_is_not_read_as_data():
    assert np.isnan(sw.mse(np.ma.array([1.0, 99.0], mask=[0, 1]), [1, 2]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sw.mse(["1"], [1]), "real numbers"),
        (lambda: sw.mse([1j], [1]), "complex"),
        (lambda: sw.mse([[1], [1, 2]], [1, 2]), "different lengths"),
        (lambda: sw.mse([1], [1], "average"), "mean, sum and none"),
        (lambda: sw.mse([1, 2], [1, 2], weights=[1]), r"\(1,\).*\(2,\)"),
        (lambda: sw.mse([1], [1], weights=[np.inf]), "inf"),
        (lambda: sw.mse([1, 2], [1, 2], weights=[2, -1]), "-1"),
        (lambda: sw.mse([1, 2], [1, 2], weights=np.float32([2, np.nan])), "nan"),
        (lambda: sw.logistic([1, 2, 3], np.float32([np.nan, 1, 1.5])), "1.5"),
        (lambda: sw.mse.grad([1], [1], out=np.zeros(1, int)), "floats"),
        (lambda: sw.logistic([1], [-1]), "from 0 to 1"),
        (lambda: sw.Huber(0), "delta"),
    ],
)
def test_bad_input_names_its_cause(call, cause, driver):
    with pytest.raises(ValueError, match=cause):
        call()


def run_python(program, cwd=None, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", "import sys, numpy as np, slopewise as sw\n" + program]
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


def test_numba_is_loaded_only_once_the_work_repays_it():
    program = """
for _ in range(1000):
    sw.mse(np.ones(1000), np.ones(1000))
sw.mse(np.ones(10**6), np.ones(10**6))
sw.fit(np.random.rand(24_000, 8), np.random.rand(24_000) > 0.5, "logistic")
print("numba" in sys.modules)
for _ in range(30):
    sw.mse(np.ones(10**7, "f4"), np.ones(10**7, "f4"))
print("numba" in sys.modules)
"""
    assert run_python(program).split() == ["False", "True"]


AT_ONCE = """
from slopewise.engine.fast import compiling
compiling.FIRST_LOOP = compiling.FURTHER_LOOP = 0
print(sw.logistic(np.zeros(60_000), np.zeros(60_000)), compiling._numba_works)
"""


def test_numpy_does_the_work_where_numba_cannot(tmp_path):
    def works(program=AT_ONCE, **variables):
        value, used = run_python(program, **{"NUMBA_CACHE_DIR": tmp_path} | variables).split()
        assert float(value) == pytest.approx(np.log(2))
        return used == "True"

    assert not works("sys.modules['numba'] = None" + AT_ONCE)
    assert not works(NUMBA_DISABLE_JIT=1)
    assert not works(NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")  # Nowhere to keep it.
    assert works()
    for cached in tmp_path.rglob("*.nb?"):
        cached.write_bytes(cached.read_bytes()[:40])
    assert not works()


def test_an_upgrade_leaves_no_stale_kernel_in_the_cache(tmp_path):
    package = tmp_path / "slopewise"
    shutil.copytree(Path(sw.__file__).parent, package, ignore=shutil.ignore_patterns("lab"))

    def loss():
        return float(run_python(AT_ONCE, tmp_path).split()[0])

    assert loss() == pytest.approx(np.log(2))
    series = package / "engine/fast/series.py"
    series.write_text(series.read_text().replace("float64(ratio *", "float64(3 * ratio *"))
    assert loss() == pytest.approx(3 * np.log(2))
