"""What figures show, and how they behave among Matplotlib's global settings."""

from concurrent.futures import ThreadPoolExecutor

import matplotlib
import matplotlib.style
import numpy as np
import pytest

import slopewise as sw


def path_is_in_view(figure):
    [axes] = [each for each in figure.axes if each.get_title("left") == "The path"]
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    path = axes.lines[0].get_xydata()
    return bool(((low < path) & (path < high)).all())


@pytest.mark.parametrize(("name", "target"), [("penguins", "body_mass_g"), ("Auto", "mpg")])
def test_a_path_that_overshoots_and_converges_is_drawn_whole(shared, name, target):
    path = shared / "data" / f"{name}.csv"
    assert path_is_in_view(
        sw.fit(path, target=target, scale="standard", optimizer="nesterov").plot()
    )


def test_a_slow_path_is_drawn_whole_and_a_diverging_one_is_not():
    def bowl(at):
        return at @ at, 2 * at

    assert path_is_in_view(sw.minimize(bowl, [1, 2], lr=1e-3, steps=2000).plot())
    assert not path_is_in_view(sw.minimize(bowl, [1, 2], lr=2, steps=50).plot())


def test_a_drawing_holds_the_rows_neither_exactly_nor_in_order():
    x, y = np.array([1000, 123.456, 0, 700.4]), np.array([0, 1000, 333.3, 12.7])
    dots = sw.fit(x, y).plot().axes[0].collections[0].get_offsets()
    assert dots.tolist() == [[1000, 0], [700, 13], [0, 333], [123, 1000]]


def test_two_classes_are_named_on_their_axis():
    table = {"x": [1, 2, 3, 4, 5], "y": ["no", "yes", "no", "yes", "yes"]}
    for run in (sw.fit(table), sw.fit(table, formula="y = a*x + b")):
        labels = run.plot().axes[0].get_yticklabels()
        assert [each.get_text() for each in labels] == ["no", "0.5", "yes"]
        assert "always guessing “yes”" in run.explain()


def test_the_loss_curve_does_not_level_off_at_rounding():
    [axes] = [
        each
        for each in sw.fit([0, 1], [1, 3], lr=0.1).plot().axes
        if each.get_title("left") == "The loss"
    ]
    assert (np.diff(axes.lines[0].get_ydata()) < 0).all()


def test_a_dark_theme_does_not_put_dark_text_on_black():
    with matplotlib.style.context("dark_background"):
        figure = sw.fit([0, 1], [1, 3]).plot()
    assert figure.get_facecolor() == figure.axes[0].get_facecolor() == (1, 1, 1, 1)


def test_drawing_in_threads_leaves_the_users_settings_alone():
    run = sw.fit([0, 1], [1, 3])
    with matplotlib.rc_context({"font.size": 17}), ThreadPoolExecutor(4) as pool:
        figures = list(pool.map(lambda _: run.plot(), range(8)))
        assert matplotlib.rcParams["font.size"] == 17
    assert {figure.axes[1].xaxis.label.get_size() for figure in figures} == {9.5}
