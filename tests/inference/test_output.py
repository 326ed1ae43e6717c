"""What a person who wants the model reads."""

import numpy as np
import pytest

import slopewise as sw
from slopewise import words
from slopewise.explain.estimates import figure


def printed(run):
    rows = run.explanation().tables[0][1:]
    return np.array([float(row[1].replace("−", "-").replace(",", "")) for row in rows])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-2269953.2, "−2,269,950"),
        (4207.126, "4,207.13"),
        (0.00012, "0.00012"),
        (-1.25e-7, "−1.25e-7"),
        (3e20, "3e20"),
        (-0.0, "0"),
    ],
)
def test_numbers_are_written_for_reading(value, text):
    assert figure(value, "en") == text


@pytest.mark.parametrize("seed", range(12))
def test_the_printed_coefficients_reproduce_the_predictions(seed):
    random = np.random.default_rng(seed)
    t = random.uniform(0, 30, 40)
    x = t + (1990 if seed % 2 else 10.0 ** random.integers(5))
    X = np.column_stack([x, x**2, 1.7e9 + random.normal(size=40)])
    y = (0.5 * (t - 12) ** 2 + X[:, 2] - 1.7e9 + random.normal(size=40)) * 10.0 ** (seed - 6)
    run = sw.fit(X, y)
    *coef, intercept = printed(run)
    assert X @ coef + intercept == pytest.approx(run.predict(X), abs=2e-4 * y.std())


def test_dust_is_zero_but_a_small_coefficient_is_not(table):
    X, _ = table()
    X = X * [1, 1, 1e15]
    run = sw.fit(X, 0.3 * X[:, 0] + 4e-14 * X[:, 2])
    assert printed(run).tolist() == [0.3, 0, 4e-14, 0]
    assert [row[1:] for row in run.explanation().tables[1][1:]] == [("0", "0")] * 2 + [("1", "1")]


def test_an_automatic_fit_leads_with_the_model(table, tmp_path, run_cli):
    X, y = table()
    np.savetxt(path := tmp_path / "t.csv", np.column_stack([X, y]), delimiter=",")
    said = run_cli("fit", path).out
    (story,) = (line for line in said.splitlines() if "step" in line or "descent" in line)
    assert said.index("R² of") < said.index("std. error") < said.index(story)
    assert story.startswith("Converged in")


def test_a_textbook_run_leads_with_what_happened_and_a_diverged_one_has_no_r2(table):
    converged, diverged = (
        sw.fit(*table(), lr=lr, steps=steps) for lr, steps in ((0.1, 900), (1, 9))
    )
    assert converged.explain().startswith("Converged in 900 steps.")
    assert "std. error" in converged.explain()
    assert diverged.explain().startswith("Diverged")
    assert "R²" not in diverged.explain()


def test_a_score_that_is_nearly_perfect_does_not_look_perfect():
    x = np.arange(50.0)
    assert "R² of 0.99999 on its own" in sw.fit(x, x + 0.033 * (-1) ** x).explain()


def test_a_robust_fit_is_not_judged_by_its_outliers():
    x = np.arange(50.0)
    y = np.where(x == 20, 1e7, x + 0.5 * (-1) ** x)
    run = sw.fit(x, y, "huber")
    assert run.r2 < 0
    assert "half of its rows to within 0.5" in run.explanation().headline
    assert not run.findings


@pytest.mark.parametrize("lang", words.languages())
def test_the_report_and_the_notebook_show_the_same(table, tmp_path, lang):
    run = sw.fit(*table(rows=200))
    run.report(tmp_path / "r.html", lang)
    page, said = (tmp_path / "r.html").read_text("utf-8"), run.explanation(lang)
    for text in said.tables[0][1][2], said.tables[1][-1][2], words.say("trust.plot.title", lang):
        assert text in page
    assert said.closing[0] in page
    assert run.explanation().closing[0] in run._repr_html_()


def test_the_picture_has_each_interval_on_the_scale_of_its_column(table):
    X, y = table()
    run = sw.fit(X, y)
    lines = run.plot().axes[1].collections[0].get_segments()
    assert np.array(lines)[:, :, 0] == pytest.approx(run.intervals()[:3] * X.std(axis=0)[:, None])


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_a_loss_without_a_minimum_is_not_drawn_as_reaching_one(loss):
    with pytest.warns(sw.ConvergenceWarning):
        run = sw.fit(np.arange(20), np.arange(20) > 9, loss)
    curve = run.plot().axes[1]
    assert (curve.get_ylabel(), len(curve.texts)) == ("loss", 0)
    assert 10 ** curve.lines[0].get_ydata() == pytest.approx(run.losses, rel=1e-9, abs=0)
