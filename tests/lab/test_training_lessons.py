"""Lessons 3 to 6: their scenes and exercises, against outside references."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge

import slopewise as sw
from slopewise.lab import exercises, scenes
from slopewise.lab.lessons import course
from slopewise.lab.scenes import linear_regression
from slopewise.lab.scenes.learning_rate import PER_METRE, UNLABELLED

METRES, PRICES = np.array([0.2, 0.5, 0.8, 1.5, 2]), [3.5, 3.5, 5, 6.5, 6.5]


def scene(name, /, **state):
    return scenes.call(name, state)["scene"]


def fates(**state):
    return [lane["fate"] for lane in scene("optimizers", **state)["lanes"]]


def test_each_unlabelled_run_is_cured_by_what_its_answer_says():
    least, curves = scene("learning-rate")["least"], scene("learning-rate")["unlabelled"]
    *_, stage = course("en")["learning-rate"].stages
    for task, curve, (unit, lr, start) in zip(stage.tasks, curves, UNLABELLED, strict=True):
        remedies = {
            "Nothing": {},
            "A lower rate": {"lr": lr / 10},
            "A higher rate": {"lr": lr * 30},
            "Scaling": {"lr": 0.5, "scale": "standard"},
        }
        x, given = METRES * PER_METRE[unit], {"lr": lr, "steps": len(curve) - 1, "start": start}
        ends = {name: sw.fit(x, PRICES, **given | how).loss for name, how in remedies.items()}
        [right] = [option["text"] for option in task.options if option.get("right")]
        assert curve[-1] == pytest.approx(ends["Nothing"], abs=1e-3)
        assert ends[right] < curve[0] / 2
        # Scaling cures any of them, so the answer is the first and simplest remedy that helps.
        helps = (name for name, end in ends.items() if end < min(ends["Nothing"], curve[0]) / 2)
        assert right == ("Nothing" if curve[-1] < 1.1 * least else next(helps))


def test_a_run_on_or_over_the_limit_is_described_truly():
    limit = scene("learning-rate", unit="ft")["marks"]["limit"]
    on, over = (scene("learning-rate", unit="ft", lr=lr) for lr in (limit, 10))
    assert not any(task["reply"] for task in on["tasks"])
    assert "never converges" in on["curveCaption"]
    assert over["lineTitle"] == f"The line after {len(over['heights']) - 1} steps"
    assert len(over["heights"]) < 10


def test_the_fastest_rate_in_centimetres_says_in_what_sense_and_how_little_it_gains():
    fastest = scene("learning-rate", unit="cm")["marks"]["fastest"]
    pace = scene("learning-rate", unit="cm", lr=fastest)["pace"]
    assert pace.startswith("Fastest in the long run, from the worst start")
    rows = np.column_stack([100 * METRES, np.ones(5)])
    gain = 200 / (np.linalg.cond(rows.T @ rows) + 1)
    assert float(re.search(r"([\d.]+)% closer", pace)[1]) == pytest.approx(gain, rel=0.01)


def test_the_factors_are_what_descent_does_along_the_hessians_axes():
    shown = scene("learning-rate", unit="ft", lr=0.05)
    rows = np.column_stack([shown["x"], np.ones(5)])
    axes = np.linalg.eigh(rows.T @ rows).eigenvectors[:, ::-1]
    errors = (np.array(shown["path"][:21]) - np.polyfit(shown["x"], PRICES, 1)) @ axes
    for direction, error in zip(shown["directions"].values(), errors.T, strict=True):
        assert direction["distances"] == pytest.approx(error / error[0])


def test_the_sweep_shows_where_each_fit_ends():
    for lr, loss in scene("learning-rate", unit="cm")["sweep"][::9]:
        assert loss == pytest.approx(sw.fit(100 * METRES, PRICES, lr=lr, steps=100).loss)


@pytest.mark.parametrize("decay", [0.8, 0.85, 0.95, 0.99])
def test_any_roll_over_the_ridge_counts(decay):
    _, escape, _ = scene("optimizers", surface="wells", decay=decay)["tasks"]
    assert bool(escape["reply"]) == (decay > 0.8)


def test_each_racer_is_told_its_fate():
    trapped = scene("optimizers", surface="wells")
    assert [lane["fate"] for lane in trapped["lanes"]] == ["trapped"] * 3
    roots = np.sort(np.roots([4, 0, -4, -0.4]))
    assert np.ravel(trapped["minima"]) == pytest.approx([roots[2], 0, roots[0], 0])
    assert fates(surface="wells", decay=0.9)[1] == "arrives"
    assert fates(lr=[0.95, 1.8, 0.001]) == ["diverges", "diverges", "late"]
    assert fates(surface="wells", lr=[10, 10, 0.1])[:2] == ["diverges"] * 2
    assert fates(surface="noise") == ["jitters"] * 3
    assert fates(surface="noise", batch="all") == ["arrives"] * 3
    assert fates(surface="noise", lr=[0.001] * 3) == ["late"] * 3


def test_a_traced_contour_joins_points_of_equal_loss():
    for line in scene("optimizers", surface="wells")["lines"]:
        x, y = np.transpose(line)
        assert np.ptp((x**2 - 1) ** 2 - 0.4 * x + y**2) < 0.05
        assert line[0] == line[-1]


@pytest.mark.parametrize(("noise", "law"), [("gauss", stats.norm), ("laplace", stats.laplace)])
def test_the_likelihood_is_scipys(noise, law):
    shown = scene("likelihood", noise=noise, sigma=1.3, ends=[1, 6], last=2)
    logs = law.logpdf(shown["y"], 1 + 5 / 8 * np.array(shown["x"]), 1.3)
    assert shown["total"] == pytest.approx(-logs.sum())
    assert shown["likelihood"] == pytest.approx(np.exp(logs).prod())
    curve = shown["curve"]
    assert curve["densities"] == pytest.approx(law.pdf(curve["residuals"], 0, 1.3), abs=1e-4)
    assert max(curve["residuals"]) > max(shown["points"]["residuals"])


@pytest.mark.parametrize("sigma", [0.3, 0.8, 3])
@pytest.mark.parametrize("ends", [(1.2, 7.2), (1.43, 7.43), (2.8, 5.2)])
def test_the_caption_and_the_task_go_by_the_share_of_the_best_likelihood(sigma, ends):
    shown = scene("likelihood", sigma=sigma, ends=ends)
    best = np.polyval(np.polyfit(shown["x"], shown["y"], 1), shown["x"])
    share = shown["likelihood"] / stats.norm.pdf(shown["y"], best, sigma).prod()
    assert f"is {int(100 * share) or 'under 1'}%" in shown["lineCaption"]
    assert bool(shown["tasks"][0]["reply"]) == (share >= 0.8)


@pytest.mark.parametrize(("rows", "l2"), [(16, 0), (16, 0.1), (16, 10), (40, 0), (200, 1)])
def test_descent_meets_scikit_learns_ridge(rows, l2):
    X, y = linear_regression.X, linear_regression.Y
    ridge = Ridge(alpha=l2 * rows).fit(X[:rows], y[:rows])
    squares = (ridge.predict(X) - y) ** 2
    shown = scene("linear-regression", rows=rows, l2=l2, step=500)
    assert shown["outcome"]["id"] == "converged"
    assert shown["exact"] == pytest.approx(ridge.coef_)
    assert shown["coef"] == pytest.approx(ridge.coef_, abs=1e-3)
    losses = {"train": squares[:rows].mean(), "held": squares[200:].mean()}
    assert shown["losses"] == pytest.approx(losses, rel=1e-3)


RATES = st.floats(-4, 1).map(lambda power: 10**power)
HEIGHTS = st.floats(-10, 20)
STATES = {
    "learning-rate": {
        "unit": st.sampled_from(["m", "ft", "cm"]),
        "scale": st.sampled_from(["none", "standard"]),
        "axis": st.sampled_from(["linear", "log"]),
        "lr": RATES,
    },
    "optimizers": {
        "surface": st.sampled_from(["valley", "wells", "noise"]),
        "lr": st.tuples(RATES, RATES, RATES),
        "start": st.tuples(HEIGHTS, HEIGHTS),
        "decay": st.floats(0, 0.99),
        "step": st.integers(0, 200),
    },
    "likelihood": {
        "sigma": st.floats(0.3, 3),
        "ends": st.tuples(HEIGHTS, HEIGHTS),
        "last": HEIGHTS,
    },
    "linear-regression": {"l2": st.floats(0, 10), "step": st.integers(0, 600)},
}


@pytest.mark.parametrize("name", STATES)
@settings(max_examples=25)
@given(data=st.data())
def test_any_state_is_finite_and_its_link_gives_it_back(name, data):
    reply = scenes.call(name, data.draw(st.fixed_dictionaries(STATES[name])))
    json.dumps(reply["scene"], allow_nan=False)
    link = {key: ",".join(map(str, np.ravel(value))) for key, value in reply["state"].items()}
    assert scenes.call(name, link) == reply


@pytest.mark.parametrize("tiny", [1e-20, 1e-300, 5e-324])
def test_a_tiny_number_in_range_is_as_good_as_zero(tiny):
    for name, fill, key in [
        ("linear-regression", lambda n: {"l2": n}, "coef"),
        ("likelihood", lambda n: {"last": n, "ends": [n, n]}, "total"),
        ("optimizers", lambda n: {"start": [n, n], "decay": n}, "start"),
    ]:
        assert scene(name, **fill(tiny))[key] == pytest.approx(scene(name, **fill(0))[key])


def residuals(rows, y, w, b):
    return rows.reshape(3, 2) @ w + b - y


#: Each exercise, worked by hand from the numbers in its question.
BY_HAND = {
    ("learning-rate", "shrink"): lambda curvature, lr, distance, **_: (
        distance * (1 - lr * curvature) ** 3
    ),
    ("learning-rate", "limit"): lambda x, **_: 1 / np.mean(x**2),
    ("learning-rate", "units"): lambda before, times: before / times**2,
    ("optimizers", "momentum"): lambda start, lr, decay, **_: (
        start * ((1 - 2 * lr) ** 2 - 2 * lr * decay)
    ),
    ("optimizers", "adam"): lambda start, lr, **_: start - lr * np.sign(start),
    ("optimizers", "epochs"): lambda rows, size, passes, **_: np.ceil(rows / size) * passes,
    ("likelihood", "fall"): lambda before, after, sigma, **_: np.sum(
        stats.norm.logpdf(after, 0, sigma) - stats.norm.logpdf(before, 0, sigma)
    ),
    ("likelihood", "centre"): lambda y, **_: np.median(y),
    ("likelihood", "huber"): lambda residual, delta: delta * (residual - delta / 2),
    ("linear-regression", "penalised"): lambda rows, y, w, b, l2, **_: (
        np.mean(residuals(rows, y, w, b) ** 2) + l2 * (w @ w)
    ),
    ("linear-regression", "update"): lambda rows, y, w, b, l2, lr, **_: (
        w[0] - lr * 2 * (np.mean(residuals(rows, y, w, b) * rows[::2]) + l2 * w[0])
    ),
    ("linear-regression", "held_out"): lambda rows, y, w, b, **_: np.mean(
        residuals(rows, y, w, b) ** 2
    ),
}


@pytest.mark.parametrize(("lesson", "name"), BY_HAND)
def test_answers_agree_with_working_the_question_by_hand(lesson, name):
    for seed in range(5):
        exercise = exercises.draw(lesson, name, seed)
        values = {
            key: np.array(re.findall(r"-?[\d.]+", str(value)), float)
            if isinstance(value, str | list)
            else value
            for key, value in exercise.values.items()
        }
        assert exercise.answer == pytest.approx(BY_HAND[lesson, name](**values))
