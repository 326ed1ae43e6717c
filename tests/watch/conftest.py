"""Small trainings of several shapes, into which one mistake at a time can be planted."""

from types import SimpleNamespace

import pytest

import slopewise as sw


@pytest.fixture
def watched(torch):
    """Run a function under `sw.watch`, from a fixed seed. No check may fail on the way."""

    def run(train, *args, **kwargs):
        torch.manual_seed(0)
        with sw.watch() as watch:
            watch.returned = train(*args, **kwargs)
        assert not {"check", "failed"} & set(watch.to_dict()["skipped"]), watch
        watch.codes = [finding.code for finding in watch.findings]
        return watch

    return run


@pytest.fixture(scope="session")
def task(torch):
    """Make a model, as a body and a head, with data that it can learn."""
    nn = torch.nn

    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.GRU(4, 16, batch_first=True)

        def forward(self, x):
            return self.rnn(x)[0].mean(1)

    class Attending(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Linear(4, 16)
            self.layer = nn.TransformerEncoderLayer(16, 2, 16, 0.0, batch_first=True)

        def forward(self, x):
            return self.layer(self.embed(x)).mean(1)

    def dense():
        return nn.Sequential(nn.Linear(4, 16), nn.ReLU())

    def convolutional():
        return nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten())

    shapes = {
        "regression": (dense, (4,), 1, 0.05),
        "classification": (dense, (4,), 3, 0.3),
        "cnn": (convolutional, (1, 4, 4), 3, 0.3),
        "rnn": (Recurrent, (3, 4), 1, 0.2),
        "transformer": (Attending, (3, 4), 3, 0.1),
    }

    def make(shape):
        body, size, outputs, lr = shapes[shape]
        X = torch.randn(96, *size)
        signal = X.reshape(96, -1, 4).mean(1)[:, :3]
        y = signal.argmax(1) if outputs > 1 else 2 * signal[:, :1] - signal[:, 1:2]
        loss = nn.functional.cross_entropy if outputs > 1 else nn.functional.mse_loss
        return SimpleNamespace(body=body(), head=nn.Linear(16, outputs), X=X, y=y, lr=lr, loss=loss)

    return make
