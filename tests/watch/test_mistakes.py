"""Each planted mistake gives one finding, and the change that it suggests cures the run."""

import copy
import json
import linecache
import os

import pytest

from slopewise import words

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn, F = torch.nn, torch.nn.functional

REGRESSIONS, CLASSIFIERS = ["regression", "rnn"], ["classification", "cnn", "transformer"]
ALL = REGRESSIONS + CLASSIFIERS
METHODS = ["sgd", "adam", "by hand"]
OPTIMISERS, BY_HAND = METHODS[:2], METHODS[2:]


class Net(nn.Module):
    def __init__(self, body, head, mistake):
        super().__init__()
        self.body = [body] if mistake == "plain list" else nn.ModuleList([body])
        self.dropout = nn.Dropout(0.1 if "eval" in mistake else 0.0)
        self.head, self.mistake = head, mistake

    def forward(self, x):
        features = self.dropout(self.body[0](x))
        if self.mistake == "detach":
            features = features.detach()
        scores = self.head(features)
        if self.mistake == "last relu":
            return scores.relu()
        return scores.sigmoid() if self.mistake == "last sigmoid" else scores


LOSSES = {
    "flat targets": lambda p, y: F.mse_loss(p, y[:, 0]),
    "flat targets by hand": lambda p, y: ((p - y[:, 0]) ** 2).mean(),
    "flat predictions": lambda p, y: (y - p.squeeze()).abs().mean(),
    "softmax": lambda p, y: F.cross_entropy(p.softmax(1), y),
    "two softmaxes": lambda p, y: F.nll_loss(p.softmax(1).log_softmax(1), y),
    "sigmoid": lambda p, y: F.binary_cross_entropy_with_logits(p.sigmoid(), 1.0 * F.one_hot(y, 3)),
    "nll of logits": lambda p, y: F.nll_loss(p, y),
    "nll of probabilities": lambda p, y: F.nll_loss(p.softmax(1), y),
    "softmax over the batch": lambda p, y: F.nll_loss(p.log_softmax(0), y),
    "the same by hand": lambda p, y: -p.softmax(0)[range(32), y].log().mean(),
    "log of 0": lambda p, y: -((300 * p).softmax(1).log() * F.one_hot(y, 3)).mean(),
    "root of 0": lambda p, y: F.mse_loss(p, y) + (p - p[0]).square().sqrt().mean(),
    "0 over 0": lambda p, y: F.mse_loss(p / p.relu(), y),
}


def train(task, method, mistake="", lr=None, standardise=False, epochs=14):
    X, y, loss_fn = task.X, task.y, LOSSES.get(mistake, task.loss)
    model = Net(task.body, task.head, mistake)
    usual = 0.02 if method == "adam" else task.lr
    lr = lr or usual * {"high rate": 200, "low rate": 1e-4}.get(mistake, 1)
    with torch.no_grad():
        if mistake in ("zeros", "equal weights"):
            for each in model.parameters():
                each.fill_(0.05 * (mistake != "zeros"))
        if mistake == "negative biases":
            task.body[0].bias.fill_(-20)
    if mistake == "nan input":
        X[70].view(-1)[0] = torch.nan
    if mistake == "nan target":
        y[70] = torch.nan
    if mistake == "large inputs":
        X = 500 + 100 * X
    if mistake == "large targets":
        y = y if standardise else 1000 * y
    elif standardise:
        X = (X - X.mean(0)) / X.std(0)
    optimizer = scheduler = None
    if method != "by hand":
        optimizer = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[method](
            model.parameters(), lr
        )
    if mistake == "scheduler":
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.2)
    if mistake == "new head":
        model.head = nn.Linear(16, task.head.out_features)
    if mistake == "new model":
        model = Net(*copy.deepcopy((task.body, task.head)), mistake)

    for _ in range(epochs):
        if mistake != "trains after eval":
            model.train()
        for inputs, targets in zip(X.split(32), y.split(32), strict=True):
            if mistake != "no zero_grad":
                model.zero_grad()
            loss = loss_fn(model(inputs), targets)
            if mistake != "no backward":
                loss.backward()
            if mistake == "late zero_grad":
                model.zero_grad()
            if mistake == "no step":
                continue
            if optimizer:
                optimizer.step()
            else:
                with torch.no_grad():
                    for each in (p for p in model.parameters() if p.grad is not None):
                        each -= (-lr if mistake == "plus" else lr) * each.grad
            if scheduler:
                scheduler.step()
        if mistake != "no eval":
            model.eval()
        with torch.no_grad():
            score = task.loss(model(X), y)
    untrained = y.var() if y.is_floating_point() else 1.1
    return float(score / untrained)


#: The mistake, its code, a part of the line that is blamed, and where it can be planted.
PLANTED = [
    ("no zero_grad", "stale_gradients", "backward()", ALL, METHODS),
    ("no step", "no_update", "backward()", ALL, METHODS),
    ("no backward", "no_update", "step()", ALL, OPTIMISERS),
    ("late zero_grad", "no_update", "step()", ALL, OPTIMISERS),
    ("new model", "no_update", "step()", ALL, OPTIMISERS),
    ("plain list", "untrained_parameters", "()", ALL, METHODS),
    ("new head", "untrained_parameters", "step()", ALL, OPTIMISERS),
    ("detach", "untrained_parameters", "detach()", ALL, OPTIMISERS),
    ("flat targets", "broadcast", "mse_loss", REGRESSIONS, METHODS),
    ("flat targets by hand", "broadcast", "** 2", REGRESSIONS, METHODS),
    ("flat predictions", "broadcast", "squeeze", REGRESSIONS, METHODS),
    ("softmax", "double_activation", "softmax(1)", CLASSIFIERS, METHODS),
    ("two softmaxes", "double_activation", "softmax(1)", CLASSIFIERS, METHODS),
    ("sigmoid", "double_activation", "sigmoid()", CLASSIFIERS, METHODS),
    ("nll of logits", "wrong_loss_input", "nll_loss", CLASSIFIERS, METHODS),
    ("nll of probabilities", "wrong_loss_input", "nll_loss", CLASSIFIERS, METHODS),
    ("softmax over the batch", "wrong_loss_input", "nll_loss", CLASSIFIERS, METHODS),
    ("the same by hand", "wrong_loss_input", "softmax(0)", CLASSIFIERS, METHODS),
    ("last relu", "unreachable_targets", "loss_fn(", REGRESSIONS, METHODS),
    ("last sigmoid", "unreachable_targets", "loss_fn(", REGRESSIONS, METHODS),
    ("plus", "wrong_sign", "backward()", ALL, BY_HAND),
    ("nan input", "not_finite", "(x)", ALL, METHODS),
    ("nan target", "not_finite", "loss_fn(", REGRESSIONS, METHODS),
    ("log of 0", "not_finite", ".log()", CLASSIFIERS, METHODS),
    ("root of 0", "not_finite", "sqrt()", REGRESSIONS, METHODS),
    ("0 over 0", "not_finite", "p / p", REGRESSIONS, METHODS),
    ("zeros", "symmetric_start", "self.", ALL, METHODS),
    ("equal weights", "symmetric_start", "self.", ALL, METHODS),
    ("no eval", "wrong_mode", "model(X)", ALL, METHODS),
    ("trains after eval", "wrong_mode", "backward()", ALL, METHODS),
    ("high rate", "rate_too_high", "()", ALL, METHODS),
    ("low rate", "crawling", "()", ALL, METHODS),
    ("large inputs", "unscaled_inputs", "(x)", ALL, METHODS),
    ("large targets", "unscaled_inputs", "backward()", REGRESSIONS, METHODS),
    ("negative biases", "dead_units", "(x)", ["regression", "classification", "cnn"], METHODS),
    ("scheduler", "rate_collapsed", "step()", ALL, OPTIMISERS),
]
#: Every mistake meets every shape. The methods take turns, unless all are asked for.
EXHAUSTIVE = bool(os.environ.get("SLOPEWISE_EXHAUSTIVE"))
CASES = [
    pytest.param(mistake, code, line, shape, method, id=f"{mistake}, {shape}, {method}")
    for row, (mistake, code, line, shapes, methods) in enumerate(PLANTED)
    for column, shape in enumerate(shapes)
    for method in (methods if EXHAUSTIVE else [methods[(row + column) % len(methods)]])
]


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize(("mistake", "code", "line", "shape", "method"), CASES)
def test_a_planted_mistake_is_named_once(watched, task, mistake, code, line, shape, method):
    watch = watched(lambda: train(task(shape), method, mistake))
    assert watch.codes == [code], watch
    (finding,) = watch.findings
    assert line in linecache.getline(finding.file, finding.line)
    assert len({watch.explain(lang) for lang in words.languages()}) == 3
    json.dumps(watch.to_dict(), allow_nan=False)

    if code in ("rate_too_high", "crawling", "unscaled_inputs"):
        change = {"lr": finding.numbers.get("suggested"), "standardise": code == "unscaled_inputs"}
        cured = watched(lambda: train(task(shape), method, mistake, epochs=40, **change))
        assert (cured.codes, cured.returned < 0.4) == ([], True), (cured.returned, watch)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ALL)
def test_without_its_mistake_each_run_learns_and_gets_no_finding(watched, task, shape, method):
    watch = watched(lambda: train(task(shape), method))
    assert watch.codes == []
    assert watch.returned < 0.4


def test_each_of_several_trainings_is_judged_alone_and_a_repeated_mistake_is_told_once(
    watched, task
):
    mistakes = ["", "no backward", "no zero_grad", "no zero_grad", ""]
    watch = watched(lambda: [train(task("regression"), "sgd", each) for each in mistakes])
    assert watch.codes == ["stale_gradients", "no_update"]
    assert len(watch.losses) == 4 * 42


def test_models_that_share_a_line_keep_their_own_losses_and_a_late_nan_is_traced(watched):
    X, models = torch.randn(32, 4), [nn.Linear(4, 1) for _ in range(3)]
    recorded = [[], [], []]

    def train_in_turns():
        optimizers = [torch.optim.SGD(each.parameters(), 0.01) for each in models]
        for step, index in enumerate([0, 1] * 150 + [2] * 150):
            optimizers[index].zero_grad()
            loss = F.mse_loss(models[index](X * torch.nan if step == 449 else X), X[:, :1])
            loss.backward()
            optimizers[index].step()
            recorded[index].append(loss.item() if loss.isfinite() else None)

    watch = watched(train_in_turns)
    assert [loop["losses"] for loop in watch.to_dict()["loops"]] == recorded
    assert [(each.code, each.cause, each.step) for each in watch.findings] == [
        ("not_finite", "inputs", 150)
    ]


def test_the_limit_is_right_where_its_square_would_overflow_single_precision(watched):
    X = 1e12 * torch.rand(32, 1)

    def train_on_timestamps():
        model = nn.Linear(1, 1, bias=False)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        F.mse_loss(model(X), X / 1e12).backward()
        optimizer.step()

    (loop,) = watched(train_on_timestamps).to_dict()["loops"]
    assert loop["limit"]["values"] == pytest.approx([1 / X.square().mean().item()], 1e-3, 0)
