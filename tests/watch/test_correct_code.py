"""Correct code gets no fault, however much it looks like a mistake."""

import copy

import pytest

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn, F, SGD, Adam = torch.nn, torch.nn.functional, torch.optim.SGD, torch.optim.Adam

PATTERNS = []


def pattern(function):
    PATTERNS.append(function)
    return function


def mlp(outputs=1, inputs=4):
    return nn.Sequential(nn.Linear(inputs, 16), nn.ReLU(), nn.Linear(16, outputs))


def batch(rows=32):
    X = torch.randn(rows, 4)
    return X, X[:, :1] - X[:, 1:2]


def step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def fit(model, loss=F.mse_loss, optimizer=None, steps=40):
    optimizer = optimizer or SGD([p for p in model.parameters() if p.requires_grad], 0.05)
    for _ in range(steps):
        X, y = batch()
        step(optimizer, loss(model(X), y))
    return model


@pattern
def accumulation():
    for every in (3, 12):
        model = mlp()
        optimizer = SGD(model.parameters(), 0.1)
        for i in range(15 * every):
            X, y = batch(8)
            (F.mse_loss(model(X), y) / every).backward()
            if i % every == 0:
                optimizer.step()
                optimizer.zero_grad(set_to_none=False)


@pattern
def gan():
    for critic_steps in (1, 5):
        generator, critic = mlp(4), mlp()
        g, d = Adam(generator.parameters(), 1e-3), Adam(critic.parameters(), 1e-3)
        for i in range(60):
            fake, ones = generator(torch.randn(32, 4)), torch.ones(32, 1)
            d.zero_grad()
            F.binary_cross_entropy_with_logits(critic(batch()[0] + 2), ones).backward()
            F.binary_cross_entropy_with_logits(critic(fake.detach()), 0 * ones).backward()
            d.step()
            for each in critic.parameters():
                each.data.clamp_(-0.4, 0.4)
            if i % critic_steps == critic_steps - 1:
                step(g, F.binary_cross_entropy_with_logits(critic(fake), ones))


@pattern
def frozen_layers():
    model = mlp()
    model[0].requires_grad_(False)
    fit(model)


@pattern
def layers_frozen_by_leaving_them_out():
    model = fit(mlp())
    model[2] = nn.Linear(16, 1)
    fit(model, optimizer=SGD(model[2].parameters(), 0.1))


@pattern
def a_head_on_detached_features():
    body, head = nn.Linear(4, 8), nn.Linear(8, 1)
    fit(lambda X: head(body(X).detach()), optimizer=SGD(head.parameters(), 0.1))


@pattern
def a_body_that_joins_in_later():
    model = mlp()
    optimizer = SGD(model.parameters(), 0.05)
    for i in range(60):
        X, y = batch()
        hidden = model[:2](X)
        step(optimizer, F.mse_loss(model[2](hidden.detach() if i < 40 else hidden), y))


@pattern
def an_unused_head():
    model = nn.ModuleDict({"main": mlp(), "other": nn.Linear(4, 1), "logged": nn.Linear(4, 1)})

    def forward(X):
        model["logged"](X).detach().mean()
        return model["main"](X)

    fit(forward, optimizer=SGD(model.parameters(), 0.05))


@pattern
def target_network():
    for cut in (torch.Tensor.detach, lambda value: value):
        online = mlp()
        target, optimizer = copy.deepcopy(online), SGD(online.parameters(), 0.05)
        for _ in range(40):
            X, reward = batch()
            step(optimizer, F.smooth_l1_loss(online(X), reward + 0.5 * cut(target(X.roll(1, 0)))))
            for slow, fast in zip(target.parameters(), online.parameters(), strict=True):
                slow.data.lerp_(fast.data, 0.05)


@pattern
def lbfgs():
    for search in (None, "strong_wolfe"):
        model, (X, y) = mlp(), batch()
        optimizer = torch.optim.LBFGS(model.parameters(), 0.5, 10, line_search_fn=search)

        def closure(optimizer=optimizer, model=model, X=X, y=y):
            optimizer.zero_grad()
            loss = F.mse_loss(model(X), y)
            loss.backward()
            return loss

        for _ in range(4):
            optimizer.step(closure)


@pattern
def by_hand_without_modules():
    (X, y), w, b = batch(), torch.zeros(4, 1, requires_grad=True), torch.zeros(1).requires_grad_()
    for _ in range(40):
        ((X @ w + b - y) ** 2).mean().backward()
        with torch.no_grad():
            w -= 0.1 * w.grad
        b.data -= 0.1 * b.grad
        w.grad.zero_()
        b.grad = None


@pattern
def by_hand_with_new_tensors():
    (X, y), w = batch(), torch.zeros(4, 1, requires_grad=True)
    for _ in range(40):
        ((X @ w - y) ** 2).mean().backward()
        w = (w - 0.1 * w.grad).detach().requires_grad_()


@pattern
def momentum_kept_in_the_gradient():
    model = mlp()
    optimizer = SGD(model.parameters(), 0.02)
    for _ in range(40):
        X, y = batch()
        F.mse_loss(model(X), y).backward()
        optimizer.step()
        for each in model.parameters():
            each.grad *= 0.8


@pattern
def ascent_on_a_likelihood():
    data, mean = torch.randn(50) / 10, torch.tensor(0.15, requires_grad=True)
    for _ in range(30):
        torch.distributions.Normal(mean, 0.2).log_prob(data).mean().backward()
        mean.data += 0.005 * mean.grad
        mean.grad = None


@pattern
def ascent_on_a_parabola():
    x = torch.tensor([1.0], requires_grad=True)
    for _ in range(30):
        (10 - (x - 3) ** 2).backward()
        x.data += 0.1 * x.grad
        x.grad = None


@pattern
def an_adversarial_example():
    for is_frozen in (False, True):
        model, (X, y) = fit(mlp()).requires_grad_(not is_frozen), batch()
        X.requires_grad_()
        for _ in range(20):
            F.mse_loss(model(X), y).backward()
            X.data += 0.5 * X.grad
            X.grad = None


@pattern
def clipping_and_warm_up():
    model = mlp()
    optimizer = torch.optim.AdamW(model.parameters(), 0.03)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda i: min(i / 10, 1))
    for _ in range(60):
        X, y = batch()
        optimizer.zero_grad()
        F.mse_loss(model(X), y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        schedule.step()


@pattern
def autocast_with_a_scaler():
    model, scaler = mlp(), torch.amp.GradScaler("cpu", 2.0**24)
    optimizer = SGD(model.parameters(), 0.05)
    for _ in range(60):
        X, y = batch()
        with torch.autocast("cpu", torch.float16):
            loss = F.mse_loss(model(X), y)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()


@pattern
def checkpointing():
    from torch.utils.checkpoint import checkpoint

    for reentrant in (False, True):
        inner = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Dropout(0.05))
        model = nn.Sequential(nn.Linear(4, 8), inner, nn.Linear(8, 1))

        def forward(X, model=model, reentrant=reentrant):
            return model[2](checkpoint(model[1], model[0](X), use_reentrant=reentrant))

        fit(forward, optimizer=SGD(model.parameters(), 0.05))


@pattern
def pairwise_losses():
    fit(mlp(), lambda p, y: F.softplus(-(p - p[:, 0]) * (y - y[:, 0]).sign()).mean())
    fit(mlp(), lambda p, y: ((p - p[:, 0]) - (y - y[:, 0])).square().mean())
    fit(mlp(), lambda p, y: (p - y[:, 0]).square().min(0).values.mean())
    fit(mlp(), lambda p, y: ((p - y[:, 0]).square() * torch.eye(32)).sum() / 32)
    fit(mlp(), lambda p, y: 2 * (p - y[:, 0]).abs().mean() - (p - p.T).abs().mean())
    fit(mlp(), lambda p, y: -(-(p - y[:, 0]).square()).exp().mean())


@pattern
def looking_at_gradients():
    model, (X, y) = mlp(), batch()
    optimizer = SGD(model.parameters(), 0.1)
    F.mse_loss(model(X), y).backward()
    for row in X:
        model(row.clone().requires_grad_()).sum().backward()
    return optimizer


@pattern
def gradients_for_their_own_sake():
    model, fisher = mlp(), 0
    for _ in range(20):
        X, y = batch(1)
        model.zero_grad()
        F.mse_loss(model(X), y).backward()
        fisher += model[0].weight.grad.square()


@pattern
def showing_that_gradients_add_up():
    x = torch.ones(3, requires_grad=True)
    for _ in range(6):
        (x**2).sum().backward()


@pattern
def previewing_a_schedule():
    model = mlp()
    for optimizer in (SGD(mlp().parameters(), 0.1), SGD(model.parameters(), 0.1)):
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, 100)
        for _ in range(20):
            optimizer.step()
            schedule.step()
    for i in range(80):
        X, y = batch()
        (F.mse_loss(model(X), y) / 4).backward()
        if i % 4 == 3:
            optimizer.step()
            optimizer.zero_grad()


@pattern
def several_trainings():
    for _ in range(3):
        fit(fit(mlp()))


@pattern
def layers_that_start_at_zero():
    model = nn.Sequential(*mlp(8), nn.Linear(8, 1))
    nn.init.zeros_(model[3].weight)
    nn.init.constant_(model[2].weight, 0.1)
    fit(nn.Sequential(*mlp(8), model[3]))
    regression = nn.Linear(4, 3)
    nn.init.zeros_(regression.weight)
    fit(regression, lambda p, y: F.cross_entropy(p, (y[:, 0] > 0).long()), steps=100)


@pattern
def scales_that_start_at_one():
    model = nn.Sequential(nn.Unflatten(1, (2, 2)), nn.LayerNorm((2, 2)), nn.LayerNorm((2, 2)))
    model += nn.Sequential(nn.Flatten(), nn.Linear(4, 1))
    fit(model, optimizer=Adam(model.parameters(), 1e-6), steps=20)


@pattern
def losses_on_probabilities():
    for loss in [
        lambda p, y: F.cross_entropy(p.log_softmax(1), y),
        lambda p, y: F.nll_loss((p.softmax(1) + 1e-8).log(), y),
        lambda p, y: F.nll_loss((1 - p.softmax(1)) ** 2 * p.log_softmax(1), y),
        lambda p, y: F.nll_loss(p.log_softmax(1) + (2 * p).log_softmax(1), y),
        lambda p, y: F.nll_loss(p, y) + p.logsumexp(1).mean(),
        lambda p, y: F.binary_cross_entropy(p.sigmoid(), 1.0 * F.one_hot(y, 2)),
        lambda p, y: F.mse_loss(p.sigmoid(), F.one_hot(y, 2) + 0.05 * torch.randn(32, 2)),
    ]:
        model = mlp(2)
        optimizer = Adam(model.parameters(), 0.02)
        fit(model, lambda p, y, loss=loss: loss(p, (y[:, 0] > 0).long()), optimizer)


@pattern
def truncated_backpropagation():
    cell, head, hidden = nn.GRUCell(4, 8), nn.Linear(8, 1), torch.zeros(32, 8)
    optimizer = Adam([*cell.parameters(), *head.parameters()], 0.03)
    for _ in range(40):
        X, y = batch()
        hidden = cell(X, hidden.detach())
        step(optimizer, F.mse_loss(head(hidden), y))


@pattern
def sparse_embeddings_and_a_gradient_penalty():
    table = nn.Embedding(500, 4, sparse=True)
    optimizer = SGD(table.parameters(), 1.0)
    for _ in range(40):
        step(optimizer, table(torch.randint(5, (8,))).square().mean())
    model = mlp()
    optimizer = Adam(model.parameters(), 0.02)
    for _ in range(40):
        X = torch.randn(32, 4, requires_grad=True)
        (slope,) = torch.autograd.grad(model(X).sum(), X, create_graph=True)
        step(optimizer, (slope - 1).square().mean())


@pattern
def dropout_on_purpose():
    model = fit(nn.Sequential(nn.Linear(4, 32), nn.Dropout(0.1), nn.Linear(32, 1))).eval()
    model[1].train()
    with torch.no_grad():
        model(batch()[0])


@pattern
def noise_that_cannot_be_learnt():
    fit(mlp(), lambda p, y: F.mse_loss(p, torch.randn(32, 1)), steps=100)


@pytest.mark.parametrize("train", PATTERNS, ids=lambda train: train.__name__)
def test_correct_code_gets_no_finding(watched, train):
    watch = watched(train)
    assert len(watch.losses) > 0
    assert watch.codes == [], watch
