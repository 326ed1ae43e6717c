"""Losses on arrays, beside NumPy, PyTorch and jitted JAX. Peers start from their own array type."""

import timeit

import jax
import jax.numpy as jnp
import numpy as np
import torch
from race import clock, heading, race

import slopewise as sw

jax.config.update("jax_enable_x64", True)
functions = torch.nn.functional
random = np.random.default_rng(0)
SIZES = [100_000, 1_000_000, 20_000_000]


def numpy_mse(p, t):
    miss = p - t
    return np.mean(miss**2), 2 / miss.size * miss


def numpy_huber(p, t):
    miss = p - t
    slope = np.clip(miss, -1, 1)
    return np.mean(slope * (miss - slope / 2)), slope / miss.size


def numpy_mae(p, t):
    miss = p - t
    return np.mean(np.abs(miss)), np.sign(miss) / miss.size


def numpy_logistic(p, t):
    softplus = np.maximum(p, 0) + np.log1p(np.exp(-np.abs(p)))
    return np.mean(softplus - p * t), (1 / (1 + np.exp(-p)) - t) / p.size


def jax_huber(p, t):
    miss = jnp.abs(p - t)
    return jnp.where(miss <= 1, miss**2 / 2, miss - 0.5)


#: For each loss: NumPy's value and gradient, PyTorch's value, and JAX's costs.
PEERS = {
    "mse": (numpy_mse, functions.mse_loss, lambda p, t: (p - t) ** 2),
    "huber": (numpy_huber, functions.huber_loss, jax_huber),
    "mae": (numpy_mae, functions.l1_loss, lambda p, t: jnp.abs(p - t)),
    "logistic": (
        numpy_logistic,
        functions.binary_cross_entropy_with_logits,
        lambda p, t: jax.nn.softplus(p) - p * t,
    ),
}


def sample(shape, dtype=np.float32):
    return random.standard_normal(shape, dtype), random.random(shape, dtype)


def usual(name, p, t):
    by_numpy, by_torch, by_jax = PEERS[name]
    leaf, targets = torch.from_numpy(p).requires_grad_(), torch.from_numpy(t)
    jitted = jax.jit(jax.value_and_grad(lambda p, t: by_jax(p, t).mean()))
    on_device = jnp.asarray(p), jnp.asarray(t)

    def autograd():
        value = by_torch(leaf, targets)
        return value.detach(), torch.autograd.grad(value, leaf)[0]

    return {
        "NumPy": lambda: by_numpy(p, t),
        "PyTorch": autograd,
        "JAX": lambda: jax.block_until_ready(jitted(*on_device)),
    }


def with_gradient(work, p, t, goal, name="mse", only=None):
    loss = getattr(sw, name)
    peers = {key: peer for key, peer in usual(name, p, t).items() if not only or key in only}
    race(work, lambda: loss.value_and_grad(p, t), peers, goal, 1e-4)


def in_place(size):
    p, t = sample(size)
    out = np.empty_like(p)
    tensors = [torch.from_numpy(array) for array in (p, t, out)]

    def by_numpy():
        np.subtract(p, t, out=out)
        return out @ out / size, np.multiply(out, 2 / size, out=out)

    def by_torch():
        miss = torch.sub(*tensors[:2], out=tensors[2])
        return miss @ miss / size, miss.mul_(2 / size)

    peers = {"NumPy": by_numpy, "PyTorch": by_torch}
    race(f"with `out=`, {size:,}", lambda: sw.mse.value_and_grad(p, t, out=out), peers, 2, 1e-3)


def value_alone(size):
    p, t = sample(size)
    tensors, on_device = (
        (torch.from_numpy(p), torch.from_numpy(t)),
        (jnp.asarray(p), jnp.asarray(t)),
    )
    jitted = jax.jit(lambda p, t: jnp.mean((p - t) ** 2))
    peers = {
        "NumPy": lambda: (miss := p - t) @ miss / size,
        "PyTorch": lambda: functions.mse_loss(*tensors),
        "JAX": lambda: jitted(*on_device).block_until_ready(),
    }
    race(f"loss alone, {size:,}", lambda: sw.mse(p, t), peers, 2, 1e-3)


def bandwidth():
    """What reading two large arrays costs at the least, which bounds the loss alone."""
    p, t = map(torch.from_numpy, sample(SIZES[-1]))
    seconds = min(timeit.repeat(lambda: (p.sum(), t.sum()), number=1, repeat=30))
    print(f"\nMerely summing two arrays of {SIZES[-1]:,} on both cores takes {clock(seconds)}.")


def other_forms():
    p, t = sample((1500, 1400), np.float64)
    with_gradient("float64, 1500 × 1400", p, t, 2)
    with_gradient("the same in Fortran order", p.T, t.T, 2)
    with_gradient("every second column of it", p[:, ::2], t[:, ::2], 2, only=["NumPy", "PyTorch"])
    with_gradient("a block of its columns", p[:, :900], t[:, :900], 2, only=["NumPy", "PyTorch"])

    (p, t), w = sample(700_000), sample(700_000)[1]
    jitted = jax.jit(jax.value_and_grad(lambda p, t, w: jnp.average((p - t) ** 2, weights=w)))
    on_device = [jnp.asarray(array) for array in (p, t, w)]

    def weighted():
        miss, total = p - t, w.sum()
        pull = w * miss
        return pull @ miss / total, 2 / total * pull

    peers = {"NumPy": weighted, "JAX": lambda: jax.block_until_ready(jitted(*on_device))}
    race("weights, 700,000", lambda: sw.mse.value_and_grad(p, t, weights=w), peers, 2, 1e-4)
    lists = p[:5000].tolist(), t[:5000].tolist()
    peers = {"NumPy": lambda: numpy_mse(*map(np.array, lists))}
    race("lists, 5,000", lambda: sw.mse.value_and_grad(*lists), peers, 1)


def main():
    heading("Losses: float32 MSE and its gradient, unless a row says otherwise")
    for size in SIZES:
        with_gradient(f"{size:,} elements", *sample(size), 3)
    for size in SIZES:
        in_place(size)
    for size in SIZES:
        value_alone(size)
    for size in (3, 1000):
        with_gradient(f"{size:,} elements", *sample(size), 2, only=["PyTorch", "JAX"])
        with_gradient(f"{size:,} elements, by hand", *sample(size), 1, only=["NumPy"])
    with_gradient("30,000 elements, by hand", *sample(30_000), 1, only=["NumPy"])
    other_forms()
    for name in ("mae", "huber", "logistic"):
        with_gradient(f"{name}, 3,000,000", *sample(3_000_000), 2, name)
    bandwidth()


if __name__ == "__main__":
    main()
