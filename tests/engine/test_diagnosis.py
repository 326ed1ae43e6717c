"""Each finding names its cause, and following its remedy cures the run."""

import numpy as np
import pytest

import slopewise as sw
from slopewise import words
from slopewise.explain.findings import advise

random = np.random.default_rng(0)
A, B, C, NOISE = random.normal(size=(4, 80))
Y = A - B + NOISE
LESSON = {"X": [0, 1], "y": [1, 3]}
PLAIN = {"X": np.column_stack([A, B]), "y": Y}


def columns(*values):
    return {"X": np.column_stack(values), "y": Y}


CASES = {
    "rate_too_high.grows": (LESSON | {"lr": 0.8, "steps": 10}, ["x"]),
    "rate_too_high.multiplies": (columns(A, 1000 * B) | {"lr": 0.01}, ["x1"]),
    "rate_too_high.unstable": (columns(30 * A, B) | {"lr": 0.1, "loss": "huber"}, ["x0"]),
    "rate_too_high.observed": (
        columns(30 * A, B) | {"lr": 50, "optimizer": "adam", "steps": 5},
        ["x0"],
    ),
    "overshooting.harmless": (LESSON | {"lr": 0.5, "steps": 10}, ["x"]),
    "overshooting.wasteful": (LESSON | {"lr": 0.76, "steps": 100}, ["x"]),
    "overshooting.endless": ({"X": [-1, 1], "y": [1, 3], "lr": 1.0}, None),
    "overshooting.bouncing": (columns(5 * A, B) | {"lr": 0.2, "loss": "mae"}, ["x0"]),
    "crawling.rate": (LESSON | {"lr": 0.001, "steps": 100}, ["x"]),
    "crawling.offset": (columns(A, B + 2000) | {"lr": 1e-7}, ["x1"]),
    "crawling.units": (columns(A / 100, C, 100 * B) | {"lr": 1e-5}, ["x2", "x0"]),
    "crawling.size": (columns(A, 1000 * B) | {"lr": 1e-7, "drop": "x0"}, ["x1"]),
    "crawling.correlated": (columns(A, C, A + B / 15) | {"lr": 0.1, "steps": 50}, ["x0", "x2"]),
    "noise_floor.noise": (PLAIN | {"lr": 0.1, "batch_size": 4, "epochs": 50}, []),
    "collinear.exact": (columns(A, C, B, A + B / 1000), ["x0", "x2", "x3"]),
    "collinear.near": (columns(A, B, A + C / 1000), ["x0", "x2"]),
    "collinear.wide": ({"X": [[1, 2, 4], [2, 1, 3]], "y": [1, 2]}, ["x0", "x1", "x2"]),
    "constant_column.constant": (columns(A, 0 * A + 7), ["x1"]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_finding_and_its_cure(case):
    options, at_fault = CASES[case]
    [finding] = sw.fit(**options).findings
    assert f"{finding.code}.{finding.cause}" == case
    assert at_fault is None or finding.columns == at_fault
    cured = sw.fit(**options | finding.remedy)
    assert (cured.outcome, cured.findings) == ("converged", [])

    for lang in words.languages():
        advice = advise(finding, lang)
        assert all(name in advice.cause for name in finding.columns if case != "crawling.rate")
        assert any(letter.isdigit() for letter in advice.remedy)
        assert advice.title.isascii() == (lang == "en")


def test_the_sentence_for_the_lessons_high_rate():
    sentence = (
        "0.8 is above this data's limit of 0.764, so the error grows by 9% a step. Use 0.667."
    )
    assert sentence in sw.fit(**LESSON, lr=0.8).explain()


def test_a_limit_is_never_printed_as_equal_to_a_rate_above_it():
    assert "0.764 is above this data's limit of 0.7639," in sw.fit(**LESSON, lr=0.764).explain()


def test_a_remedy_keeps_what_was_dropped_and_clears_only_what_was_given():
    assert sw.fit(**columns(A, B, 0 * A), drop="x0").findings[0].remedy == {"drop": ["x0", "x2"]}
    with pytest.warns(sw.ConvergenceWarning):
        assert sw.fit(A + 2000, Y, scale="none").findings[0].remedy == {"scale": None}


def test_a_long_run_says_when_it_arrived():
    assert "arrived by step 279," in sw.fit(**LESSON, lr=0.1, steps=1000).explain()


def test_batches_can_diverge_below_the_full_limit():
    options = columns(A, B**3) | {"batch_size": 1, "epochs": 30}
    options["lr"] = 0.9 * sw.analyze(options["X"], Y, scale="standard").lr_limit
    run = sw.fit(**options, scale="standard")
    assert (run.outcome, run.findings[0].cause) == ("diverged", "batches")
    calmed = sw.fit(**options | {"scale": "standard"} | run.findings[0].remedy)
    assert calmed.loss < 1.01 * calmed.landscape.optimum.loss


def test_too_few_batches_are_not_blamed_on_noise():
    run = sw.fit(**PLAIN, lr=1e-4, batch_size=8, epochs=5)
    assert [finding.code for finding in run.findings] == ["crawling"]


@pytest.mark.parametrize("seed", range(60))
def test_any_remedy_for_the_pace_converges(seed, table):
    random = np.random.default_rng(seed)
    loss = random.choice(["mse", "mse", "half_mse", "huber", "mae", "logistic"])
    X, y = table(seed, columns=random.integers(1, 5), classes=loss == "logistic")
    options = {
        "X": X * 10.0 ** random.integers(-2, 4, X.shape[1]) + random.choice([0, 0, 300]),
        "y": y,
        "loss": loss,
        "lr": 10.0 ** random.uniform(-8, 1),
        "steps": random.choice([1, 30, 300]),
        "optimizer": random.choice(["gd", "gd", "momentum", "nesterov", "adam"]),
        "scale": random.choice(["none", "none", "standard"]),
        "l2": random.choice([0, 0, 0.1]),
    }
    run = sw.fit(**options)
    assert run.outcome != "diverged" or run.findings[0].code == "rate_too_high"
    assert all(run.explain(lang) for lang in words.languages())
    for finding in run.findings:
        assert sw.fit(**options | finding.remedy).outcome == "converged"
