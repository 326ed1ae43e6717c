"""Watching changes nothing, keeps nothing alive, and leaves nothing behind."""

import contextlib
import copy
import gc
import io
import sys
import threading
import tracemalloc
import warnings
import weakref

import pytest

import slopewise as sw

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn, F = torch.nn, torch.nn.functional


def fit(model, forward=None, steps=9, batches=None, lr=0.05, after=lambda: None):
    optimizer = torch.optim.SGD(model.parameters(), lr, 0.5)
    for X in batches or (torch.randn(8, 3, 4) for _ in range(steps)):
        model.train()
        optimizer.zero_grad()
        loss = F.mse_loss((forward or model)(X), X.flip(-1))
        loss.backward()
        optimizer.step()
        print(loss.item().hex(), after())
    return model.state_dict()


def mlp():
    layers = nn.Linear(4, 8), nn.BatchNorm1d(3), nn.Dropout(0.1), nn.Tanh(), nn.Linear(8, 4)
    return nn.Sequential(*layers)


def evaluated_transformer():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1)

    @torch.no_grad()
    def evaluate():
        return model.eval()(torch.randn(8, 3, 4)).tolist()

    return fit(model, after=evaluate)


def recurrent():
    model = nn.LSTM(4, 4, 2, dropout=0.1)
    return fit(model, lambda X: model(X)[0])


def checkpointed():
    from torch.utils.checkpoint import checkpoint

    model = mlp()
    return fit(model, lambda X: checkpoint(model, X, use_reentrant=False))


def autocast():
    model = mlp()
    return fit(model, lambda X: torch.autocast("cpu")(model)(X).float())


def hooks_that_print():
    for register in (
        lambda model: model[0].weight.register_hook(lambda gradient: print("weight")),
        lambda model: model[4].register_full_backward_hook(lambda *_: print("layer")),
        lambda model: model.register_forward_hook(lambda *a: a[2].register_hook(print) and None),
    ):
        register(model := mlp())
        fit(model)
    return model.state_dict()


def workers():
    return fit(
        mlp(), batches=torch.utils.data.DataLoader(torch.randn(40, 3, 4), 8, True, num_workers=1)
    )


def warned():
    model = nn.Linear(4, 1)
    return fit(model, lambda X: F.softmax(model(X) * X))


def under_another_mode():
    class Printing(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            if func is F.mse_loss:
                print("seen")
            return func(*args, **kwargs or {})

    with Printing():
        fit(mlp(), steps=3)
    return fit(mlp())


def exploding():
    return fit(nn.Linear(4, 4), steps=60, lr=1e3)


def compiled_module():
    torch.compiler.reset()
    model = mlp()
    return fit(model, torch.compile(model, backend="aot_eager"))


def compiled_step():
    torch.compiler.reset()
    model, X = nn.Linear(4, 4), torch.randn(8, 4)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)

    @torch.compile(backend="aot_eager")
    def step():
        optimizer.zero_grad()
        F.mse_loss(model(X), X).backward()
        optimizer.step()

    for _ in range(6):
        step()
    return model.state_dict()


def outcome(train, context):
    torch.manual_seed(0)
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        warnings.catch_warnings(record=True, action="always") as caught,
        context,
    ):
        state = train()
    told = [(str(w.message), w.filename, w.lineno) for w in caught if w.category is UserWarning]
    weights = {name: value.numpy().tobytes() for name, value in state.items()}
    return weights, printed.getvalue(), told, torch.get_rng_state().tolist()


@pytest.mark.parametrize(
    ("train", "skipped"),
    [
        (evaluated_transformer, []),
        (recurrent, []),
        (checkpointed, ["hooks"]),
        (autocast, []),
        (hooks_that_print, ["hooks"]),
        (workers, []),
        (warned, []),
        (under_another_mode, []),
        (exploding, []),
        (compiled_module, ["compiled"]),
        (compiled_step, ["compiled"]),
    ],
)
def test_weights_output_warnings_and_random_state_are_those_of_the_plain_run(train, skipped):
    assert outcome(train, watch := sw.watch()) == outcome(train, contextlib.nullcontext())
    assert watch.to_dict()["skipped"] == skipped
    assert ("Skipped" in watch.explain()) == bool(skipped)


def attachments():
    from torch.nn.modules import module

    optimizer = sys.modules["torch.optim.optimizer"]
    tables = [v for m in (module, optimizer) for k, v in vars(m).items() if k[:8] == "_global_"]
    return (
        [len(table) for table in tables if isinstance(table, dict)],
        torch.overrides.has_torch_function((torch.empty(0),)),
        (torch.Tensor.backward, torch.autograd.backward),
        list(warnings.filters),
    )


@pytest.mark.parametrize("steps", [0, 3, 5])
@pytest.mark.parametrize("error", [None, ZeroDivisionError, KeyboardInterrupt])
def test_everything_is_unhooked_and_the_summary_is_printed(capsys, steps, error):
    fit(mlp(), steps=1)
    before = attachments()
    with pytest.raises(error) if error else contextlib.nullcontext(), sw.watch():
        assert attachments() != before
        fit(mlp(), steps=steps)
        if error:
            raise error
    assert attachments() == before
    assert (f"watched {steps} steps" if steps else "no training") in capsys.readouterr().err


def test_no_batch_graph_or_model_is_kept_alive():
    gc.disable()
    try:
        with sw.watch():
            model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
            optimizer = torch.optim.SGD(model.parameters(), 0.1)
            for _ in range(5):
                X = torch.randn(32, 4)
                hidden = model[:2](X)
                optimizer.zero_grad()
                F.mse_loss(model[2](hidden), X[:, :1]).backward(retain_graph=True)
                optimizer.step()
                kept = [weakref.ref(X), weakref.ref(hidden)]
                del X, hidden
                assert [each() for each in kept] == [None, None]
            weight = weakref.ref(model[0].weight)
            del model, optimizer
            gc.collect()
            assert weight() is None
    finally:
        gc.enable()


def test_memory_grows_only_by_the_loss_curve():
    w = torch.ones(2, requires_grad=True)

    def train(steps):
        for _ in range(steps):
            w.square().sum().backward()
            w.data -= 1e-3 * w.grad
            w.grad = None

    with sw.watch() as watch:
        train(1100)
        tracemalloc.start()
        train(900)
        gc.collect()
        grown = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert len(watch.losses) == 2000
    assert grown < 8 * 2000 + 6000


@pytest.mark.parametrize("method", ["note", "inspect", "follow", "conclude"])
def test_a_check_that_fails_is_skipped_and_the_rest_go_on(monkeypatch, method):
    from slopewise.watch.checks.baseline import Baseline

    monkeypatch.setattr(Baseline, method, lambda *_: 1 / 0)
    monkeypatch.setattr(torch.optim.SGD, "zero_grad", lambda _: None)
    with sw.watch() as watch:
        fit(mlp())
    assert [finding.code for finding in watch.findings] == ["stale_gradients"]
    assert "Skipped: baseline, which failed" in watch.explain()


def test_a_failure_of_the_records_does_not_stop_the_training(monkeypatch):
    from slopewise.watch.weights import Weight

    monkeypatch.setattr(Weight, "compare", lambda _: 1 / 0)
    plain = outcome(lambda: fit(mlp()), contextlib.nullcontext())
    assert outcome(lambda: fit(mlp()), watch := sw.watch()) == plain
    assert "stopped early on an error in Slopewise (ZeroDivisionError)" in watch.explain()


def test_a_device_without_values_and_another_thread_train_unharmed():
    model = nn.Linear(4, 4, device="meta")
    with sw.watch() as watch:
        model(torch.ones(2, 4, device="meta")).sum().backward()
    assert model.weight.grad is not None
    with sw.watch() as watch:
        thread = threading.Thread(target=fit, args=[mlp()])
        thread.start()
        thread.join()
    assert watch.to_dict()["skipped"] == ["threads"]


def test_a_watched_model_can_be_copied_and_saved(watched):
    model = mlp()
    watched(fit, model, after=lambda: torch.save(copy.deepcopy(model), io.BytesIO()))
    assert not any(each._forward_pre_hooks or each._forward_hooks for each in model.modules())


def test_the_inputs_of_backward_may_be_a_list_or_a_dict(watched):
    def train(collect):
        model = mlp()
        optimizer = torch.optim.SGD(model[4].parameters(), 0.05)
        for X in torch.randn(5, 8, 3, 4):
            optimizer.zero_grad()
            F.mse_loss(model(X), X).backward(inputs=collect(dict(model[4].named_parameters())))
            optimizer.step()

    [listed] = watched(train, lambda named: list(named.values())).to_dict()["loops"]
    assert listed["limit"]["steps"] == [1]
    assert watched(train, dict).to_dict()["loops"] == [listed]
