"""The findings about a model: how often they fire, and that their remedies work."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import slopewise as sw
from slopewise import words

ABOUT_THE_MODEL = {"influential_rows", "curved_residuals", "overfit", "no_better_than_constant"}


def well_behaved(random, rows, columns=None, draw=None, r2=0.9):
    """A table, and its noise's standard deviation."""
    columns = columns or random.integers(1, 6)
    draw = draw or random.choice([random.normal, random.uniform, random.lognormal])
    X = draw(size=(rows, columns)) * 10.0 ** random.integers(-2, 4, columns)
    signal = X / X.std(axis=0) @ (random.choice([-1, 1], columns) * random.uniform(1, 2, columns))
    noise = signal.std() * (1 / r2 - 1) ** 0.5
    return X, 30 + signal + noise * random.normal(size=rows), noise


def mistyped_target(random, rows):
    X, y, _ = well_behaved(random, rows, 2, random.uniform)
    y[random.integers(rows)] *= 10
    return X, y


def mistyped_feature(random, rows):
    X, y, _ = well_behaved(random, rows, 2, random.uniform)
    X[X[:, 0].argsort()[rows // 2], 0] *= 100
    return X, y


def contaminated(random, rows):
    X, y, noise = well_behaved(random, rows, 2, random.uniform)
    y[random.choice(rows, max(2, rows // 20), replace=False)] += 20 * noise
    return X, y


def curved(random, rows):
    X, y, noise = well_behaved(random, rows, 2, random.uniform)
    return X, y + 4 * noise * ((X[:, 1] - X[:, 1].mean()) / X[:, 1].std()) ** 2


def overfitted(random, rows):
    rows = min(rows, 100)
    X = random.normal(size=(rows, rows * 2 // 3))
    return X, X[:, 0] + X[:, 1] + random.normal(size=rows)


def pure_noise(random, rows):
    return random.normal(size=(rows, random.integers(1, 4))), random.normal(size=rows)


def codes(*arguments, **options):
    return {finding.code for finding in sw.fit(*arguments, **options).findings} & ABOUT_THE_MODEL


def only(run, code):
    (finding,) = (each for each in run.findings if each.code == code)
    return finding


@pytest.mark.parametrize("rows", [15, 30, 200, 3000])
def test_well_behaved_tables_are_left_alone(rows):
    random = np.random.default_rng(rows)
    assert np.mean([bool(codes(*well_behaved(random, rows)[:2])) for _ in range(80)]) <= 0.05


@pytest.mark.parametrize(("rows", "r2"), [(15, 0.6), (20, 0.6), (15, 0.35), (30, 0.35)])
def test_so_are_small_ones_with_a_weaker_signal(rows, r2):
    random = np.random.default_rng(rows)
    tables = (well_behaved(random, rows, random.integers(3, 6), r2=r2)[:2] for _ in range(100))
    assert np.mean([bool(codes(*table)) for table in tables]) <= 0.05


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")  # Some are separable.
@pytest.mark.parametrize("sizes", [(15, 16), (20, 40), (60, 3000)])
@pytest.mark.parametrize("coef", [[1.5, -1, 0.5], [1.5, -1, 0.5, 1, -0.5]])
def test_well_behaved_classes_are_too(sizes, coef):
    random, alarms = np.random.default_rng(0), []
    for rows in np.geomspace(*sizes, 80).astype(int):
        X = random.normal(size=(rows, len(coef)))
        alarms.append(bool(codes(X, X @ coef + random.logistic(size=rows) > 0, "logistic")))
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize(("loss", "fewest"), [("mse", 40), ("logistic", 80)])
def test_pure_noise_is_caught_once_there_are_rows_enough(loss, fewest):
    random, caught = np.random.default_rng(0), []
    for rows in np.geomspace(fewest, 3000, 80).astype(int):
        X, y = pure_noise(random, rows)
        caught.append("no_better_than_constant" in codes(X, y > 0 if loss != "mse" else y, loss))
    assert np.mean(caught) >= 0.9


def test_on_fewer_it_is_caught_or_left_undecided_but_seldom_passed():
    random = np.random.default_rng(0)
    runs = [sw.fit(*pure_noise(random, 15)) for _ in range(80)]
    unsure = ["Slopewise cannot tell whether the model is better" in run.explain() for run in runs]
    caught = ["no_better_than_constant" in [each.code for each in run.findings] for run in runs]
    assert any(unsure)
    assert np.mean(np.not_equal(unsure, caught)) >= 0.9


def test_a_penalty_that_leaves_a_constant_is_caught_however_strong_the_signal():
    X, y, _ = well_behaved(np.random.default_rng(0), 200)
    assert "no_better_than_constant" in codes(X, y, l2=1e6, penalty="standard")


def test_a_few_test_rows_seldom_discredit_a_sound_model():
    random = np.random.default_rng(0)
    tables = (well_behaved(random, 110, 3, random.normal, r2=0.4)[:2] for _ in range(150))
    found = (codes(X[10:], y[10:], test=(X[:10], y[:10])) for X, y in tables)
    assert np.mean(["no_better_than_constant" in each for each in found]) <= 0.05


@pytest.mark.parametrize(
    ("plant", "code"),
    [
        (mistyped_target, "influential_rows"),
        (mistyped_feature, "influential_rows"),
        (contaminated, "influential_rows"),
        (curved, "curved_residuals"),
        (overfitted, "overfit"),
    ],
)
def test_planted_faults_are_found(plant, code):
    random = np.random.default_rng(0)
    sizes = np.geomspace(15, 3000, 40).round().astype(int)
    assert np.mean([code in codes(*plant(random, rows)) for rows in sizes]) >= 0.9


@pytest.fixture
def saved(tmp_path):
    def save(X, y):
        frame = pd.DataFrame(X).add_prefix("c").assign(y=y)
        frame.to_csv(path := tmp_path / "table.csv", index=False)
        return path

    return save


def test_influential_rows_are_named_by_line_with_the_fit_without_them(saved):
    X, y, _ = well_behaved(np.random.default_rng(0), 60, 2, np.random.default_rng(1).uniform)
    X[3, 0] = np.nan
    y[[10, 40]] *= 10
    run = sw.fit(path := saved(X, y))
    finding = only(run, "influential_rows")
    without = sw.fit(*(np.delete(each, [3, 10, 40], axis=0) for each in (X, y)))
    assert finding.numbers["lines"] == [12, 42]
    assert "line 12 and line 42" in run.explain()
    assert list(finding.numbers["coef_without"].values()) == pytest.approx(without.coef)
    assert finding.numbers["r2_without"] == pytest.approx(without.r2)
    cured = sw.fit(path, **finding.remedy)
    assert (np.abs(cured.coef - without.coef) < without.stderr).all()
    assert not cured.findings


def test_of_many_outliers_the_furthest_are_named():
    X, y, noise = well_behaved(np.random.default_rng(0), 200, 2, np.random.default_rng(1).uniform)
    y[10:20] += noise * np.arange(20, 120, 10)
    assert (
        "furthest are row 14, row 15, row 16, row 17, row 18 and row 19." in sw.fit(X, y).explain()
    )


def test_huber_is_offered_with_a_penalty_as_strong_as_the_fit_had():
    X, y = mistyped_target(np.random.default_rng(0), 60)
    options = {"l2": 0.5, "penalty": "standard"}
    finding = only(sw.fit(X, y, **options), "influential_rows")
    errors = np.delete(sw.fit(X, y, **options | finding.remedy).predict(X) - y, y.argmax())
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(finding.numbers["rmse_huber"])
    assert finding.numbers["rmse_huber"] < 1.2 * finding.numbers["rmse_without"]


def test_huber_is_not_offered_where_it_fails():
    X, y = mistyped_feature(np.random.default_rng(0), 40)
    run = sw.fit(X, y)
    assert only(run, "influential_rows").remedy == {}
    assert only(run, "influential_rows").numbers["lines"] == [X[:, 0].argmax()]
    assert "does not undo the harm" in run.explain()


@pytest.mark.parametrize(("bend", "added"), [(np.square, "c1^2"), (np.log, "log(c1)")])
@pytest.mark.parametrize("loss", ["mse", "huber"])
def test_a_curve_is_named_and_its_remedy_removes_it(saved, bend, added, loss):
    random = np.random.default_rng(0)
    X = random.uniform(0.2, 9, (80, 2))
    path = saved(X, X[:, 0] + 5 * bend(X[:, 1]) + 0.3 * random.normal(size=80))
    run = sw.fit(path, loss=loss)
    (finding,) = run.findings
    assert (finding.columns, finding.remedy["features"]) == (["c1"], ["c0", "c1", added])
    cured = sw.fit(path, loss=loss, **finding.remedy)
    assert not cured.findings
    assert cured.held_out[finding.numbers["measure"]] == pytest.approx(finding.numbers["after"])


def test_a_narrow_column_is_offered_its_square_and_so_is_a_derived_one(saved):
    random = np.random.default_rng(0)
    year = random.uniform(1990, 2020, (80, 1))
    for sign in (1, -1):
        run = sw.fit(saved(year, sign * (year[:, 0] - 2000) ** 2 + random.normal(size=80)))
        assert only(run, "curved_residuals").remedy["features"] == ["c0", "c0^2"]
    x = random.lognormal(size=(80, 1))
    path = saved(x, np.log(x[:, 0]) ** 2 + 0.1 * random.normal(size=80))
    remedy = only(sw.fit(path, features=["log(c0)"]), "curved_residuals").remedy
    assert sw.fit(path, **remedy).r2 > 0.95


def test_a_curve_in_the_log_odds():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    y = X[:, 0] + X[:, 1] ** 2 - 1 + random.logistic(size=400) > 0
    assert only(sw.fit(X, y, "logistic"), "curved_residuals").columns == ["x1"]


def test_a_typo_does_not_hide_a_curve_nor_a_curve_a_typo():
    X, y = curved(np.random.default_rng(0), 100)
    y[5] *= 100
    assert codes(X, y) == {"influential_rows", "curved_residuals"}
    assert "Both figures leave out the outlying rows." in sw.fit(X, y).explain()


def test_a_perfect_fit_of_noise_is_called_out():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(40, 38)), random.normal(size=40)
    assert sw.fit(X, y).r2 > 0.9
    assert codes(X, y) == {"overfit", "no_better_than_constant"}
    assert "Keep them all" not in sw.fit(X, y).explain()
    assert "overfit" not in codes(X, y, l2="auto")


@pytest.mark.parametrize("plant", [mistyped_target, curved, overfitted])
def test_each_remedy_works_as_the_command_prints_it(saved, run_cli, plant):
    path = saved(*plant(np.random.default_rng(0), 60))
    first = json.loads(run_cli("fit", path, "--json").out)["findings"][0]["code"]
    flags = run_cli("fit", path).out.partition("Try: ")[2].splitlines()[0]
    cured = run_cli("fit", path, *shlex.split(flags), "--json")
    assert cured.status == 0
    assert first not in [each["code"] for each in json.loads(cured.out)["findings"]]


@pytest.mark.parametrize("lang", words.languages())
@pytest.mark.parametrize(
    "plant", [mistyped_target, mistyped_feature, curved, overfitted, pure_noise]
)
def test_each_is_put_into_words(plant, lang):
    run = sw.fit(*plant(np.random.default_rng(0), 60))
    advice = run.explanation(lang).advice
    assert len(advice) == len(run.findings) > 0
    assert all(each.title and each.cause and each.remedy for each in advice)


@pytest.mark.parametrize("kind", ["exact", "rare_category", "mostly_zero", "counts"])
def test_harmless_oddities_raise_no_alarm_about_rows(kind):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 2))
    y, weights = X @ [2, 1] + (kind != "exact") * random.normal(size=60), None
    if kind == "rare_category":
        X, y = np.column_stack([X, np.arange(60) < 2]), y + 50 * (np.arange(60) < 2)
    elif kind == "mostly_zero":
        y = 1.0 * (y > np.sort(y)[-4])
    elif kind == "counts":
        weights = random.lognormal(0, 2, 60)
    assert "influential_rows" not in codes(X, y, weights=weights)


def test_it_says_what_was_checked_and_no_more(table):
    X, y, _ = well_behaved(np.random.default_rng(0), 100)
    said = sw.fit(X, y).explain()
    assert "Checked for influential rows, curved residuals, overfitting and a model no" in said
    assert "Checked for curved residuals, overfitting and" in sw.fit(X, y, "mae").explain()
    assert "Checked" not in (said := sw.fit(X[:9], y[:9]).explain())
    assert "no check of the model" in said
    assert "Checked" not in sw.fit(X, y, lr=1e-12, steps=2).explain()


def test_a_test_table_that_disagrees_with_cross_validation_is_named_as_the_suspect():
    X, y, _ = well_behaved(np.random.default_rng(0), 100)
    run = sw.fit(X, y, test=(X[:30], y[:30][::-1]))
    assert only(run, "no_better_than_constant").cause == "test"
    assert "Check the test rows" in run.explain()
    assert not codes(X, y, test=(X[:1], y[:1]))
