"""The calls around a fit, each beside what a user would otherwise write."""

import numpy as np
import pandas as pd
import torch
from fits import table
from race import heading, race
from scipy.optimize import approx_fprime, rosen, rosen_der
from sklearn.linear_model import Ridge

import slopewise as sw
from slopewise.torch import lr_limit


def analyze_and_predict(rows, columns):
    X, y = table(rows, columns)

    def by_hand():
        A = np.column_stack([X, np.ones(rows)])
        gram = A.T @ A
        return rows / np.linalg.eigvalsh(gram)[-1], np.linalg.solve(gram, y @ A)[:-1]

    def ours():
        land = sw.analyze(X, y)
        return land.lr_limit, land.optimum.coef

    race(f"`analyze`, {rows:,} × {columns}", ours, {"NumPy": by_hand}, 2)
    run, ridge = sw.fit(X, y), Ridge(1e-12).fit(X, y)
    race("`predict` on it", lambda: run.predict(X), {"Ridge": lambda: ridge.predict(X)}, 2)
    frame = pd.DataFrame(X).add_prefix("x")
    run, ridge = sw.fit(frame, y), Ridge(1e-12).fit(frame, y)
    peers = {"Ridge": lambda: ridge.predict(frame)}
    race("the same as a pandas frame", lambda: run.predict(frame), peers, 2)


def own_function():
    start = np.linspace(-0.5, 0.5, 200)

    def by_torch():
        point = torch.tensor(start)
        adam = torch.optim.Adam([point], lr=0.001)
        for _ in range(1000):
            rosen(point.numpy())
            point.grad = torch.from_numpy(rosen_der(point.numpy()))
            adam.step()
        return point

    def ours():
        return sw.minimize(lambda x: (rosen(x), rosen_der(x)), start, 0.001, 1000, "adam").point

    race("`minimize`, 1,000 Adam steps in 200 dimensions", ours, {"PyTorch": by_torch}, 2)
    race(
        "`check_gradient` there",
        lambda: sw.check_gradient(rosen, rosen_der, start).measured,
        {"SciPy": lambda: approx_fprime(start, rosen)},
        2,
        1e-5,
    )


def network():
    torch.manual_seed(0)
    layers = torch.nn.Linear(20, 30), torch.nn.Tanh(), torch.nn.Linear(30, 1)
    model, loss = torch.nn.Sequential(*layers), torch.nn.MSELoss()
    X, y = (torch.from_numpy(array).float() for array in table(2000, 20))
    shapes = {name: each.shape for name, each in model.named_parameters()}
    flat = torch.nn.utils.parameters_to_vector(model.parameters()).detach()

    def value(flat):
        parts = zip(shapes.items(), flat.split([s.numel() for s in shapes.values()]), strict=True)
        weights = {name: part.view(shape) for (name, shape), part in parts}
        return loss(torch.func.functional_call(model, weights, X), y[:, None])

    peers = {"the Hessian": lambda: 2 / torch.linalg.eigvalsh(torch.func.hessian(value)(flat))[-1]}
    race("`lr_limit`, 661 weights", lambda: lr_limit(model, loss, X, y[:, None]), peers, 2, 1e-3)


def main():
    heading("Other calls")
    analyze_and_predict(1_000_000, 20)
    own_function()
    network()


if __name__ == "__main__":
    main()
