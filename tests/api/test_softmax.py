import json

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import slopewise as sw
from slopewise.engine.models import softmax
from slopewise.sklearn import DescentClassifier

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")


def overlapping(rows=90, columns=3, classes=4):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    scores = X @ random.normal(size=(columns, classes)) + 2 * random.gumbel(size=(rows, classes))
    return X * np.geomspace(0.5, 4, columns) + 1, scores.argmax(axis=1)


def peer(C=1.0, **options):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12, **options)


def codes(run):
    return [finding.code for finding in run.findings]


@pytest.mark.parametrize(
    "data",
    [load_digits, load_wine, lambda **_: overlapping(30_000)],
    ids=["digits", "wine", "sampled curvature"],
)
def test_probabilities_agree_with_scikit_learn(data):
    X, y = data(return_X_y=True)
    run, expected = sw.fit(X, y, "softmax", l2=0.5 / len(y)), peer().fit(X, y)
    assert run.outcome == "converged"
    assert np.abs(run.predict(X) - expected.predict_proba(X)).max() < 1e-5
    assert np.abs(run.coef - expected.coef_).max() < 1e-4


@pytest.mark.parametrize("intercept", [True, False])
def test_weights_and_held_out_error_agree_too(intercept):
    (X, y), weights = overlapping(), np.arange(90) % 3 + 0.5
    run = sw.fit(X, y, "softmax", intercept=intercept, weights=weights)
    model, held_out = peer(1e12, fit_intercept=intercept), np.empty((90, 4))
    assert run.predict(X) == pytest.approx(model.fit(X, y, weights).predict_proba(X), abs=1e-6)
    for out in (run.folds == fold for fold in range(5)):
        held_out[out] = model.fit(X[~out], y[~out], weights[~out]).predict_proba(X[out])
    accuracy = np.average(held_out.argmax(axis=1) == y, weights=weights)
    expected = {"loss": log_loss(y, held_out, sample_weight=weights), "accuracy": accuracy}
    assert run.held_out == pytest.approx(expected, abs=1e-6)


def test_a_rate_gives_pytorchs_run(torch):
    X, y = overlapping()
    run = sw.fit(X, y, "softmax", lr=0.05, steps=30, optimizer="momentum", l2=0.01)
    W = torch.zeros(4, 4, dtype=float, requires_grad=True)
    optimizer = torch.optim.SGD([W], lr=0.05, momentum=0.9)
    for _ in range(30):
        optimizer.zero_grad()
        scores = torch.tensor(X) @ W[:, :-1].T + W[:, -1]
        loss = torch.nn.functional.cross_entropy(scores, torch.tensor(y))
        (loss + 0.01 * (W[:, :-1] ** 2).sum()).backward()
        optimizer.step()
    assert run.path[-1] == pytest.approx(W.detach().numpy(), abs=1e-12)
    resumed = sw.fit(X, y, "softmax", lr=0.05, steps=0, l2=0.01, start=run.path[-1])
    assert resumed.loss == pytest.approx(run.loss)


def test_each_batch_takes_the_step_that_its_rows_alone_would():
    (X, y), options = overlapping(), {"loss": "softmax", "lr": 0.05, "l2": 0.01}
    run = sw.fit(X, y, steps=2, batch_size=45, seed=3, **options)
    for step, rows in enumerate(np.random.default_rng(3).permutation(90).reshape(2, 45)):
        alone = sw.fit(X[rows], y[rows], steps=1, start=run.path[step], **options)
        assert run.path[step + 1] == pytest.approx(alone.path[1], abs=1e-14)


def test_the_safe_rate_never_lets_the_loss_rise_and_is_nearly_tight():
    X, y = overlapping(classes=2)
    for labels in (y, overlapping()[1]):
        land = sw.analyze(X, labels, "softmax")
        assert land.limit_kind == "bound"
        assert (
            np.diff(sw.fit(X, labels, "softmax", lr=land.lr_limit, steps=200).losses) < 1e-15
        ).all()
    assert codes(sw.fit(X, y, "softmax", lr=2 * land.lr_limit, steps=200)) == ["rate_too_high"]


@pytest.mark.parametrize("dense", [2500, 0])
def test_a_crawl_has_the_linear_models_cause_and_a_remedy_that_works(monkeypatch, dense):
    monkeypatch.setattr(softmax, "DENSE", dense)
    X, y = overlapping()
    X[:, 0] += 2000
    (finding,) = sw.fit(X, y, "softmax", lr=1e-7, steps=50).diagnosis
    assert (finding.code, finding.cause, finding.columns) == ("crawling", "offset", ["x0"])
    assert sw.fit(X, y, "softmax", **{"steps": 50} | finding.remedy).outcome == "converged"


@pytest.mark.parametrize("dense", [2500, 0])
def test_findings_about_the_columns_and_the_classes(monkeypatch, dense):
    monkeypatch.setattr(softmax, "DENSE", dense)
    X, y = overlapping()
    assert "collinear" in codes(sw.fit(np.column_stack([X, 2 * X[:, 0]]), y, "softmax"))
    rare = sw.fit(np.column_stack([X, np.arange(90) < 2]), y, "softmax")
    assert (rare.outcome, codes(rare)[0]) == ("converged", "rare_category")
    assert all(map(rare.explain, ["en", "zh", "ru"]))

    iris = load_iris()
    run = sw.fit(iris.data, iris.target_names[iris.target])
    assert (run.outcome, codes(run)) == ("unfinished", ["separable"])
    assert run.findings[0].numbers["classes"] == ["setosa"]
    assert (
        sw.fit(iris.data, iris.target, "softmax", **run.findings[0].remedy).outcome == "converged"
    )
    assert codes(sw.fit(*load_wine(return_X_y=True), "softmax")) == ["separable"]


def test_separation_is_found_just_where_a_linear_program_finds_it():
    verdicts = set()
    for seed in range(40):
        random = np.random.default_rng(seed)
        X = np.column_stack([random.normal(size=(40, 2)), np.arange(40) < 1 + seed % 20])
        scores = X @ random.normal(size=(3, 3)) * (1 + seed % 4) + random.gumbel(size=(40, 3))
        y, rows = scores.argmax(axis=1), np.column_stack([X, np.ones(40)])
        y[-3:] = 0, 1, 2
        # Is there a direction that lowers no row's margin over any class, and raises some?
        apart = np.eye(3)[y, None] - np.eye(3)
        margins = (apart[..., None] * rows[:, None, None]).reshape(-1, 12)
        best = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
        found = {each.code for each in sw.fit(X, y, "softmax").diagnosis}
        assert bool(found & {"separable", "rare_category"}) == (best.fun < -1e-6), seed
        verdicts.add(best.fun < -1e-6)
    assert verdicts == {True, False}


def test_an_automatic_penalty_is_reported_so_that_it_repeats():
    X, y = overlapping(40, 10, 3)
    run = sw.fit(X, y, "softmax", l2="auto")
    assert run.l2 > 0
    assert sw.fit(X, y, "softmax", l2=run.l2, penalty="standard").coef == pytest.approx(run.coef)


@pytest.mark.parametrize(
    ("labels", "note", "sentence", "columns"),
    [
        (["no", "yes"], "logistic_chosen", "the loss is logistic", ["probability_yes"]),
        ([*"cab"], "softmax_chosen", "the loss is softmax", [f"probability_{c}" for c in "abc"]),
        ([0, 1], "two_whole_numbers", "use --loss logistic", ["predicted_y"]),
        ([3, 5, 8], "few_whole_numbers", "use --loss softmax", ["predicted_y"]),
    ],
)
def test_the_target_picks_the_loss_or_a_hint(run_cli, tmp_path, labels, note, sentence, columns):
    (X, y), path, saved = overlapping(classes=len(labels)), tmp_path / "t.csv", tmp_path / "m.json"
    path.write_text(
        "x,y\n" + "".join(f"{x},{labels[k]}\n" for x, k in zip(X[:, 0], y, strict=True))
    )
    result = run_cli(
        "fit", path, "--save", saved, *["--plot", tmp_path / "p.png"] * (len(columns) > 1)
    )
    assert (result.status, sentence in result.out) == (0, True)
    assert note in [
        each["code"] for each in json.loads(run_cli("fit", path, "--json").out)["notes"]
    ]
    assert run_cli("predict", saved, path).out.split()[0].split(",") == columns
    assert sw.load(saved).predict(path) == pytest.approx(sw.fit(path).predict(path))


def test_partitions_give_the_fit_of_the_whole():
    dask = pytest.importorskip("dask.array")
    X, y = overlapping()
    parted = sw.fit(dask.from_array(X, (40, 3)), dask.from_array(y, 40), "softmax")
    assert parted.coef == pytest.approx(sw.fit(X, y, "softmax").coef, abs=1e-6)


def test_the_classifier_takes_any_number_of_classes():
    X, y = overlapping()
    labels = np.array(["d", "a", "c", "b"])[y]
    ours, theirs = DescentClassifier(l2=0.5 / len(y)).fit(X, labels), peer().fit(X, labels)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-6)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert (ours.coef_.shape, ours.intercept_.shape) == ((4, 3), (4,))
