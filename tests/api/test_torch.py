import copy
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from pytest import approx

import slopewise as sw


@pytest.fixture
def lr_limit(torch):
    torch.manual_seed(0)
    return pytest.importorskip("slopewise.torch").lr_limit


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("columns", [1, 40])
def test_a_linear_model_has_the_exact_limit(torch, lr_limit, table, dtype, columns):
    X, y = table(rows=200, columns=columns)
    model = torch.nn.Linear(columns, 1, dtype=getattr(torch, dtype))
    inputs, targets = torch.tensor(X.astype(dtype)), torch.tensor(y.astype(dtype))[:, None]
    limit = lr_limit(model, torch.nn.MSELoss(), inputs, targets)
    assert limit == approx(sw.analyze(X, y).lr_limit, rel=1e-5)


def test_a_network_agrees_with_its_full_hessian(torch, lr_limit):
    nn = torch.nn
    model = nn.Sequential(nn.Linear(3, 12), nn.Tanh(), nn.Linear(12, 4)).double()
    model[0].bias.requires_grad_(False)
    inputs, targets = torch.randn(30, 3).double(), torch.randint(4, (30,))
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}

    def loss(flat):
        parts = flat.split([p.numel() for p in trained.values()])
        weights = {n: part.view_as(p) for (n, p), part in zip(trained.items(), parts, strict=True)}
        return nn.functional.cross_entropy(
            torch.func.functional_call(model, weights, inputs), targets
        )

    hessian = torch.autograd.functional.hessian(
        loss, nn.utils.parameters_to_vector(trained.values())
    )
    expected = 2 / np.linalg.eigvalsh(hessian)[-1]
    assert lr_limit(model, nn.CrossEntropyLoss(), inputs, targets) == approx(expected)


def test_the_model_and_the_random_state_are_untouched(torch, lr_limit):
    nn = torch.nn
    attention = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0)
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), attention)
    inputs, targets = torch.randn(20, 3), torch.randn(20, 4)
    model[0].weight.grad = torch.ones(4, 3)
    before, random = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with torch.no_grad():
        assert 0 < lr_limit(model, nn.MSELoss(), inputs, targets) < np.inf
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert [p.grad is None for p in model.parameters()][:3] == [False, True, True]
    assert model[0].weight.grad.eq(1).all()
    assert torch.equal(torch.get_rng_state(), random)


@pytest.mark.parametrize("loss", [lambda p, t: (p - t).abs().mean(), lambda p, t: p.sum()])
def test_a_loss_that_does_not_curve_has_no_limit(torch, lr_limit, loss):
    assert lr_limit(torch.nn.Linear(2, 1), loss, torch.randn(5, 2), torch.randn(5, 1)) == np.inf


def limit_by_differences(torch, model, loss):
    """2 / λmax of the Hessian that central differences of the gradient give."""
    parameters = list(model.parameters())
    start = torch.nn.utils.parameters_to_vector(parameters).detach()

    def gradient(point):
        torch.nn.utils.vector_to_parameters(point, parameters)
        return torch.cat([each.reshape(-1) for each in torch.autograd.grad(loss(), parameters)])

    steps = 1e-6 * torch.eye(len(start), dtype=start.dtype)
    hessian = torch.stack([gradient(start + h) - gradient(start - h) for h in steps]) / 2e-6
    return 2 / np.linalg.eigvalsh(hessian)[-1]


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "kind", ["penalty", "weight_norm", "old weight_norm", "compiled", "parallel", "script"]
)
def test_penalties_and_wrappers_have_the_true_limit(torch, lr_limit, kind):
    nn = torch.nn
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)).double()
    inputs, targets = 3 * torch.randn(30, 3).double(), 5 * torch.randn(30, 1).double()
    if "weight_norm" in kind:
        (nn.utils if "old" in kind else nn.utils.parametrizations).weight_norm(model[0])
    wrappers = {
        "compiled": lambda: torch.compile(model, backend="aot_eager"),
        "parallel": lambda: nn.DataParallel(model),
        "script": lambda: torch.jit.script(model),
    }

    def loss(predictions, targets):
        penalty = 10 * sum(p.square().sum() for p in model.parameters())
        return nn.functional.mse_loss(predictions, targets) + penalty * (kind == "penalty")

    limit = lr_limit(wrappers.get(kind, lambda: model)(), loss, inputs, targets)
    expected = limit_by_differences(torch, model, lambda: loss(model(inputs), targets))
    assert limit == approx(expected, rel=1e-5)


@pytest.mark.parametrize("offset", [0, 3, 100])
def test_an_untrained_huber_model_has_the_limit_of_a_trained_one(torch, lr_limit, table, offset):
    X, y = table()
    model, targets = torch.nn.Linear(3, 1).double(), torch.tensor(y + offset)[:, None]
    limit = lr_limit(model, torch.nn.HuberLoss(), torch.tensor(X), targets)
    assert limit == approx(sw.analyze(X, y, loss="half_mse").lr_limit)


def checkpointed(torch, use_reentrant):
    from torch.utils.checkpoint import checkpoint

    class Model(torch.nn.Sequential):
        def forward(self, inputs):
            return self[2](checkpoint(self[1], self[0](inputs), use_reentrant=use_reentrant))

    return Model(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 1))


def test_a_checkpoint_changes_neither_the_limit_nor_the_buffers(torch, lr_limit):
    model, batch = checkpointed(torch, False), (torch.randn(9, 2), torch.randn(9, 1))
    before = copy.deepcopy(model.state_dict())
    plain = lr_limit(torch.nn.Sequential(*model), torch.nn.MSELoss(), *batch)
    assert lr_limit(model, torch.nn.MSELoss(), *batch) == approx(plain, rel=1e-4)
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())


def test_what_hides_its_curvature_is_refused(torch, lr_limit):
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x * x

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(context, gradient):
            return 2 * context.saved_tensors[0] * gradient

    nn, inputs, targets = torch.nn, torch.randn(9, 2), torch.randn(9, 1)
    holed = inputs.index_fill(0, torch.tensor([4]), np.nan)
    for model, loss, batch, cause in [
        (checkpointed(torch, True), nn.MSELoss(), inputs, "use_reentrant=False"),
        (nn.EmbeddingBag(5, 1), nn.MSELoss(), torch.randint(5, (9, 2)), "embedding_bag"),
        (nn.Linear(2, 1), lambda p, t: Square.apply(p - t).mean() ** 2, inputs, "only once"),
        (nn.LazyLinear(1), nn.MSELoss(), inputs, "lazy"),
        (nn.Linear(2, 1), nn.MSELoss(), holed, "inputs holds 2 NaN"),
        (nn.Linear(2, 1), lambda p, t: (p - t).square().nanmean(), holed, "derivatives are not"),
    ]:
        with pytest.raises(sw.InputError, match=cause):
            lr_limit(model, loss, batch, targets)


def test_a_batch_made_in_inference_mode(torch, lr_limit):
    model = torch.nn.Linear(1, 1)
    with torch.inference_mode():
        inputs, targets = torch.tensor([[0.0], [1.0]]), torch.tensor([[1.0], [3.0]])
        assert lr_limit(model, torch.nn.MSELoss(), (inputs,), targets) == approx(0.763932)


def test_cudnn_settings_are_kept(torch, lr_limit, request):
    cudnn = torch.backends.cudnn
    request.addfinalizer(partial(setattr, cudnn.conv, "fp32_precision", cudnn.conv.fp32_precision))
    cudnn.conv.fp32_precision = "ieee"
    lr_limit(torch.nn.Linear(2, 1), torch.nn.MSELoss(), torch.randn(5, 2), torch.randn(5, 1))
    assert (cudnn.enabled, cudnn.conv.fp32_precision) == (True, "ieee")


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (lambda p, t: p.sum().item(), "must return a tensor"),
        (lambda p, t: p.sum().detach(), "must return a tensor"),
        (lambda p, t: p - t, "one number"),
        (lambda p, t: p.sum() * np.nan, "finite"),
    ],
)
def test_what_is_not_a_loss_is_refused(torch, lr_limit, loss, cause):
    with pytest.raises(sw.InputError, match=cause):
        lr_limit(torch.nn.Linear(2, 1), loss, torch.randn(5, 2), torch.randn(5, 1))


@pytest.mark.parametrize("extra", ["torch", "sklearn"])
def test_a_missing_extra_gives_the_install_command(extra):
    program = f"import sys; sys.modules['{extra}'] = None; import slopewise.{extra}"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert f'pip install ".[{extra}]"' in result.stderr
